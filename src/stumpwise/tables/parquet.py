"""Parquet and Feather, whose columns declare their own types."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

import pyarrow as pa
import pyarrow.parquet

from stumpwise.data.typed_labels import tidy
from stumpwise.errors import InputError
from stumpwise.tables.grid import Grid, batch_rows, positions
from stumpwise.tables.limits import check_columns

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def open_parquet(file: IO[bytes]) -> Grid:
    with _undamaged("Parquet"):
        parquet = pyarrow.parquet.ParquetFile(file)
        return _grid("Parquet", parquet.schema_arrow, parquet.iter_batches)


def open_feather(file: IO[bytes]) -> Grid:
    def batches(n_rows: int) -> Iterator[pa.RecordBatch]:
        for batch in map(feather.get_batch, range(feather.num_record_batches)):
            batch.validate(full=True)  # its buffers are used as they are
            yield from (batch.slice(start, n_rows) for start in range(0, len(batch), n_rows))

    with _undamaged("Feather"):
        feather = pa.ipc.open_file(file)
        return _grid("Feather", feather.schema, batches)


def _grid(form: str, schema: pa.Schema, stored: Callable[[int], Iterator[pa.RecordBatch]]) -> Grid:
    check_columns(len(schema))
    names, index = schema.names, _index_names(schema)
    kept = [j for j, name in enumerate(names) if not _UNNAMED_INDEX.fullmatch(name)]
    types = [_plain_type(schema.field(j).type) for j in kept]

    def batches() -> Iterator[pa.Table]:
        with _undamaged(form):
            for batch in stored(batch_rows(len(kept))):
                columns = [batch.column(j).cast(t) for j, t in zip(kept, types, strict=True)]
                yield pa.table(columns, names=positions(len(kept)))

    return Grid(
        form,
        [tidy(names[j]) for j in kept],
        len(kept),
        batches,
        lambda row: f"row {row + 1}",
        text_columns=frozenset(j for j, dtype in enumerate(types) if dtype == pa.string()),
        index_columns=frozenset(position for position, j in enumerate(kept) if names[j] in index),
    )


def _index_names(schema: pa.Schema) -> list[object]:
    """As pandas and Dask record them."""
    with suppress(ValueError, TypeError, KeyError):
        return list(schema.pandas_metadata["index_columns"])
    return []


def _plain_type(dtype: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(dtype):
        return _plain_type(dtype.value_type)
    return pa.string() if dtype in (pa.large_string(), pa.string_view()) else dtype


@contextmanager
def _undamaged(form: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"It is {form}, but cut off or damaged ({error}). Copy or export it again."
        ) from None
