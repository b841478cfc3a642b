"""The suite of real tables, read from the folder `suite` under STUMPWISE_DATA.

Its `tables.csv` gives each table's task and target, and its half: recipes and constants are
chosen on "tune", and figures are quoted from "report".
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

USUAL_ROWS = 10_000
_LOG_LOSS_FLOOR = 0.01  # some tables have almost no loss, and their ratios would be noise


class Trial(NamedTuple):
    """One table, shuffled and split 70/30."""

    name: str
    task: str  # "binary", "multiclass" or "regression"
    seed: int
    X: pd.DataFrame
    y: np.ndarray  # classes are 0, 1, ...
    X_test: pd.DataFrame
    y_test: np.ndarray

    @property
    def regression(self) -> bool:
        return self.task == "regression"

    @property
    def categories(self) -> list[str]:
        return list(self.X.select_dtypes("category"))

    def loss(self, fitted: Any, X_test: Any = None) -> float:
        """RMSE, or log loss plus 0.01, on the test rows."""
        X_test = self.X_test if X_test is None else X_test
        if self.regression:
            return float(np.sqrt(np.mean((fitted.predict(X_test) - self.y_test) ** 2)))
        own = fitted.predict_proba(X_test)[np.arange(len(self.y_test)), self.y_test]
        return float(-np.log(own.clip(1e-15)).mean()) + _LOG_LOSS_FLOOR


def tables(half: str | None = None) -> pd.DataFrame:
    """The suite's index, by name. It is empty without the data."""
    folder = _folder()
    if not (folder / "tables.csv").exists():
        print("Set STUMPWISE_DATA to the folder that holds the suite of real tables.")
        return pd.DataFrame(columns=["task", "half", "target", "rows"])
    index = pd.read_csv(folder / "tables.csv", index_col="name")
    return index if half is None else index[index["half"] == half]


def trial(name: str, seed: int = 0, most_rows: int | None = USUAL_ROWS) -> Trial:
    """Test rows of a class that no training row has are left out."""
    task, target = tables().loc[name, ["task", "target"]]
    frame = pd.read_parquet(_folder() / f"{name}.parquet").sample(frac=1, random_state=seed)
    frame = frame[:most_rows].reset_index(drop=True)
    X, y, n_training = frame.drop(columns=target), frame[target], round(0.7 * len(frame))
    X.columns = [f"x{j}" for j in range(X.shape[1])]  # LightGBM refuses some of the real names
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    tested = np.arange(len(X)) >= n_training
    if task == "regression":
        y = y.to_numpy(np.float64)
    else:
        y = pd.Index(np.unique(y[:n_training])).get_indexer(y)
        tested &= y >= 0
    return Trial(name, task, seed, X[:n_training], y[:n_training], X[tested], y[tested])


def geometric_mean(ratios: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(ratios)))))


def _folder() -> Path:
    return Path(os.environ.get("STUMPWISE_DATA", "")) / "suite"
