"""A model's columns as ONNX inputs, and the nodes that turn them into its features."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from stumpwise.array_types import Positions
from stumpwise.data.derived.columns import Arithmetic, Lookup, Source
from stumpwise.data.schema import Schema
from stumpwise.data.table import Table, open_table
from stumpwise.errors import InputError
from stumpwise.formats.onnx_graph import Graph, Shape

_OPERATORS = {"+": "Add", "*": "Mul", "/": "Div"}


def feature_matrix(graph: Graph, schema: Schema, frame: Any) -> tuple[str, Positions]:
    """Add the inputs, like `frame`'s if any. Gives a matrix, and each feature's position in it."""
    n_given, categorical = len(schema.columns), np.flatnonzero(schema.categorical).tolist()
    by_name = frame is not None or any(schema.columns[j].holds_text for j in categorical)
    if frame is not None:
        inputs = _inputs_like(graph, schema, open_table(frame))
    elif by_name:
        inputs = [
            graph.input(column.name, str if column.holds_text else np.float64, ["rows", 1])
            for column in schema.columns
        ]
    else:
        inputs = [graph.input("X", np.float64, ["rows", n_given])]

    @cache
    def encoded(j: int) -> str:
        cells = inputs[j] if by_name else graph.apply("Gather", inputs[0], [j], axis=1)
        cells = _blanked(graph, cells, schema.missing_values(j))
        return _codes(graph, schema, j, cells) if schema.categorical[j] else cells

    positions = np.arange(schema.n_features)
    if by_name or (schema.missing and not schema.all_numbers):
        parts = list(map(encoded, range(n_given)))
    else:
        parts = [_blanked(graph, inputs[0], schema.missing_values(0)), *map(encoded, categorical)]
        positions[n_given:] += len(categorical)
        positions[categorical] = n_given + np.arange(len(categorical))
    for column in schema.derived:
        sources = {j: encoded(j) for j in column.derivation.sources}
        if isinstance(column, Lookup):
            parts.append(_looked_up(graph, column, sources))
        else:
            parts.append(_computed(graph, column, sources))
    return graph.apply("Concat", *parts, axis=1) if len(parts) > 1 else parts[0], positions


def _inputs_like(graph: Graph, schema: Schema, table: Table) -> list[str]:
    """Each column as [rows, 1] strings or float64, from an input of the name and type it has."""
    if table.names is None:
        raise InputError("frame must be a data frame whose columns have names, as text.")
    # MLflow hands over a lone input as the whole frame's matrix.
    shape: Shape = ["rows", 1] if len(schema.columns) == 1 else ["rows"]
    inputs = []
    for column, position in zip(schema.columns, schema.locate(table), strict=True):
        dtype = np.asarray(table.column(position)).dtype
        if dtype.kind not in ("OUiu" if column.holds_text else "biuf"):
            wanted = "text" if column.holds_text else "numbers, and dates as seconds since 1970"
            raise InputError(
                f"Column {column.name!r} of frame has the type {dtype}, which the graph cannot "
                f"take for it. Give it as {wanted}."
            )
        cells = graph.input(table.names[position], dtype, shape)
        if dtype.kind not in "OU":
            kind = TensorProto.STRING if column.holds_text else TensorProto.DOUBLE
            cells = graph.apply("Cast", cells, to=kind)
        inputs.append(graph.apply("Reshape", cells, [-1, 1]))
    return inputs


def _blanked(graph: Graph, cells: str, missing: tuple[float, ...]) -> str:
    for value in missing:
        cells = graph.apply("Where", graph.apply("Equal", cells, value), np.nan, cells)
    return cells


def _codes(graph: Graph, schema: Schema, position: int, cells: str) -> str:
    """Labels as codes, with NaN for one that is missing or unseen."""
    column = schema.columns[position]
    if not column.codes:
        return graph.apply("Mul", cells, np.nan)
    codes: dict[Any, int] = column.codes
    if column.holds_text:
        texts = column.codes_by_text(schema.from_file)
        paddings = ("{}", " {}", "{} ") if schema.from_file else ("{}",)  # ONNX cannot trim
        codes = {padded.format(text): code for padded in paddings for text, code in texts.items()}
    labels = np.array(list(codes), str if column.holds_text else np.float64)
    return _mapped(graph, cells, labels, np.array(list(codes.values()), np.float64), np.nan)


def _looked_up(graph: Graph, column: Lookup, sources: dict[int, str]) -> str:
    keys: Any = 0.0
    for codes, size in zip(sources.values(), column.n_codes, strict=True):
        filled = graph.apply("Where", graph.apply("IsNaN", codes), float(size), codes)
        keys = graph.apply("Add", graph.apply("Mul", keys, size + 1.0), filled)
    return _mapped(graph, keys, column.keys.astype(np.float64), column.values, 0.0)


def _computed(graph: Graph, column: Arithmetic, sources: dict[int, str]) -> str:
    start, steps = column.formula
    value = sources[start.position]
    for operator, operand in steps:
        right = sources[operand.position] if isinstance(operand, Source) else float(operand)
        if operator in _OPERATORS:
            value = graph.apply(_OPERATORS[operator], value, right)
            continue
        whole = graph.apply("Floor", graph.apply("Div", value, right))
        value = (
            whole
            if operator == "//"
            else graph.apply("Sub", value, graph.apply("Mul", whole, right))
        )
    return graph.apply("Where", graph.apply("IsInf", value), np.nan, value)


def _mapped(
    graph: Graph, cells: str, keys: NDArray[Any], values: NDArray[Any], otherwise: float
) -> str:
    tensors = {
        "keys_tensor": keys,
        "values_tensor": values,
        "default_tensor": np.array([otherwise]),
    }
    return graph.apply("LabelEncoder", cells, **tensors)
