"""Send rows through trees, a block of rows at a time and without branches.

A block is copied column by column into scratch space. Each tree then either sweeps (every split
in turn looks at all the rows, in vector instructions) or, where it has too many splits for that,
walks (every row in turn takes one step down).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.kernels.compiler import kernel, subroutine

# What to do with the leaf that a row reaches.
ADD = 0  # out[row] += values[leaf]
ADD_TO_CLASS = 1  # out[row, values[leaf, 1]] += values[leaf, 0]
RECORD = 2  # out[tree, row] = values[leaf, 0]

# Numba tests a signed index for being negative, which keeps loops from vectorising.
unsigned = np.uint64

# A leaf is its own left child, with an infinite threshold. A categorical split has its highest
# left code as threshold, and the left codes as bits from `sets[first_word]` on.
NODE = np.dtype(
    [
        ("threshold", np.float64),
        ("slot", np.uint32),  # where its column is in the block
        ("left", np.uint32),
        ("first_word", np.uint32),  # 0 unless categorical
        ("missing_right", np.uint32),
    ]
)


class Rows(NamedTuple):
    """Dense or CSR rows of either precision as one type, so that one compilation serves all."""

    singles: NDArray[np.float32]  # the cells, flat; one of these two is empty
    doubles: NDArray[np.float64]
    row_step: int
    column_step: int
    row_starts: NDArray[np.int64]  # CSR only
    cell_columns: NDArray[np.int32]


class Trees(NamedTuple):
    roots: NDArray[np.int64]  # [n_trees + 1]
    first_steps: NDArray[np.int64]  # steps that most rows need; 0 for a tree that sweeps
    has_categories: NDArray[np.bool_]
    nodes: NDArray[Any]
    sets: NDArray[np.uint64]  # word 0 is all ones
    columns: NDArray[np.int64]  # of each slot
    slots: NDArray[np.int64]  # of each column; unused ones, and the last, share a spare slot


@kernel
def run_trees(
    rows: Rows,
    n_rows: int,
    trees: Trees,
    values: NDArray[np.float64],
    action: int,
    out: NDArray[np.float64],
    block: NDArray[np.float64],
    places: NDArray[np.uint64],
) -> None:
    """`block` is [n_slots + 1, block size] zeros, and `places` is [3, block size] scratch."""
    leaves = places[0]
    for start in range(0, n_rows, block.shape[1]):
        first = unsigned(start)
        size = unsigned(min(block.shape[1], n_rows - start))
        _load(rows, first, size, trees, block)
        for tree in range(len(trees.first_steps)):
            root, end = trees.roots[tree], trees.roots[tree + 1]
            if trees.first_steps[tree] == 0 and size >= 8:
                _sweep(trees.nodes, trees.sets, root, end, block, size, leaves)
            else:
                _walk(trees, tree, block, size, places)
            _use_leaves(leaves, size, values, action, tree, first, out)


@subroutine
def _load(rows: Rows, first: int, size: int, trees: Trees, block: NDArray[np.float64]) -> None:
    single = len(rows.singles) > 0
    if len(rows.row_starts) == 0:
        step = unsigned(rows.row_step)
        for slot in range(len(trees.columns)):
            top = first * step + unsigned(trees.columns[slot] * rows.column_step)
            for row in range(size):
                cell = top + row * step
                block[slot, row] = rows.singles[cell] if single else rows.doubles[cell]
        return
    # Wiping the last block's cells costs far less than wiping a block with thousands of slots.
    width, last_column = unsigned(block.shape[1]), unsigned(len(trees.slots) - 1)
    for row in range(first - min(first, width), first + size):
        place = row % width
        for cell in range(rows.row_starts[row], rows.row_starts[row + unsigned(1)]):
            slot = trees.slots[min(unsigned(rows.cell_columns[cell]), last_column)]
            value = rows.singles[cell] if single else rows.doubles[cell]
            block[slot, place] = value if row >= first else 0.0


@subroutine
def _above(value: float, threshold: float, missing_right: int) -> Any:
    return (unsigned(value > threshold)) | (unsigned(value != value) & unsigned(missing_right))


@subroutine
def _outside_set(value: float, node: Any, sets: NDArray[np.uint64]) -> Any:
    """Whether a code up to the threshold is missing from the set. Never, in a numeric split."""
    listed = (value >= 0) & (value <= node.threshold) & (node.first_word != 0)
    code = unsigned(np.int64(value if listed else 0.0))
    word = sets[node.first_word + (code >> unsigned(6))]
    return ~(word >> (code & unsigned(63))) & unsigned(listed)


@subroutine
def _sweep(
    nodes: NDArray[Any],
    sets: NDArray[np.uint64],
    root: int,
    end: int,
    block: NDArray[np.float64],
    size: int,
    at: NDArray[np.uint64],
) -> None:
    for row in range(size):
        at[row] = root
    for index in range(unsigned(root), unsigned(end)):
        node = nodes[index]
        left, threshold, missing_right = unsigned(node.left), node.threshold, node.missing_right
        if left == index:
            continue
        column = block[node.slot]
        if node.first_word == 0:
            for row in range(size):
                child = left + _above(column[row], threshold, missing_right)
                at[row] = child if at[row] == index else at[row]
        else:
            for row in range(size):
                right = _above(column[row], threshold, missing_right)
                child = left + (right | _outside_set(column[row], node, sets))
                at[row] = child if at[row] == index else at[row]


@subroutine
def _walk(
    trees: Trees, tree: int, block: NDArray[np.float64], size: int, places: NDArray[np.uint64]
) -> None:
    nodes, root, has_categories = trees.nodes, trees.roots[tree], trees.has_categories[tree]
    leaves, at, walkers = places[0], places[1], places[2]
    for row in range(size):
        at[row], walkers[row] = root, row
    n_walking, n_steps = size, max(trees.first_steps[tree], 1)
    while n_walking:
        for _ in range(n_steps):
            for walker in range(n_walking):
                node = nodes[at[walker]]
                value = block[node.slot, walkers[walker]]
                right = _above(value, node.threshold, node.missing_right)
                if has_categories:
                    right |= _outside_set(value, node, trees.sets)
                at[walker] = node.left + right
        n_left = unsigned(0)
        for walker in range(n_walking):  # drop the rows that have arrived
            index, row = at[walker], walkers[walker]
            leaves[row] = index
            at[n_left], walkers[n_left] = index, row
            n_left += unsigned(nodes[index].left != index)
        n_walking, n_steps = n_left, 2


@subroutine
def _use_leaves(
    leaves: NDArray[np.uint64],
    size: int,
    values: NDArray[np.float64],
    action: int,
    tree: int,
    first: int,
    out: NDArray[np.float64],
) -> None:
    if action == RECORD:
        for row in range(size):
            out[tree, first + row] = values[leaves[row], 0]
    elif action == ADD_TO_CLASS:
        for row in range(size):
            out[first + row, unsigned(np.int64(values[leaves[row], 1]))] += values[leaves[row], 0]
    elif values.shape[1] == 1:
        for row in range(size):
            out[first + row, 0] += values[leaves[row], 0]
    else:
        for row in range(size):
            leaf = leaves[row]
            for output in range(unsigned(values.shape[1])):
                out[first + row, output] += values[leaf, output]
