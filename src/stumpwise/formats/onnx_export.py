"""A model as an ONNX graph that computes in float64 and gives the same answers."""

import json
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.errors import InputError
from stumpwise.formats.answer_names import PREDICTION, probability_name
from stumpwise.model.decision import Threshold
from stumpwise.model.model import Model
from stumpwise.model.probabilities import ADDED_IN_ORDER_UP_TO, LEAST_LEAD
from stumpwise.version import __version__

if TYPE_CHECKING:
    import onnx

    from stumpwise.formats.onnx_graph import Graph
    from stumpwise.formats.onnx_trees import GraphTrees


class OnnxMissingError(InputError, ImportError):
    """The optional onnx package is not installed."""


def to_onnx(model: Model, frame: Any = None) -> "onnx.ModelProto":
    """The outputs are `label` and `probabilities`, or `prediction`.

    Given a `frame`, the inputs are its columns, and the outputs those of `predict --proba`.
    """
    forest = model.trees("Exporting to ONNX")
    if find_spec("onnx") is None:
        raise OnnxMissingError("Exporting to ONNX needs the onnx package. Run: pip install onnx")
    from onnx import helper

    from stumpwise.formats.onnx_graph import Graph
    from stumpwise.formats.onnx_trees import GraphTrees

    names = [PREDICTION]
    if model.classes is not None:
        by_column = [PREDICTION, *map(probability_name, model.classes.tolist())]
        names = ["label", "probabilities"] if frame is None else by_column
    graph = Graph(reserved=names)
    ensemble = GraphTrees(graph, model.schema, forest, frame)
    values, weights = forest.value[forest.is_leaf], model.history.weights
    if not model.output.adds_up:
        _output_median(graph, ensemble.each_tree(values[:, 0]), weights)
    elif model.classes is None:
        _output_number(graph, _votes(graph, ensemble, model), model.output.summed().link)
    else:
        _output_classes(graph, _votes(graph, ensemble, model), model, names)

    exported = helper.make_model(
        graph.finish("stumpwise"),
        ir_version=10,
        opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 5)],
        producer_name="stumpwise",
        producer_version=__version__,
    )
    facts = {
        "columns": model.schema.names if model.schema.named else None,
        "classes": None if model.classes is None else _labels(model.classes).tolist(),
    }
    helper.set_model_props(
        exported, {key: json.dumps(fact) for key, fact in facts.items() if fact is not None}
    )
    return exported


def _votes(graph: "Graph", ensemble: "GraphTrees", model: Model) -> str:
    """[rows, classes], or in regression [rows, 1]. Of two classes, the first stays at 0."""
    output, forest = model.output.summed(), model.trees("Exporting to ONNX")
    leaves = (
        forest.value[forest.is_leaf],
        model.history.weights[forest.tree_of_node[forest.is_leaf]],
    )
    amounts, positions = output.terms(*leaves)
    n_columns = max(model.n_classes, 1)
    unused = n_columns - output.n_totals
    # A runtime may add a TreeEnsemble's trees in any order.
    if amounts.shape[1] == 1 and model.n_rounds > ADDED_IN_ORDER_UP_TO:
        votes = ensemble.totals(amounts[:, 0], positions[:, 0] + unused, n_columns)
    else:
        vectors = np.pad(output.dense_terms(*leaves), ((0, 0), (unused, 0)))
        votes = _added_in_order(graph, ensemble, vectors)
    intercept = np.pad(np.broadcast_to(model.intercept, output.n_totals), (unused, 0))
    return graph.apply("Add", votes, intercept) if intercept.any() else votes


def _output_number(graph: "Graph", votes: str, link: str) -> None:
    predictions = graph.apply("Exp", votes) if link == "log" else votes
    graph.output(PREDICTION, graph.apply("Squeeze", predictions, [1]), np.float64, ["rows"])


