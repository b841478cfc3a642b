"""Send rows through trees, a block of rows at a time and without branches.

A block is copied column by column into scratch space. Each tree then either sweeps (every split
in turn looks at all the rows: `sweeping.py`) or, where it has too many splits for that, walks
(every row in turn takes one step down). A lone row walks through all the trees at once instead.

Each column that a split uses has two slots in the block, so that one comparison also routes the
missing values:

    slot 2j        1.5   NaN   0.2     NaN fails `value <= threshold`, and goes right
    slot 2j + 1    1.5  -inf   0.2     -inf passes it, and goes left
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.predicting.sweeping import (
    PICKS,
    SIDES,
    Sweeps,
    number_leaves,
    pick,
    rank_block,
)
from stumpwise.kernels.runtime.bundle import Bundle
from stumpwise.kernels.runtime.compiler import inlined, kernel, short_loop_kernel, subroutine
from stumpwise.kernels.runtime.lanes import LANES, load, store

# What to do with the leaf that a row reaches.
ADD = 0  # out[row] += values[leaf]
ADD_TO_CLASS = 1  # out[row, values[leaf, 1]] += values[leaf, 0]
RECORD = 2  # out[tree, row] = values[leaf, 0]

# Numba tests a signed index for being negative, which keeps loops from vectorising.
unsigned: Any = np.uint64

# A leaf is its own left child, with an odd slot and an infinite threshold. A categorical split
# has its highest left code as threshold, and the left codes as bits of `sets`.
NODE = np.dtype([("threshold", np.float64), ("slot", np.uint32), ("left", np.uint32)])

# A node's place in `sets`: a power of two of words. All but categorical splits share word 0.
WORDS = np.dtype([("first", np.uint32), ("mask", np.uint32)])

TREE = np.dtype(
    [
        ("root", np.uint64),
        ("first_test", np.int64),  # a tree that does not sweep has no tests
        ("end_test", np.int64),
        ("first_steps", np.int64),  # that most rows need to walk
        ("has_sets", np.bool_),
        ("is_numeric_stump", np.bool_),
    ],
    align=True,
)


class MatrixCells(NamedTuple):
    """Dense or CSR rows of either precision as one type, so that one compilation serves all."""

    singles: NDArray[np.float32]  # the cells, flat; one of these two is empty
    doubles: NDArray[np.float64]
    row_step: int
    column_step: int
    row_starts: NDArray[np.int64]  # CSR only
    cell_columns: NDArray[np.int32]


class PackedForest(Bundle):
    trees: NDArray[Any]
    nodes: NDArray[Any]
    words: NDArray[Any]
    sets: NDArray[np.uint64]  # word 0 is all ones
    columns: Integers  # of each pair of slots
    slots: Integers  # of each column; unused ones, and the last, share a spare pair


@short_loop_kernel
def run_few_rows(
    rows: Floats,
    forest: PackedForest,
    first_tree: int,
    values: Floats,
    action: int,
    out: Floats,
    places: NDArray[np.uint64],
) -> None:
    """As `run_trees`, with next to nothing to set up. `places` is [3, trees to run] scratch."""
    nodes, columns, has_sets = forest.nodes, forest.columns, len(forest.sets) > 1
    leaves, at, walkers = places[0], places[1], places[2]
    for row in range(len(rows)):
        cells, n_walking = rows[row], unsigned(len(leaves))
        for tree in range(n_walking):
            at[tree], walkers[tree] = forest.trees[unsigned(first_tree) + tree].root, tree
        n_steps = forest.trees[first_tree].first_steps if n_walking else 0
        while n_walking:
            for _ in range(n_steps):
                for walker in range(n_walking):
                    slot = nodes[at[walker]].slot
                    value = cells[unsigned(columns[slot >> unsigned(1)])]
                    value = -np.inf if (value != value) & (slot & 1 == 1) else value
                    at[walker] = _child(forest, at[walker], value, has_sets)
            n_walking, n_steps = _drop_arrived(nodes, places, n_walking), 2
        if action == ADD and values.shape[1] == 1:
            total = out[row, 0]
            for leaf in leaves:
                total += values[leaf, 0]
            out[row, 0] = total
        else:
            for tree in range(len(leaves)):
                _use_leaf(leaves[tree], values, action, tree, row, out)


@kernel
def run_trees(
    rows: MatrixCells,
    n_rows: int,
    forest: PackedForest,
    first_tree: int,
    end_tree: int,
    sweeps: Sweeps,
    values: Floats,
    action: int,
    out: Floats,
    block: Floats,
    places: NDArray[np.uint64],
    table: NDArray[np.uint8],
    sums: Floats,
) -> None:
    """The last four are scratch.

    `block` is [slots, at least the block size] zeros, and `places` [3, block size]. `table` is
    `sweeping.py`'s, or empty if every tree is to walk. `sums` is [block size, whole lanes], for
    adding leaves that hold vectors, or else empty.
    """
    leaves, width, totals = places[0], places.shape[1], out.reshape(out.size)
    adds_one_value, amounts = action == ADD and out.shape[1] == 1, values.reshape(values.size)
    if len(table):
        number_leaves(table)
    for start in range(0, n_rows, width):
        first, size = unsigned(start), unsigned(min(width, n_rows - start))
        if len(rows.row_starts):
            any_missing = _load_sparse(rows, first, size, unsigned(width), forest.slots, block)
        else:
            any_missing = _load_dense(rows, first, size, forest.columns, block)
        slot_mask = ~unsigned(not any_missing)  # the even slots serve, and half the cache is spared
        if len(table):
            rank_block(sweeps, block, size, any_missing, table)
        if len(sums):
            _copy_totals(out[first:], sums, size, out.shape[1])
        for index in range(end_tree - first_tree):
            tree = forest.trees[first_tree + index]
            if tree.is_numeric_stump:
                node = forest.nodes[tree.root]
                column, threshold, left = block[node.slot & slot_mask], node.threshold, node.left
                if adds_one_value:
                    on_left, on_right = amounts[left], amounts[left + 1]
                    for row in range(size):
                        totals[first + row] += on_left if column[row] <= threshold else on_right
                    continue
                for row in range(size):
                    leaves[row] = left + unsigned(not column[row] <= threshold)
            elif len(table) and tree.first_test < tree.end_test:
                _sweep(tree, forest, sweeps, block, slot_mask, size, table)
                picks, root = table[PICKS], tree.root
                own, running = amounts[root:], totals[first:]
                if adds_one_value:  # the commonest case, in one pass
                    for row in range(size):
                        running[row] += own[picks[row]]
                    continue
                for row in range(size):
                    leaves[row] = root + picks[row]
            else:
                _walk(tree, forest, block, slot_mask, size, places)
            if len(sums):
                _add_vectors(leaves, size, values, sums)
            else:
                _use_leaves(leaves, size, values, action, index, first, out)
        if len(sums):
            _copy_totals(sums, out[first:], size, out.shape[1])


@subroutine
def _load_dense(rows: MatrixCells, first: int, size: int, columns: Integers, block: Floats) -> bool:
    """Says whether any value is missing. If none is, the odd slots are left as they were."""
    step, single, any_missing = unsigned(rows.row_step), len(rows.singles) > 0, False
    for pair in range(len(columns)):
        top = first * step + unsigned(columns[pair] * rows.column_step)
        even = block[2 * pair]
        for row in range(size):
            value = rows.singles[top + row * step] if single else rows.doubles[top + row * step]
            even[row] = value
            any_missing |= value != value
    if not any_missing:
        return False
    for pair in range(len(columns)):
        even, odd = block[2 * pair], block[2 * pair + 1]
        for row in range(size):
            odd[row] = even[row] if even[row] == even[row] else -np.inf
    return True


@subroutine
def _load_sparse(
    rows: MatrixCells, first: int, size: int, width: int, slots: Integers, block: Floats
) -> bool:
    """First wipes the last block's cells, which costs far less than wiping thousands of slots."""
    single, last_column = len(rows.singles) > 0, unsigned(len(slots) - 1)
    any_missing = False
    for row in range(first - min(first, width), first + size):
        place = row % width
        for cell in range(rows.row_starts[row], rows.row_starts[row + unsigned(1)]):
            slot = slots[min(unsigned(rows.cell_columns[cell]), last_column)]
            value = rows.singles[cell] if single else rows.doubles[cell]
            value = value if row >= first else 0.0
            block[slot, place] = value
            block[slot + 1, place] = value if value == value else -np.inf
            any_missing |= value != value
    return any_missing


