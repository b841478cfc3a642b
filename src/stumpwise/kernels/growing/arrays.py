"""The arrays that the training kernels share.

Each row has a few *statistics*, which nodes sum and histograms sum by bin. Rows fall into
*groups*, stored one after another, and groups into *blocks*, the unit of parallel work:

    class weights    a group for each class    weight [, 1]
    least squares    one group                 g_1..g_K, h_1..h_K [, 1], sum of g_k^2 / h_k

Here h is a weight and g is that weight times the target; the 1 counts rows, when a leaf must have
more than one. When trees see a sample, every group and block is repeated, after the others, for
the rows that were not drawn. Those follow the splits but enter no histogram.

A *segment* is the rows of one block in one node. A node lists only its segments that have rows, so
a deep node costs nothing for the classes that it lacks.

A node has a histogram for each group, kept in a *slot* of one pool. A group with few rows in a node
has none: the search reads those *raw* rows themselves, and only in the columns that it looks at.
"""

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.runtime.bundle import Bundle

RowNumbers = NDArray[np.uint32]

GINI, ENTROPY, ERROR, SQUARES = range(4)
NONE = -1

# Both are shares of a node's weight, set above the rounding in its histograms.
TIE = 1e-12  # gains this close are equal: the first column, then the lowest threshold, wins
EMPTY = 1e-11  # a bin or a side this light holds no rows

MISSING_RIGHT, MISSING_LEFT, MISSING_ABSENT = range(3)
FEW_CATEGORIES = 3  # a column of more is shrunk: see `categories.py`

NODE = np.dtype(
    [
        ("gain", "f8"),
        ("tolerance", "f8"),  # gains this close are equal
        ("threshold", "f8"),
        ("left_share", "f8"),  # of the node's weight
        ("cover", "f8"),
        ("squares", "f8"),  # of the drawn rows' weights, or their g, if categories need it
        ("count", "i8"),  # drawn rows
        ("first_category", "i8"),  # in `Tree.categories`, of those that go left
        ("n_categories", "i4"),
        ("feature", "i4"),  # of the best split, or NONE
        ("position", "i4"),  # the bin that a numeric split follows
        ("next_bin", "i4"),  # the next one with rows; equal to `position` for a split within a bin
        ("missing_side", "i4"),  # MISSING_RIGHT, MISSING_LEFT or MISSING_ABSENT
        ("last_left_bin", "i4"),
        ("n_columns_seen", "i4"),
        ("parent", "i4"),
        ("left", "i4"),  # the right child is next; 0 until the node is split
        ("depth", "i4"),
        ("missing_left", "?"),
        ("straddles", "?"),  # the threshold lies within `last_left_bin`
    ],
    align=True,
)

# Its rows are `rows[start:stop]`. `noise` is the rounding error of their sums, as a multiple of
# that of adding them up afresh.
SEGMENT = np.dtype(
    [
        ("start", "i8"),
        ("stop", "i8"),
        ("block", "u4"),
        ("group", "u4"),
        ("noise", "f8"),
        ("squares", "f8"),  # as in NODE
    ],
    align=True,
)
# A block's weight in the next root, or 0 if it must be summed; and a bound on its rounding error.
CARRIED_SUM = np.dtype([("weight", "f8"), ("noise", "f8")], align=True)


class Bins(Bundle):
    """Column c owns the bins `starts[c]:starts[c + 1]`. Its last is for missing values."""

    starts: Integers
    edges: Floats  # the largest value that falls into each bin
    values: Floats  # a bin's one value, or NaN if it may hold several
    categorical: NDArray[np.bool_]
    zero_bins: Integers  # where each column's zeros fall; empty unless the rows are sparse
    centre_thresholds: bool  # in a gap of empty bins, split in the middle and not at the start


class Codes(Bundle):
    """Each cell's bin: in the first four fields for dense rows, and in the next for sparse ones.

    Dense rows whose cells mostly fall into their column's commonest bin list the others as entries,
    too, for histograms. Those include all the cells of the first column.
    """

    by_row: NDArray[np.unsignedinteger]  # for histograms
    by_column: NDArray[np.unsignedinteger]  # for partitions: flat, and a copy or `by_row` itself
    row_step: int  # in `by_column`
    column_step: int
    entry_starts: Integers  # as in CSR
    entries: RowNumbers  # bins of non-zero cells, numbered across all columns
    column_of_bin: RowNumbers
    column_starts: Integers  # as in CSC
    column_rows: RowNumbers
    common_bins: Integers  # [column]: the bin that a dense row's entries leave out; or empty


