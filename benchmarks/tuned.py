"""Using a self-tuned model beside using default CatBoost: predicting, explaining, saving and
exporting. Both are fitted on the same table, and have whatever size they choose."""

import sqlite3
import subprocess
import sys
from collections.abc import Callable
from contextlib import chdir, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import stumpwise
from benchmarks.problems import synthetic
from benchmarks.timing import N_THREADS, seconds

_N_EXPLAINED = 1000


def _report(job: str, ours: Callable[[], Any], theirs: Any = None, number: int = 1) -> None:
    own, *peer = (seconds(each, 3, number) for each in (ours, theirs) if each)
    beside = "".join(f"{took * 1e3:11.2f}{took / own:9.2f}x" for took in peer)
    print(f"{job:44}{own * 1e3:11.2f}{beside}", flush=True)


def _in_python(model: Any, peer: Any, X: pd.DataFrame) -> None:
    from catboost import CatBoostClassifier, Pool

    threads, few = {"thread_count": N_THREADS}, X[:_N_EXPLAINED]
    for rows, number in ((X, 1), (X[:1], 100)):
        jobs = partial(model.predict_proba, rows), partial(peer.predict_proba, rows, **threads)
        _report(f"predict_proba, {len(rows):,} x {X.shape[1]}", *jobs, number)
    for rows in (few, X[:1]):
        shapley = partial(peer.get_feature_importance, Pool(rows), "ShapValues", **threads)
        _report(f"explain, {len(rows):,} x {X.shape[1]}", partial(model.explain, rows), shapley)
    _report("save", partial(model.save, "model.json"), partial(peer.save_model, "peer.cbm"))
    load_peer = partial(CatBoostClassifier().load_model, "peer.cbm")
    _report("load", partial(stumpwise.load, "model.json"), load_peer)


def _exported(model: Any, peer: Any, X: pd.DataFrame) -> None:
    import onnxruntime

    _report("to_c, beside C++", model.to_c, partial(peer.save_model, "peer.cpp", format="cpp"))
    _report("to_onnx", model.to_onnx, partial(peer.save_model, "peer.onnx", format="onnx"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = N_THREADS, 3
    ours = onnxruntime.InferenceSession(model.to_onnx().SerializeToString(), options)
    theirs = onnxruntime.InferenceSession("peer.onnx", options)
    rows = X[:10_000]
    _report(
        f"onnxruntime, {len(rows):,} rows",
        partial(ours.run, None, {"X": rows.to_numpy("float64")}),
        partial(theirs.run, None, {"features": rows.to_numpy("float32")}),
    )


def _in_sql(X: pd.DataFrame, y: Any) -> None:
    """An average is often too large for one query."""
    card = stumpwise.ScorecardClassifier(n_jobs=N_THREADS, random_state=0).fit(X, y)
    _report("to_sql, of a scorecard", partial(card.to_sql, "rows"))
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("rows", database, index=False)
        query = card.to_sql("rows")
        _report(f"SQLite, {len(X):,} rows", lambda: database.execute(query).fetchall())


def _as_commands(X: pd.DataFrame) -> None:
    X.to_csv("all.csv", index=False)
    X[:_N_EXPLAINED].to_csv("few.csv", index=False)
    for title, words in {
        f"predict, {len(X):,} rows": "predict model.json all.csv --proba -o out.csv",
        f"predict --reasons, {_N_EXPLAINED:,} rows": "predict model.json few.csv --reasons 3",
        "export to C": "export model.json -o model.c",
        "export to ONNX": "export model.json -o model.onnx",
    }.items():
        command = [sys.executable, "-m", "stumpwise", *words.split()]
        process = partial(subprocess.run, command, check=True, capture_output=True)
        _report(f"stumpwise {title}", process)


def run(quick: bool) -> None:
    from catboost import CatBoostClassifier

    n_fitted = 2000 if quick else 10_000
    problem = synthetic(10 * n_fitted)
    X = pd.DataFrame(problem.X).add_prefix("x")
    training = X[:n_fitted], problem.y[:n_fitted]
    model = stumpwise.AdaBoostClassifierCV(n_jobs=N_THREADS, random_state=0).fit(*training)
    peer = CatBoostClassifier(thread_count=N_THREADS, verbose=0, allow_writing_files=False)
    peer.fit(*training)
    print(f"Fitted on {n_fitted:,} rows: {len(model):,} trees, and CatBoost {peer.tree_count_:,}")
    print(f"{'':44}{'ms':>11}{'CatBoost':>11}{'ratio':>10}")
    with TemporaryDirectory() as folder, chdir(folder):
        _in_python(model, peer, X)
        _exported(model, peer, X)
        _in_sql(*training)
        _as_commands(X)
        print(*(f"{p}: {Path(p).stat().st_size / 1e6:.1f} MB." for p in ("model.json", "peer.cbm")))
