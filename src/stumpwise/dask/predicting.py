"""A model's answers for a Dask array or frame, as a lazy Dask array; and its score there."""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from stumpwise.dask.cluster import Cluster
from stumpwise.dask.partitions import (
    check_row_order,
    current_client,
    in_row_blocks,
    is_frame,
    matched_partitions,
    partition_length,
    unpack,
)
from stumpwise.data.table import open_table
from stumpwise.data.targets import as_vector, read_targets
from stumpwise.errors import InputError
from stumpwise.estimators import inputs
from stumpwise.model.model import Model

Method = Callable[..., NDArray[Any]]  # of Model


def lazily(method: Method, model: Model, X: Any) -> da.Array:
    """`method(model, rows)` for each partition of X."""
    X = in_row_blocks(X)
    if is_frame(X):
        model.schema.locate(open_table(X._meta))  # so that a missing column shows at once
    empty = _answer_for_no_rows(method, model)
    shipped = dask.delayed(model, name=f"stumpwise-model-{uuid4().hex}", traverse=False)
    if is_frame(X):
        answers = X.map_partitions(_answer, method, shipped, empty, meta=empty)
        check_row_order(answers, None)  # the frame and the array would each shuffle for itself
        return answers
    shape = {"drop_axis": 1} if empty.ndim == 1 else {"chunks": (X.chunks[0], empty.shape[1:])}
    return X.map_blocks(_answer, method, shipped, empty, meta=empty, dtype=empty.dtype, **shape)


def cluster_score(model: Model, X: Any, y: Any, sample_weight: Any) -> float:
    """Accuracy or R², from each partition's sums."""
    client = current_client()
    with (
        matched_partitions(client, X, y, sample_weight) as parts,
        Cluster(client, parts) as cluster,
    ):
        sums = [each for each in cluster.given.ask(_score_sums, model) if each is not None]
    if not sums:
        raise InputError("There is nothing to score: X has no rows, or every weight is zero.")
    weights, losses, means, squares = np.transpose(sums)
    if model.classes is not None:
        return float(1 - losses.sum() / weights.sum())
    variation = squares.sum() + weights @ (means - np.average(means, weights=weights)) ** 2
    return float(1 - losses.sum() / variation if variation else not losses.any())


def _score_sums(partition: tuple[Any, ...], model: Model) -> tuple[Any, ...] | None:
    """The rows' weight and loss, and their targets' mean and squared deviation."""
    X, y, sample_weight, _ = unpack(partition)
    weights = inputs.checked_weights(sample_weight, partition_length(X))
    if not weights.any():
        return None
    if model.classes is not None:
        return (
            weights.sum(),
            weights @ (model.predict(X) != as_vector(y, len(weights))),
            0,
            0,
        )
    y = read_targets(y, len(weights))
    mean = np.average(y, weights=weights)
    return weights.sum(), weights @ (model.predict(X) - y) ** 2, mean, weights @ (y - mean) ** 2


def _answer(rows: Any, method: Method, model: Model, empty: NDArray[Any]) -> NDArray[Any]:
    return method(model, rows) if partition_length(rows) else empty


def _answer_for_no_rows(method: Method, model: Model) -> NDArray[Any]:
    if method is Model.predict:
        return np.empty(0) if model.classes is None else model.classes[:0]
    one_column = model.n_classes == 2 and method is not Model.probabilities
    return np.empty(0 if one_column else (0, model.n_classes))
