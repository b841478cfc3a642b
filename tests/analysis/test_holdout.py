import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from stumpwise.analysis.holdout import held_out_rows
from stumpwise.analysis.labelled_rows import LabelledRows


def as_table(matrix):
    return pa.table({f"x{j}": column for j, column in enumerate(matrix.T)})


def held_out(X, y, seed=0):
    return held_out_rows(LabelledRows(X, y, None, np.arange(len(y)), "y", "classification"), seed)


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
