"""The shapes of the trees that the grower makes, and the forest that it makes of them."""

import numpy as np
import pytest
from growing import KINDS, Bench, random_table

from stumpwise.training.rows import Stages


def grown(bench, n_trees=1):
    for seed in range(n_trees):
        leaves = bench.grower.fit(seed)
        bench.grower.keep(np.arange(len(leaves.nodes), dtype=float)[:, None])
    return bench.grower.forest(), leaves


@pytest.mark.parametrize(
    ("max_depth", "max_leaf_nodes", "n_leaves"),
    [(1, None, 2), (3, None, 8), (None, 5, 5), (None, 300, 300), (2, 300, 4), (None, None, 2000)],
)
def test_a_tree_grows_up_to_its_limits(max_depth, max_leaf_nodes, n_leaves):
    limits = {"max_depth": max_depth, "max_leaf_nodes": max_leaf_nodes}
    forest, _ = grown(Bench(random_table("dense", 2000), KINDS["one output"], **limits))
    assert forest.is_leaf.sum() == n_leaves
    assert forest.depths().max() <= (max_depth or np.inf)


def test_best_first_splits_the_leaf_that_gains_most():
    bench = Bench(
        random_table("dense", 2000), KINDS["one output"], max_depth=None, max_leaf_nodes=20
    )
    bench.grower.fit(0)
    nodes = bench.tree.nodes[:39]
    for index, node in enumerate(nodes):
        if node["left"]:
            waiting = nodes[: node["left"]]
            waiting = waiting[(waiting["left"] == 0) | (waiting["left"] >= node["left"])]
            assert nodes["gain"][index] == waiting["gain"].max()


@pytest.mark.parametrize("kind", ["weights", "five outputs"])
def test_the_forest_sends_rows_to_the_leaves_that_they_were_grown_in(kind):
    X = random_table("dense", 5000)
    X[:, 0] = np.arange(5000) % 200
    bench = Bench(X, KINDS[kind], max_depth=12, max_features=2)
    forest, leaves = grown(bench, 3)
    assert (np.diff(forest.category_starts) > 0).sum() > 30
    reached = forest.tree(2).leaves(bench.X, bench.bins.categorical)[:, 0]
    expected = bench.shard.leaf_of_rows(leaves.nodes)
    np.testing.assert_array_equal(forest.tree(2).value[reached, 0], expected)


@pytest.mark.parametrize("max_leaf_nodes", [None, 90])
def test_stages_called_from_python_grow_the_tree_that_the_kernel_grows(max_leaf_nodes, monkeypatch):
    def bench():
        limits = {"max_depth": 8, "max_leaf_nodes": max_leaf_nodes}
        return Bench(random_table("dense", 2000), KINDS["one output"], **limits)

    def from_python(*stages):
        return Stages(*(stage.__call__ for stage in stages))

    compiled, _ = grown(bench())
    monkeypatch.setattr("stumpwise.training.local.shard.Stages", from_python)
    interpreted, _ = grown(bench())
    assert len(compiled.left) > 127
    for name in ("feature", "threshold", "left", "left_categories", "gain", "cover"):
        np.testing.assert_array_equal(getattr(interpreted, name), getattr(compiled, name))
