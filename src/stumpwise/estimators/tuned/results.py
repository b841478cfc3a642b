"""A search's findings as scikit-learn's `cv_results_`."""

from typing import Any

import numpy as np

from stumpwise.estimators.tuned.judges import Judge, mean_over_folds
from stumpwise.estimators.tuned.search import Findings


def results_table(findings: Findings, judge: Judge) -> tuple[dict[str, Any], float]:
    """A row for each recipe, at its best number of rounds; and the score of what was kept."""
    entries, survivors, ensemble = findings.entries, findings.survivors, findings.ensemble
    n_folds = max(1, *(len(entry.members) for entry in entries))
    scores, seconds = np.full((2, n_folds, len(entries)), np.nan)
    for column, entry in enumerate(entries):
        if entry.best:
            scores[: len(entry.members), column] = judge.scores(entry.best)
            seconds[: len(entry.members), column] = [each.seconds for each in entry.members]
    shares = dict(
        zip(survivors, (part.share for part in ensemble.parts) if ensemble else (), strict=True)
    )
    weights = np.array([shares.get(entry, 0.0) for entry in entries])
    kept = np.array([entry in shares for entry in entries])
    order = np.lexsort((-np.array([entry.merit for entry in entries]), ~kept))
    params, means = [entry.parameters for entry in entries], mean_over_folds(scores)
    table = {
        "params": params,
        **{
            f"param_{name}": np.fromiter((each[name] for each in params), object)
            for name in params[0]
        },
        "iter": kept.astype(int),
        "weight": weights / (weights.sum() or 1.0),
        "mean_fit_time": mean_over_folds(seconds),
        **{f"split{fold}_test_score": row for fold, row in enumerate(scores)},
        "mean_test_score": means,
        "std_test_score": np.sqrt(mean_over_folds((scores - means) ** 2)),
        "rank_test_score": np.argsort(order).astype(np.int32) + 1,
    }
    if ensemble is None or len(survivors) == 1:
        return table, float(means[order[0]])
    return table, float(mean_over_folds(judge.scores(ensemble)))