class Tree(Bundle):
    """The tree being grown: all that passes between the grower and the rows."""

    nodes: NDArray[np.void]
    sums: Floats  # [node, group, statistic]
    categories: RowNumbers  # those that go left, split after split; ascending within each
    n_categories: Integers  # [1]: how many of them are in use


class Interactions(Bundle):
    """Which given columns may share a path. The arrays are empty if all may."""

    sources: Integers  # [feature, 2]: the given columns that it comes from, or one of them twice
    sets: Integers  # [given column, word]: a bit for each set that has it. A path lies in one set
    most_columns: int  # on a path


class SplitRule(Bundle):
    """What makes a split good, and allowed."""

    criterion: int
    n_outputs: int  # K, for least squares
    n_statistics: int  # how many of a bin's the search needs
    count_statistic: int  # or NONE
    l2: float  # the weight of the prior on each side of a split; for least squares, in each output
    random_thresholds: bool
    min_samples_leaf: int
    min_samples_split: int
    min_weight_fraction_leaf: float
    max_features: int
    directions: NDArray[np.int8]  # [column]: 1 if the output may only rise with it, -1 only fall
    interactions: Interactions


class Placement(Bundle):
    """Which rows are in which node."""

    # Three lists of all the rows: the root's, and two that the levels below fill in turn.
    rows: RowNumbers
    segments: NDArray[np.void]
    segment_sums: Floats  # [segment, statistic]
    spans: Integers  # [node, 2]: a range of `segments`, in order of block, and none of them empty
    counts: RowNumbers  # [node, group]
    touched: NDArray[np.bool_]  # [sparse row]: whether it may have a cell in a split's column
    goes_left: NDArray[np.uint8]  # [thread, category]: all 0, but while a segment is split
    blocks: NDArray[np.void]  # as segments of the root, before any rows are drawn
    carried_sums: NDArray[np.void]  # [block]
    group_blocks: Integers  # group g is the blocks `group_blocks[g]:group_blocks[g + 1]`
    statistics: Floats  # [row, statistic]
    # A row's weight is its first statistic times its group's scale, so a round need not touch
    # the rows of a group's largest leaf.
    scales: Floats
    first_unsigned: int  # statistics from this one on show when a subtraction loses digits
    n_summed: int  # groups. Of least-squares rows that were not drawn, only the places count
    n_squared: int  # how many statistics enter `squares`


class Histograms(Bundle):
    pool: Floats  # [slot, bin * width]. Slot g is the root's for group g
    slots: NDArray[np.int32]  # [node, drawn group]: a row of the pool, or NONE
    noise: Floats  # [slot]: its rounding error, as a multiple of a freshly built one's
    inflation: Floats  # [drawn group]: 1 / the share of its rows that were drawn
    width: int  # statistics in a bin: 1, 2, 4 or a multiple of 8
    min_rows: int  # for a histogram


class HistogramSource(Bundle):
    """A shard's rows, as kernels read them."""

    bins: Bins
    codes: Codes
    place: Placement
    hists: Histograms


class HistogramPlan(Bundle):
    """Histogram work that is waiting to be done: see `histogram.py`."""

    steps: NDArray[np.void]  # [kind of step, step]
    counts: Integers  # [kind of step]
    n_used: Integers  # [1]: slots that this tree has taken
    n_spares_used: Integers  # [1]
    first_spare: int
    n_spares: int
    rows_per_histogram: float  # how many rows cost as much to add as a histogram does


class ShardState(Bundle):
    """All that a shard's kernels work on."""

    board: Integers
    source: HistogramSource
    tree: Tree
    plan: HistogramPlan
    columns: RowNumbers  # 0, 1, 2...
    tiles: Integers  # cuts the columns into runs whose bins fit the processor's cache
    values: Floats  # [column, row]; read only by exact splits, which may cut through a bin
    drawn: NDArray[np.uint8]  # a flag for each row, or empty for all
    carried: Integers  # [group]: see `plan_carry`
    shifts: bool  # whether leaves have histograms too, for `shifting.py`
