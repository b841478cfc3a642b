import tracemalloc

import numpy as np
from forests import random_model, random_rows
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from stumpwise.model import median

WEIGHTS = st.lists(
    st.sampled_from([0.0, 0.1, 0.2, 1.0]) | st.floats(0, 50), min_size=1, max_size=30
)


@given(WEIGHTS, st.integers(1, 40), st.integers(0, 99))
def test_both_kernels_agree_with_the_definition(weights, n_values, seed):
    weights = np.array(weights)
    table = np.random.default_rng(seed).integers(n_values, size=(len(weights), 150)) / 7

    def predict(rows, n_rounds):
        return table[:n_rounds, rows].copy()

    ends = range(1, len(weights) + 1)
    expected = [median.median_by_sorting(table[:end].T.copy(), weights[:end]) for end in ends]
    assert_array_equal(list(median.medians_by_stage(predict, 150, weights, 1)), expected)
    found = median.medians(predict, 150, weights, median.search_table(table), 1)
    assert_array_equal(found, expected[-1])


def test_ordinary_weights_need_no_sorting_and_passes_change_nothing(monkeypatch):
    model = random_model(voting="median", n_trees=30)
    X = random_rows(model)
    stages = list(model.staged_predict(X))
    monkeypatch.setattr(median, "_STAGED_MEDIANS_HELD", 1)
    monkeypatch.delattr(median, "median_by_sorting")
    assert_array_equal(list(model.staged_predict(X)), stages)
    assert_array_equal(model.predict(X), stages[-1])


def test_predict_holds_one_block_at_a_time():
    model = random_model(voting="median", n_trees=200, depth=2, n_codes=(0, 0))
    X = random_rows(model, 50_000)
    model.predict(X[:1])
    tracemalloc.start()
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * model.n_rounds * 8 / 10
