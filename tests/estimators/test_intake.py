"""Sample weights, class weights and held-out rows."""

import numpy as np
import pytest
from problems import ALGORITHMS, assert_same_model, booster, noisy_rows
from sklearn.base import clone
from sklearn.metrics import recall_score
from sklearn.utils.class_weight import compute_sample_weight

from stumpwise.errors import InputError
from stumpwise.estimators.fitting import fit_model

pytestmark = pytest.mark.filterwarnings("error")
every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)


def rows_for(algorithm, n_rows=300):
    return noisy_rows(n_rows, 0 if algorithm == "r2" else 3)


@every_algorithm
@pytest.mark.parametrize(
    "options", [{}, {"max_bins": 8, "subsample": 0.7, "min_samples_leaf": 0.1}]
)
def test_a_row_that_weighs_nothing_is_absent(algorithm, options):
    X, y = rows_for(algorithm)
    kept = np.arange(300) % 3 > 0
    y[~kept] = 99  # a class of its own, or an outlier
    estimator = booster(algorithm, n_estimators=10, **options)
    assert_same_model(clone(estimator).fit(X, y, kept * 1.0), estimator.fit(X[kept], y[kept]))


@every_algorithm
@pytest.mark.parametrize("scale", [1e307, 1e-307])
def test_the_weights_scale_does_not_matter(algorithm, scale):
    X, y = rows_for(algorithm)
    estimator = booster(algorithm, n_estimators=10)
    assert_same_model(clone(estimator).fit(X, y, np.full(300, scale)), estimator.fit(X, y))


@pytest.mark.parametrize(("algorithm", "options"), [("samme", {}), ("r2", {"resample": False})])
def test_a_whole_weight_is_that_many_copies(algorithm, options):
    X, y = rows_for(algorithm)
    copies, estimator = np.arange(300) % 4, booster(algorithm, n_estimators=10, **options)
    repeated = clone(estimator).fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert_same_model(estimator.fit(X, y, copies), repeated, rtol=1e-9)


@pytest.mark.parametrize("algorithm", ALGORITHMS[:-1])
@pytest.mark.parametrize("class_weight", ["balanced", {"a": 5, "c": 0.5}])
def test_class_weight_multiplies_the_starting_weights(algorithm, class_weight):
    X, y = rows_for(algorithm)
    y = np.array(list("abc"))[y]
    by_class = booster(algorithm, class_weight=class_weight).fit(X, y)
    by_row = booster(algorithm).fit(X, y, compute_sample_weight(class_weight, y))
    assert_same_model(by_class, by_row, rtol=1e-9)


def test_balancing_survives_the_widest_range_of_weights():
    X, y = noisy_rows(100, 2)
    fitted = booster("samme", class_weight="balanced").fit(X, y, np.where(y, 1e300, 1e-10))
    assert_same_model(fitted, booster("samme", class_weight="balanced").fit(X, y), rtol=1e-6)


@pytest.mark.parametrize("algorithm", ALGORITHMS[:-1])
def test_undersampling_finds_the_rare_class(algorithm):
    X, scores = noisy_rows(8000, 0)
    y = scores > np.quantile(scores, 0.97)
    plain, balanced = (
        recall_score(y[4000:], estimator.fit(X[:4000], y[:4000]).predict(X[4000:]))
        for estimator in (booster(algorithm), booster(algorithm, undersample=True))
    )
    assert plain < 0.5 < 0.7 < balanced


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"subsample": 0.3}, [1080, 120]),
        ({"undersample": True}, [400, 400]),
        ({"undersample": True, "subsample": 0.5}, [200, 200]),
    ],
)
def test_each_tree_sees_a_new_draw_of_the_size_asked_for(options, expected):
    X, scores = noisy_rows(4000, 0)
    y, draws = scores.argsort().argsort() >= 3600, []

    def watch(run):
        draws.append(run.rows.order[run.rows.drawn > 0])

    fit_model(booster("samme", n_estimators=20, **options), X, y, after_round=watch)
    assert len({draw.tobytes() for draw in draws}) == 20
    np.testing.assert_allclose(np.bincount(y[np.concatenate(draws)]) / 20, expected, rtol=0.06)


@every_algorithm
def test_early_stopping_keeps_the_round_that_is_best_on_the_held_out_rows(algorithm):
    X, y = rows_for(algorithm, 600)
    (X, X_val), (y, y_val), weights = np.split(X, 2), np.split(y, 2), np.arange(300) % 3
    whole = booster(algorithm, n_estimators=400, max_depth=3).fit(X, y)
    stopped = clone(whole).set_params(early_stopping=True, n_iter_no_change=10)
    stopped.set_params(scoring="loss" if algorithm == "r2" else "accuracy")
    stopped.fit(X, y, X_val=X_val, y_val=y_val, sample_weight_val=weights)

    best, least = 0, np.inf
    for number, predicted in enumerate(whole.staged_predict(X_val), 1):
        error = weights @ (np.abs(predicted - y_val) if algorithm == "r2" else predicted != y_val)
        if error < least and number <= best + 10:
            best, least = number, error
    assert_same_model(stopped, whole.truncate(best))
    assert f"10 rounds with no gain on the held-out rows. Round {best} was" in stopped.stop_reason_


def test_early_stopping_holds_out_a_share_of_each_class_but_never_its_last_row():
    X, y, seen = noisy_rows(201, 2)[0], np.repeat([0, 1, 2], [150, 50, 1]), []
    estimator = booster("samme", early_stopping=True, validation_fraction=0.2, n_estimators=1)
    fit_model(estimator, X, y, after_round=lambda run: seen.append(run.data.targets))
    assert np.bincount(seen[0]).tolist() == [120, 40, 1]


def test_a_held_out_row_that_weighs_nothing_may_have_any_label():
    X, y = noisy_rows(100, 2)
    estimator, kept = booster("samme", early_stopping=True), np.arange(100) % 2 > 0
    expected = clone(estimator).fit(X, y, X_val=X[kept], y_val=y[kept])
    estimator.fit(X, y, X_val=X, y_val=np.where(kept, y, 7), sample_weight_val=kept)
    assert_same_model(estimator, expected)


@pytest.mark.parametrize(
    ("options", "held_out", "message"),
    [
        ({"class_weight": {"1": 2}}, {}, r"class_weight has the labels \['1'\]"),
        ({"class_weight": {0: 0, 1: 0}}, {}, "Every class_weight is zero"),
        ({"early_stopping": True}, {}, "needs rows to hold out"),
        ({"early_stopping": True}, {"X_val": [[0]]}, "go together"),
        ({"early_stopping": True}, {"X_val": [[0]], "y_val": [2]}, r"y_val has the labels \[2\]"),
        ({"early_stopping": True}, {"X_val": [[0, 0]], "y_val": [1]}, "has 2 features"),
        ({"early_stopping": False}, {"X_val": [[0]], "y_val": [1]}, "early_stopping is False"),
    ],
)
def test_mistakes_are_named(options, held_out, message):
    with pytest.raises(InputError, match=message):
        booster("samme", **options).fit([[0], [1]], [0, 1], **held_out)
