"""The race's results as scikit-learn's `cv_results_`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stumpwise.estimators.tuned.candidates import Parameters
from stumpwise.training.tuning import Result, mean_over_folds, ranking


def results_table(tried: Sequence[Parameters], results: Sequence[Result]) -> dict[str, Any]:
    """A row for each candidate, at its best number of rounds."""
    params = [
        {**each, "n_estimators": result.n_rounds}
        for each, result in zip(tried, results, strict=True)
    ]
    scores = np.column_stack([result.scores for result in results])
    seconds = np.column_stack([result.seconds for result in results])
    means = mean_over_folds(scores)
    return {
        "params": params,
        **{
            f"param_{name}": np.fromiter((each[name] for each in params), object)
            for name in params[0]
        },
        "iter": np.array([result.heat for result in results]),
        "mean_fit_time": mean_over_folds(seconds),
        **{f"split{fold}_test_score": row for fold, row in enumerate(scores)},
        "mean_test_score": means,
        "std_test_score": np.sqrt(mean_over_folds((scores - means) ** 2)),
        "rank_test_score": np.argsort(ranking(results)).astype(np.int32) + 1,
    }
