"""Send rows through trees, a block of rows at a time and without branches.

A block is copied column by column into scratch space. Each tree then either sweeps (every split
in turn looks at all the rows, in vector instructions) or, where it has too many splits for that,
walks (every row in turn takes one step down).

Each column that a split uses has two slots in the block, so that one comparison also routes the
missing values:

    slot 2j        1.5   NaN   0.2     NaN fails `value <= threshold`, and goes right
    slot 2j + 1    1.5  -inf   0.2     -inf passes it, and goes left
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.kernels.runtime.compiler import kernel, subroutine
from stumpwise.kernels.runtime.intrinsics import trailing_zeros
from stumpwise.kernels.runtime.lanes import LANES, load, set_bits_past, spread, store

# What to do with the leaf that a row reaches.
ADD = 0  # out[row] += values[leaf]
ADD_TO_CLASS = 1  # out[row, values[leaf, 1]] += values[leaf, 0]
RECORD = 2  # out[tree, row] = values[leaf, 0]

MOST_LEAVES_TO_SWEEP = 64
FEWEST_ROWS_TO_SWEEP = 8
SWEPT_ROWS = 4 * LANES  # at a time: a block that may sweep holds a multiple of this

# Numba tests a signed index for being negative, which keeps loops from vectorising.
unsigned: Any = np.uint64

# A leaf is its own left child, with an odd slot and an infinite threshold. A categorical split
# has its highest left code as threshold, and the left codes as bits of `sets`.
NODE = np.dtype([("threshold", np.float64), ("slot", np.uint32), ("left", np.uint32)])

# A node's place in `sets`: a power of two of words. All but categorical splits share word 0.
WORDS = np.dtype([("first", np.uint32), ("mask", np.uint32)])

# A split of a tree that sweeps. `on_left` has a bit for each leaf on its left.
TEST = np.dtype(
    [
        ("threshold", np.float64),
        ("on_left", np.uint64),
        ("slot", np.uint32),
        ("first_word", np.uint32),
        ("word_mask", np.uint32),
    ],
    align=True,
)

TREE = np.dtype(
    [
        ("root", np.uint64),
        ("first_test", np.int64),
        ("first_set_test", np.int64),  # the categorical splits come last
        ("end_test", np.int64),
        ("first_leaf", np.int64),
        ("first_steps", np.int64),  # that most rows need to walk
        ("sweeps", np.bool_),
        ("has_sets", np.bool_),
        ("is_numeric_stump", np.bool_),
    ],
    align=True,
)


class Rows(NamedTuple):
    """Dense or CSR rows of either precision as one type, so that one compilation serves all."""

    singles: NDArray[np.float32]  # the cells, flat; one of these two is empty
    doubles: NDArray[np.float64]
    row_step: int
    column_step: int
    row_starts: NDArray[np.int64]  # CSR only
    cell_columns: NDArray[np.int32]


class Layout(NamedTuple):
    nodes: NDArray[Any]
    tests: NDArray[Any]
    leaves: NDArray[np.uint32]  # of the trees that sweep, from left to right
    words: NDArray[Any]
    sets: NDArray[np.uint64]  # word 0 is all ones
    columns: NDArray[np.int64]  # of each pair of slots
    slots: NDArray[np.int64]  # of each column; unused ones, and the last, share a spare pair


@kernel
def run_trees(
    rows: Rows,
    n_rows: int,
    trees: NDArray[Any],
    layout: Layout,
    values: NDArray[np.float64],
    action: int,
    out: NDArray[np.float64],
    block: NDArray[np.float64],
    places: NDArray[np.uint64],
) -> None:
    """`block` is [slots, at least the block size] zeros; `places` is [3, block size] scratch."""
    leaves, width, totals = places[0], places.shape[1], out.reshape(out.size)
    adds_one_value, amounts = action == ADD and out.shape[1] == 1, values.reshape(values.size)
    for start in range(0, n_rows, width):
        first, size = unsigned(start), unsigned(min(width, n_rows - start))
        if len(rows.row_starts):
            _load_sparse(rows, first, size, unsigned(width), layout.slots, block)
            slot_mask = ~unsigned(0)
        else:
            slot_mask = _load_dense(rows, first, size, layout.columns, block)
        for index in range(len(trees)):
            tree = trees[index]
            if size < FEWEST_ROWS_TO_SWEEP or not tree.sweeps:
                _walk(tree, layout, block, slot_mask, size, places)
            elif tree.is_numeric_stump and adds_one_value:
                node = layout.nodes[tree.root]
                _add_stump(node, block[node.slot & slot_mask], size, values, totals[first:])
                continue
            else:
                _sweep(tree, layout, block, slot_mask, size, places)
                own = layout.leaves[tree.first_leaf :]
                if adds_one_value:  # the commonest case, in one pass
                    for row in range(size):
                        totals[first + row] += amounts[_swept_leaf(own, leaves[row])]
                    continue
                for row in range(size):
                    leaves[row] = _swept_leaf(own, leaves[row])
            _use_leaves(leaves, size, values, action, index, first, out)


@subroutine
def _load_dense(
    rows: Rows, first: int, size: int, columns: NDArray[np.int64], block: NDArray[np.float64]
) -> Any:
    """Returns a mask for slots: without NaN, the even ones serve, and half the cache is spared."""
    step, single, any_missing = unsigned(rows.row_step), len(rows.singles) > 0, False
    for pair in range(len(columns)):
        top = first * step + unsigned(columns[pair] * rows.column_step)
        even = block[2 * pair]
        for row in range(size):
            value = rows.singles[top + row * step] if single else rows.doubles[top + row * step]
            even[row] = value
            any_missing |= value != value
    if not any_missing:
        return ~unsigned(1)
    for pair in range(len(columns)):
        even, odd = block[2 * pair], block[2 * pair + 1]
        for row in range(size):
            odd[row] = even[row] if even[row] == even[row] else -np.inf
    return ~unsigned(0)


@subroutine
def _load_sparse(
    rows: Rows,
    first: int,
    size: int,
    width: int,
    slots: NDArray[np.int64],
    block: NDArray[np.float64],
) -> None:
    """First wipes the last block's cells, which costs far less than wiping thousands of slots."""
    single, last_column = len(rows.singles) > 0, unsigned(len(slots) - 1)
    for row in range(first - min(first, width), first + size):
        place = row % width
        for cell in range(rows.row_starts[row], rows.row_starts[row + unsigned(1)]):
            slot = slots[min(unsigned(rows.cell_columns[cell]), last_column)]
            value = rows.singles[cell] if single else rows.doubles[cell]
            value = value if row >= first else 0.0
            block[slot, place] = value
            block[slot + 1, place] = value if value == value else -np.inf


