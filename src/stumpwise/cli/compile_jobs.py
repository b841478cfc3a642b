"""Small jobs that between them call every kernel, with every type of argument that it may get."""

import sys
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from stumpwise import AdaBoostClassifier, AdaBoostRegressor
from stumpwise.data.task import Task
from stumpwise.estimators.intake import read_training_rows
from stumpwise.estimators.parameters import as_settings, checked_parameters
from stumpwise.kernels.runtime.cache import KernelCache
from stumpwise.kernels.runtime.team import idle_board, serve
from stumpwise.training.variants import VARIANTS

_N_ROWS, _MANY_ROWS = 600, 12_000
_N_CATEGORIES = (2, 300, 66_000)  # a cell's code then takes one, two or four bytes
_ROWS_PER_CATEGORY = 4
_N_EMPTY_COLUMNS = 30  # enough for histograms to skip each column's commonest bin


def run_jobs() -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they say that these rows teach little
        for name, n_classes in _variants():
            _fit_and_use(name, n_classes)
        for n_categories in _N_CATEGORIES:
            _fit_on_categories(n_categories)
        for name in ("linear", "least_squares"):  # these use other kernels on many rows
            X, y = _rows(0, n_rows=_MANY_ROWS)
            for max_bins in (255, 1000):
                _estimator(name, max_bins=max_bins).fit(X, y)
        AdaBoostClassifier(n_estimators=3).fit(*_rows(2))  # the one that is calibrated
    serve(idle_board(), 1)  # which a fit would call only if there were a second core


def loaded_kernels() -> list[Any]:
    """The kernels of all the modules that have been imported."""
    modules = [each for name, each in sys.modules.items() if name.startswith("stumpwise.kernels.")]
    values = (value for module in modules for value in vars(module).values())
    return list({each for each in values if isinstance(getattr(each, "_cache", 0), KernelCache)})


def unsaved_kernels() -> list[Any]:
    return [each for each in loaded_kernels() if not all(map(each._cache.has, each.signatures))]


def _variants() -> Iterator[tuple[str, int]]:
    for name, variant in VARIANTS.items():
        class_counts = (2,) if variant.two_classes_only else (2, 3)
        yield from product([name], class_counts if variant.task is Task.CLASSIFICATION else (0,))


def _fit_and_use(name: str, n_classes: int) -> None:
    X, y = _rows(n_classes)
    weights = np.linspace(1, 2, len(y))
    _estimator(name, subsample=0.5).fit(X, y, weights)
    _estimator(name).fit(sparse.csr_array(X), y)
    if n_classes <= 2:
        _estimator(name, monotonic_cst=[0, 1, 0]).fit(X, y)
    fitted = _estimator(name).fit(X, y)
    fitted.predict(X)
    fitted.predict(X[:1])
    list(fitted.staged_predict(X))
    fitted.explain(X[:2])
    if n_classes:
        fitted.predict_proba(X)


def _fit_on_categories(n_categories: int) -> None:
    X, y = _rows(2, n_categories)
    estimator = _estimator("samme", categorical_features=[0])
    estimator.set_params(max_bins=None).fit(X, y, np.linspace(1, 2, len(y)))
    estimator.set_params(max_bins=255).fit(X, y)
    mostly_zeros = np.pad(X.astype(np.float32), [(0, 0), (0, _N_EMPTY_COLUMNS)])
    estimator.fit(mostly_zeros, y)
    if find_spec("distributed"):
        _fit_as_on_a_cluster(estimator, X, y)


def _fit_as_on_a_cluster(estimator: Any, X: Any, y: Any) -> None:
    from stumpwise.dask.in_process import boost_in_process

    parameters = checked_parameters(estimator)
    data = read_training_rows(X, y, None, parameters).data
    boost_in_process(data, as_settings(parameters, *X.shape))


def _estimator(name: str, **parameters: Any) -> Any:
    parameters |= {"n_estimators": 3, "max_depth": 2, "random_state": 0}
    if VARIANTS[name].task is Task.CLASSIFICATION:
        return AdaBoostClassifier(algorithm=name, probability="sklearn", **parameters)
    return AdaBoostRegressor(loss=name, **parameters)


def _rows(n_classes: int, n_categories: int = 2, n_rows: int = _N_ROWS) -> tuple[Any, Any]:
    n_rows = max(n_rows, _ROWS_PER_CATEGORY * n_categories)
    first, second, noise = np.random.default_rng(0).random((3, n_rows))
    y = first * second + noise / 4
    if n_classes:
        y = y.argsort().argsort() * n_classes // n_rows
    return np.column_stack([np.arange(n_rows) % n_categories, first, second]), y
