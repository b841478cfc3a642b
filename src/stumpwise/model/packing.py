"""Rearrange a forest into the arrays that the compiled predictor reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.kernels.predicting import predict as kernels
from stumpwise.kernels.predicting import sweeping
from stumpwise.model.structure import TreeStructure


def pack(forest: TreeStructure, categorical: NDArray[np.bool_]) -> kernels.PackedForest:
    splits, n_splits = np.flatnonzero(~forest.is_leaf), np.diff(forest.starts) // 2
    features, tree_of_split = forest.feature[splits], np.arange(forest.n_trees).repeat(n_splits)
    # A leaf reads the first pair of slots, so there must be one.
    columns = np.flatnonzero(np.bincount(features)) if len(splits) else np.zeros(1, np.int64)
    slots = np.full(columns[-1] + 2, 2 * len(columns), dtype=np.int64)
    slots[columns] = 2 * np.arange(len(columns))

    nodes = np.empty(len(forest.feature), dtype=kernels.NODE)
    nodes["threshold"], nodes["slot"], nodes["left"] = np.inf, 1, np.arange(len(nodes))
    nodes["threshold"][splits] = forest.threshold[splits]
    nodes["slot"][splits] = slots[features] + forest.missing_left[splits]
    nodes["left"][splits] = forest.starts[tree_of_split] + forest.left[splits]
    by_set = categorical[features]
    words, sets = _pack_sets(forest, splits[by_set], nodes)

    trees = np.zeros(forest.n_trees, dtype=kernels.TREE)
    trees["root"], trees["first_steps"] = forest.starts[:-1], np.ceil(np.log2(n_splits + 1))
    trees["has_sets"][tree_of_split[by_set]] = True
    trees["is_numeric_stump"] = (n_splits == 1) & ~trees["has_sets"]
    # A sweep through a set of several words does not vectorise, and costs what a step does.
    n_slow = np.bincount(tree_of_split[words["mask"][splits] > 0], minlength=forest.n_trees)
    sweeps = (2 * n_splits < sweeping.MOST_NODES) & (n_slow <= trees["first_steps"])
    n_tests = n_splits * (sweeps & ~trees["is_numeric_stump"])
    trees["end_test"] = n_tests.cumsum()
    trees["first_test"] = trees["end_test"] - n_tests
    return kernels.PackedForest(trees, nodes, words, sets, columns, slots)


def plan_sweeps(forest: kernels.PackedForest) -> sweeping.Sweeps:
    nodes, trees = forest.nodes, forest.trees
    roots, n_tests = trees["root"].astype(np.int64), trees["end_test"] - trees["first_test"]
    is_split = nodes["left"] != np.arange(len(nodes))
    splits = np.flatnonzero(is_split & (n_tests > 0).repeat(np.diff(roots, append=len(nodes))))
    # Each tree's are taken backwards, so that children come before their parents.
    ends = (trees["first_test"] + trees["end_test"] - 1).repeat(n_tests)
    splits, roots = splits[ends - np.arange(len(splits))], roots.repeat(n_tests)

    tests, lefts = np.zeros(len(splits), dtype=sweeping.TEST), nodes["left"][splits]
    for name, node in (("own", splits), ("left", lefts), ("right", lefts + 1)):
        tests[name] = node - roots + sweeping.PICKS * is_split[node]
    numeric = np.flatnonzero(forest.words["first"][splits] == 0)
    slots = nodes["slot"][splits[numeric]]
    scales, buckets, scale, rank = _rank(slots // 2, nodes["threshold"][splits[numeric]])
    tests["line"] = sweeping.SIDES
    tests["line"][numeric], tests["rank"][numeric] = sweeping.RANKS + 2 * scale + slots % 2, rank
    pivots = np.append(buckets[:, -1], np.zeros(sweeping.BUCKET))
    return sweeping.Sweeps(tests, scales, buckets, pivots[None])


def _rank(pairs: NDArray[Any], thresholds: Floats) -> tuple[NDArray[Any], ...]:
    """The scales and buckets for these pairs of slots, and each threshold's scale and rank."""
    values, order = np.unique(thresholds, return_inverse=True)
    keys, distinct = np.unique(pairs.astype(np.int64) * len(values) + order, return_inverse=True)
    pairs, order = np.divmod(keys, max(len(values), 1))
    rank = (np.arange(len(keys)) - pairs.searchsorted(pairs)) % sweeping.SCALE_SIZE
    firsts, scale = np.flatnonzero(rank == 0), np.cumsum(rank == 0) - 1

    scales = np.empty(len(firsts), dtype=sweeping.SCALE)
    scales["slot"], scales["size"] = 2 * pairs[firsts], np.bincount(scale)
    n_buckets = scales["size"] // sweeping.BUCKET + 1
    scales["first_bucket"] = n_buckets.cumsum() - n_buckets
    buckets = np.full((n_buckets.sum(), sweeping.BUCKET), np.inf)
    buckets.ravel()[scales["first_bucket"][scale] * sweeping.BUCKET + rank] = values[order]
    return scales, buckets, scale[distinct], rank[distinct]


def _pack_sets(
    forest: TreeStructure, splits: NDArray[np.intp], nodes: NDArray[Any]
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
