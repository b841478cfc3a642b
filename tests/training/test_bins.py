import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import ALGORITHMS, NUMBER_KINDS, booster, make_column, make_rows, noisy_rows
from scipy import sparse

from stumpwise.data.schema import learn_schema
from stumpwise.training.local.bins import Binning, Cuts, dense_bins, join_cuts
from stumpwise.training.local.coding import code_matrix


def bin_of_each(values, max_bins, binning="quantile", n_classes=2):
    matrix = values[:, None]
    bins = dense_bins(matrix, learn_schema(matrix), Binning.of(max_bins, binning, n_classes), 1)
    return bins, np.searchsorted(bins.edges[:-1], values[~np.isnan(values)])


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**31),
    kind=st.sampled_from(NUMBER_KINDS),
    n_rows=st.sampled_from([1, 30, 2000, 50_000]),
    max_bins=st.sampled_from([2, 3, 16, 255, 1000]),
    n_classes=st.sampled_from([0, 2]),
)
def test_at_most_max_bins_and_one_for_each_of_fewer_values(seed, kind, n_rows, max_bins, n_classes):
    values = make_column(np.random.default_rng(seed), kind, n_rows, [])
    bins, codes = bin_of_each(values, max_bins, n_classes=n_classes)
    present = values[~np.isnan(values)]
    n_values, n_used = len(np.unique(present)), len(np.unique(codes))
    assert n_used == n_values if n_values <= max_bins else 2 <= n_used <= max_bins
    sole_values = bins.values[codes]
    assert (np.isnan(sole_values) | (sole_values == present)).all()


@pytest.mark.parametrize("n_rows", [5000, 100_000])
def test_quantile_bins_are_about_equally_full_whatever_the_skew(n_rows):
    sizes = np.bincount(bin_of_each(np.geomspace(1e-9, 1e9, n_rows), 50)[1])
    np.testing.assert_allclose(sizes, n_rows / 50, rtol=0.1)
    assert len(sizes) == 50


def test_a_regressions_bins_shrink_towards_both_ends():
    sizes = np.bincount(bin_of_each(np.geomspace(1e-9, 1e9, 30_000), 255, n_classes=0)[1])
    assert len(sizes) == 255
    assert max(sizes[0], sizes[-1]) <= 5
    np.testing.assert_allclose(sizes[16:-16], 30_000 / 255 * 16 / 15, atol=1)


def test_bins_follow_a_quantity_into_a_long_tail_as_exact_splits_do():
    generator = np.random.default_rng(0)
    X = generator.lognormal(6, 1, size=(40_000, 1))
    y = 0.3 * X[:, 0] + 20 * generator.normal(size=len(X))
    binned, exact = (
        booster("r2", loss="least_squares", max_depth=4, learning_rate=0.2, max_bins=max_bins)
        .fit(X[:10_000], y[:10_000])
        .score(X[10_000:], y[10_000:])
        for max_bins in (255, None)
    )
    assert binned > exact - 0.005


def test_a_value_in_one_row_of_many_gets_its_bin():
    values = np.append(np.arange(100_000) % 5, 2.5)
    assert len(np.unique(bin_of_each(values, 255)[1])) == 6


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("n_edges", [1, 15, 16, 17, 254, 256, 4097])
def test_a_cell_falls_into_its_bin_however_close_to_an_edge(precision, n_edges):
    edges = np.sort(np.random.default_rng(0).normal(size=n_edges))
    edges[0], edges[-1] = -1e300, 1e300 if n_edges > 1 else -1e300
    near = edges[1:-1].astype(precision)
    ends = np.array(
        [-np.inf, np.finfo(np.float32).min, np.finfo(np.float32).max, np.inf], precision
    )
    values = np.concatenate([near, np.nextafter(near, -9), np.nextafter(near, 9), ends])
    matrix = np.append(values, precision(np.nan))[:, None]
    cuts = Cuts(np.append(edges, [np.inf] * 2), np.full(n_edges + 2, np.nan), [n_edges + 2])
    bins = join_cuts([cuts], learn_schema(matrix), "quantile")
    codes = code_matrix(matrix, np.arange(len(matrix), dtype=np.uint32), bins, True, 1)
    assert matrix.dtype == precision
    assert codes.by_row[:, 0].tolist() == [*edges.searchsorted(values.astype(float)), n_edges + 1]
    np.testing.assert_array_equal(codes.by_column, codes.by_row[:, 0])


def test_uniform_thresholds_start_at_the_minimum():
    bins, _ = bin_of_each(np.array([2.0, 3, 10, np.inf, np.nan]), 4, "uniform")
    assert bins.edges[np.isfinite(bins.edges)].tolist() == [2, 4, 6, 8]


@pytest.mark.parametrize(
    ("algorithm", "n_rows", "exact"),
    [
        ("samme", 10_000, True),
        ("samme", 10_001, False),
        ("r2", 5000, True),
        ("logit", 1000, True),
        ("logit", 1001, False),
    ],
)
def test_auto_is_exact_on_small_tables(algorithm, n_rows, exact):
    X, y = noisy_rows(n_rows, 0 if algorithm == "r2" else 2)
    auto, binned, every = (
        booster(algorithm, n_estimators=3, max_depth=3, max_bins=max_bins).fit(X, y).model_.forest
        for max_bins in ("auto", 255, None)
    )
    assert not np.array_equal(binned.threshold, every.threshold)
    np.testing.assert_array_equal(auto.threshold, (every if exact else binned).threshold)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("n_rows", [10_001, 100_000])
@pytest.mark.parametrize("algorithm", ["samme", "r2"])
def test_bins_catch_an_outage_that_is_narrower_than_a_bin(algorithm, n_rows, seed):
    rng, day = np.random.default_rng(seed), 86_400
    start = 1.7e9 + rng.uniform(10, 350) * day
    times = np.sort(1.7e9 + rng.uniform(0, 365 * day, n_rows))
    down = (start < times) & (times < start + day / 2)
    X = np.column_stack([rng.normal(size=n_rows), times])
    y = down if algorithm == "samme" else 1e9 + down + 0.01 * rng.normal(size=n_rows)
    options = {"resample": False} if algorithm == "r2" else {}
    predicted = booster(algorithm, n_estimators=1, max_depth=4, **options).fit(X, y).predict(X)
    np.testing.assert_array_equal(predicted > y.mean() + 0.5, down)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("bins", [{"max_bins": None}, {"max_bins": 20, "binning": "uniform"}])
@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix])
def test_sparse_rows_give_the_dense_model(algorithm, bins, layout):
    kinds = ["zeros", "zeros", "coarse", "missing", "infinite", "constant"]
    X, y = make_rows(np.random.default_rng(0), 700, kinds, 0 if algorithm == "r2" else 3, 0.5)
    dense, other = (
        booster(algorithm, n_estimators=8, max_depth=4, **bins).fit(rows, y)
        for rows in (X, layout(X))
    )
    np.testing.assert_allclose(other.estimator_errors_, dense.estimator_errors_)
    np.testing.assert_array_equal(other.model_.forest.threshold, dense.model_.forest.threshold)
    np.testing.assert_allclose(other.predict(layout(X)), dense.predict(X))
