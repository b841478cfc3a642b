"""X, y, the weights and the groups as partitions on the cluster, cut at the same rows."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import numpy as np
from distributed import Client, Future, futures_of, get_client

from stumpwise.dask.cluster import await_rows
from stumpwise.data.table import is_sparse
from stumpwise.data.targets import as_vector
from stumpwise.errors import InputError

_NAMES = ("X", "y", "sample_weight", "groups")


@dataclass(frozen=True)
class InTable:
    """Stands for y, the weights or the groups, where they are a column of X's partitions."""

    heading: str


@dataclass(frozen=True)
class Blocks:
    """Stands for X, where its partitions are the caller's futures and hold y too."""

    futures: list[Future]


def current_client() -> Client:
    try:
        return get_client()
    except ValueError:
        raise InputError(
            "stumpwise.dask needs a cluster. Create a dask.distributed.Client first: Client() "
            "starts one on this machine, and Client(ADDRESS) joins a scheduler."
        ) from None


def is_frame(collection: Any) -> bool:
    return hasattr(collection, "map_partitions")


def in_row_blocks(X: Any) -> Any:
    """A Dask array or frame, each of whose partitions holds whole rows."""
    if getattr(X, "ndim", None) != 2:
        raise InputError(
            "X must be a Dask array or frame with rows and columns. For one column, use "
            "X[:, None] or X.to_frame()."
        )
    return X if is_frame(X) or X.numblocks[1] == 1 else X.rechunk({1: -1})


@contextmanager
def matched_partitions(
    client: Client, X: Any, y: Any, weights: Any, groups: Any = None
) -> Iterator[list[tuple]]:
    """For each partition, what `unpack` takes. X stays where it is, and the others are cut to fit.

    The futures are released on leaving, even if a traceback still refers to them.
    """
    if y is None:
        raise InputError("Boosting requires y to be passed, but the target y is None.")
    given = [in_row_blocks(X) if dask.is_dask_collection(X) else X, y, weights, groups]
    _join_columns(given)
    separate = [i for i in (1, 2, 3) if not _is_constant(given[i])]
    if separate:
        check_row_order(*(given[i] for i in (0, *separate)))
    with ExitStack() as stack:

        def owned(future: Future) -> Future:
            stack.callback(future.release)
            return future

        pieces = _computed(client, given)
        for futures in pieces.values():
            for future in futures:
                owned(future)
        if isinstance(X, Blocks):
            pieces[0] = X.futures
        elif 0 not in pieces:
            pieces[0] = [owned(shipped(client, X))]
        lengths = {i: _lengths(client, given[i], pieces[i]) for i in pieces if separate}
        for i in separate:
            if i not in pieces:  # in memory here
                whole = _as_column(given[i])
                lengths[i] = [len(whole)]
            if sum(lengths[i]) != sum(lengths[0]):
                raise InputError(
                    "Found input variables with inconsistent numbers of samples: X has "
                    f"{sum(lengths[0])} rows and {_NAMES[i]} has {sum(lengths[i])}."
                )
            if i not in pieces:
                cut = np.split(whole, np.cumsum(lengths[0])[:-1])
                pieces[i] = [owned(shipped(client, part)) for part in cut]
            elif lengths[i] != lengths[0]:
                pieces[i] = list(map(owned, _recut(client, pieces[i], lengths[i], lengths[0])))
        yield [
            tuple(pieces[i][number] if i in pieces else given[i] for i in range(4))
            for number in range(len(pieces[0]))
        ]


def check_row_order(*paired: Any) -> None:
    """Rows are paired by position, and each run of a shuffle on disk orders them anew."""
    if len(set(map(_disk_shuffles, paired))) > 1:
        raise InputError(
            'The rows come from a shuffle with shuffle_method="disk", whose order differs each '
            "time, so they cannot be paired with their targets or predictions. Call persist() on "
            "the frame before taking X and y from it, or shuffle by another method."
        )


def _disk_shuffles(collection: Any) -> frozenset[Any]:
    """The keys of the stores on disk, of which each run has its own."""
    graph = collection.__dask_graph__() if dask.is_dask_collection(collection) else ()
    return frozenset(key for key in graph if "zpartd" in str(key))


def unpack(partition: tuple[Any, ...]) -> tuple[Any, ...]:
    """On a worker: the partition's X, y, weights and groups."""
    X = partition[0]
    headings = [part.heading for part in partition if isinstance(part, InTable)]
    columns = [X[part.heading] if isinstance(part, InTable) else part for part in partition[1:]]
    if headings:
        X = X.drop_columns(headings) if hasattr(X, "drop_columns") else X.drop(columns=headings)
    return X, *columns


