"""Which rows each node has, and what they add up to."""

import numpy as np
import pytest
from growing import KINDS, Bench, random_table


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("layout", "n_rows", "max_depth"),
    [("dense", 37, 3), ("dense", 9001, 4), ("dense", 3000, 10), ("sparse", 2000, 5)],
)
def test_nodes_hold_and_sum_the_rows_that_their_splits_send(kind, layout, n_rows, max_depth):
    bench = Bench(random_table(layout, n_rows), KINDS[kind], max_depth=max_depth)
    leaves, statistics = bench.grower.fit(0), bench.shard.statistics
    n_nodes, n_groups = 2 * len(leaves.nodes) - 1, bench.kept.n_groups
    inside, nodes = bench.members(n_nodes), bench.tree.nodes[:n_nodes]
    assert n_nodes > 2 * max_depth

    expected = inside[leaves.nodes].argmax(axis=0)
    np.testing.assert_array_equal(bench.shard.leaf_of_rows(leaves.nodes), expected)
    np.testing.assert_array_equal(nodes["cover"], inside.sum(axis=1))
    np.testing.assert_array_equal(nodes["count"], inside[:, bench.drawn].sum(axis=1))
    for group in range(n_groups):
        own = inside & (bench.labels == group)
        drawn_sums = (own & bench.drawn) @ statistics
        np.testing.assert_allclose(bench.tree.sums[:n_nodes, group], drawn_sums, atol=1e-9)
        summed = own & bench.drawn if bench.kept.n_outputs else own  # class weights count all rows
        np.testing.assert_allclose(
            leaves.sums[:, group], summed[leaves.nodes] @ statistics, atol=1e-9
        )
    if layout == "dense":  # only categories need them
        squares = (statistics[:, : max(bench.kept.n_outputs, 1)] ** 2).sum(axis=1)
        np.testing.assert_allclose(nodes["squares"], (inside & bench.drawn) @ squares, atol=1e-7)
