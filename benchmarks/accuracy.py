"""The self-tuning estimators beside default LightGBM, and the time that their search takes.

The real tables are read from the folder that STUMPWISE_DATA names. Without it, only those that
come with scikit-learn are measured.
"""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets, ensemble, tree
from sklearn.base import clone

import stumpwise

STANDARD_TARGETS = {"letter": 0.025, "satimage": 0.088, "adult": 0.13}
_N_PARTS = 4
_ENOUGH_TEST_ROWS = 1000
_QUICK_ROWS = 2000


class Table(NamedTuple):
    name: str
    X: pd.DataFrame
    y: np.ndarray
    regression: bool = False
    n_training: int | None = None  # where its standard split falls, if it has one


def _table(name: str, frame: pd.DataFrame, target: Any, **details: Any) -> Table:
    X = frame.drop(columns=target)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X.columns = [f"x{j}" for j in range(X.shape[1])]  # LightGBM refuses some of the real names
    return Table(name, X, frame[target].to_numpy(), **details)


def bundled_tables() -> Iterator[Table]:
    for name in ("iris", "wine", "breast_cancer", "digits", "diabetes"):
        frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
        yield _table(name.replace("_", " "), frame, "target", regression=name == "diabetes")


def real_tables(folder: Path) -> Iterator[Table]:
    def read(*files: str, **options: Any) -> pd.DataFrame:
        parts = [pd.read_csv(folder / file, skipinitialspace=True, **options) for file in files]
        return pd.concat(parts, ignore_index=True)

    yield _table("letter", read("letter.csv.gz"), "letter", n_training=16_000)
    yield _table("satimage", read("satimage.csv.gz"), "class", n_training=4435)
    adult = read("adult_train.csv.gz", "adult_test.csv.gz")
    adult["income"] = adult["income"].str.rstrip(".")
    yield _table("adult", adult, "income", n_training=32_561)
    colic = read("horseColicTraining2.txt", "horseColicTest2.txt", sep="\t", header=None)
    yield _table("horse colic", colic, 21, n_training=299)
    X, y, X_test, y_test = datasets.load_svmlight_files(
        [folder / "agaricus.txt.train", folder / "agaricus.txt.test"]
    )
    mushrooms = pd.DataFrame(np.vstack([X.toarray(), X_test.toarray()]))
    yield _table("agaricus", mushrooms.assign(y=np.append(y, y_test)), "y", n_training=len(y))
    yield _table("spambase", read("spambase.csv.gz"), "spam")
    titanic = read("titanic_train.csv").drop(columns=["PassengerId", "Name", "Ticket", "Cabin"])
    yield _table("titanic", titanic, "Survived")
    red_wine = read("winequality-red.csv", sep=";")
    yield _table("red wine", red_wine, "quality")
    yield _table("skin", read("skin.csv.gz"), "skin")
    # Two classes: with all 23, default LightGBM diverges, which would flatter the mean.
    traffic = read("kddcup99_10pct.csv.gz")
    yield _table("kddcup99", traffic.assign(label=traffic["label"] == "normal."), "label")
    yield _table("red wine", red_wine, "quality", regression=True)
    yield _table("california", read("california.csv.gz"), "median_house_value", regression=True)


def held_out_masks(table: Table) -> list[np.ndarray]:
    """The standard split, or quarters that keep repeated rows together: more for a small table."""
    n_rows = len(table.y)
    if table.n_training:
        return [np.arange(n_rows) >= table.n_training]
    units = pd.factorize(pd.util.hash_pandas_object(table.X, index=False))[0]
    parts = np.random.default_rng(0).permutation(units.max() + 1)[units] % _N_PARTS
    n_used = min(_N_PARTS, -(-_ENOUGH_TEST_ROWS * _N_PARTS // n_rows))
    return [parts == part for part in range(n_used)]


def measure(estimator: Any, table: Table) -> tuple[float, int]:
    """The error rate or the RMSE, and the number of rows that it is taken over."""
    losses = []
    for held in held_out_masks(table):
        predicted = clone(estimator).fit(table.X[~held], table.y[~held]).predict(table.X[held])
        y = table.y[held]
        losses.extend((predicted - y) ** 2 if table.regression else predicted != y)
    return float(np.mean(losses) ** (0.5 if table.regression else 1)), len(losses)


def compare(tables: list[Table], regression: bool) -> None:
    import lightgbm

    ours = stumpwise.AdaBoostRegressorCV if regression else stumpwise.AdaBoostClassifierCV
    peer = lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier
    shown, ratios = "{:>10.5g}" if regression else "{:>10.2%}", []
    print(f"\n{'RMSE' if regression else 'Error':<14} test rows  stumpwise   LightGBM  ratio")
    for table in (table for table in tables if table.regression == regression):
        error, n_rows = measure(ours(random_state=0), table)
        peer_error, _ = measure(peer(random_state=0, verbose=-1), table)
        extra = 0 if regression else 1 / n_rows  # one more mistake each, as some make none
        ratios.append((error + extra) / (peer_error + extra))
        target = STANDARD_TARGETS.get(table.name)
        print(
            f"{table.name:<14} {n_rows:>9,} {shown.format(error)} {shown.format(peer_error)}"
            f" {ratios[-1]:>6.2f}" + (f"  target: {target:.1%}" if target else ""),
            flush=True,
        )
    target = "1.15, and 1.0 is the mark" if regression else "0.95"
    print(f"{'geometric mean':<46} {np.exp(np.log(ratios).mean()):>6.2f}  target: {target}")


def time_search(quick: bool) -> None:
    """scikit-learn's rounds all take about as long, so a quick run times a tenth of them."""
    n_timed, shape = 20 if quick else 200, {"n_samples": 5000, "n_features": 30, "random_state": 0}
    classes = partial(datasets.make_classification, n_informative=15, **shape)
    classifiers = (
        stumpwise.AdaBoostClassifierCV(random_state=0),
        ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=6), n_estimators=n_timed),
    )
    regressors = (
        stumpwise.AdaBoostRegressorCV(random_state=0),
        ensemble.AdaBoostRegressor(tree.DecisionTreeRegressor(max_depth=6), n_estimators=n_timed),
    )
    print("\nThe whole search on 5,000 x 30, and one scikit-learn fit of 200 depth-6 trees")
    print("task        stumpwise s  scikit-learn s  ratio (target: 1.0)")
    for task, (X, y), estimators in [
        ("2 classes", classes(), classifiers),
        ("10 classes", classes(n_classes=10), classifiers),
        ("regression", datasets.make_friedman1(noise=1, **shape), regressors),
    ]:
        clone(estimators[0]).fit(X[:100], y[:100])  # loads the kernels
        seconds = []
        for estimator in estimators:
            start = time.perf_counter()
            estimator.fit(X, y)
            seconds.append(time.perf_counter() - start)
        ours, peer = seconds[0], seconds[1] * 200 / n_timed
        print(f"{task:<11} {ours:>11.1f} {peer:>15.1f} {ours / peer:>6.2f}", flush=True)


def run(quick: bool) -> None:
    tables, folder = list(bundled_tables()), os.environ.get("STUMPWISE_DATA")
    if folder:
        tables += real_tables(Path(folder))
    else:
        print("STUMPWISE_DATA is not set, so only scikit-learn's tables are measured.")
    if quick:
        print(f"Only tables of up to {_QUICK_ROWS:,} rows; the targets are for all of them.")
        tables = [table for table in tables if len(table.y) <= _QUICK_ROWS]
    compare(tables, regression=False)
    compare(tables, regression=True)
    time_search(quick)
