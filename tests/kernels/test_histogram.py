"""Histograms, built, subtracted and carried, against sums over their rows."""

from dataclasses import replace

import numpy as np
import pytest
from growing import KINDS, Bench, random_table
from problems import Problem, assert_agrees_with_naive, booster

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


@pytest.mark.parametrize("kind", ["one output", "one counted output"])
@pytest.mark.parametrize(
    ("layout", "limits"),
    [
        ("dense", {"max_depth": 1}),
        ("dense", {"max_depth": None, "max_leaf_nodes": 20}),
        ("mostly zeros", {"max_depth": 4}),
        ("sparse", {"max_depth": 1}),
    ],
)
def test_a_shifted_root_is_the_sum_of_the_shifted_rows(layout, limits, kind):
    kept = replace(KINDS[kind], shifted=True, sampled=False)
    bench = Bench(random_table(layout, 20_000), kept, **limits)
    shard, table = bench.shard, bench.shard.statistics
    for seed in range(3):
        leaves = bench.grower.fit(seed)
        steps = 0.3 * leaves.sums[:, 0, 0] / leaves.sums[:, 0, 1]
        table[:, 0] -= table[:, 1] * steps[shard.leaf_of_rows(leaves.nodes)]
        table[:, -1] = table[:, 0] ** 2 / table[:, 1]
        shard.shift_targets(leaves.nodes, steps)
        assert shard.state.carried.all()
    expected = bench.slow_histogram(bench.drawn)
    np.testing.assert_allclose(bench.histogram(0)[:, :3], expected[:, :3], atol=1e-8)


@pytest.mark.parametrize("noise", [0, 1])
def test_shifted_roots_do_not_drift(noise):
    """Without noise the residuals vanish, and with them the digits of a carried sum."""
    rng = np.random.default_rng(0)
    X = rng.integers(6, size=(2000, 3)).astype(float)
    y = np.sin(X).sum(axis=1) + noise * rng.normal(size=2000)
    estimator = booster("r2", loss="least_squares", n_estimators=150, max_depth=2, max_bins=255)
    assert assert_agrees_with_naive(Problem(estimator.set_params(learning_rate=0.2), X, y))
