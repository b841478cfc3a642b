"""`estimators_`: each round's tree, dressed on demand as one of scikit-learn's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.task import Task
from stumpwise.estimators.parameters import variant_of
from stumpwise.model.forest import Forest
from stumpwise.model.history import History
from stumpwise.model.model import Model
from stumpwise.model.probabilities import probabilities, winners
from stumpwise.threads import cached_property

# scikit-learn's marks for a leaf.
_NO_CHILD = -1
_UNDEFINED = -2


@dataclass(frozen=True, eq=False)
class TreeArrays:
    """A tree's nodes, named and numbered (depth first) as in scikit-learn's `tree_`."""

    children_left: NDArray[np.intp]
    children_right: NDArray[np.intp]
    feature: NDArray[np.intp]
    threshold: NDArray[np.float64]  # NaN in a categorical split
    missing_go_to_left: NDArray[np.bool_]
    left_categories: list[tuple[Any, ...] | None]  # the labels that go left, in a categorical split
    weighted_n_node_samples: NDArray[np.float64]  # under the original weights, scaled to mean 1
    value: NDArray[np.float64]  # [nodes, 1, classes or 1]; in a split, the mean of its leaves'
    node_count: int
    n_leaves: int
    max_depth: int


class TreeView:
    """One round's tree. Printing it shows its splits."""

    def __init__(self, model: Model, index: int) -> None:
        self._whole, self._index = model, index

    def predict(self, X: Any) -> NDArray[Any]:
        """The class that this tree votes for, or its prediction."""
        return self._outcomes[self.apply(X)]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """How this tree shares its vote among `classes_`. Under SAMME, one class gets it all."""
        if self._whole.classes is None:
            raise AttributeError("A regression tree has no predict_proba. Use predict.")
        return self.tree_.value[self.apply(X), 0]

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The node of `tree_` at which each row ends."""
        schema = self._whole.schema
        return self._numbers[self._tree.leaves(schema.encode(X), schema.categorical)[:, 0]]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """This tree's own accuracy, or R²."""
        from sklearn.metrics import accuracy_score, r2_score

        metric = r2_score if self._whole.task is Task.REGRESSION else accuracy_score
        return metric(y, self.predict(X), sample_weight=sample_weight)

    def get_depth(self) -> int:
        return int(self._tree.depths().max())

    def get_n_leaves(self) -> int:
        return int(self._tree.is_leaf.sum())

    @property
    def classes_(self) -> NDArray[Any]:
        if self._whole.classes is None:
            raise AttributeError("A regression tree has no classes_.")
        return self._whole.classes

    @property
    def n_classes_(self) -> int:
        return len(self.classes_)

    @property
    def n_features_in_(self) -> int:
        return len(self._whole.schema.columns)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of this tree's fall in impurity."""
        one_round = History(np.ones(1), np.zeros(1))
        return replace(self._whole, forest=self._tree, history=one_round).feature_importances()

    @cached_property
    def tree_(self) -> TreeArrays:
        tree, order = self._tree, np.argsort(self._numbers)
        leaf, left = tree.is_leaf, tree.left
        by_set = ~leaf & self._whole.schema.categorical[tree.feature]
        threshold = np.where(leaf, _UNDEFINED, np.where(by_set, np.nan, tree.threshold))
        return TreeArrays(
            children_left=np.where(leaf, _NO_CHILD, self._numbers[left])[order],
            children_right=np.where(leaf, _NO_CHILD, self._numbers[left + ~leaf])[order],
            feature=np.where(leaf, _UNDEFINED, tree.feature).astype(np.intp)[order],
            threshold=threshold[order],
            missing_go_to_left=tree.missing_left[order],
            left_categories=[self._left_labels(node) if by_set[node] else None for node in order],
            weighted_n_node_samples=tree.cover[order],
            value=self._node_values()[order, None],
            node_count=len(order),
            n_leaves=self.get_n_leaves(),
            max_depth=self.get_depth(),
        )

    def __repr__(self) -> str:
        return (
            f"<tree of round {self._index + 1}: "
            f"depth {self.get_depth()}, {self.get_n_leaves()} leaves>"
        )

    def __str__(self) -> str:
        return "\n".join(self._lines())

    @cached_property
    def _tree(self) -> Forest:
        return self._whole.trees("A view of a tree").tree(self._index)

    @cached_property
    def _numbers(self) -> NDArray[np.intp]:
        """Each node's depth-first number."""
        lefts, order, waiting = self._tree.left.tolist(), [], [0]
        while waiting:
            order.append(waiting.pop())
            if left := lefts[order[-1]]:
                waiting += [left + 1, left]
        return np.argsort(order)

    @cached_property
    def _outcomes(self) -> NDArray[Any]:
        values, classes = self.tree_.value[:, 0], self._whole.classes
        return values[:, 0] if classes is None else classes[values.argmax(axis=1)]

    def _node_values(self) -> NDArray[np.float64]:
        tree, model = self._tree, self._whole
        if model.task is Task.REGRESSION:
            values = tree.value.copy()
        else:
            votes = model.output.voted().dense_terms(tree.value, 1.0)
            votes = votes[:, 0] if model.n_classes == 2 else votes
            if variant_of(model).discrete:
                values = (winners(votes)[:, None] == np.arange(model.n_classes)) * 1.0
            else:  # the leaves hold half log-odds, or a step towards them
                values = probabilities(votes, 2.0)
        for node in np.flatnonzero(~tree.is_leaf)[::-1]:
            children = slice(tree.left[node], tree.left[node] + 2)
            covers = tree.cover[children]
            values[node] = np.average(values[children], 0, covers if covers.any() else None)
        return values

    def _left_labels(self, node: int) -> tuple[Any, ...]:
        column = self._whole.schema.feature(self._tree.feature[node])
        return column.labels_of(self._tree.categories_of(node))

    def _lines(self) -> Iterator[str]:
        arrays, outcomes = self.tree_, self._outcomes.tolist()
        waiting = [(0, 0, "")]
        while waiting:
            node, depth, heading = waiting.pop()
            if heading:
                yield "    " * (depth - 1) + heading
            if arrays.children_left[node] == _NO_CHILD:
                yield f"{'    ' * depth}predict {outcomes[node]!r}"
            else:
                waiting.append((arrays.children_right[node], depth + 1, "else:"))
                waiting.append((arrays.children_left[node], depth + 1, f"if {self._test(node)}:"))

    def _test(self, node: int) -> str:
        arrays = self.tree_
        column = self._whole.schema.feature(arrays.feature[node])
        name = column.name if column.name.isidentifier() else repr(column.name)
        threshold, labels = float(arrays.threshold[node]), arrays.left_categories[node]
        test = f"<= {column.spell(threshold)}" if labels is None else f"in {list(labels)}"
        return f"{name} {test}{' or missing' if arrays.missing_go_to_left[node] else ''}"


class TreeViews(Sequence[TreeView]):
    """A model's trees, in the order of the rounds."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def __len__(self) -> int:
        return self._model.n_rounds

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [TreeView(self._model, each) for each in chosen]
        return TreeView(self._model, chosen)

    def __repr__(self) -> str:
        return f"<{len(self)} trees>"
