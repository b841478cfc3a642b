import pickle
from operator import itemgetter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from problems import ALGORITHMS, booster, noisy_rows
from scipy import sparse
from sklearn import config_context, ensemble
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeRegressor

from stumpwise import AdaBoostClassifier
from stumpwise.errors import InputError


class RecordingTree(DecisionTreeClassifier):
    def fit(self, X, y, sample_weight=None):
        self.given_ = X, y, sample_weight
        return super().fit(X, y, sample_weight)


def alone_and_boosted(learner, **options):
    X, X_test, y, y_test = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
    boosted = booster("samme", estimator=learner, **options).fit(X, y)
    return clone(learner).fit(X, y).score(X_test, y_test), boosted.score(X_test, y_test)


@pytest.mark.parametrize("learner", [SVC(), make_pipeline(StandardScaler(), SVC())], ids=str)
def test_a_boosted_svc_is_no_worse_than_one(learner):
    alone, boosted = alone_and_boosted(learner, n_estimators=20)
    assert boosted >= alone > 0.9


def test_a_learner_with_no_weights_starts_as_it_is_alone_and_goes_on_with_resamples():
    learner = make_pipeline(StandardScaler(), KNeighborsClassifier())
    alone, first_round = alone_and_boosted(learner, n_estimators=1)
    assert first_round == alone
    assert alone_and_boosted(learner, n_estimators=10)[1] > 0.9


def test_a_resample_follows_the_weights():
    class Unweighted(RecordingTree):
        def fit(self, X, y):
            return super().fit(X, y)

    X, weights = np.arange(8.0)[:, None], np.array([4, 2, 1, 1, 0.5, 0.5, 3, 4])
    fitted = booster("samme", estimator=Unweighted()).fit(X, X[:, 0] > 2, weights)
    times_drawn = np.bincount(fitted[0].given_[0][:, 0].astype(int), minlength=8)
    assert (np.abs(times_drawn - weights / weights.mean()) < 1).all()


def test_weights_have_mean_1_and_reach_a_pipelines_last_step():
    X, y = noisy_rows(100, 2)
    learner = make_pipeline(StandardScaler(), RecordingTree(max_depth=1))
    fitted = booster("samme", estimator=learner, n_estimators=3).fit(X, y, np.arange(100) * 1e9)
    for pipeline in fitted:
        weights = pipeline[-1].given_[2]
        assert (len(weights), weights.mean()) == (99, pytest.approx(1))


@pytest.mark.parametrize(
    "learner",
    [
        make_pipeline(StandardScaler(), LogisticRegression()),
        make_pipeline(StandardScaler(), make_pipeline(GaussianNB())),
        make_pipeline(StandardScaler(), KNeighborsClassifier()),
        ensemble.BaggingClassifier(GaussianNB(), n_estimators=2),
    ],
)
def test_metadata_routing_changes_nothing(learner):
    X, y = noisy_rows(100, 2)
    estimator = booster("samme", estimator=learner, n_estimators=3)
    expected = estimator.fit(X, y).decision_function(X)
    with config_context(enable_metadata_routing=True):
        np.testing.assert_array_equal(estimator.fit(X, y).decision_function(X), expected)


@pytest.mark.parametrize(
    ("algorithm", "n_classes"), [("samme", 2), ("samme", 4), ("real", 2), ("gentle", 2)]
)
def test_the_loop_is_the_same_for_another_learner(algorithm, n_classes):
    X, y = noisy_rows(300, n_classes)
    X = X.round(3).astype(np.float32)
    n_rounds = 10 if algorithm == "samme" else 1  # later, two leaves may share a label
    built_in = booster(algorithm, n_estimators=n_rounds).fit(X, y)
    other = clone(built_in).set_params(estimator=RecordingTree(max_depth=1)).fit(X, y)
    np.testing.assert_allclose(other.decision_function(X), built_in.decision_function(X))


@pytest.mark.parametrize("algorithm", ALGORITHMS[:-1])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_every_algorithm_improves_another_learner(algorithm, n_classes):
    X, y = noisy_rows(300, n_classes)
    fitted = booster(algorithm, estimator=RecordingTree(max_depth=2), n_estimators=20).fit(X, y)
    scores = list(fitted.staged_score(X, y))
    assert scores[-1] > scores[0] + 0.05


@pytest.mark.parametrize(
    "learner", [LinearRegression(), KNeighborsRegressor(), ExtraTreeRegressor(max_depth=3)], ids=str
)
def test_the_regressor_gives_scikit_learns_model(learner):
    X, y = noisy_rows(200, 0)
    theirs = ensemble.AdaBoostRegressor(learner, n_estimators=8, random_state=0).fit(X, y)
    ours = booster("r2", estimator=learner, n_estimators=8).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-9)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_gets_the_frame_and_can_name_its_columns(library):
    X, y = noisy_rows(200, 2)
    frame = library({"x": X[:, 0], "text": np.where(y ^ (X[:, 1] > 1.5), "u", "v")})
    encoder = make_pipeline(FunctionTransformer(itemgetter(["text"])), OneHotEncoder())
    fitted = AdaBoostClassifier(make_pipeline(encoder, LogisticRegression()), n_estimators=3)
    assert pickle.loads(pickle.dumps(fitted.fit(frame, y))).score(frame, y) > 0.85


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_matched_by_name(library):
    X, y = noisy_rows(200, 2, n_columns=2)
    frame = library({"a": X[:, 0], "b": X[:, 1]})
    fitted = booster("samme", estimator=GaussianNB(), n_estimators=3, subsample=0.9).fit(frame, y)
    reordered = library({"b": X[:, 1], "extra": y, "a": X[:, 0]})
    np.testing.assert_array_equal(fitted.votes(reordered), fitted.votes(frame))
    with pytest.raises(InputError, match=r"lacks.*'a'"):
        fitted.predict(library({"b": X[:, 1]}))


def test_sparse_rows_and_images_reach_the_learner_as_they_are():
    X, y = noisy_rows(100, 2, n_columns=4)
    plain = booster("samme", estimator=RecordingTree(max_depth=1), n_estimators=3).fit(X, y)
    by_column = clone(plain).fit(sparse.csc_array(X), y)
    assert type(by_column[0].given_[0]) is sparse.csc_array
    flatten = FunctionTransformer(lambda images: images.reshape(len(images), -1))
    by_image = clone(plain).set_params(estimator=make_pipeline(flatten, plain.estimator))
    images = X.reshape(-1, 2, 2)
    np.testing.assert_allclose(by_image.fit(images, y).votes(images), plain.votes(X))


def test_a_tiny_draw_still_has_every_class():
    fitted = booster("real", estimator=RecordingTree(), subsample=1e-6, n_estimators=2)
    assert sorted(fitted.fit(*noisy_rows(100, 3))[0].given_[1]) == [0, 1, 2]


def test_a_regressor_cannot_be_a_classifiers_learner():
    with pytest.raises(InputError, match="a classifier as its estimator"):
        AdaBoostClassifier(LinearRegression()).fit(*noisy_rows(50, 2))
