"""AdaBoost.R2's prediction: the weighted median of the rounds' predictions."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from stumpwise.kernels.predicting.predict_median import bisect_medians, staged_medians
from stumpwise.threads import map_on_threads, row_blocks

# Gives [rounds, rows] predictions for some rows and the first so many rounds.
Predict = Callable[[slice, int], NDArray[np.float64]]

_PREDICTIONS_PER_BLOCK = 200_000
_FEWEST_ROWS_PER_BLOCK = 128
_BISECTED_TOGETHER = 512
_MOST_PASSES = 8
_STAGED_MEDIANS_HELD = 2**24


def median_by_sorting(
    predictions: NDArray[np.float64], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The definition: the least prediction with at least half of the weight at or below it.

    `predictions` is [rows, rounds].
    """
    order = np.argsort(predictions, axis=1)
    running = np.cumsum(weights[order], axis=1)
    places = (running >= 0.5 * running[:, -1:]).argmax(axis=1)
    rows = np.arange(len(predictions))
    return predictions[rows, order[rows, places]]


def search_table(leaf_values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The `candidates` that `medians` wants, from every value that a round can predict."""
    distinct = np.unique(leaf_values)
    padding = 2 ** (len(distinct) - 1).bit_length() - len(distinct)
    return np.pad(distinct, (0, padding), constant_values=np.inf)


def medians(
    predict: Predict,
    n_rows: int,
    weights: NDArray[np.float64],
    candidates: NDArray[np.float64] | None,
    n_threads: int,
) -> NDArray[np.float64]:
    """Each row's median, with memory for one block of rows on each thread."""
    result = np.full(n_rows, np.nan)
    weights = np.array(weights)
    half, doubt = weights.sum() / 2, _doubt(weights)

    def fill(rows: slice) -> None:
        predictions, found = predict(rows, len(weights)), result[rows]
        if candidates is not None:
            ranks = np.empty(_BISECTED_TOGETHER, dtype=np.uint64)
            scratch = np.empty((3, _BISECTED_TOGETHER))
            bisect_medians(predictions, weights, half, doubt, candidates, found, ranks, scratch)
        unsettled = np.flatnonzero(np.isnan(found))
        if len(unsettled):
            found[unsettled] = median_by_sorting(predictions.T[unsettled], weights)

    map_on_threads(fill, _blocks(n_rows, len(weights)), n_threads)
    return result


def medians_by_stage(
    predict: Predict, n_rows: int, weights: NDArray[np.float64], n_threads: int
) -> Iterator[NDArray[np.float64]]:
    """The medians after each round, worked out in a few passes to bound the memory."""
    n_rounds = len(weights)
    per_pass = max(-(-n_rounds // _MOST_PASSES), _STAGED_MEDIANS_HELD // max(n_rows, 1))
    for stages in row_blocks(n_rounds, per_pass):
        last_weights = np.array(weights[: stages.stop])
        for stage in _last_stages(predict, n_rows, last_weights, stages.start, n_threads):
            yield stage.copy()


def _last_stages(
    predict: Predict, n_rows: int, weights: NDArray[np.float64], first: int, n_threads: int
) -> NDArray[np.float64]:
    n_rounds = len(weights)
    result = np.empty((n_rounds - first, n_rows))
    totals, doubt = np.cumsum(weights), _doubt(weights)

    def fill(rows: slice) -> None:
        predictions = np.ascontiguousarray(predict(rows, n_rounds).T)
        found = np.empty((len(predictions), len(result)))
        links = np.empty((3, n_rounds + 2), dtype=np.int64)
        order = np.argsort(predictions, axis=1)
        staged_medians(predictions, order, weights, totals, doubt, found, links)
        unsettled = np.isnan(found)
        for stage in np.flatnonzero(unsettled.any(axis=0)):
            some, end = unsettled[:, stage], first + stage + 1
            found[some, stage] = median_by_sorting(predictions[some, :end], weights[:end])
        result[:, rows] = found.T

    map_on_threads(fill, _blocks(n_rows, n_rounds), n_threads)
    return result


def _doubt(weights: NDArray[np.float64]) -> float:
    """More than rounding can move a sum of some of the weights, in whatever order."""
    return float(16 * len(weights) * 2.0**-52 * weights.sum())


def _blocks(n_rows: int, n_rounds: int) -> list[slice]:
    return row_blocks(n_rows, max(_PREDICTIONS_PER_BLOCK // n_rounds, _FEWEST_ROWS_PER_BLOCK))
