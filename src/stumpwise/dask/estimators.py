"""The two estimators for Dask arrays and frames."""

from contextlib import ExitStack
from functools import partial
from typing import Any, Self

import dask

from stumpwise.dask.intake import read_cluster_rows
from stumpwise.dask.partitions import current_client
from stumpwise.dask.predicting import Method, cluster_score, lazily
from stumpwise.errors import InputError
from stumpwise.estimators import classifier, regressor
from stumpwise.estimators.fitted import FittedBooster
from stumpwise.estimators.fitting import fit_model
from stumpwise.estimators.parameters import checked_parameters
from stumpwise.model.model import Model


class _OnCluster(FittedBooster):
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Boost on a Dask array or frame, on the current `distributed.Client`'s cluster.

        y, the weights and `groups` may be Dask collections, partitioned in any way, or in memory.
        `X_val` and `y_val` are rows for early stopping to watch, in place of a part of X.
        """
        check_for_cluster(self)
        held_out = (X_val, y_val, sample_weight_val)
        with ExitStack() as stack:
            read = partial(read_cluster_rows, current_client(), stack)
            self.model_ = fit_model(self, X, y, sample_weight, held_out, read=read, groups=groups)
        return self

    def predict(self, X: Any) -> Any:
        """Each row's class or number: a lazy Dask array, if X is a Dask collection."""
        return self._answer(Model.predict, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, or R². A Dask collection is scored where its partitions are."""
        if dask.is_dask_collection(X):
            return cluster_score(self._model, X, y, sample_weight)
        return super().score(X, y, sample_weight)

    def _answer(self, method: Method, X: Any) -> Any:
        if dask.is_dask_collection(X):
            return lazily(method, self._model, X)
        return method(self._model, X, self._n_threads)


def check_for_cluster(estimator: Any) -> None:
    """Refuse the parameters that need all the rows on one machine."""
    parameters = checked_parameters(estimator)
    if parameters["max_bins"] is None:
        raise InputError(
            "max_bins=None asks for exact splits, which need each column's rows sorted in one "
            "place, and on a cluster only histograms travel. Give a number of bins, such as 255."
        )
    if parameters["estimator"] is not None:
        raise InputError(
            f"The estimator {type(parameters['estimator']).__name__} would need all the rows in "
            "one place, so a cluster boosts only the built-in trees. Leave out `estimator`, give "
            "a plain decision tree, or use stumpwise's local estimators."
        )


class AdaBoostClassifier(_OnCluster, classifier.AdaBoostClassifier):
    """`stumpwise.AdaBoostClassifier`, with the same parameters, for Dask arrays and frames.

    The rows stay on their workers, and a fit goes on when a worker is lost. `max_bins="auto"` is
    255, and `n_jobs` limits the threads of each worker. Exact splits and other learners are
    refused. The fitted model is an ordinary one, which also predicts lazily on Dask collections.
    """

    def votes(self, X: Any) -> Any:
        """The raw vote, on the textbooks' scale. Lazy, if X is a Dask collection."""
        return self._answer(Model.votes, X)

    def decision_function(self, X: Any) -> Any:
        """The votes, normalised as in scikit-learn. Lazy, if X is a Dask collection."""
        return self._answer(Model.decision_function, X)

    def predict_proba(self, X: Any) -> Any:
        """The probability of each of `classes_`. Lazy, if X is a Dask collection."""
        return self._answer(Model.probabilities, X)


class AdaBoostRegressor(_OnCluster, regressor.AdaBoostRegressor):
    """`stumpwise.AdaBoostRegressor`, with the same parameters, for Dask arrays and frames.

    The rows stay on their workers, and a fit goes on when a worker is lost. `max_bins="auto"` is
    255, and `n_jobs` limits the threads of each worker. Exact splits and other learners are
    refused. The fitted model is an ordinary one, which also predicts lazily on Dask collections.
    """
