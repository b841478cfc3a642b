"""A model's forest as an ONNX TreeEnsemble node."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.schema import Schema
from stumpwise.formats.onnx_columns import feature_matrix
from stumpwise.formats.onnx_graph import Graph
from stumpwise.model.forest import Forest, without_unused_derived

_BRANCH_LEQ, _BRANCH_MEMBER = 0, 6


class GraphTrees:
    """Adds the graph's inputs, and then sends their rows through the trees."""

    def __init__(self, graph: Graph, schema: Schema, forest: Forest, frame: Any) -> None:
        schema, forest = without_unused_derived(schema, forest)
        self._graph, self._schema, self._forest = graph, schema, forest
        self._matrix, positions = feature_matrix(graph, schema, frame)
        self._reads = positions[np.maximum(forest.feature, 0)]  # each node's column of the matrix
        # onnxruntime joins a split with its child on the same categories' column where their
        # leaves weigh the same, whatever their classes or missing sides. So every other level
        # reads a copy.
        alternate = np.flatnonzero(np.diff(forest.category_starts) * (forest.depths() % 2))
        if len(alternate):
            copied, places = np.unique(self._reads[alternate], return_inverse=True)
            copies = graph.apply("Gather", self._matrix, copied, axis=1)
            self._matrix = graph.apply("Concat", self._matrix, copies, axis=1)
            self._reads[alternate] = positions.max() + 1 + places

    def totals(self, amounts: NDArray[Any], targets: NDArray[Any], n_targets: int) -> str:
        """[rows, n_targets]: each leaf adds its entry of `amounts` to its entry of `targets`."""
        forest = self._forest
        is_leaf, roots = forest.is_leaf, forest.starts[:-1]
        # ONNX numbers splits and leaves apart. A lone leaf becomes a split between two copies of
        # it, as runtimes misread the standard's own spelling.
        is_split = ~is_leaf
        is_split[roots] = True
        splits, copies = np.flatnonzero(is_split), is_leaf * (1 + is_split)
        split_number = is_split.cumsum() - 1
        number = np.where(is_leaf, copies.cumsum() - copies, split_number)
        left = (forest.starts[forest.tree_of_node] + forest.left)[splits]
        right = left + ~is_leaf[splits]
        features = np.maximum(forest.feature[splits], 0)

        # ONNX has no empty set, so "only missing values go left" is "code <= -1".
        has_set = np.diff(forest.category_starts)[splits] > 0
        thresholds = np.where(self._schema.categorical[features], -1.0, forest.threshold[splits])
        ends = forest.category_starts[splits[has_set] + 1]
        members = np.insert(forest.left_categories.astype(np.float64), ends, np.nan)
        return self._graph.apply(
            "TreeEnsemble",
            self._matrix,
            n_targets=n_targets,
            tree_roots=split_number[roots].tolist(),
            nodes_featureids=self._reads[splits].tolist(),
            nodes_modes=np.where(has_set, _BRANCH_MEMBER, _BRANCH_LEQ).astype(np.uint8),
            nodes_splits=thresholds,
            membership_values=members if has_set.any() else None,
            nodes_missing_value_tracks_true=forest.missing_left[splits].astype(int).tolist(),
            nodes_truenodeids=number[left].tolist(),
            nodes_trueleafs=is_leaf[left].astype(int).tolist(),
            nodes_falsenodeids=(number[right] + is_leaf[splits]).tolist(),
            nodes_falseleafs=is_leaf[right].astype(int).tolist(),
            leaf_targetids=targets.repeat(copies[is_leaf]).astype(int).tolist(),
            leaf_weights=amounts.repeat(copies[is_leaf]).astype(np.float64),
        )

    def each_tree(self, amounts: NDArray[Any]) -> str:
        """[rows, trees]: the entry of `amounts` for the leaf that a row reaches in each tree."""
        forest = self._forest
        return self.totals(amounts, forest.tree_of_node[forest.is_leaf], forest.n_trees)