def _added_in_order(graph: "Graph", ensemble: "GraphTrees", vectors: NDArray[np.float64]) -> str:
    """The sum of the leaves' vectors. An ONNX leaf holds one number, so it holds an index."""
    from onnx import TensorProto

    n_leaves, n_classes = vectors.shape
    leaves = graph.apply("Cast", ensemble.each_tree(np.arange(n_leaves)), to=TensorProto.INT64)
    step = graph.subgraph()
    so_far = step.input("votes_so_far", np.float64, ["rows", n_classes])
    added = step.apply("Gather", vectors, step.input("leaf", np.int64, ["rows"]), axis=0)
    step.output(f"{so_far}.next", step.apply("Add", so_far, added), np.float64, ["rows", n_classes])
    shape = graph.apply("Concat", graph.apply("Shape", leaves, end=1), [n_classes], axis=0)
    zeros = graph.apply("ConstantOfShape", shape, value=np.zeros(1))
    by_tree = graph.apply("Transpose", leaves)
    return graph.apply("Scan", zeros, by_tree, body=step.finish("round"), num_scan_inputs=1)


def _output_classes(graph: "Graph", votes: str, model: Model, names: list[str]) -> None:
    labels = _labels(np.asarray(model.classes))
    winners = graph.apply("ArgMax", votes, axis=1)
    probabilities = graph.apply("Softmax", _scores(graph, votes, winners, model), axis=1)
    chosen = _chosen(graph, winners, probabilities, model)
    graph.output(names[0], graph.apply("Gather", labels, chosen), labels.dtype, ["rows"])
    if names[0] != PREDICTION:
        graph.output(names[1], probabilities, np.float64, ["rows", len(labels)])
        return
    for position, name in enumerate(names[1:]):
        column = graph.apply("Gather", probabilities, position, axis=1)
        graph.output(name, column, np.float64, ["rows"])


def _scores(graph: "Graph", votes: str, winners: str, model: Model) -> str:
    """What `probabilities` takes the softmax of. `winners` is [rows, 1]."""
    if model.history.offsets is None:
        return graph.apply("Mul", votes, model.scale())
    offsets = np.append([0.0] * (model.n_classes == 2), model.history.offsets[-1])
    lags = graph.apply("Sub", votes, graph.apply("GatherElements", votes, winners, axis=1))
    scores, to_beat = (
        graph.apply("Add", graph.apply("Mul", lags, model.scale() * share), offsets)
        for share in (1.0, 1 - LEAST_LEAD)
    )
    is_winner = graph.apply("Equal", winners, np.arange(model.n_classes))
    return graph.apply("Where", is_winner, graph.apply("ReduceMax", to_beat, [1]), scores)


def _chosen(graph: "Graph", winners: str, probabilities: str, model: Model) -> str:
    """The position of each row's label."""
    rule, positive = model.rule, model.positive
    if rule is None:
        return graph.apply("Squeeze", winners, [1])
    if isinstance(rule, Threshold):
        chance = graph.apply("Gather", probabilities, positive, axis=1)
        reached = graph.apply("GreaterOrEqual", chance, rule.probability)
        return graph.apply("Where", reached, positive, 1 - positive)
    expected = graph.apply("MatMul", probabilities, np.array(rule.costs))
    return graph.apply("ArgMin", expected, axis=1, keepdims=0)


def _output_median(graph: "Graph", predictions: str, weights: NDArray[np.float64]) -> None:
    from onnx import TensorProto

    ascending, rounds = graph.apply_many("TopK", 2, predictions, [len(weights)], largest=0)
    running = graph.apply("CumSum", graph.apply("Gather", weights, rounds), 1)
    half = graph.apply("Mul", graph.apply("Gather", running, [len(weights) - 1], axis=1), 0.5)
    enough = graph.apply("Cast", graph.apply("GreaterOrEqual", running, half), to=TensorProto.INT32)
    median = graph.apply("GatherElements", ascending, graph.apply("ArgMax", enough, axis=1), axis=1)
    graph.output(PREDICTION, graph.apply("Squeeze", median, [1]), np.float64, ["rows"])


def _labels(classes: NDArray[Any]) -> NDArray[Any]:
    """The classes in a type that ONNX has: numbers and booleans as they are, the rest as text."""
    labels = np.array(classes.tolist()) if classes.dtype.kind in "Oi" else classes
    return labels if labels.dtype.kind in "biuf" else labels.astype(str)
