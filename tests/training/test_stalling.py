import numpy as np
import pytest
from problems import booster, noisy_rows
from sklearn.datasets import make_blobs, make_classification
from sklearn.exceptions import ConvergenceWarning

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def test_samme_on_30_blobs_says_so_and_its_remedy_works():
    X, y = make_blobs(3000, n_features=5, centers=30, random_state=0)
    with pytest.warns(ConvergenceWarning, match='nearer to chance.*algorithm="real"') as caught:
        stalled = booster("samme", n_estimators=300).fit(X[:2000], y[:2000])
    assert str(caught[0].message) in stalled.stop_reason_
    real = booster("real", n_estimators=300).fit(X[:2000], y[:2000])
    assert real.score(X[2000:], y[2000:]) >= 0.95


@pytest.mark.parametrize("n_classes", [4, 6, 10])
def test_noise_is_not_blamed_on_the_algorithm(n_classes):
    noisy = make_classification(
        1000, 10, n_informative=6, n_classes=n_classes, flip_y=0.3, random_state=0
    )
    hopeless = noisy_rows(400, 2)[0], np.random.default_rng(0).integers(n_classes, size=400)
    for X, y in (noisy, hopeless):
        assert "chance" not in booster("samme").fit(X, y).stop_reason_


def test_a_hard_real_table_is_not_blamed_on_it_either(data_dir):
    table = np.loadtxt(data_dir / "winequality-red.csv", delimiter=";", skiprows=1)
    assert "chance" not in booster("samme").fit(table[:, :-1], table[:, -1]).stop_reason_
