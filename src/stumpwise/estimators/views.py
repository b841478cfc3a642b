"""`estimators_`: each round's tree, dressed on demand as one of scikit-learn's."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import entr
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF, TREE_UNDEFINED, Tree

from stumpwise.array_types import Floats
from stumpwise.data.column import spell_number
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.estimators.parameters import TREE_PARAMETERS, variant_of
from stumpwise.model.forest import Forest
from stumpwise.model.history import History
from stumpwise.model.model import Model
from stumpwise.model.probabilities import probabilities, winners
from stumpwise.model.tallies import Tally, tally_of
from stumpwise.threads import cached_property

_SETTINGS = (*TREE_PARAMETERS, "splitter")
_NO_TALLY = (
    "Only a plain estimator's fit records its trees' impurities, class shares and row counts. A "
    "pickle keeps them, but a model file and an average of several models lack them."
)
_PRINT_IT = "print(tree) shows its splits, and it can still predict."
_NO_SPLIT, _NUMERIC_SPLIT = -1, 0
_TIE = 1e-9  # class shares this close are equal but for rounding


class NotDrawableError(InputError, AttributeError):
    """A tree lacks something that scikit-learn's trees have."""


@dataclass(frozen=True, eq=False)
class TreeArrays:
    """The `tree_` of a tree that scikit-learn's cannot express, named and numbered alike."""

    children_left: NDArray[np.intp]
    children_right: NDArray[np.intp]
    feature: NDArray[np.intp]
    threshold: Floats  # NaN in a categorical split
    missing_go_to_left: NDArray[np.bool_]
    left_categories: list[tuple[Any, ...] | None]  # the labels that go left, in a categorical split
    weighted_n_node_samples: Floats  # with no tally, under the original weights scaled to mean 1
    value: Floats  # [nodes, 1, classes or 1]; in a split, the mean of its leaves'
    node_count: int
    n_leaves: int
    max_depth: int
    obstacle: str

    def __getattr__(self, name: str) -> NoReturn:
        """scikit-learn's exporters ask for one of `Tree`'s others, and so pass on the reason."""
        if name.startswith("_") or not hasattr(Tree, name):
            raise AttributeError(f"tree_ has no attribute {name!r}.")
        raise NotDrawableError(f"scikit-learn cannot show this tree. {self.obstacle} {_PRINT_IT}")


