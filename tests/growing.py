"""Trees grown on plain arrays, a stage at a time, and their sums worked out the slow way."""

from types import SimpleNamespace

import numpy as np
from scipy import sparse

from stumpwise.data.schema import EncodedSchema, learn_schema
from stumpwise.kernels.growing.arrays import NONE
from stumpwise.kernels.growing.grouping import CLASS_INDEX
from stumpwise.kernels.runtime.team import idle_board
from stumpwise.training.dataset import Dataset, even_weights
from stumpwise.training.grower import Grower
from stumpwise.training.local.coding import code_rows
from stumpwise.training.local.shard import Shard
from stumpwise.training.rows import Statistics
from stumpwise.training.settings import Settings, TreeSettings

KINDS = {
    "weights": Statistics.class_weights(3, counting=False, sampled=False),
    "counted weights": Statistics.class_weights(2, counting=True, sampled=False),
    "sampled weights": Statistics.class_weights(2, counting=False, sampled=True),
    "one output": Statistics.least_squares(1, NONE, sampled=False, exact=False),
    "one counted output": Statistics.least_squares(1, 2, sampled=True, exact=False),
    "five outputs": Statistics.least_squares(5, 10, sampled=False, exact=False),
}


def random_table(layout, n_rows, seed=0):
    """The first column is for categories, unless the layout is "sparse"."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 9 if layout == "dense" else 40)).round(2)
    if layout != "dense":
        X[rng.random(X.shape) < 0.85] = 0
    X[:, 0] = rng.permutation(np.arange(n_rows) % 12)
    X[rng.random(n_rows) < 0.1, 1] = np.nan
    return sparse.csr_array(X) if layout == "sparse" else X


class Bench:
    """A shard with random statistics that follow the first three columns, and its grower."""

    def __init__(self, X, kept, **limits):
        rng, n_rows = np.random.default_rng(1), X.shape[0]
        dense = X.toarray() if sparse.issparse(X) else X
        signal = np.sin(dense[:, 0]) + np.nan_to_num(dense[:, 1:3]).sum(axis=1)
        signal += rng.normal(size=n_rows)
        labels = (signal.argsort().argsort() * kept.n_groups // n_rows).astype(CLASS_INDEX)
        schema = EncodedSchema.of(learn_schema(X, None if sparse.issparse(X) else [0]))
        data = Dataset(X, schema, labels, kept.n_groups, even_weights(n_rows), None)
        settings = Settings(tree=TreeSettings(**limits))
        variant = SimpleNamespace(statistics=kept, weighting=lambda held: None)
        self.shard = shard = Shard(
            code_rows(data, settings), variant, settings.tree, idle_board(), 1
        )
        self.grower = Grower(shard, kept, settings.tree, shard.board, 1)
        self.kept, self.bins = kept, shard.coded.bins
        self.X, self.labels, signal = dense[shard.order], labels[shard.order], signal[shard.order]

        shard.drawn[:] = rng.random(len(shard.drawn)) < 0.7
        self.drawn = shard.drawn > 0 if kept.sampled else np.ones(n_rows, bool)
        n, weights = kept.n_outputs, rng.exponential(size=(n_rows, max(kept.n_outputs, 1)))
        shard.statistics[:, n : n + weights.shape[1]] = weights
        if n:
            targets = signal[:, None] + rng.normal(size=(n_rows, n))
            shard.statistics[:, :n] = weights * targets
            shard.statistics[:, -1] = (weights * targets**2).sum(axis=1)

    @property
    def tree(self):
        return self.shard.state.tree

    def members(self, n_nodes):
        """[node, row]: whether the row is in the node, by the splits' own thresholds and sets."""
        inside = np.zeros((n_nodes, len(self.X)), bool)
        inside[0] = True
        for index, node in enumerate(self.tree.nodes[:n_nodes]):
            if node["left"] > 0:
                x, first = self.X[:, node["feature"]], node["first_category"]
                left = x <= node["threshold"]
                if self.bins.categorical[node["feature"]]:
                    left = np.isin(x, self.tree.categories[first : first + node["n_categories"]])
                left = np.where(np.isnan(x), node["missing_left"], left)
                inside[node["left"]] = inside[index] & left
                inside[node["left"] + 1] = inside[index] & ~left
        return inside

    def slow_histogram(self, rows, statistics=None):
        """[bin, statistic]. Sparse rows leave the bins of their zeros out."""
        statistics = self.shard.statistics if statistics is None else statistics
        starts, sums = self.bins.starts, np.zeros((self.bins.starts[-1], self.kept.width))
        for column, x in enumerate(self.X.T):
            edges = self.bins.edges[starts[column] : starts[column + 1] - 1]
            own = rows & (x != 0) if len(self.bins.zero_bins) else rows
            cells = starts[column] + edges.searchsorted(x[own])
            np.add.at(sums, cells, statistics[own, : self.kept.width])
        return sums

    def histogram(self, slot):
        cells = self.shard.state.source.hists.pool[slot, : self.bins.starts[-1] * self.kept.width]
        return cells.reshape(-1, self.kept.width)
