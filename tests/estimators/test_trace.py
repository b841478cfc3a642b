"""The textbooks' examples, through the estimator and through `trace`."""

from xml.etree import ElementTree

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
    ("algorithm", "n_classes"),
    [("samme", 2), ("samme", 3), ("samme", 7), ("real", 2), ("gentle", 2)],
)
@pytest.mark.parametrize("seed", range(8))
def test_the_product_of_z_is_the_exponential_loss_and_bounds_the_error(algorithm, n_classes, seed):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(120, 3))
    y = (
        (X[:, 0] * X[:, 1] + X[:, 2] + generator.normal(size=120)).argsort().argsort()
        * n_classes
        // 120
    )
    weights = generator.exponential(size=120) if seed % 2 else np.ones(120)
    settings = {"max_depth": 1 + seed % 3, "learning_rate": 1 if seed < 5 else 0.4}
    estimator = booster(algorithm, n_estimators=25, subsample=0.7 if seed == 4 else 1.0, **settings)
    record = trace(estimator, X, y, sample_weight=weights)
    assert len(record.rounds) > 5
    product, leads = 1.0, np.zeros(120)
    for step in record.rounds:
        product *= step.z
        if n_classes == 2:
            leads = (2 * y - 1) * step.votes
        else:
            leads += np.where(step.predictions == y, step.alpha, -step.alpha)
        loss = np.average(np.exp(-leads), weights=weights)
        assert [step.z_product, step.exponential_loss, loss] == pytest.approx([product] * 3, 1e-10)
        assert step.ensemble_error <= product
        if (algorithm, n_classes, settings["learning_rate"]) == ("samme", 2, 1):
            assert step.z == pytest.approx(2 * np.sqrt(step.error * (1 - step.error)))
            assert product <= step.edge_bound
        else:
            assert step.edge_bound is None


@pytest.mark.parametrize("algorithm", ["real", "logit"])
def test_no_z_is_shown_where_the_weights_follow_another_rule(algorithm):
    record = trace(booster(algorithm, n_estimators=2), *noisy_rows(60, 3))
    assert record.rounds[0].z is None
    assert "Z" not in str(record)


@pytest.mark.parametrize("resample", [True, False])
@pytest.mark.parametrize(
    ("loss", "of_misses"),
    [("linear", np.abs), ("square", np.square), ("exponential", lambda m: 1 - np.exp(-m))],
)
def test_a_regressors_trace_follows_druckers_steps(loss, of_misses, resample):
    X = np.random.default_rng(0).normal(size=(60, 2))
    y = X[:, 0] ** 2 + X[:, 1]
    estimator = booster("r2", n_estimators=5, loss=loss, resample=resample, learning_rate=0.8)
    record = trace(estimator, X, y, X_new=X[:3])
    weights, stages = record.start_weights, estimator.fit(X, y).staged_predict(X)
    for step, tree, medians in zip(record.rounds, estimator, stages, strict=True):
        misses = np.abs(tree.predict(X) - y)
        np.testing.assert_allclose(step.losses, of_misses(misses / misses.max()), atol=1e-12)
        assert step.error == pytest.approx(weights @ step.losses)
        assert step.beta == pytest.approx(step.error / (1 - step.error))
        assert step.alpha == pytest.approx(-0.8 * np.log(step.beta))
        weights = weights * step.beta ** (0.8 * (1 - step.losses))
        weights /= weights.sum()
        np.testing.assert_allclose(step.weights, weights)
        np.testing.assert_array_equal([*step.medians, *step.new_medians], [*medians, *medians[:3]])
    assert "weighted median" in str(record)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_thresholds_are_printed_as_a_person_would_write_them(dtype):
    record = trace(AdaBoostClassifier(), np.array([[42.2], [42.3], [42.4]], dtype), list("aab"))
    assert "Round 1: if x0 <= 42.35 then a else b\n" in str(record)


@pytest.mark.parametrize(
    ("low", "high", "printed"),
    [(1 / 3, 1 / 2, "0.4166667"), (1.00000001, 1.00000002, "1.000000015")],
)
def test_a_threshold_has_the_figures_that_were_typed_or_else_seven(low, high, printed):
    (only,) = trace(AdaBoostClassifier(), [[low], [high]], ["a", "b"]).rounds
    assert only.rule == f"if x0 <= {printed} then a else b"


def test_a_notebook_gets_a_table_in_which_labels_stay_text():
    X, y = pd.DataFrame({"<b>": [0, 1, 2]}), ["<script>", "<script>", "a&b\x1b"]
    page = ElementTree.fromstring(trace(AdaBoostClassifier(), X, y, X, [1, 0, 1])._repr_html_())
    summary, rows, _new_rows = page.iter("table")
    assert summary[1][0][1].text == "if <b> <= 1 then <script> else a&b\\x1b"
    assert [row[0].text for row in rows[1]] == ["1", "3"]


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (KNeighborsClassifier(), "follows stumpwise's AdaBoostClassifier"),
        (AdaBoostRegressor(loss="robust"), 'Set loss to "linear"'),
        (AdaBoostRegressor(loss="least_squares"), 'Set loss to "linear"'),
        (AdaBoostClassifier(early_stopping=True), "none can be held out"),
        (AdaBoostClassifier(KNeighborsClassifier(1)), "needs the built-in trees"),
    ],
)
def test_what_cannot_be_traced(estimator, message):
    with pytest.raises(InputError, match=message):
        trace(estimator, *LI_HANG)
