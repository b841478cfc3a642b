"""The naive version gives the book's numbers, and refuses trees that are not the best."""

from dataclasses import replace

import naive
import numpy as np
import pytest
from problems import noisy_rows


def test_it_gives_li_hangs_table():
    X, y = np.arange(10.0)[:, None], np.array([1, 1, 1, 0, 0, 0, 1, 1, 1, 0])
    run = naive.boost(X, y, "samme", 3, naive.TreeRules("error"))
    assert [tree.split.threshold for tree in run.trees] == [2.5, 8.5, 5.5]
    np.testing.assert_allclose(run.errors, [3 / 10, 3 / 14, 2 / 11])


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda split: replace(split, threshold=split.threshold + 0.5), "not the best"),
        (lambda split: replace(split, threshold=split.threshold + 1e-12), "not halfway"),
        (lambda split: replace(split, threshold=99.0), "not allowed"),
        (lambda split: replace(split, column=split.column + 2), "tie went the wrong way"),
        (lambda split: replace(split, missing_left=not split.missing_left), "values stray"),
        (lambda split: None, "could take"),
    ],
)
def test_it_refuses_to_follow_a_spoilt_tree(spoil, complaint):
    X, y = noisy_rows(100, 2, n_columns=2)
    arguments = (np.hstack([X, X]), y, "samme", 1, naive.TreeRules())
    trees = naive.boost(*arguments).trees
    naive.boost(*arguments, follow=trees)
    trees[0].split = spoil(trees[0].split)
    with pytest.raises(naive.Disagreement, match=complaint):
        naive.boost(*arguments, follow=trees)
