import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from stumpwise import AdaBoostClassifier, AdaBoostRegressor, load
from stumpwise.errors import InputError

rng = np.random.default_rng(0)
X = pd.DataFrame({"size": rng.normal(size=200), "town": rng.choice(["a", "b", "c", None], 200)})
SCORE = X["size"] + (X["town"] == "b") + rng.normal(0, 0.3, 200)


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (AdaBoostClassifier(class_weight={0: 1, 1: 3}), (SCORE > 0).astype(np.int8)),
        (AdaBoostClassifier(random_state=np.random.RandomState(0)), SCORE > 0),
        (AdaBoostClassifier(DecisionTreeClassifier(max_depth=2)), SCORE.round().astype(str)),
        (AdaBoostClassifier(algorithm="real", categorical_features=["town"]), SCORE.round()),
        (AdaBoostClassifier(), np.ones(200)),
        (AdaBoostRegressor(loss="square", random_state=0), SCORE),
    ],
)
def test_a_loaded_estimator_is_the_saved_one_and_refits_alike(tmp_path, estimator, y):
    estimator.fit(X, y).save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert type(loaded) is type(estimator)
    assert loaded.stop_reason_ == estimator.stop_reason_
    for name in ("estimator_weights_", "feature_importances_", "feature_names_in_"):
        assert_array_equal(getattr(loaded, name), getattr(estimator, name), strict=True)
    assert_array_equal(loaded.predict(X), estimator.predict(X), strict=True)
    if hasattr(loaded, "predict_proba"):
        assert_array_equal(loaded.predict_proba(X), estimator.predict_proba(X))
    assert_array_equal(clone(loaded).fit(X, y).estimator_errors_, estimator.estimator_errors_)


def test_another_learner_is_refused_with_the_reason(tmp_path):
    estimator = AdaBoostClassifier(LogisticRegression(), n_estimators=2).fit(X[["size"]], SCORE > 0)
    with pytest.raises(InputError, match="boosts LogisticRegression"):
        estimator.save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())
    assert isinstance(estimator[0], LogisticRegression)
