"""Rearrange a forest into the arrays that the compiled predictor reads."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.kernels.predicting import predict as kernels

if TYPE_CHECKING:
    from stumpwise.model.forest import Forest


def lay_out(
    forest: "Forest", categorical: NDArray[np.bool_]
) -> tuple[NDArray[Any], kernels.Layout]:
    """A record for each tree, and the arrays that those records point into."""
    splits, tree_of_node = np.flatnonzero(~forest.is_leaf), forest.tree_of_node
    features, tree_of_split = forest.feature[splits], tree_of_node[splits]
    columns = np.flatnonzero(np.bincount(features))
    slots = np.full(features.max(initial=0) + 2, 2 * len(columns), dtype=np.int64)
    slots[columns] = 2 * np.arange(len(columns))

    nodes = np.empty(len(forest.feature), dtype=kernels.NODE)
    nodes["threshold"], nodes["slot"], nodes["left"] = np.inf, 1, np.arange(len(nodes))
    nodes["threshold"][splits] = forest.threshold[splits]
    nodes["slot"][splits] = slots[features] + forest.missing_left[splits]
    nodes["left"][splits] = forest.starts[tree_of_split] + forest.left[splits]
    by_set = categorical[features]
    words, sets = _lay_out_sets(forest, splits[by_set], nodes)

    n_splits = np.diff(forest.starts) // 2
    n_sets = np.bincount(tree_of_split[by_set], minlength=forest.n_trees)
    n_steps = np.ceil(np.log2(n_splits + 1))
    # A sweep through a set of several words does not vectorise, and costs what a step does.
    slow = words["mask"][splits] > 0
    n_slow = np.bincount(tree_of_split[slow], minlength=forest.n_trees)
    sweeps = (n_splits < kernels.MOST_LEAVES_TO_SWEEP) & (n_slow <= n_steps)
    n_tests, n_leaves = n_splits * sweeps, (n_splits + 1) * sweeps
    trees = np.zeros(forest.n_trees, dtype=kernels.TREE)
    trees["root"], trees["sweeps"], trees["has_sets"] = forest.starts[:-1], sweeps, n_sets > 0
    trees["is_numeric_stump"] = (n_splits == 1) & (n_sets == 0)
    trees["first_steps"] = n_steps
    trees["end_test"] = n_tests.cumsum()
    trees["first_test"] = trees["end_test"] - n_tests
    trees["first_set_test"] = trees["end_test"] - n_sets * sweeps
    trees["first_leaf"] = n_leaves.cumsum() - n_leaves

    first_leaf, n_below = _leaf_ranges(nodes["left"], forest.starts[:-1][sweeps])
    swept = np.flatnonzero(sweeps[tree_of_split])
    swept = splits[swept[np.lexsort((by_set[swept], tree_of_split[swept]))]]
    tests = np.empty(len(swept), dtype=kernels.TEST)
    tests["threshold"], tests["slot"] = nodes["threshold"][swept], nodes["slot"][swept]
    tests["first_word"], tests["word_mask"] = words["first"][swept], words["mask"][swept]
    tests["on_left"] = (1 << n_below[nodes["left"][swept]]) - 1 << first_leaf[swept]
    ends = np.flatnonzero(forest.is_leaf & sweeps[tree_of_node])
    leaves = ends[np.lexsort((first_leaf[ends], tree_of_node[ends]))].astype(np.uint32)
    return trees, kernels.Layout(nodes, tests, leaves, words, sets, columns, slots)


def _leaf_ranges(
    left: NDArray[np.uint32], roots: NDArray[np.int64]
) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """For each node under `roots`, how many of its tree's leaves lie to its left, and below it."""
    levels, nodes = [], roots
    while len(splits := nodes[left[nodes] != nodes]):
        levels.append((splits, left[splits]))
        nodes = np.concatenate([left[splits], left[splits] + 1])
    n_before, n_below = np.zeros(len(left), dtype=np.uint64), np.ones(len(left), dtype=np.uint64)
    for splits, lefts in reversed(levels):
        n_below[splits] = n_below[lefts] + n_below[lefts + 1]
    for splits, lefts in levels:
        n_before[lefts], n_before[lefts + 1] = n_before[splits], n_before[splits] + n_below[lefts]
    return n_before, n_below


def _lay_out_sets(
    forest: "Forest", splits: NDArray[np.intp], nodes: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[np.uint64]]:
    """Turn the categorical splits' left codes into bits, and set their thresholds."""
    codes, ends = forest.left_categories, forest.category_starts[splits + 1]
    sizes = ends - forest.category_starts[splits]
    highest = np.full(len(splits), -1)
    highest[sizes > 0] = codes[ends[sizes > 0] - 1]
    nodes["threshold"][splits] = highest

    n_words = 2 ** np.ceil(np.log2(np.maximum(highest, 0) // 64 + 1)).astype(np.int64)
    first_words = 1 + n_words.cumsum() - n_words
    words = np.zeros(len(nodes), dtype=kernels.WORDS)
    words["first"][splits], words["mask"][splits] = first_words, n_words - 1
    sets = np.zeros(1 + n_words.sum(), dtype=np.uint64)
    sets[0] = ~np.uint64(0)
    bits = np.uint64(1) << (codes % 64).astype(np.uint64)
    np.add.at(sets, np.repeat(first_words, sizes) + codes // 64, bits)
    return words, sets
