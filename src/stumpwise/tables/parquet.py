"""Parquet, whose columns declare their own types."""

from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.parquet

from stumpwise.errors import InputError
from stumpwise.tables.grid import Grid, batch_rows, positions
from stumpwise.tables.labels import tidy
from stumpwise.tables.limits import check_columns


def open_parquet(file: IO[bytes]) -> Grid:
    try:
        parquet = pyarrow.parquet.ParquetFile(file)
    except (pa.ArrowException, OSError) as error:
        raise _damaged(error) from None
    schema = parquet.schema_arrow
    check_columns(len(schema))
    kept = [j for j, name in enumerate(schema.names) if not name.startswith("__index_level_")]
    types = [_plain_type(schema.field(j).type) for j in kept]

    def batches() -> Iterator[pa.Table]:
        try:
            for batch in parquet.iter_batches(batch_rows(len(kept))):
                columns = [batch.column(j).cast(t) for j, t in zip(kept, types, strict=True)]
                yield pa.table(columns, names=positions(len(kept)))
        except (pa.ArrowException, OSError) as error:
            raise _damaged(error) from None

    return Grid(
        "Parquet",
        [tidy(schema.names[j]) for j in kept],
        len(kept),
        batches,
        lambda row: f"row {row + 1}",
        text_columns=frozenset(j for j, dtype in enumerate(types) if dtype == pa.string()),
    )


def _plain_type(dtype: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(dtype):
        return _plain_type(dtype.value_type)
    return pa.string() if dtype in (pa.large_string(), pa.string_view()) else dtype


def _damaged(error: Exception) -> InputError:
    return InputError(f"It is Parquet, but cut off or damaged ({error}). Copy or export it again.")