@subroutine
def _add_stump(
    node: Any,
    column: NDArray[np.float64],
    size: int,
    values: NDArray[np.float64],
    totals: NDArray[np.float64],
) -> None:
    threshold, left, right = node.threshold, values[node.left, 0], values[node.left + 1, 0]
    for row in range(size):
        totals[row] += left if column[row] <= threshold else right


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


@subroutine
def _word(code: int, first_word: int, word_mask: int, sets: NDArray[np.uint64]) -> Any:
    return sets[first_word + (code >> unsigned(6) & word_mask)]


@subroutine
def _sweep(
    tree: Any,
    layout: Layout,
    block: NDArray[np.float64],
    slot_mask: int,
    size: int,
    places: NDArray[np.uint64],
) -> None:
    """Narrow down the leaves as QuickScorer does (Lucchese et al., 2015), in `places[0]`.

    A row has a bit for each leaf, from left to right. A split that would send it right sets
    the bits of the leaves on its left, and the lowest bit that none of them sets is the row's leaf.
    """
    tests, bits = layout.tests, places[0]
    for row in range(0, size, SWEPT_ROWS):
        a = b = c = d = spread(0.0)  # these rows' bits stay in registers through all the tests
        for test in tests[tree.first_test : tree.first_set_test]:
            slot, on_left, threshold = test.slot & slot_mask, test.on_left, test.threshold
            a = set_bits_past(a, on_left, load(block, slot, row), threshold)
            b = set_bits_past(b, on_left, load(block, slot, row + LANES), threshold)
            c = set_bits_past(c, on_left, load(block, slot, row + 2 * LANES), threshold)
            d = set_bits_past(d, on_left, load(block, slot, row + 3 * LANES), threshold)
        store(places, 0, row, a)
        store(places, 0, row + LANES, b)
        store(places, 0, row + 2 * LANES, c)
        store(places, 0, row + 3 * LANES, d)
    for test in tests[tree.first_set_test : tree.end_test]:
        slot, on_left, threshold = test.slot & slot_mask, test.on_left, test.threshold
        column, first_word, word_mask = block[slot], test.first_word, test.word_mask
        only_word = layout.sets[first_word]
        for row in range(size):  # this vectorises where the set has one word
            code = _code(column[row])
            word = _word(code, first_word, word_mask, layout.sets) if word_mask else only_word
            right = unsigned(not column[row] <= threshold) | _absent(code, word)
            bits[row] |= on_left * right


@subroutine
def _swept_leaf(leaves: NDArray[np.uint32], bits: int) -> Any:
    return leaves[unsigned(trailing_zeros(~bits))]


@subroutine
def _walk(
    tree: Any,
    layout: Layout,
    block: NDArray[np.float64],
    slot_mask: int,
    size: int,
    places: NDArray[np.uint64],
) -> None:
    nodes, root, has_sets = layout.nodes, tree.root, tree.has_sets
    leaves, at, walkers = places[0], places[1], places[2]
    for row in range(size):
        at[row], walkers[row] = root, row
    n_walking, n_steps = size, tree.first_steps
    while n_walking:
        for _ in range(n_steps):
            for walker in range(n_walking):
                index = at[walker]
                node = nodes[index]
                value = block[node.slot & slot_mask, walkers[walker]]
                right = unsigned(not value <= node.threshold)
                if has_sets:
                    code, words = _code(value), layout.words[index]
                    right |= _absent(code, _word(code, words.first, words.mask, layout.sets))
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
