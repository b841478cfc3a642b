"""Kernels read from a bundle what Python put into it."""

import pickle

import numba
import numpy as np
import pytest

from stumpwise.kernels.runtime.bundle import Bundle


class Inner(Bundle):
    table: np.ndarray
    flag: bool


class Outer(Bundle):
    count: int
    inner: Inner
    share: float


@numba.njit
def read(outer):
    table = outer.inner.table
    return outer.count, outer.share, outer.inner.flag, table.shape, table[1:, ::2].sum()


@numba.njit
def fill(bundles, which):
    bundles[which].table[0, 0] = 7


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float64])
def test_members_arrive_as_they_are(dtype):
    table = np.arange(12, dtype=dtype).reshape(3, 4)
    outer = Outer(-3, Inner(table, True), 0.25)
    assert read(outer) == (-3, 0.25, True, (3, 4), 4 + 6 + 8 + 10)
    assert read(outer.replace(count=2**40))[0] == 2**40


def test_a_copy_points_to_its_own_arrays():
    outer = Outer(0, Inner(np.ones((2, 2)), False), 0.0)
    read(outer)
    copy = pickle.loads(pickle.dumps(outer))
    copy.inner.table[:] = 5
    assert (read(outer)[-1], read(copy)[-1]) == (1, 5)


def test_bundles_side_by_side_are_found_by_number():
    tables = np.zeros((3, 1, 1))
    fill(Inner.side_by_side([Inner(table, False) for table in tables]), 2)
    assert tables.ravel().tolist() == [0, 0, 7]


def test_an_array_with_gaps_is_refused():
    with pytest.raises(TypeError):
        fill(Inner(np.zeros((4, 4))[:, ::2], False), 0)
