import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from stumpwise.analysis.holdout import forward_splits, in_time_order, plan_cut
from stumpwise.analysis.labelled_rows import LabelledRows


def as_table(matrix):
    return pa.table({f"x{j}": column for j, column in enumerate(matrix.T)})


def labelled(X, y, **split):
    return LabelledRows(X, y, None, np.arange(len(y)), "y", "classification", **split)


def held_out(X, y, seed=0, **split):
    rows = labelled(X, y, **split)
    cut = plan_cut(rows, seed)
    return np.zeros(len(y), bool) if cut is None else cut(rows)


def test_a_fifth_of_each_class_but_no_rare_one():
    y = np.repeat([0, 1, 2], [100, 50, 2])
    X = as_table(np.random.default_rng(0).random((len(y), 2)))
    assert np.bincount(y[held_out(X, y)]).tolist() == [20, 10]
    assert (held_out(X, y) == held_out(X, y)).all()
    assert (held_out(X, y) != held_out(X, y, seed=1)).any()


@pytest.mark.parametrize("container", [as_table, csr_array])
def test_copies_of_a_row_stay_together(container):
    rng = np.random.default_rng(0)
    rows = rng.random((100, 6)) * (rng.random((100, 6)) < 0.7)
    mask = held_out(container(np.tile(rows, (3, 1))), rng.integers(0, 2, 300)).reshape(3, 100)
    assert (mask == mask[0]).all()
    assert 18 <= mask[0].sum() <= 22


def test_repeats_are_split_where_new_rows_must_be_repeats_too():
    X = np.random.default_rng(0).integers(0, 2, (400, 2))
    mask = held_out(as_table(X), X[:, 0] ^ X[:, 1])
    assert len(np.unique(X[mask], axis=0)) == len(np.unique(X[~mask], axis=0)) == 4


def test_nothing_is_held_out_of_a_few_rows():
    assert not held_out(as_table(np.eye(10)), np.arange(10) % 2).any()


def test_a_cut_keeps_whole_the_groups_that_it_was_not_planned_on():
    groups = np.random.default_rng(0).integers(1, 2000, 20_000).astype(np.uint64)
    rows = labelled(as_table(np.zeros((20_000, 1))), np.arange(20_000) % 2, groups=groups)
    mask = plan_cut(rows.take(np.arange(500)), 0)(rows)
    assert not set(groups[mask]) & set(groups[~mask])
    assert mask.mean() == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize(("n_times", "n_held"), [(120, 24), (8, 30), (2, 24)])
def test_the_latest_are_held_out_and_a_day_is_parted_only_if_it_must(n_times, n_held, newest_first):
    way = slice(None, None, -1 if newest_first else 1)
    times = np.arange(120.0) // (120 // n_times)
    mask = held_out(as_table(np.zeros((120, 1))), np.arange(120) % 2, times=times[way])
    assert mask[way].tolist() == [False] * (120 - n_held) + [True] * n_held


def test_the_search_validates_on_later_rows():
    times = np.append(np.random.default_rng(0).integers(50, size=300), np.nan)
    rows = in_time_order(labelled(as_table(np.zeros((301, 1))), np.zeros(301), times=times))
    splits = forward_splits(rows.times)
    assert len(splits) == 3
    assert splits[-1][1][-1] == 300
    for training, later in splits:
        assert np.nanmax(rows.times[training]) < rows.times[later].min()


def test_of_two_groups_in_each_class_one_is_held_out():
    groups = np.arange(200, dtype=np.uint64) // 10 + 1
    y = (groups % 10).astype(int)
    mask = held_out(as_table(np.random.default_rng(0).random((200, 2))), y, groups=groups)
    assert np.bincount(y[mask]).tolist() == [10] * 10
    assert not set(groups[mask]) & set(groups[~mask])
