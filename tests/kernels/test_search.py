"""Each node's split and gain, against trying every threshold on its rows."""

import numpy as np
import pytest
from growing import KINDS, Bench, random_table

from stumpwise.kernels.growing.nodes import Scan
from stumpwise.kernels.growing.sorting import sort_by_key
from stumpwise.kernels.runtime.compiler import short_loop_kernel


def best_gain(bench, rows, l2, min_samples_leaf):
    n, statistics = bench.kept.n_outputs, bench.shard.statistics[rows]
    if not n:  # Gini is least squares on an indicator for each class
        n, weights = bench.kept.n_groups, statistics[:, :1]
        statistics = np.hstack([weights * np.eye(n)[bench.labels[rows]], weights.repeat(n, axis=1)])

    def fit(sums):
        return (sums[..., :n] ** 2 / (sums[..., n : 2 * n] + l2 + 1e-300)).sum(axis=-1)

    best = -np.inf
    for column, x in enumerate(bench.X[rows].T):
        edges = bench.bins.edges[bench.bins.starts[column] : bench.bins.starts[column + 1] - 1]
        left = x <= edges[:, None]
        left = np.vstack([left, left | np.isnan(x)])
        left = left[np.minimum(left.sum(axis=1), (~left).sum(axis=1)) >= min_samples_leaf]
        gains = fit(left @ statistics) + fit(~left @ statistics) - fit(statistics.sum(axis=0))
        best = gains.max(initial=best)
    return best


@pytest.mark.parametrize(
    ("kind", "l2", "min_samples_leaf"),
    [
        ("weights", 0, 1),
        ("counted weights", 0, 25),
        ("sampled weights", 0, 1),
        ("one output", 0, 1),
        ("one output", 20, 1),
        ("one counted output", 3, 25),
        ("five outputs", 3, 7),
    ],
)
@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_no_threshold_gains_more_than_the_one_chosen(kind, l2, min_samples_leaf, layout):
    X = random_table(layout, 1200)[:, :9]
    if layout == "dense":
        X[:, 0] = X[:, 0] > 5  # two categories are split as a number would be
    limits = {"max_depth": 5, "l2_regularization": l2, "min_samples_leaf": min_samples_leaf}
    bench = Bench(X, KINDS[kind], **limits)
    n_nodes = 2 * len(bench.grower.fit(0).nodes) - 1
    inside, nodes = bench.members(n_nodes), bench.tree.nodes[:n_nodes]
    splits = np.flatnonzero(nodes["left"] > 0)
    assert len(splits) > 7
    expected = [
        best_gain(bench, inside[node] & bench.drawn, l2, min_samples_leaf) for node in splits
    ]
    np.testing.assert_allclose(nodes["gain"][splits], expected, rtol=1e-8, atol=1e-9)


@short_loop_kernel
def sort(scan, n):
    sort_by_key(scan, n)


@pytest.mark.parametrize("n", [0, 1, 7, 56, 57, 113, 1000])
def test_sorting_is_stable(n):
    keys = np.random.default_rng(n).choice([-np.inf, -1, 0, 0.5, np.inf, *range(2, 2 + n // 3)], n)
    lines, items = np.zeros((4, n + 24)), np.tile(np.arange(n + 24, dtype=np.uint32), (2, 1))
    lines[2, :n] = keys
    scan = Scan(lines[:0], lines[:0], lines[0], lines[1], items[0], lines[2], items[1], lines[3])
    sort(scan, n)
    np.testing.assert_array_equal(scan.items[:n], keys.argsort(kind="stable"))
    np.testing.assert_array_equal(scan.keys[:n], np.sort(keys))
