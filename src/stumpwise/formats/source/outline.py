"""What the writers of C and SQL read: a model with its stumps merged and its extras dropped."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.data.cells import Label
from stumpwise.errors import InputError
from stumpwise.model.decision import Costs, Threshold
from stumpwise.model.forest import without_unused_derived
from stumpwise.model.model import Model
from stumpwise.model.probabilities import ADDED_IN_ORDER_UP_TO

# In log odds. Thresholds are often picked among the rows' own probabilities, which another order
# of adding, or another exp, may leave a last bit short.
_ROUNDING = 1e-12


class StepTable(NamedTuple):
    """The sum of one feature's stumps. A category's value is its code."""

    feature: int
    edges: Floats  # ascending; a value takes the step of the first edge that it is at most
    amounts: Floats  # [len(edges) + 2, totals]: the steps, and last that of a missing value


class Outline:
    """The votes are the intercept, plus the `tables`, plus the `trees` of `forest`."""

    def __init__(self, model: Model, purpose: str) -> None:
        self.model = model
        self.schema, self.forest = without_unused_derived(model.schema, model.trees(purpose))
        used = self.forest.used_features().tolist()
        self.columns = self.schema.columns_behind(used)
        self.derived = dict(enumerate(self.schema.derived, len(self.schema.columns)))
        self.labels = [] if model.classes is None else list(map(_plain, model.classes.tolist()))
        self.tables: list[StepTable] = []
        self.trees = list(range(self.forest.n_trees))
        if model.output.adds_up and model.n_rounds > ADDED_IN_ORDER_UP_TO:
            self._merge_stumps()

    @property
    def intercept(self) -> Floats:
        return np.broadcast_to(self.model.intercept, self.model.output.summed().n_totals)

    @property
    def offsets(self) -> Floats | None:
        offsets = self.model.history.offsets
        return None if offsets is None else offsets[-1]

    @property
    def least_probability(self) -> float | None:
        """From which the positive class is chosen, under a threshold."""
        if not isinstance(rule := self.model.rule, Threshold):
            return None
        return rule.probability * (1 - _ROUNDING * (1 - rule.probability))

    @property
    def costs(self) -> Floats | None:
        """[predicted, true]"""
        return np.array(rule.costs).T if isinstance(rule := self.model.rule, Costs) else None

    def amounts(self, tree: int) -> Floats:
        """[the tree's nodes, totals]: what each leaf adds to the votes."""
        values = self.forest.value[self.forest.starts[tree] : self.forest.starts[tree + 1]]
        return self.model.output.summed().dense_terms(values, self.model.history.weights[tree])

    def _merge_stumps(self) -> None:
        """Where that takes fewer numbers: a vote for one class of many may not."""
        forest, stumps = self.forest, defaultdict(list)
        for tree in np.flatnonzero(np.diff(forest.starts) == 3).tolist():
            stumps[int(forest.feature[forest.starts[tree]])].append(tree)
        merged = set()
        for feature, trees in sorted(stumps.items()):
            table = self._table(feature, trees)
            n_numbers_apart = len(trees) * (2 + 2 * self.model.output.leaf_size)
            if table.edges.size + table.amounts.size <= n_numbers_apart:
                self.tables.append(table)
                merged.update(trees)
        self.trees = [tree for tree in self.trees if tree not in merged]

    def _table(self, feature: int, trees: list[int]) -> StepTable:
        forest, categorical = self.forest, self.schema.categorical[feature]
        roots = forest.starts[trees]
        if categorical:
            probes = np.arange(max(self.schema.n_codes[feature], 1), dtype=np.float64)
        else:
            probes = np.unique([*forest.threshold[roots], np.inf])
        amounts = np.zeros((len(probes) + 1, len(self.intercept)))
        for tree, root in zip(trees, roots, strict=True):
            if categorical:
                goes_left = np.isin(probes, forest.categories_of(root))
            else:
                goes_left = probes <= forest.threshold[root]
            amounts += self.amounts(tree)[2 - np.append(goes_left, forest.missing_left[root])]
        changes = np.flatnonzero((amounts[:-2] != amounts[1:-1]).any(axis=1))
        return StepTable(feature, probes[changes], amounts[[*changes, -2, -1]])


def check_writable(texts: Iterable[str], language: str) -> None:
    for text in texts:
        if "\0" in text or text != text.encode(errors="replace").decode():
            raise InputError(
                f"Text in {language} cannot hold {text!r}, which has a NUL or half a character. "
                "Respell it in the data, and fit again."
            )


def _plain(label: object) -> Label:
    return label if isinstance(label, Label) else str(label)
