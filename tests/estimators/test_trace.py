"""The textbooks' examples, through the estimator and through `trace`."""

import numpy as np
import pandas as pd
import pytest
from problems import assert_same_model, booster, noisy_rows
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from stumpwise import AdaBoostClassifier, AdaBoostRegressor, trace
from stumpwise.errors import InputError

LI_HANG = np.arange(10)[:, None], np.array([1, 1, 1, -1, -1, -1, 1, 1, 1, -1])
FIVE_POINTS = [[1, 2.1], [2, 1.1], [1.3, 1], [1, 1], [2, 1]]
FIVE_LABELS = [1, 1, -1, -1, 1]


def harrington(**parameters):
    return AdaBoostClassifier(criterion="error", binning="uniform", max_bins=10, **parameters)


def test_li_hangs_example_8_1():
    estimator = AdaBoostClassifier(criterion="error", target_error=0)
    rounds = trace(estimator, *LI_HANG).rounds
    alphas = [0.4236489, 0.6496415, 0.7520387]
    assert [(r.threshold, r.left_label) for r in rounds] == [(2.5, 1), (8.5, 1), (5.5, -1)]
    assert [r.error for r in rounds] == pytest.approx([3 / 10, 3 / 14, 2 / 11])
    assert [r.alpha for r in rounds] == pytest.approx(alphas, abs=1e-7)
    assert [r.ensemble_error for r in rounds] == pytest.approx([0.3, 0.3, 0])
    weights = np.array(
        [[1 / 14, 1 / 14, 1 / 6], [1 / 22, 1 / 6, 7 / 66], [1 / 8, 11 / 108, 7 / 108]]
    )
    columns = [0, 0, 0, 1, 1, 1, 2, 2, 2, 0]
    np.testing.assert_allclose([r.weights for r in rounds], weights[:, columns])

    estimator.fit(*LI_HANG)
    assert estimator.estimator_weights_[:3] / 2 == pytest.approx(alphas, abs=1e-7)
    assert estimator.stop_reason_ == "Stopped because the training error reached 0."
    np.testing.assert_allclose(
        estimator.votes(LI_HANG[0]), sum(r.alpha * r.predictions for r in rounds)
    )


def test_harringtons_five_points():
    rounds = trace(harrington(target_error=0), FIVE_POINTS, FIVE_LABELS).rounds
    alphas = [0.6931472, 0.9729551, 0.8958797]
    assert [r.alpha for r in rounds] == pytest.approx(alphas, abs=1e-7)
    assert [(r.feature, r.threshold) for r in rounds[:2]] == [(0, 1.3), (1, 1.0)]
    assert rounds[2].left_label == rounds[2].right_label == 1
    fitted = harrington(target_error=0).fit(FIVE_POINTS, FIVE_LABELS)
    assert fitted.estimator_weights_[: len(fitted)] / 2 == pytest.approx(alphas, abs=1e-7)


def test_five_points_that_one_stump_separates():
    X, new_rows = [*FIVE_POINTS[:4], [1.5, 1.6]], [[5, 5], [0, 0]]
    (only,) = trace(harrington(target_error=0), X, FIVE_LABELS, new_rows).rounds
    votes = harrington().fit(X, FIVE_LABELS).votes(new_rows)
    assert only.alpha == pytest.approx(18.42068074, abs=1e-8)
    np.testing.assert_allclose([only.new_votes, votes], [[only.alpha, -only.alpha]] * 2)


def test_harringtons_horse_colic_table(data_dir):
    train, test = (np.loadtxt(data_dir / f"horseColic{part}2.txt") for part in ("Training", "Test"))
    fitted = harrington(n_estimators=10_000, probability="sklearn").fit(train[:, :-1], train[:, -1])
    models = [fitted.truncate(n) for n in (1, 10, 50, 100, 500, 1000, 10_000)]
    mistakes = [[(m.predict(t[:, :-1]) != t[:, -1]).sum() for m in models] for t in (train, test)]
    assert mistakes == [[85, 69, 56, 57, 47, 42, 33], [18, 16, 14, 15, 17, 21, 22]]
    auc = roc_auc_score(train[:, -1], models[1].votes(train[:, :-1]))
    assert auc == pytest.approx(0.85869, abs=1e-5)


@pytest.mark.parametrize("algorithm", ["samme", "real", "gentle", "logit"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_trace_is_the_real_fit_with_rows_in_the_order_given(algorithm, n_classes):
    X, y = noisy_rows(60, n_classes)
    estimator = booster(algorithm, n_estimators=4, max_depth=2)
    record, reverse = trace(estimator, X, y), trace(estimator, X[::-1], y[::-1])
    assert not hasattr(estimator, "model_")
    assert_same_model(record.estimator, estimator.fit(X, y), rtol=1e-12)
    for one, other, tree in zip(record.rounds, reverse.rounds, estimator, strict=True):
        np.testing.assert_allclose(one.weights, other.weights[::-1])
        np.testing.assert_array_equal(one.predictions, tree.predict(X))
    np.testing.assert_allclose(record.rounds[-1].votes, estimator.votes(X))
    assert record.rounds[-1].ensemble_error == pytest.approx(1 - estimator.score(X, y))


@pytest.mark.parametrize("algorithm", ["real", "gentle", "logit"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_weights_shown_are_those_after_the_round(algorithm, n_classes):
    X, y = noisy_rows(60, n_classes)
    first = trace(booster(algorithm, n_estimators=1), X, y).rounds[0]
    wrong = first.predictions != y
    assert first.weights[wrong].mean() > 1.1 * first.weights[~wrong].mean()


def test_categories_and_rows_that_weigh_nothing():
    X, y = pd.DataFrame({"sky": ["sun", "rain", "fog", "snow"]}), ["go", "stay", "go", "go"]
    (only,) = trace(AdaBoostClassifier(), X, y, sample_weight=[1, 1, 2, 0]).rounds
    assert (only.feature_name, only.threshold) == ("sky", None)
    assert (only.left_categories, only.left_label) == (["rain"], "stay")
    assert only.weights.tolist() == [0.25, 0.25, 0.5]


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (AdaBoostRegressor(), "follows an AdaBoostClassifier"),
        (AdaBoostClassifier(early_stopping=True), "none can be held out"),
        (AdaBoostClassifier(KNeighborsClassifier(1)), "needs the built-in trees"),
    ],
)
def test_what_cannot_be_traced(estimator, message):
    with pytest.raises(InputError, match=message):
        trace(estimator, *LI_HANG)
