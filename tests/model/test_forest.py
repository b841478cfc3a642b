from dataclasses import fields

from forests import random_model
from numpy.testing import assert_array_equal

from stumpwise.model.forest import Forest


def test_slices_join_up_to_the_whole():
    forest = random_model(n_trees=6).forest
    joined = Forest.concatenate(
        [forest[:2], forest[2:2], forest.tree(2), forest[3:5], forest.tree(-1)]
    )
    for field in fields(Forest):
        assert_array_equal(getattr(joined, field.name), getattr(forest, field.name), strict=True)


def test_children_are_one_deeper_than_their_parent():
    forest = random_model(depth=11).forest
    depths, splits = forest.depths(), ~forest.is_leaf
    lefts = (forest.left + forest.starts[forest.tree_of_node])[splits]
    assert not depths[forest.starts[:-1]].any()
    assert_array_equal([depths[lefts], depths[lefts + 1]], [depths[splits] + 1] * 2)
