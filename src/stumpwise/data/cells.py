"""One column from any library, read into NumPy as numbers, dates or labels."""

from collections import Counter
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.errors import InputError
from stumpwise.threads import unforked_at_first

Label = str | bool | int | float

EXACT_BELOW = 2**53  # from here on, a float64 cannot tell all whole numbers apart

_NUMBERS = (Real, Decimal, np.bool_, timedelta, time)
_DATES = (date, np.datetime64)
_FLOAT_TYPES = {float, int, type(None), np.float64, np.float32, np.int64}  # as NumPy casts them
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class TypedCells(NamedTuple):
    """Floats with NaN for missing or, where `labels` is given, positions in it with -1."""

    kind: Literal["number", "date", "category"]
    values: NDArray[Any]
    labels: list[Label] | None = None
    declared: bool = False  # the labels came in a categorical dtype
    zoned: bool = False  # the dates came with a time zone

    def as_labels(self) -> tuple[NDArray[Any], list[Label]]:
        if self.labels is not None:
            return self.values, self.labels
        distinct, positions = np.unique(self.values, return_inverse=True)
        present = distinct[~np.isnan(distinct)]
        positions[positions >= len(present)] = -1
        return positions, [as_label(value) for value in present.tolist()]

    def label_counts(self, rows: NDArray[np.bool_] | None = None) -> Counter[Label]:
        """How many of `rows` hold each label. Counters of several partitions can be added."""
        positions, labels = self.as_labels()
        counted = positions if rows is None else positions[rows]
        tallies = np.bincount(counted.astype(np.intp) + 1, minlength=len(labels) + 1)[1:]
        counts: Counter[Label] = Counter()
        for label, tally in zip(labels, tallies.tolist(), strict=True):
            if tally:
                counts[label] = counts.get(label, 0) + tally
        return counts

    def is_missing(self) -> NDArray[np.bool_]:
        return np.isnan(self.values) if self.labels is None else self.values < 0


def as_label(value: Any) -> Label:
    """A category as a plain Python value that is the same whichever library held it."""
    if type(value) is str:
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, (*_DATES, timedelta, np.timedelta64, time)):
        value = as_float(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, Real | Decimal) and np.isfinite(float(value)):
        number = float(value)
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def is_missing(value: Any) -> bool:
    """Whether a Python object is None, NaN, NaT or pandas' NA."""
    if type(value) is str:
        return False
    if value is None or type(value).__name__ == "NAType":
        return True
    return isinstance(value, _NUMBERS + _DATES) and bool(value != value)


def read_cells(column: Any, exact_integers: bool = False) -> TypedCells:
    """Read a 1-D NumPy array, or a pandas, polars or Arrow column.

    With `exact_integers`, whole numbers come as labels: a float64 would merge long identifiers.
    """
    if isinstance(column, np.ndarray):
        return _from_numpy(column, exact_integers)
    if hasattr(column, "factorize"):
        with unforked_at_first((type(column.dtype), column.dtype.kind)):
            return _from_pandas(column, exact_integers)
    if hasattr(column, "to_arrow"):
        if str(column.dtype) in ("Object", "Int128", "UInt128"):  # polars types that Arrow lacks
            return _from_objects(column.to_list(), exact_integers)
        column = column.to_arrow()
    with unforked_at_first(column.type.id):
        return _from_arrow(column, exact_integers)


def narrowest_float(dtype: np.dtype[Any]) -> type[np.floating[Any]]:
    """float32 where that holds every value of `dtype`, else float64."""
    return np.float32 if dtype.itemsize <= (4 if dtype.kind == "f" else 2) else np.float64


def _from_numpy(values: NDArray[Any], exact_integers: bool) -> TypedCells:
    kind = values.dtype.kind
    if kind == "b":
        return TypedCells("category", values.astype(np.int8), [False, True])
    if kind in "iu" and exact_integers:
        distinct, positions = np.unique(values, return_inverse=True)
        return TypedCells("category", positions, distinct.tolist())
    if kind in "fiu":
        return TypedCells("number", values.astype(narrowest_float(values.dtype), copy=False))
    if kind in "Mm":
        return TypedCells("date" if kind == "M" else "number", _seconds(values))
    if kind == "c":
        raise InputError("Complex data not supported: give the real and imaginary parts apart")
    return _from_objects(values.tolist(), exact_integers)


def _seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    """Whole seconds and their fraction are converted apart, so that the unit cannot matter."""
    unit, step = np.datetime_data(times.dtype)
    if unit not in _TICKS_PER_SECOND or step != 1:
        unit = "s" if unit in ("Y", "M", "W", "D", "h", "m", "s", "generic") else "ns"
        times = times.astype(f"{times.dtype.kind}8[{unit}]")
    whole, ticks = np.divmod(times.astype(np.int64), _TICKS_PER_SECOND[unit])
    return np.where(np.isnat(times), np.nan, whole + ticks / _TICKS_PER_SECOND[unit])


