"""Predicting beside XGBoost and scikit-learn on the same threads, and saving and loading."""

import tempfile
from collections import deque
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import stumpwise
from benchmarks.timing import N_ROUNDS, N_THREADS, seconds, verdict


def _report(job: str, ours: float, peer: str, theirs: float, target: float | None) -> None:
    times = f"{ours * 1e3:9.3f} ms   {peer:<12} {theirs * 1e3:10.3f} ms"
    print(f"{job:<46} {times} {verdict(theirs / ours, target)}")


def _problem(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 30)).astype(np.float32)
    y = (X[:, :10] ** 2).sum(axis=1) + X[:, 10:] @ rng.normal(0, 0.5, 20) + rng.normal(size=n_rows)
    return X, y


def _classifiers(X: Any, y: np.ndarray, depth: int, n_rounds: int = N_ROUNDS) -> tuple[Any, Any]:
    from xgboost import XGBClassifier

    shared = {"n_estimators": n_rounds, "max_depth": depth, "n_jobs": N_THREADS}
    ours = stumpwise.AdaBoostClassifier(early_stopping=False, **shared)
    theirs = XGBClassifier(learning_rate=0.1, enable_categorical=True, **shared)
    return ours.fit(X[:20_000], y[:20_000]), theirs.fit(X[:20_000], y[:20_000])


def _compare_probabilities(
    job: str, pair: tuple[Any, Any], X: Any, target: float | None = None
) -> None:
    number = 1000 if X.shape[0] == 1 else 1
    ours, theirs = (seconds(partial(each.predict_proba, X), number=number) for each in pair)
    _report(f"predict_proba, {job}", ours, "XGBoost", theirs, target)


def _one_row_with_text(X: np.ndarray, labels: np.ndarray) -> None:
    import pandas as pd
    from lightgbm import LGBMClassifier

    frame = pd.DataFrame(X[:20_000, :16]).add_prefix("x")
    for name, n_categories in zip(frame.columns, (2, 3, 5, 10, 20, 40), strict=False):
        frame[name] = "level " + pd.qcut(frame[name], n_categories, labels=False).astype(str)
    # LightGBM takes text only in a categorical dtype, and is not charged for converting it.
    declared = frame.astype(dict.fromkeys(frame.columns[:6], "category"))
    shared = {"n_estimators": 200, "max_depth": 3, "n_jobs": N_THREADS}
    model = stumpwise.AdaBoostClassifier(early_stopping=False, **shared).fit(frame, labels[:20_000])
    peer = LGBMClassifier(verbose=-1, **shared).fit(declared, labels[:20_000])
    ours = seconds(partial(model.predict_proba, frame[:1]), number=200)
    theirs = seconds(partial(peer.predict_proba, declared[:1]), number=200)
    _report("predict_proba, 200 trees, one row with text", ours, "LightGBM", theirs, 10)


def _classification(X: np.ndarray, y: np.ndarray) -> None:
    import pandas as pd
    import polars as pl
    import scipy.sparse as sp

    labels = (y > np.median(y)).astype(int)
    pairs = {depth: _classifiers(X, labels, depth) for depth in (1, 3, 6)}
    for depth, target in ((1, 5), (3, 2), (6, 2)):
        _compare_probabilities(f"depth {depth}", pairs[depth], X, target)
        _compare_probabilities(f"depth {depth}, one row", pairs[depth], X[:1], 20)
    _compare_probabilities("depth 6, 500 trees", _classifiers(X, labels, 6, 500), X, 4)
    for name, form in {
        "float64, F order": X.astype(np.float64, order="F"),
        "pandas": pd.DataFrame(X),
        "pandas, one row": pd.DataFrame(X[:1]),
        "CSR": sp.csr_matrix(X * (X > 1)),
    }.items():
        _compare_probabilities(f"depth 3, {name}", pairs[3], form)
    frame = pl.DataFrame(X)
    _compare_probabilities("depth 3, polars", _classifiers(frame, labels, 3), frame)
    frame = pd.DataFrame(X).add_prefix("x")
    for name, n_categories in zip(frame.columns, (2, 5, 10, 20, 40, 200), strict=False):
        frame[name] = pd.qcut(frame[name], n_categories, labels=False).astype("category")
    _compare_probabilities("depth 3, categories", _classifiers(frame, labels, 3), frame)
    _one_row_with_text(X, labels)
    tenths = np.searchsorted(np.quantile(y, np.arange(1, 10) / 10), y)
    _compare_probabilities("depth 3, ten classes", _classifiers(X, tenths, 3), X[:50_000])

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        ours, theirs = (
            seconds(partial(save, path)) for save in (pairs[6][0].save, pairs[6][1].save_model)
        )
        _report("save, depth 6", ours, "XGBoost", theirs, None)
        theirs = seconds(partial(pairs[6][1].load_model, path))
        pairs[6][0].save(path)
        _report("load, depth 6", seconds(partial(stumpwise.load, path)), "XGBoost", theirs, None)


def _regression(X: np.ndarray, y: np.ndarray) -> None:
    from sklearn.ensemble import AdaBoostRegressor

    shared = {"n_estimators": N_ROUNDS, "learning_rate": 0.3, "random_state": 0}
    pair = [
        stumpwise.AdaBoostRegressor(early_stopping=False, n_jobs=N_THREADS, **shared),
        AdaBoostRegressor(**shared),
    ]
    ours, theirs = (each.fit(X[:2000], y[:2000]) for each in pair)
    rounds = f"{len(ours)} and {len(theirs)} rounds"
    times = seconds(partial(ours.predict, X)), seconds(partial(theirs.predict, X), repeat=1)
    _report(f"predict, {rounds}", times[0], "scikit-learn", times[1], 20)

    def staged(estimator: Any) -> None:
        deque(estimator.staged_predict(X[: len(X) // 20]), maxlen=0)

    whole = seconds(partial(staged, ours))
    peer = seconds(partial(staged, theirs), repeat=1)
    _report("staged_predict, a twentieth of the rows", whole, "scikit-learn", peer, 20)
    quarter = seconds(partial(staged, ours.truncate(len(ours) // 4)))
    print(f"staged_predict takes {whole / quarter:.1f} times as long for 4 times the rounds")


def run(quick: bool) -> None:
    X, y = _problem(40_000 if quick else 200_000)
    print(f"Predicting {len(X):,} rows x 30 columns, {N_ROUNDS} rounds, {N_THREADS} threads")
    _classification(X, y)
    _regression(X, y)
