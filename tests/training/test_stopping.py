"""What early stopping watches, and the curve that it keeps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import ADDITIVE_LOSSES, noisy_rows
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import stumpwise
from stumpwise import AdaBoostClassifier, AdaBoostRegressor
from stumpwise.model.forest import Forest

ALGORITHMS = ["SAMME", "real", "gentle", "logit"]


def rare_events(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 8))
    odds = np.exp(-3.3 + X[:, :4] @ [0.6, 0.5, -0.4, 0.3])
    return X, rng.random(n_rows) < odds / (1 + odds)


def halves(n_classes, n_rows=600):
    X, y = noisy_rows(n_rows, n_classes)
    y = np.array(list("abc"))[y] if n_classes else np.abs(y)
    return (X[::2], y[::2]), {"X_val": X[1::2], "y_val": y[1::2]}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("seed", range(3))
def test_it_learns_rare_events(algorithm, seed):
    (X, y), (X_new, y_new) = rare_events(seed, 20_000), rare_events(seed + 10, 20_000)
    plain, stopped = (
        AdaBoostClassifier(algorithm=algorithm, early_stopping=asked, random_state=seed).fit(X, y)
        for asked in ("auto", True)
    )
    ours, theirs = (metrics.roc_auc_score(y_new, m.votes(X_new)) for m in (stopped, plain))
    assert ours > theirs - 0.02


@pytest.mark.parametrize(("n_classes", "n_rows"), [(2, 2000), (3, 2000), (2, 12_000), (3, 12_000)])
def test_a_classifiers_loss_is_that_of_its_calibrated_votes(n_classes, n_rows):
    training, held_out = halves(n_classes, n_rows)
    model = AdaBoostClassifier(n_estimators=12, algorithm="real").fit(*training, **held_out)
    X, y = held_out.values()
    shares = np.unique(y, return_counts=True)[1] / len(y)
    assert model.validation_score_[0] == pytest.approx(shares @ np.log(shares), abs=1e-3)
    best = -model.validation_score_[model.n_estimators_]
    assert best == pytest.approx(metrics.log_loss(y, model.predict_proba(X)), rel=0.02)
    if n_classes == 2:
        votes = model.votes(X)[:, None]
        chances = LogisticRegression(C=1e6).fit(votes, y).predict_proba(votes)
        assert best == pytest.approx(metrics.log_loss(y, chances), rel=2e-3)


@pytest.mark.parametrize("loss", ["linear", *ADDITIVE_LOSSES])
def test_a_regressor_watches_its_own_loss_and_saves_the_curve(loss, tmp_path):
    training, held_out = halves(0)
    X, y = held_out.values()
    weights = np.arange(len(y)) % 3
    measure = {
        "least_squares": metrics.mean_squared_error,
        "quantile": lambda *pair, **rest: metrics.mean_pinball_loss(*pair, alpha=0.8, **rest),
        "poisson": metrics.mean_poisson_deviance,
    }.get(loss, metrics.mean_absolute_error)
    model = AdaBoostRegressor(loss=loss, learning_rate=0.5, random_state=0)
    model.set_params(
        n_estimators=200, n_iter_no_change=5, quantile=0.8 if loss == "quantile" else 0.5
    )
    scores = model.fit(*training, **held_out, sample_weight_val=weights).validation_score_
    assert scores.argmax() == model.n_estimators_ == len(scores) - 6
    expected = [-measure(y, stage, sample_weight=weights) for stage in model.staged_predict(X)]
    assert_allclose(scores[1:-5], expected)
    model.save(tmp_path / "model.json")
    assert_array_equal(stumpwise.load(tmp_path / "model.json").validation_score_, scores)


def on_some_rows(estimator, X, y):
    return estimator.score(X[:50], y[:50])


@pytest.mark.parametrize(
    ("n_classes", "scoring", "options"),
    [
        (2, "roc_auc", {}),
        (2, metrics.make_scorer(metrics.f1_score, pos_label="a"), {"algorithm": "logit"}),
        (3, "neg_log_loss", {"probability": "sklearn"}),
        (3, "balanced_accuracy", {"estimator": GaussianNB()}),
        (3, on_some_rows, {}),
        (0, None, {}),
        (0, "neg_median_absolute_error", {"loss": "poisson"}),
    ],
)
def test_any_scorer_gives_what_it_would_for_each_round(n_classes, scoring, options, tmp_path):
    training, held_out = halves(n_classes)
    kind = AdaBoostClassifier if n_classes else AdaBoostRegressor
    model = kind(n_estimators=12, n_iter_no_change=4, scoring=scoring, random_state=0, **options)
    scores, kept = model.fit(*training, **held_out).validation_score_, model.n_estimators_
    scorer = metrics.check_scoring(model, scoring)
    expected = [scorer(model.truncate(n + 1), *held_out.values()) for n in range(kept)]
    assert_allclose(scores[1 : kept + 1], expected)
    assert scores[1:].argmax() + 1 == kept
    if "estimator" not in options:
        model.save(tmp_path / "model.json")
        assert_array_equal(stumpwise.load(tmp_path / "model.json").validation_score_, scores)


def test_a_scorer_of_probabilities_gets_calibrated_ones():
    training, held_out = halves(3)
    own, scored = (
        AdaBoostClassifier(n_estimators=10, max_depth=3, scoring=scoring).fit(*training, **held_out)
        for scoring in ("loss", "neg_log_loss")
    )
    assert_allclose(scored.validation_score_[1:], own.validation_score_[1:], rtol=0.03)


def test_rounds_that_cannot_be_scored_are_never_the_best(tmp_path):
    training, held_out = halves(2)
    model = AdaBoostClassifier(n_estimators=5, scoring=lambda m, X, y: np.nan if len(m) != 3 else 1)
    assert model.fit(*training, **held_out).n_estimators_ == 3
    model.save(tmp_path / "model.json")
    assert stumpwise.load(tmp_path / "model.json").validation_score_[2:4].tolist() == [-np.inf, 1]


def test_the_curve_is_empty_if_no_rows_were_held_out():
    assert AdaBoostClassifier(n_estimators=2).fit(*halves(2)[0]).validation_score_.shape == (0,)


def test_an_unknown_scorer_is_refused():
    with pytest.raises(ValueError, match=r"'scoring' parameter.*get_scorer_names"):
        AdaBoostClassifier(scoring="auc").fit(*halves(2)[0])


@pytest.mark.parametrize("y", [[0] * 20, [0] * 19 + [1], [0, 1] * 10])
def test_held_out_rows_of_one_class_or_of_constant_votes(y):
    model = AdaBoostClassifier(early_stopping=True, random_state=0).fit(np.ones((20, 1)), y)
    assert np.isfinite(model.validation_score_).all()


def test_a_warm_start_has_the_whole_curve():
    training, held_out = halves(0)
    options = {"loss": "least_squares", "learning_rate": 0.1}
    resumed = AdaBoostRegressor(n_estimators=5, warm_start=True, **options)
    resumed.fit(*training, **held_out).set_params(n_estimators=12).fit(*training, **held_out)
    whole = AdaBoostRegressor(n_estimators=12, **options).fit(*training, **held_out)
    assert_allclose(resumed.validation_score_, whole.validation_score_)


def test_the_work_of_a_target_error_is_linear_in_the_rounds(monkeypatch):
    looks, count_trees = [], Forest.n_trees.fget
    monkeypatch.setattr(Forest, "n_trees", property(lambda f: looks.append(1) or count_trees(f)))
    model = AdaBoostClassifier(n_estimators=300, target_error=0, probability="sklearn")
    assert model.fit(*halves(2)[0]).n_estimators_ == 300
    assert len(looks) < 30 * 300
