"""Histograms, built, subtracted and carried, against sums over their rows."""

import numpy as np
import pytest
from growing import KINDS, Bench, random_table

from stumpwise.kernels.growing.arrays import NONE


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("layout", "n_rows"),
    [("dense", 3001), ("dense", 20_003), ("mostly zeros", 3002), ("sparse", 12_000)],
)
def test_every_histogram_is_the_sum_of_its_nodes_drawn_rows(kind, layout, n_rows):
    bench = Bench(random_table(layout, n_rows), KINDS[kind], max_depth=3)
    assert (len(bench.shard.coded.codes.common_bins) > 0) == (layout == "mostly zeros")
    n_nodes = 2 * len(bench.grower.fit(0).nodes) - 1
    inside, slots = bench.members(n_nodes), bench.shard.state.source.hists.slots[:n_nodes]
    held = np.argwhere(slots != NONE)
    assert len(held) > 1
    for node, group in held:
        expected = bench.slow_histogram(inside[node] & bench.drawn & (bench.labels == group))
        np.testing.assert_allclose(bench.histogram(slots[node, group]), expected, atol=1e-8)


@pytest.mark.parametrize("max_depth", [1, 3])
@pytest.mark.parametrize("layout", ["dense", "mostly zeros", "sparse"])
def test_a_carried_root_is_the_sum_of_the_reweighted_rows(layout, max_depth):
    bench = Bench(random_table(layout, 30_000), KINDS["weights"], max_depth=max_depth)
    shard, weights = bench.shard, bench.shard.statistics[:, 0].copy()
    for seed in range(3):
        leaves = bench.grower.fit(seed).nodes
        factors = np.random.default_rng(seed).uniform(0.5, 2, (len(leaves), 3))
        weights *= factors[shard.leaf_of_rows(leaves), bench.labels]
        shard.scale_cells(leaves, factors)
        assert shard.state.carried.all()
    np.testing.assert_allclose(shard.class_weights(), weights)
    for group, scale in enumerate(shard.state.source.place.scales):
        expected = bench.slow_histogram(bench.labels == group, weights[:, None])
        np.testing.assert_allclose(scale * bench.histogram(group), expected, atol=1e-8)
