"""The `derived` parameter: a list of `[kind, column, ...]`, each with an optional last dict."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from stumpwise.data.derived.calculator import cells_of
from stumpwise.data.derived.columns import DATE_PARTS, Derivation
from stumpwise.data.schema import Schema
from stumpwise.data.table import Matrix
from stumpwise.errors import InputError


class _Needs(NamedTuple):
    n_sources: tuple[int, ...]
    source_kinds: tuple[str, ...]
    option: str | None = None


_KINDS = {
    "mean": _Needs((1, 2), ("category",), "class"),
    "count": _Needs((1, 2), ("category",)),
    "sum": _Needs((2,), ("number", "date"), "factor"),
    "difference": _Needs((2,), ("number", "date"), "factor"),
    "ratio": _Needs((2,), ("number",)),
    **dict.fromkeys(DATE_PARTS, _Needs((1,), ("date",))),
}


def read_specs(
    specs: Sequence[Any] | None, schema: Schema, n_classes: int, matrix: Matrix | None = None
) -> list[Derivation]:
    """Check `specs`. A factor that is left out is learned from `matrix`, or refused without one."""
    derivations = []
    for spec in specs or ():
        try:
            derivations.append(_read_spec(spec, schema, n_classes, matrix))
        except InputError as error:
            raise InputError(f"derived holds {spec!r}, but {error}.") from None
    return derivations


def as_spec(derivation: Derivation, schema: Schema) -> list[Any]:
    """The plain data that `read_specs` reads as `derivation`, whatever the rows."""
    kind, sources, factor, class_index = derivation
    spec: list[Any] = [kind, *(schema.names[j] if schema.named else int(j) for j in sources)]
    if factor is not None:
        spec.append({"factor": factor})
    if class_index is not None:
        spec.append({"class": class_index})
    return spec


def _read_spec(spec: Any, schema: Schema, n_classes: int, matrix: Matrix | None) -> Derivation:
    if not isinstance(spec, list | tuple) or not spec or spec[0] not in list(_KINDS):
        raise InputError(f"each entry is a list of a kind ({', '.join(_KINDS)}) and its columns")
    kind, *columns = spec
    needs = _KINDS[kind]
    options = columns.pop() if columns and isinstance(columns[-1], dict) else {}
    if set(options) - {needs.option}:
        raise InputError(
            f"{kind!r} takes {f'only {needs.option!r}' if needs.option else 'no option'}"
        )
    sources = tuple(column_position(column, schema) for column in columns)
    if len(sources) not in needs.n_sources or len(set(sources)) < len(sources):
        raise InputError(
            f"{kind!r} takes {' or '.join(map(str, needs.n_sources))} distinct columns"
        )
    for source in (schema.columns[j] for j in sources):
        if source.kind not in needs.source_kinds:
            raise InputError(
                f"{kind!r} takes a {needs.source_kinds[0]}, and {source.name!r} is a {source.kind}"
            )
    if needs.option == "class":
        return Derivation(kind, sources, class_index=_class_index(options.get("class"), n_classes))
    if needs.option == "factor":
        factor = options.get("factor")
        if factor is None and matrix is not None:
            factor = _standardising_factor(matrix, sources)
        if not isinstance(factor, Real) or not math.isfinite(factor):
            raise InputError("its factor must be a finite number")
        return Derivation(kind, sources, float(factor))
    return Derivation(kind, sources)


def column_position(column: Any, schema: Schema) -> int:
    if isinstance(column, str) and schema.named and column in schema.names:
        return schema.names.index(column)
    if isinstance(column, Integral) and 0 <= int(column) < len(schema.columns):
        return int(column)
    raise InputError(f"X has no column {column!r}. Give a column's name or position")


def _class_index(given: Any, n_classes: int) -> int | None:
    if given is None and n_classes <= 2:
        return n_classes - 1 if n_classes else None
    if not n_classes:
        raise InputError("a regression has no classes")
    if not isinstance(given, Integral) or not 0 <= int(given) < n_classes:
        raise InputError(
            f"with {n_classes} classes a mean is one class's rate. End the entry with "
            '{"class": k}, where k is a position in classes_'
        )
    return int(given)


def _standardising_factor(matrix: Matrix, sources: Sequence[int]) -> float:
    """What gives the second column the first one's spread. A split needs no more than that."""
    finite = [values[np.isfinite(values)] for values in cells_of(matrix, list(sources))]
    with np.errstate(all="ignore"):
        first, second = (values.std() if len(values) else np.float64(0) for values in finite)
        factor = first / second
    return float(f"{factor:.4g}") if 0 < factor < np.inf else 1.0
