import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.datasets import load_iris, make_classification

from stumpwise import (
    AdaBoostClassifier,
    AdaBoostClassifierCV,
    AdaBoostRegressor,
    AdaBoostRegressorCV,
)
from stumpwise.errors import InputError
from stumpwise.estimators.tuned.judges import Judge, ScorerJudge

X, Y = make_classification(100, 5, flip_y=0.1, random_state=0)
WEIGHTS = 1.0 + np.arange(100) % 3
HALVES = [(np.arange(50), np.arange(50, 100))]
BRIEF = {"n_estimators": 4}


@pytest.mark.parametrize(
    ("tuned", "plain", "y", "scoring"),
    [
        (AdaBoostClassifierCV, AdaBoostClassifier, Y, None),
        (AdaBoostClassifierCV, AdaBoostClassifier, np.array(["no", "yes"])[Y], "accuracy"),
        (AdaBoostRegressorCV, AdaBoostRegressor, X[:, 0] + Y, None),
        (AdaBoostRegressorCV, AdaBoostRegressor, X[:, 0] + Y, "r2"),
    ],
)
def test_each_score_is_that_of_a_plain_fit_on_the_fold(tuned, plain, y, scoring):
    search = tuned(effort="quick", cv=HALVES, scoring=scoring, random_state=0)
    results = search.fit(X, y, WEIGHTS).cv_results_
    for parameters, score in zip(results["params"], results["split0_test_score"], strict=True):
        model = plain(**parameters).fit(X[:50], y[:50], WEIGHTS[:50])
        assert score == pytest.approx(model.score(X[50:], y[50:], WEIGHTS[50:]))


@pytest.mark.parametrize("effort", ["quick", "full"])
def test_the_scorer_decides(effort):
    def near_45_rounds(estimator, X, y):
        return -abs(len(estimator) - 45)

    tuned = AdaBoostClassifierCV(effort=effort, cv=HALVES, scoring=near_45_rounds, random_state=0)
    assert (tuned.fit(X, Y).best_params_["n_estimators"], tuned.best_score_) == (45, 0)


@pytest.mark.parametrize(
    ("tuned", "y", "scoring"),
    [(AdaBoostClassifierCV, Y, "accuracy"), (AdaBoostRegressorCV, X[:, 0] * X[:, 1] + Y, "r2")],
)
def test_an_averages_score_is_what_its_fold_models_get(tuned, y, scoring, monkeypatch):
    """The default judge reads stored votes, and a scorer predicts anew."""
    monkeypatch.setattr(ScorerJudge, "merit", Judge.merit)
    by_votes, by_scorer = (
        tuned(scoring=s, cv=2, random_state=0).fit(X, y) for s in (None, scoring)
    )
    assert by_votes.best_score_ == pytest.approx(by_scorer.best_score_, abs=1e-4)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_scorer_sees_the_rows_as_given(frame):
    given = frame({"x": X[:, 0], "town": ["Oslo", "Lima"] * 50})

    def scorer(estimator, X, y):
        assert type(X) is type(given)
        return estimator.score(X, y)

    tuned = AdaBoostClassifierCV(cv=HALVES, scoring=scorer, fixed=BRIEF).fit(given, X[:, 0] > 0)
    assert tuned.best_score_ > 0.9


@pytest.mark.filterwarnings("error")
def test_log_loss_is_calibrated_and_survives_a_rare_class():
    X, y = load_iris(return_X_y=True)
    y[0] = 3
    tuned = AdaBoostClassifierCV(cv=2, scoring="neg_log_loss", fixed=BRIEF, random_state=0)
    assert tuned.fit(X, y).best_score_ > -0.4


def test_a_scorer_that_takes_no_weights_is_used_with_a_warning():
    tuned = AdaBoostClassifierCV(cv=HALVES, scoring=lambda model, X, y: 0.25, fixed=BRIEF)
    with pytest.warns(UserWarning, match="unweighted"):
        assert tuned.fit(X, Y, WEIGHTS).best_score_ == 0.25


@pytest.mark.filterwarnings("ignore:Only one class")
def test_a_fold_that_cannot_be_scored_is_left_out():
    one_class = (np.arange(50), 50 + np.flatnonzero(Y[50:]))
    tuned = AdaBoostClassifierCV(cv=[*HALVES, one_class], scoring="roc_auc", fixed=BRIEF)
    with pytest.warns(UserWarning, match="left out"):
        tuned.fit(X, Y)
    assert tuned.best_score_ == tuned.cv_results_["split0_test_score"][tuned.best_index_]


def test_a_scorer_that_never_works_is_an_error():
    with pytest.raises(InputError, match=r"every fold.*multiclass"):
        AdaBoostClassifierCV(cv=2, scoring="f1", fixed=BRIEF).fit(*load_iris(return_X_y=True))