@subroutine
def _code(value: float) -> Any:
    """A category's code in the low bits, with the top bit set for -inf.

    A conversion would need a test for NaN first, which compiles to a mispredicted branch.
    """
    return np.float64(value + 2.0**52).view(np.uint64)


@subroutine
def _absent(code: int, word: int) -> Any:
    """1 if the code's bit is clear, else 0. Codes beyond the set have failed the threshold."""
    return ~(word >> (code & unsigned(63)) | code >> unsigned(63)) & unsigned(1)


@inlined
def _child(forest: PackedForest, index: int, value: float, has_sets: bool) -> Any:
    node = forest.nodes[index]
    right = unsigned(not value <= node.threshold)
    if has_sets:
        code, words = _code(value), forest.words[index]
        right |= _absent(code, forest.sets[words.first + (code >> unsigned(6) & words.mask)])
    return node.left + right


@subroutine
def _sweep(
    tree: Any,
    forest: PackedForest,
    sweeps: Sweeps,
    block: Floats,
    slot_mask: int,
    size: int,
    table: NDArray[np.uint8],
) -> None:
    tests = sweeps.tests[tree.first_test : tree.end_test]
    if not tree.has_sets:  # a loop of its own keeps to the registers
        for test in tests:
            pick(table, test.own, test.line & slot_mask, test.rank, test.left, test.right)
        return
    for test in tests:
        if test.line == SIDES:
            index = tree.root + unsigned(test.own - PICKS)
            node, words, sides = forest.nodes[index], forest.words[index], table[SIDES]
            column, threshold = block[node.slot & slot_mask], node.threshold
            if words.mask:
                for row in range(size):
                    sides[row] = _child(forest, index, column[row], True) - node.left
            else:  # a set of one word, for which the loop vectorises
                word = forest.sets[words.first]
                for row in range(size):
                    absent = _absent(_code(column[row]), word)
                    sides[row] = unsigned(not column[row] <= threshold) | absent
        pick(table, test.own, test.line & slot_mask, test.rank, test.left, test.right)


