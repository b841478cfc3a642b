"""The default probabilities' log loss on new rows, beside the best rescaling of the same votes."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp
from sklearn.datasets import make_classification, make_gaussian_quantiles, make_hastie_10_2

from stumpwise import AdaBoostClassifier

_NEW_ROWS = 10_000


def least_log_loss(votes: Any, y: Any) -> float:
    """Over every scale, by a search that shares no code with the library's."""
    votes = votes if votes.ndim == 2 else np.column_stack([np.zeros(len(votes)), votes])
    lags = (votes - votes[np.arange(len(y)), y][:, None]) / votes.std()
    search = minimize_scalar(
        lambda power: logsumexp(np.exp(power) * lags, axis=1).mean(),
        bounds=(-8, 8),
        options={"xatol": 0.01},
    )
    return float(search.fun)


def _problems(n_rows: int) -> Iterator[tuple[str, Any, Any]]:
    X, y = make_hastie_10_2(n_rows, random_state=7)
    yield "nested spheres", X, (y > 0).astype(int)
    options = {"n_features": 20, "n_informative": 10, "random_state": 7}
    yield "clusters", *make_classification(n_rows, **options)
    yield "30% noisy labels", *make_classification(n_rows, flip_y=0.3, **options)
    yield "5 classes", *make_classification(n_rows, n_classes=5, flip_y=0.05, **options)
    yield (
        "3 nested shells",
        *make_gaussian_quantiles(n_samples=n_rows, n_features=6, random_state=7),
    )


def run(quick: bool) -> None:
    sizes, algorithms = ([1000], ["SAMME"]) if quick else ([1000, 100_000], ["SAMME", "gentle"])
    print(f"Log loss on {_NEW_ROWS:,} new rows; target: within 5% + 0.01 of the best rescaling")
    print("problem              rows  algorithm  depth  rounds  stumpwise    best  target")
    for n_rows in sizes:
        for (name, X, y), algorithm, depth in product(
            _problems(n_rows + _NEW_ROWS), algorithms, (1, 4)
        ):
            fitted = AdaBoostClassifier(n_estimators=200, algorithm=algorithm, max_depth=depth)
            fitted.fit(X[:n_rows], y[:n_rows])
            X_new, y_new = X[n_rows:], y[n_rows:]
            for model in (fitted.truncate(min(30, fitted.n_estimators_)), fitted):
                ours = -np.log(model.predict_proba(X_new)[np.arange(_NEW_ROWS), y_new]).mean()
                best = least_log_loss(model.votes(X_new), y_new)
                verdict = "met" if ours <= 1.05 * best + 0.01 else "MISSED"
                print(
                    f"{name:17}  {n_rows:6}  {algorithm:9}  {depth:5}  {model.n_estimators_:6}  "
                    f"{ours:9.4f}  {best:6.4f}  {verdict}"
                )