def _from_objects(objects: list[Any], exact_integers: bool) -> TypedCells:
    types = set(map(type, objects))
    if types <= _FLOAT_TYPES and not exact_integers:
        return TypedCells("number", np.array(objects, dtype=np.float64))
    try:
        distinct = {value: position for position, value in enumerate(dict.fromkeys(objects))}
    except TypeError as error:
        raise InputError(
            f"each cell must be a string, a number or a date, not a collection ({error})"
        ) from None
    positions = np.fromiter(map(distinct.__getitem__, objects), np.intp, len(objects))
    present = [value for value in distinct if not is_missing(value)]
    if any(isinstance(value, complex) for value in present):
        raise InputError("Complex data not supported: give the real and imaginary parts apart")
    if present and all(isinstance(value, _DATES) for value in present):
        seconds = np.array([as_float(value) for value in distinct])
        zoned = any(getattr(value, "tzinfo", None) is not None for value in present)
        return TypedCells("date", seconds[positions], zoned=zoned)
    if any(isinstance(value, str) for value in present):  # which may spell the other dates
        spelled = [str(v) if isinstance(v, _DATES) and not is_missing(v) else v for v in distinct]
        return _from_distinct(positions, spelled)
    numeric = all(isinstance(value, _NUMBERS) for value in present)
    boolean = numeric and types & {bool, np.bool_} and all(value in (0, 1) for value in present)
    if numeric and not boolean and not exact_integers:
        return TypedCells("number", np.array([as_float(value) for value in distinct])[positions])
    return _from_distinct(positions, list(distinct))


def as_float(value: Any) -> float:
    """A number as it is, and a date, a time or a duration in seconds."""
    if is_missing(value):
        return np.nan
    if isinstance(value, time):
        return value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    if hasattr(value, "asm8"):  # pandas' Timestamp and Timedelta, with their nanoseconds
        value = value.asm8
    elif isinstance(value, datetime) and (offset := value.utcoffset()) is not None:
        # In NumPy, as the end of the year 9999 may be past Python's last date in UTC.
        value = np.datetime64(value.replace(tzinfo=None)) - np.timedelta64(offset)
    elif isinstance(value, date):
        value = np.datetime64(value)
    elif isinstance(value, timedelta):
        value = np.timedelta64(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(_seconds(np.array([value]))[0])
    return float(value)


def _from_distinct(
    positions: NDArray[Any], distinct: list[Any], declared: bool = False
) -> TypedCells:
    if set(map(type, distinct)) == {str}:
        return TypedCells("category", positions, distinct, declared)
    missing = [is_missing(value) for value in distinct]
    if any(missing):
        positions = np.where(np.array([*missing, True])[positions], -1, positions)
    labels = ["" if gap else as_label(v) for v, gap in zip(distinct, missing, strict=True)]
    return TypedCells("category", positions, labels, declared)


def _from_pandas(series: Any, exact_integers: bool) -> TypedCells:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _from_numpy(series.to_numpy(), exact_integers)
    if hasattr(dtype, "pyarrow_dtype"):
        return _from_arrow(series.array.__arrow_array__(), exact_integers)
    if dtype.kind == "M":  # with a time zone
        return _from_numpy(series.dt.tz_convert(None).to_numpy(), False)._replace(zoned=True)
    if dtype.name.startswith("period"):
        return _from_numpy(series.dt.to_timestamp().to_numpy(), exact_integers)
    if dtype.kind == "f" or (dtype.kind in "iu" and not exact_integers):
        precision = narrowest_float(getattr(dtype, "numpy_dtype", np.dtype(np.float64)))
        return TypedCells("number", series.astype(precision).to_numpy(precision, na_value=np.nan))
    positions, distinct = series.factorize()
    return _from_distinct(positions, distinct.tolist(), dtype.name == "category")


def _from_arrow(array: Any, exact_integers: bool) -> TypedCells:
    import pyarrow as pa

    types, dtype = pa.types, array.type
    if types.is_null(dtype):
        return TypedCells("number", np.full(len(array), np.nan, dtype=np.float32))
    if types.is_nested(dtype):
        raise InputError(f"each cell must be a string, a number or a date, not a {dtype}")
    if types.is_time(dtype) or isinstance(dtype, pa.BaseExtensionType):
        return _from_objects(array.to_pylist(), exact_integers)
    if types.is_decimal(dtype):  # through text, which rounds correctly; the direct cast does not
        return _from_arrow(array.cast(pa.string()).cast(pa.float64()), exact_integers)
    if types.is_date(dtype):
        return _from_arrow(array.cast(pa.timestamp("ms")), exact_integers)
    if types.is_timestamp(dtype) or types.is_duration(dtype):
        kind = "M" if types.is_timestamp(dtype) else "m"
        cells = _from_numpy(_unpack(array, f"{kind}8[{dtype.unit}]", "NaT"), exact_integers)
        return cells._replace(zoned=getattr(dtype, "tz", None) is not None)
    if types.is_floating(dtype):
        return _from_numpy(_unpack(array, f"f{dtype.byte_width}", np.nan), exact_integers)
    if types.is_integer(dtype) and not exact_integers:
        precision = np.dtype(narrowest_float(np.dtype(str(dtype))))
        floats = array.cast(pa.from_numpy_dtype(precision), safe=False)
        return TypedCells("number", _unpack(floats, precision, np.nan))
    if not types.is_dictionary(dtype):
        array = array.dictionary_encode()
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    positions = _unpack(array.indices.cast(pa.int64()), np.int64, -1)
    return _from_distinct(positions, array.dictionary.to_pylist(), types.is_dictionary(dtype))


def _unpack(array: Any, dtype: Any, missing: Any) -> NDArray[Any]:
    """Arrow's own `to_numpy` imports pandas, for which a short command cannot wait."""
    parts = []
    for chunk in getattr(array, "chunks", [array]):
        if len(chunk):
            validity, data = chunk.buffers()
            start, end = chunk.offset, chunk.offset + len(chunk)
            values = np.frombuffer(data, dtype, end)[start:]
            if chunk.null_count:
                bits = np.frombuffer(validity, np.uint8)[start // 8 :]
                valid = np.unpackbits(bits, count=len(chunk) + start % 8, bitorder="little")
                values = np.where(valid[start % 8 :], values, np.array(missing, dtype))
            parts.append(values)
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, dtype), *parts])
