"""An ONNX graph under construction, in which values name themselves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

Shape = Sequence[int | str]

_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")


class Graph:
    def __init__(self, reserved: Sequence[str] = ()) -> None:
        self._names = set(reserved)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, dtype: Any, shape: Shape) -> str:
        """Declare an input, and return its name: with "_" added if that one is taken."""
        self._inputs.append(_described(self._unique(name), dtype, shape))
        return self._inputs[-1].name

    def output(self, name: str, value: str, dtype: Any, shape: Shape) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(_described(name, dtype, shape))

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """Add a node, and name its result. An operand is a value's name, or else a constant."""
        return self.apply_many(operator, 1, *operands, **attributes)[0]

    def apply_many(
        self, operator: str, n_results: int, *operands: Any, **attributes: Any
    ) -> list[str]:
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        results = [self._unique(f"{operator}_{len(self._nodes)}") for _ in range(n_results)]
        domain = "ai.onnx.ml" if operator in _ML_OPERATORS else None
        for key, value in attributes.items():
            attributes[key] = _tensor(value) if isinstance(value, np.ndarray) else value
        self._nodes.append(helper.make_node(operator, names, results, domain=domain, **attributes))
        return results

    def finish(self, name: str) -> onnx.GraphProto:
        return helper.make_graph(self._nodes, name, self._inputs, self._outputs, self._constants)

    def subgraph(self) -> "Graph":
        """A graph for a loop's body. The two draw on one stock of names."""
        inner = Graph()
        inner._names = self._names
        return inner

    def _constant(self, value: Any) -> str:
        name = self._unique(f"constant_{len(self._constants)}")
        self._constants.append(_tensor(np.asarray(value), name))
        return name

    def _unique(self, name: str) -> str:
        while not name or name in self._names:
            name += "_"
        self._names.add(name)
        return name


def _tensor(array: Any, name: str | None = None) -> onnx.TensorProto:
    return numpy_helper.from_array(array.astype(object) if array.dtype.kind == "U" else array, name)


def _described(name: str, dtype: Any, shape: Shape) -> onnx.ValueInfoProto:
    dtype = np.dtype(object if np.dtype(dtype).kind == "U" else dtype)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