class TreeView:
    """One round's tree. It reads rows as the whole model does, and printing it shows its splits."""

    _whole: Model
    _index: int
    _tally: Tally | None
    criterion: str

    @classmethod
    def of(cls, model: Model, index: int) -> Self:
        view, tally = cls(), tally_of(model.history.tallies, index)
        view._whole, view._index, view._tally = model, index, tally
        settings = {k: v for k, v in model.parameters.items() if k in _SETTINGS}
        vars(view).update(settings, random_state=None if tally is None else tally.seed)
        if tally is not None and tally.variances is not None:
            view.criterion = "squared_error"
        return view

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """The class that this tree votes for, or the number in its leaf."""
        return self._outcomes[self._leaves(X)]

    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.intp]:
        """The node of `tree_` at which each row ends."""
        return self._numbers[self._leaves(X)]

    def decision_path(self, X: Any, check_input: bool = True) -> sparse.csr_matrix:
        """[rows, nodes of `tree_`]: 1 where the row passes through the node."""
        splits, parents = np.flatnonzero(~self._tree.is_leaf), np.zeros_like(self._numbers)
        parents[self._tree.left[splits]] = parents[self._tree.left[splits] + 1] = splits
        nodes = self._leaves(X)
        shape, rows, cells = (len(nodes), len(parents)), np.arange(len(nodes)), []
        while len(rows):
            cells.append((rows, self._numbers[nodes]))
            rows, nodes = rows[nodes > 0], parents[nodes[nodes > 0]]
        rows, numbers = np.concatenate(cells, axis=1)
        return sparse.csr_matrix((np.ones_like(rows), (rows, numbers)), shape)

    def fit(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise InputError(
            "This tree is a view of a fitted model, and cannot change. Fit "
            "sklearn.base.clone(tree), which is a new tree with the same settings."
        )

    @property
    def n_features_in_(self) -> int:
        return len(self._whole.schema.columns)

    @property
    def n_outputs_(self) -> int:
        return 1

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of this tree's fall in impurity."""
        one_round = History(np.ones(1), np.zeros(1))
        return replace(self._whole, forest=self._tree, history=one_round).feature_importances()

    @cached_property
    def tree_(self) -> Any:
        """scikit-learn's own `Tree`, or else `TreeArrays`."""
        tree, order = self._tree, np.argsort(self._numbers)
        leaf, left = tree.is_leaf, tree.left
        by_set = ~leaf & self._whole.schema.categorical[tree.feature]
        threshold = np.where(leaf, TREE_UNDEFINED, np.where(by_set, np.nan, tree.threshold))
        lefts = np.where(leaf, TREE_LEAF, self._numbers[left])[order]
        rights = np.where(leaf, TREE_LEAF, self._numbers[left + ~leaf])[order]
        shared = {
            "feature": np.where(leaf, TREE_UNDEFINED, tree.feature).astype(np.intp)[order],
            "threshold": threshold[order],
            "missing_go_to_left": tree.missing_left[order],
            "weighted_n_node_samples": self._weights[order],
        }
        values = self._values[order, None]
        sizes = {"node_count": len(order), "max_depth": int(tree.depths().max())}
        if obstacle := self._obstacle():
            labels = [self._left_labels(node) if by_set[node] else None for node in order]
            rest: Any = shared | sizes | {"n_leaves": int(leaf.sum()), "obstacle": obstacle}
            return TreeArrays(lefts, rights, left_categories=labels, value=values, **rest)

        assert self._tally is not None
        nodes = np.zeros(len(order), NODE_DTYPE)
        for name, column in shared.items():
            nodes[name] = column
        nodes["left_child"], nodes["right_child"] = lefts, rights
        nodes["n_node_samples"] = self._summed_up(self._tally.counts)[order]
        nodes["impurity"] = self._impurities(self._tally)[order]
        shape = [self.n_features_in_, np.array(values.shape[2:], np.intp), 1]
        if "split_kind" in NODE_DTYPE.names:  # from scikit-learn 1.10, whose trees take categories
            nodes["split_kind"] = np.where(leaf, _NO_SPLIT, _NUMERIC_SPLIT)[order]
            shape.append(np.full(self.n_features_in_, -1, np.intp))  # no column has any
        theirs = Tree(*shape)
        theirs.__setstate__(sizes | {"nodes": nodes, "values": np.ascontiguousarray(values)})
        return theirs

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self: Any) -> Any:
        return type(self).__bases__[-1](**self.get_params())

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {"text/plain": str(self)}

    def _repr_html_(self) -> None:
        """In a notebook the splits say more than scikit-learn's box of parameters."""

    def __repr__(self) -> str:
        depth, n_leaves = self.tree_.max_depth, self.tree_.n_leaves
        return f"<tree of round {self._index + 1}: depth {depth}, {n_leaves} leaves>"

    def __str__(self) -> str:
        return "\n".join(self._lines())

    @cached_property
    def _tree(self) -> Forest:
        return self._whole.trees("A view of a tree").tree(self._index)

    @cached_property
    def _numbers(self) -> NDArray[np.intp]:
        """Each node's depth-first number. The other private arrays are in the forest's order."""
        lefts, order, waiting = self._tree.left.tolist(), [], [0]
        while waiting:
            order.append(waiting.pop())
            if left := lefts[order[-1]]:
                waiting += [left + 1, left]
        return np.argsort(order)

    @cached_property
    def _weights(self) -> Floats:
        """As in scikit-learn, a classifier's sum to 1, and a regressor's to the number of rows."""
        if self._tally is None:
            return self._tree.cover
        weights = self._summed_up(self._tally.weights.sum(axis=1))
        return weights if self._whole.task is Task.REGRESSION else weights / weights[0]

    @cached_property
    def _values(self) -> Floats:
        leaf = self._tree.is_leaf
        values, weights = self._leaf_values(), self._weights[leaf, None].clip(1e-300)
        means = self._summed_up(values * weights) / self._summed_up(weights)
        means[leaf] = values
        return means

    @property
    def _outcomes(self) -> NDArray[Any]:
        return self._tree.value[:, 0]

    def _leaf_values(self) -> Floats:
        return self._tree.value[self._tree.is_leaf]

    def _impurities(self, tally: Tally) -> Floats:
        if tally.variances is not None:
            return tally.variances
        if self.criterion == "gini":
            return 1 - (self._values**2).sum(axis=1)
        if self.criterion == "error":
            return 1 - self._values.max(axis=1)
        return entr(self._values).sum(axis=1) / math.log(2)

    def _summed_up(self, of_leaves: NDArray[Any]) -> Floats:
        """For each node, the sum over the leaves beneath it."""
        tree = self._tree
        sums = np.zeros((len(tree.left), *of_leaves.shape[1:]))
        sums[tree.is_leaf] = of_leaves
        for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
            sums[node] = sums[tree.left[node]] + sums[tree.left[node] + 1]
        return sums

    def _obstacle(self) -> str | None:
        """Why a `Tree` of scikit-learn's cannot stand for this one."""
        schema = self._whole.schema
        for feature in np.unique(self._tree.feature[~self._tree.is_leaf]).tolist():
            name = schema.feature(feature).name
            if schema.categorical[feature]:
                return (
                    f"It splits the categories of {name!r}, and those trees have thresholds only."
                )
            if feature >= len(schema.columns):
                return f"It splits on {name!r}, a derived column that X does not have."
        return _NO_TALLY if self._tally is None else None

    def _leaves(self, X: Any) -> NDArray[np.intp]:
        schema = self._whole.schema
        return self._tree.leaves(schema.encode(X), schema.categorical)[:, 0]

    def _left_labels(self, node: int) -> tuple[Any, ...]:
        column = self._whole.schema.feature(self._tree.feature[node])
        return column.labels_of(self._tree.categories_of(node))

    def _lines(self) -> Iterator[str]:
        lefts, waiting = self._tree.left.tolist(), [(0, 0, "")]
        outcomes, numeric = self._outcomes.tolist(), self._whole.task is Task.REGRESSION
        while waiting:
            node, depth, heading = waiting.pop()
            if heading:
                yield "    " * (depth - 1) + heading
            if lefts[node]:
                waiting.append((lefts[node] + 1, depth + 1, "else:"))
                waiting.append((lefts[node], depth + 1, f"if {self._test(node)}:"))
            else:
                outcome = spell_number(outcomes[node]) if numeric else repr(outcomes[node])
                yield f"{'    ' * depth}predict {outcome}"

    def _test(self, node: int) -> str:
        tree, column = self._tree, self._whole.schema.feature(self._tree.feature[node])
        name = column.name if column.name.isidentifier() else repr(column.name)
        met_missing = self._tally is None or self._tally.met_missing[node]
        if column.kind == "category":
            test = f"in {list(self._left_labels(node))}"
        elif tree.threshold[node] == math.inf and not tree.missing_left[node]:
            test = "is not missing"
        else:
            test = f"<= {column.spell(float(tree.threshold[node]))}"
        return f"{name} {test}{' or missing' if tree.missing_left[node] and met_missing else ''}"


