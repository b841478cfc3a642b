"""The tables that fits are timed on."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.datasets import make_friedman1

from benchmarks.real_tables import real_tables

_TEST_ROWS = 20_000


class Problem(NamedTuple):
    name: str
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray
    regression: bool = False

    def error(self, predicted: np.ndarray) -> float:
        """The share of test rows that are wrong, or the RMSE."""
        if self.regression:
            return float(np.sqrt(np.mean((predicted - self.y_test) ** 2)))
        return float(np.mean(np.ravel(predicted) != self.y_test))


def synthetic(n_rows: int, n_columns: int = 30, n_classes: int = 2, seed: int = 2027) -> Problem:
    """Curved, interacting and linear effects with noise; `n_classes=0` for regression.

    Half of the columns are Gaussian, a quarter skewed, and a quarter coarse counts or flags.
    """
    generator = np.random.default_rng(seed)
    X = generator.standard_normal((n_rows + _TEST_ROWS, n_columns), dtype=np.float32)
    signal = 0.7 * generator.standard_normal(len(X))
    for j, effect in enumerate(generator.uniform(0.3, 1, min(n_columns, 18))):
        shapes = (X[:, j], np.abs(X[:, j]), X[:, j] * (X[:, j - 1] > 0))
        signal += (-1) ** j * effect * shapes[j % 3]
    np.exp(X[:, 1::4], out=X[:, 1::4])
    X[:, 3::8] = np.round(2 * X[:, 3::8])
    X[:, 7::8] = X[:, 7::8] > 0.8
    y = signal
    if n_classes:
        y = np.searchsorted(np.quantile(signal, np.arange(1, n_classes) / n_classes), signal)
    kind = {0: ", regression", 2: ""}.get(n_classes, f", {n_classes} classes")
    name = f"{n_rows:,} x {n_columns}{kind}"
    return Problem(name, X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:], not n_classes)


def friedman(n_rows: int) -> Problem:
    """Friedman #1 in float64: five columns that count, and nine of noise."""
    X, y = make_friedman1(n_rows + _TEST_ROWS, 14, noise=1.0, random_state=0)
    return Problem(
        f"Friedman #1, {n_rows:,} x 14", X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:], True
    )


def categorical(n_rows: int) -> Problem:
    """The synthetic table, with ten columns as shuffled categories, 3 to 200 of them."""
    plain, generator = synthetic(n_rows), np.random.default_rng(0)
    X = pd.DataFrame(np.vstack([plain.X, plain.X_test])).add_prefix("x")
    for name, count in zip(X.columns[::2], (3, 4, 6, 10, 15, 20, 30, 50, 100, 200), strict=False):
        X[name] = pd.Categorical(
            generator.permutation(count)[pd.qcut(X[name], count, labels=False)]
        )
    return plain._replace(name=f"{plain.name}, categories", X=X[:n_rows], X_test=X[n_rows:])


def sparse(size: int, per_row: int = 50) -> Problem:
    """A square matrix of random values, whose label follows from a linear function of them."""
    generator, n_rows = np.random.default_rng(5), size + _TEST_ROWS
    cells = (
        generator.random(n_rows * per_row, np.float32),
        generator.integers(0, size, n_rows * per_row),
    )
    X = sp.csr_matrix((*cells, np.arange(n_rows + 1) * per_row), shape=(n_rows, size))
    X.sum_duplicates()
    y = (X @ generator.standard_t(2, size) > 0).astype(int)
    return Problem(f"sparse {size:,} x {size:,}", X[:size], y[:size], X[size:], y[size:])


def real(*names: str) -> Iterator[Problem]:
    """Those real tables, on their standard split or with a random fifth held out."""
    folder = os.environ.get("STUMPWISE_DATA")
    if not folder:
        print(f"Skipping {', '.join(names)}: set STUMPWISE_DATA to the folder of real data sets.")
        return
    for table in real_tables(Path(folder)):
        if table.name in names:
            y = np.unique(table.y, return_inverse=True)[1]
            held = np.random.default_rng(0).random(len(y)) < 0.2
            held = np.arange(len(y)) >= table.n_training if table.n_training else held
            yield Problem(table.name, table.X[~held], y[~held], table.X[held], y[held])