def _join_columns(given: list[Any]) -> None:
    """Put columns of X's own frame into X. Computed apart, a shuffle could order them otherwise."""
    for i in (1, 2, 3):
        if is_frame(given[0]) and is_frame(given[i]) and given[i].ndim == 1:
            from dask.dataframe.dask_expr._expr import are_co_aligned

            X, column, heading = given[0], given[i], f"__stumpwise_{_NAMES[i]}__"
            if are_co_aligned(X.expr, column.expr) and X.npartitions == column.npartitions:
                join = partial(_with_column, heading, _NAMES[i])
                meta = join(X._meta, column._meta)
                given[0] = X.map_partitions(join, column, meta=meta, clear_divisions=True)
                given[i] = InTable(heading)


def _with_column(heading: str, name: str, rows: Any, column: Any) -> Any:
    """By position: given a series, `assign` would go by the index."""
    if len(rows) != len(column):
        raise InputError(
            "Found input variables with inconsistent numbers of samples: a partition of X has "
            f"{len(rows)} rows and that of {name} has {len(column)}. Rows are matched by position, "
            f"so filter the frame before taking X and {name} from it."
        )
    return rows.assign(**{heading: column.array})


def _computed(client: Client, given: list[Any]) -> dict[int, list[Future]]:
    """Start computing the collections together. Give futures of our own for their partitions."""
    lazy = {i: each for i, each in enumerate(given) if dask.is_dask_collection(each)}
    for i, each in lazy.items():
        if i and (getattr(each, "ndim", 0) == 0 or (each.ndim > 1 and each.shape[1:] != (1,))):
            raise InputError(f"{_NAMES[i]} should be a 1d array. Give one value for each row.")
    pieces: dict[int, list[Future]] = {}
    for frames in (False, True):  # Dask warns against computing both kinds at once
        alike = {i: each for i, each in lazy.items() if is_frame(each) == frames}
        for each in alike.values():
            # `persist` asks for this while a scheduler in the same process reads the graph. Under
            # Python 3.11 the two can deadlock on Dask's cached properties, unless those are filled.
            each.__dask_postpersist__()
        persisted = client.persist(list(alike.values())) if alike else []
        for i, collection in zip(alike, persisted, strict=True):
            keys = sorted(future.key for future in futures_of(collection))
            pieces[i] = [Future(key, client) for key in keys]
    return pieces


def _is_constant(given: Any) -> bool:
    return given is None or isinstance(given, InTable) or np.isscalar(given)


def _lengths(client: Client, collection: Any, futures: list[Future]) -> list[int]:
    chunks = getattr(collection, "chunks", [[np.nan]])[0]
    if dask.is_dask_collection(collection) and not np.isnan(sum(chunks)):
        return list(chunks)
    counts = client.map(partition_length, futures, pure=False)
    try:
        await_rows(client, futures + counts)
        return client.gather(counts)
    finally:
        for count in counts:
            count.release()


def partition_length(block: Any) -> int:
    return block.shape[0] if is_sparse(block) else len(block)


def _recut(client: Client, futures: list[Future], old: list[int], new: list[int]) -> list[Future]:
    starts, recut = np.cumsum([0, *old]), []
    for stop, length in zip(np.cumsum(new).tolist(), new, strict=True):
        first = min(int(starts.searchsorted(stop - length, "right")) - 1, len(old) - 1)
        sources = futures[first : max(int(starts.searchsorted(stop)), first + 1)]
        skipped = stop - length - int(starts[first])
        recut.append(client.submit(_rows_of, skipped, length, *sources, pure=False))
    return recut


def _rows_of(skipped: int, length: int, *blocks: Any) -> Any:
    filled = [_as_column(block) for block in blocks if len(block)]
    return np.concatenate(filled or [np.empty(0)])[skipped : skipped + length]


def _as_column(values: Any) -> Any:
    return as_vector(values, len(values))


def shipped(client: Client, data: Any) -> Future:
    """Unlike scattered data, this is inside its task, so Dask can send it again after a loss."""
    return client.submit(_Parcel.open, _Parcel(data), pure=False)


class _Parcel:
    """Keeps Dask from looking through lists and tuples for tasks."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def open(self) -> Any:
        return self._data
