"""What an estimator makes of columns that are not as they were in training."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.validation import validate_data

import stumpwise
from stumpwise import AdaBoostClassifier
from stumpwise.errors import InputError, UnknownLabelsWarning

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def numbers(seed=0):
    X = pd.DataFrame(np.random.default_rng(seed).normal(size=(200, 2)), columns=["a", "b"])
    return X, X.a > X.b


@pytest.mark.parametrize("seed", range(3))
def test_numbers_held_as_text_give_the_same_model(seed):
    X, y = numbers(seed)
    model = AdaBoostClassifier().fit(X.astype(str), y)
    np.testing.assert_array_equal(model.votes(X), AdaBoostClassifier().fit(X, y).votes(X))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_categories", [50, 51, 200])
def test_thin_categories_that_decide_the_label_are_learned(seed, n_categories):
    labels = np.random.default_rng(seed).integers(2, size=n_categories)
    X = [[f"c{category}"] for category in range(n_categories)]
    assert AdaBoostClassifier().fit(X * 9, np.tile(labels, 9)).score(X, labels) == 1


def test_checks_survive_saving_and_rare_labels_do_not(tmp_path):
    mail = ["info@shop"] * 100 + [f"person{n}@home" for n in range(100)]
    when = pd.date_range("2024", periods=200, tz="Europe/Paris")[np.arange(200) * 77 % 200]
    X = pd.DataFrame({"mail": mail, "when": when, "unused": "same"})
    model = AdaBoostClassifier(max_depth=2).fit(X, (X.mail == "info@shop") & (when.month > 2))
    model.save(tmp_path / "model.json")
    assert b"person" not in (tmp_path / "model.json").read_bytes()
    assert b"person" not in model.to_onnx().SerializeToString()
    for fitted in (model, stumpwise.load(tmp_path / "model.json")):
        fitted.predict(X.assign(unused=7))
        fitted.predict(X[-1:])
        for method in (fitted.predict, fitted.predict_proba, fitted.explain):
            with pytest.warns(UnknownLabelsWarning, match="'mail'"):
                method(X.assign(mail=X.mail.str.upper()))
        with pytest.raises(InputError, match=r"'mail'.*codes"):
            fitted.predict(X.assign(mail=X.mail.astype("category").cat.codes))
        with pytest.raises(InputError, match=r"'when'.*time zone"):
            fitted.predict(X.assign(when=when.tz_localize(None)))


@pytest.mark.parametrize("method", ["predict", "predict_proba", "staged_predict", "explain"])
def test_names_on_one_side_only_give_scikit_learns_warning(method):
    X, y = numbers()
    with pytest.warns(UserWarning, match="X does not have valid feature names, but AdaBoostCl"):
        getattr(AdaBoostClassifier().fit(X, y), method)(X.to_numpy())
    with pytest.warns(UserWarning, match="X has feature names, but AdaBoostClassifier was"):
        getattr(AdaBoostClassifier().fit(X.to_numpy(), y), method)(X)


def test_the_names_can_be_set():
    import shap

    X, y = numbers()
    model = AdaBoostClassifier().fit(X, y)
    explainer = shap.KernelExplainer(model.predict_proba, X[:5])
    assert explainer.shap_values(X[:1], silent=True).shape == (1, 2, 2)
    expected, model.feature_names_in_ = model.votes(X), ["b", "a"]
    np.testing.assert_array_equal(model.votes(X.rename(columns={"a": "b", "b": "a"})), expected)


def test_a_subclass_may_validate_its_data():
    class Checked(AdaBoostClassifier):
        def fit(self, X, y):
            validate_data(self, X, y)
            assert self.n_features_in_ > 0
            return super().fit(X, y)

    X, y = numbers()
    model = Checked().fit(X, y).fit(X.assign(c=1), y)
    assert (model.n_features_in_, model.feature_names_in_.tolist()) == (3, ["a", "b", "c"])
    assert not hasattr(model.fit(X.to_numpy(), y), "feature_names_in_")