@subroutine
def _walk(
    tree: Any,
    forest: PackedForest,
    block: Floats,
    slot_mask: int,
    size: int,
    places: NDArray[np.uint64],
) -> None:
    nodes, root, has_sets = forest.nodes, tree.root, tree.has_sets
    at, walkers = places[1], places[2]
    for row in range(size):
        at[row], walkers[row] = root, row
    n_walking, n_steps = size, tree.first_steps
    while n_walking:
        for _ in range(n_steps):
            for walker in range(n_walking):
                index = at[walker]
                value = block[nodes[index].slot & slot_mask, walkers[walker]]
                at[walker] = _child(forest, index, value, has_sets)
        n_walking, n_steps = _drop_arrived(nodes, places, n_walking), 2


@inlined
def _drop_arrived(nodes: NDArray[Any], places: NDArray[np.uint64], n_walking: int) -> Any:
    """Note where each walker is, keep those that are not yet at a leaf, and count them."""
    leaves, at, walkers, n_left = places[0], places[1], places[2], unsigned(0)
    for position in range(n_walking):
        index, walker = at[position], walkers[position]
        leaves[walker], at[n_left], walkers[n_left] = index, index, walker
        n_left += unsigned(nodes[index].left != index)
    return n_left


@inlined
def _use_leaf(leaf: int, values: Floats, action: int, tree: int, row: int, out: Floats) -> None:
    if action == RECORD:
        out[tree, row] = values[leaf, 0]
    elif action == ADD_TO_CLASS:
        out[row, unsigned(np.int64(values[leaf, 1]))] += values[leaf, 0]
    else:
        for output in range(unsigned(values.shape[1])):
            out[row, output] += values[leaf, output]


@subroutine
def _use_leaves(
    leaves: NDArray[np.uint64],
    size: int,
    values: Floats,
    action: int,
    tree: int,
    first: int,
    out: Floats,
) -> None:
    if action == RECORD:
        for row in range(size):
            _use_leaf(leaves[row], values, RECORD, tree, first + row, out)
    elif action == ADD_TO_CLASS:
        for row in range(size):
            _use_leaf(leaves[row], values, ADD_TO_CLASS, tree, first + row, out)
    else:
        for row in range(size):
            out[first + row, 0] += values[leaves[row], 0]


@subroutine
def _copy_totals(source: Floats, target: Floats, size: int, n_totals: int) -> None:
    for row in range(size):
        for total in range(n_totals):
            target[row, total] = source[row, total]


@subroutine
def _add_vectors(leaves: NDArray[np.uint64], size: int, values: Floats, sums: Floats) -> None:
    """Whole lanes run on into the next nodes' values, and add them to spare cells of `sums`."""
    n_roomy = unsigned(max(len(values) - LANES, 0))  # the nodes that have enough after them
    for row in range(size):
        leaf = leaves[row]
        if leaf < n_roomy:
            for first in range(0, values.shape[1], LANES):
                store(sums, row, first, load(sums, row, first) + load(values, leaf, first))
        else:
            for total in range(values.shape[1]):
                sums[row, total] += values[leaf, total]
