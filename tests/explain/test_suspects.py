import numpy as np
import pytest
from forests import from_sklearn
from sklearn.ensemble import AdaBoostClassifier

from stumpwise.explain.suspects import suspects


def flipped_labels(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1000, 5)).astype(np.float32)
    flipped = rng.permutation(1000) < 200
    return X, (X.sum(axis=1) > 0) ^ flipped, flipped


@pytest.mark.parametrize("seed", range(3))
def test_flipped_labels_come_first(seed):
    X, y, flipped = flipped_labels(seed)
    order = suspects(from_sklearn(AdaBoostClassifier(n_estimators=500).fit(X, y)), X, y)
    assert sorted(order) == list(range(1000))
    assert flipped[order[:100]].sum() >= 90