class RegressorView(TreeView, DecisionTreeRegressor):
    """Where the trees add up, it predicts its own step, before the round's weight."""


class ClassifierView(TreeView, DecisionTreeClassifier):
    @property
    def predict_proba(self) -> Any:
        """The classes' shares of the round's weight, in the leaf that each row of X reaches.

        A tree that was fitted by least squares has the probabilities that its votes stand for.
        """
        if self._tally is None:
            raise NotDrawableError(f"This tree has no predict_proba. {_NO_TALLY} {_PRINT_IT}")

        def predict_proba(X: Any, check_input: bool = True) -> Floats:
            return self._values[self._leaves(X)]

        return predict_proba

    @property
    def classes_(self) -> NDArray[Any]:
        return np.asarray(self._whole.classes)

    @property
    def n_classes_(self) -> int:
        return self._whole.n_classes

    @cached_property
    def _votes(self) -> Floats:
        votes = self._whole.output.voted().dense_terms(self._tree.value, 1.0)
        return votes[:, 0] if self.n_classes_ == 2 else votes

    @property
    def _outcomes(self) -> NDArray[Any]:
        return self.classes_[winners(self._votes)]

    def _leaf_values(self) -> Floats:
        votes, tally = self._votes[self._tree.is_leaf], self._tally
        voted = winners(votes)[:, None] == np.arange(self.n_classes_)
        if tally is None or tally.variances is not None:
            # Unless they name a class, the leaves hold half log-odds, or a step towards them.
            return voted * 1.0 if variant_of(self._whole).discrete else probabilities(votes, 2.0)
        totals = tally.weights.sum(axis=1, keepdims=True)
        shares = np.divide(tally.weights, totals, out=voted * 1.0, where=totals > 0)
        # The exporters name the largest share's class, so in a tie that must be the vote.
        largest = shares.max(axis=1, keepdims=True)
        return np.where(voted & (shares > largest - _TIE), largest, shares)


class TreeViews(Sequence[TreeView]):
    """A model's trees, in the order of the rounds."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._view = RegressorView if model.task is Task.REGRESSION else ClassifierView

    def __len__(self) -> int:
        return self._model.n_rounds

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self._view.of(self._model, each) for each in chosen]
        return self._view.of(self._model, chosen)

    def __repr__(self) -> str:
        return f"<{len(self)} trees>"
