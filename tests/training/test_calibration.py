import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits, make_classification
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeClassifier
from sklearn.utils.estimator_checks import check_sample_weight_equivalence_on_dense_data

from stumpwise import AdaBoostClassifier, AdaBoostClassifierCV, AdaBoostRegressor
from stumpwise.estimators.fitting import fit_model
from stumpwise.training.trainer import Trainer

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ALGORITHMS = ["SAMME", "real", "gentle", "logit"]


def split_problem(n_rows=1000, n_classes=2, flip_y=0.1, seed=0, **options):
    X, y = make_classification(
        n_rows + 3000,
        12,
        n_informative=6,
        n_classes=n_classes,
        flip_y=flip_y,
        random_state=seed,
        **options,
    )
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def assert_calibrated(model, X, y, weights=None):
    """Within 5% + 0.01 of the best rescaling of the same votes."""
    votes = model.votes(X)
    votes = votes if votes.ndim == 2 else np.column_stack([np.zeros(len(y)), votes])
    lags = (votes - votes[np.arange(len(y)), y][:, None]) / votes.std()
    best = min(
        np.average(logsumexp(scale * lags, axis=1), weights=weights)
        for scale in np.geomspace(0.02, 100, 60)
    )
    assert log_loss(y, model.predict_proba(X), sample_weight=weights) <= 1.05 * best + 0.01


def scales(model):
    return model.model_.history.scales


@pytest.fixture
def twin_sizes(monkeypatch):
    """The rows and rounds of each twin that is fitted."""
    sizes, boost = [], Trainer.boost

    def watched(trainer, data, settings, generator=None, **options):
        if generator is None:
            sizes.append((len(data), settings.n_rounds))
        return boost(trainer, data, settings, generator, **options)

    monkeypatch.setattr(Trainer, "boost", watched)
    return sizes


@pytest.mark.parametrize("n_rows", [1000, 20_000])
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("depth", [1, 4])
def test_every_stage_is_nearly_as_good_as_the_best_rescaling(n_rows, n_classes, depth):
    X, y, *new = split_problem(n_rows, n_classes)
    model = AdaBoostClassifier(n_estimators=150, max_depth=depth).fit(X, y)
    for n_rounds in (1, 13, 55, 150):
        assert_calibrated(model.truncate(n_rounds), *new)


@pytest.mark.parametrize("algorithm", ALGORITHMS[1:])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_algorithm(algorithm, n_classes):
    X, y, *new = split_problem(n_classes=n_classes)
    assert_calibrated(AdaBoostClassifier(algorithm=algorithm, max_depth=3).fit(X, y), *new)


@pytest.mark.parametrize(
    "options",
    [
        {"learning_rate": 0.05},
        {"learning_rate": 50, "early_stopping": False},
        {"subsample": 0.5, "max_features": 3, "max_depth": 4},
        {"max_depth": None},
        {"max_depth": 10},
        {"max_depth": 6, "min_samples_leaf": 0.05},
        {"estimator": ExtraTreeClassifier(max_depth=6), "n_estimators": 20},
        {"estimator": KNeighborsClassifier(3), "n_estimators": 3},
    ],
    ids=str,
)
def test_other_settings_and_learners(options):
    X, y, *new = split_problem()
    assert_calibrated(AdaBoostClassifier(random_state=0, **options).fit(X, y), *new)


@pytest.mark.parametrize("n_rows", [1500, 20_000])
@pytest.mark.parametrize("option", [{"class_weight": "balanced"}, {"undersample": True}], ids=str)
def test_probabilities_describe_the_reweighted_classes(n_rows, option):
    X, y, X_new, y_new = split_problem(n_rows, weights=[0.9])
    model = AdaBoostClassifier(max_depth=2, random_state=0, **option).fit(X, y)
    assert_calibrated(model, X_new, y_new, 1 / np.bincount(y_new)[y_new])


@pytest.mark.parametrize("n_copies", [3, 30])
def test_copied_rows_do_not_flatter(n_copies):
    X, y, *new = split_problem(flip_y=0.3)
    model = AdaBoostClassifier(max_depth=5).fit(np.tile(X, (n_copies, 1)), np.tile(y, n_copies))
    assert_calibrated(model, *new)


def test_copied_rows_do_not_flatter_another_learner_on_a_frame():
    X, y, X_new, y_new = split_problem(flip_y=0.3)
    frame, new = (pd.DataFrame(rows).astype({0: object}) for rows in (np.tile(X, (3, 1)), X_new))
    model = AdaBoostClassifier(ExtraTreeClassifier(max_depth=12), n_estimators=10, random_state=0)
    assert_calibrated(model.fit(frame, np.tile(y, 3)), new, y_new)


def test_rows_that_recur_by_themselves_earn_confidence():
    X, y = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (25, 1)), np.tile([0, 1, 1, 0], 25)
    assert AdaBoostClassifier(max_depth=2).fit(X, y).predict_proba(X).max(axis=1).min() > 0.98


def test_digits_are_informative_and_the_likeliest_class_is_predicted():
    X, y = load_digits(return_X_y=True)
    model = AdaBoostClassifier(n_estimators=100, max_depth=3).fit(X[::2], y[::2])
    chances = model.predict_proba(X[1::2])
    np.testing.assert_array_equal(chances.argmax(axis=1), model.predict(X[1::2]))
    assert chances.max(axis=1).mean() == pytest.approx(model.score(X[1::2], y[1::2]), abs=0.04)


def test_breast_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    model, folds = (
        AdaBoostClassifier(n_estimators=200),
        StratifiedKFold(shuffle=True, random_state=0),
    )
    assert log_loss(y, cross_val_predict(model, X, y, cv=folds, method="predict_proba")) < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_noisy_labels_at_depth_4(seed):
    X, y, *new = split_problem(2000, flip_y=0.3, seed=seed)
    assert_calibrated(AdaBoostClassifier(n_estimators=200, max_depth=4).fit(X, y), *new)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_constant_columns_give_the_base_rate(algorithm):
    X, y = np.ones((100, 3)), np.arange(100) < 70
    chances = AdaBoostClassifier(algorithm=algorithm).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(chances[:, 1], 0.7, atol=0.01)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_separable_rows_are_confident_but_not_certain(algorithm):
    X = np.concatenate([np.arange(100.0), 500 + np.arange(100.0)])[:, None]
    chances = AdaBoostClassifier(algorithm=algorithm).fit(X, X[:, 0] > 300).predict_proba(X)
    assert 1e-6 < chances.min(axis=1).min() <= chances.min(axis=1).max() < 0.01


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "y", [[0], [0, 0], [0, 1], [0, 1, 2], [0, 0, 1], [0, 1, 0, 1], [0] * 30 + [1], [0, 1] * 9 + [2]]
)
def test_tiny_data_and_rare_classes(algorithm, y):
    X = np.arange(len(y))[:, None]
    model = AdaBoostClassifier(algorithm=algorithm, max_depth=2).fit(X, y)
    assert np.isfinite(model.predict_log_proba(X)).all()
    for chances, labels in zip(model.staged_predict_proba(X), model.staged_predict(X), strict=True):
        np.testing.assert_array_equal(chances.argmax(axis=1), labels)


def test_a_learner_that_needs_every_row_still_gets_probabilities():
    X, y, *_ = split_problem(100)
    model = AdaBoostClassifier(SVC(kernel="precomputed"), n_estimators=1).fit(X @ X.T, y)
    assert 0.6 < model.predict_proba(X @ X.T).max() <= model.score(X @ X.T, y)


def test_a_pipeline_that_refuses_new_categories_is_still_fitted():
    X = pd.DataFrame({"kind": [*"ab" * 30, *"cdefghijk"]})
    y = np.arange(len(X)) % 2
    model = AdaBoostClassifier(make_pipeline(OneHotEncoder(), ExtraTreeClassifier())).fit(X, y)
    assert (model.predict_proba(X)[np.arange(len(y)), y] > 0.8).all()


def test_trees_and_the_users_generator_do_not_depend_on_probability():
    X, y, *_ = split_problem(300)
    outcomes = []
    for probability in ("calibrated", "sklearn"):
        generator = np.random.RandomState(0)
        model = AdaBoostClassifier(subsample=0.5, probability=probability, random_state=generator)
        outcomes.append(np.append(model.fit(X, y).votes(X), generator.rand()))
    np.testing.assert_array_equal(*outcomes)


@pytest.mark.parametrize("n_rows", [300, 20_000])
def test_scales_repeat_on_any_number_of_threads_and_under_warm_start(n_rows):
    X, y, *_ = split_problem(n_rows)
    model = AdaBoostClassifier(n_estimators=60, max_depth=4, n_jobs=1).fit(X, y)
    np.testing.assert_array_equal(
        scales(clone(model).set_params(n_jobs=2).fit(X, y)), scales(model)
    )
    warm = clone(model).set_params(n_estimators=30, warm_start=True).fit(X, y)
    np.testing.assert_allclose(scales(warm.set_params(n_estimators=60).fit(X, y)), scales(model))


def test_scales_do_not_depend_on_the_form_of_the_rows():
    X, y, *_ = split_problem(300)
    times = np.random.default_rng(0).integers(4, size=len(y))

    def fitted(X, y=y, weights=None):
        return scales(AdaBoostClassifier(n_estimators=20).fit(X, y, weights))

    for same in (fitted(X * 1e-7), fitted(X + 1000), fitted(sparse.csr_array(X))):
        np.testing.assert_allclose(same, fitted(X))
    np.testing.assert_allclose(fitted(X[::-1], y[::-1]), fitted(X))
    np.testing.assert_allclose(fitted(X.repeat(times, 0), y.repeat(times)), fitted(X, y, times))


def test_weights_are_copies_for_scikit_learns_check():
    check_sample_weight_equivalence_on_dense_data("AdaBoostClassifier", AdaBoostClassifier())


def test_early_stopping_lends_its_rows(twin_sizes):
    X, y, *new = split_problem(5000, flip_y=0.3)
    model = AdaBoostClassifier(max_depth=6, early_stopping=True, random_state=0).fit(X, y)
    assert_calibrated(model, *new)
    assert not twin_sizes


def test_twins_are_only_as_large_as_the_overfitting_asks(twin_sizes):
    X, y, *_ = split_problem(30_000)
    AdaBoostClassifier().fit(X, y)
    assert not twin_sizes
    AdaBoostClassifier(n_estimators=100, max_depth=3).fit(X, y)
    ((n_rows, n_rounds),) = twin_sizes
    assert n_rows * n_rounds < 0.04 * 30_000 * 100


def test_deep_trees_that_fit_every_training_row_are_not_left_timid():
    X, y = load_digits(return_X_y=True)
    rows, others = np.split(np.random.default_rng(3).permutation(len(y)), [len(y) // 2])
    model = AdaBoostClassifier(n_estimators=100, max_depth=7, min_samples_leaf=2)
    assert_calibrated(model.fit(X[rows], y[rows]), X[others], y[others])


def rare_events(n_rows, rate, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 8))
    risks = X[:, :3] @ [0.7, -0.4, 0.3] + rng.logistic(size=n_rows)
    return X, risks > np.quantile(risks, 1 - rate)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("n_rows", "rate"), [(3000, 0.02), (8000, 0.01), (16_000, 0.02)])
@pytest.mark.parametrize(
    "options", [{}, {"algorithm": "real"}, {"max_depth": 3, "n_estimators": 200}], ids=str
)
def test_rare_events_do_no_worse_than_their_base_rate(options, n_rows, rate, seed):
    model = AdaBoostClassifier(**options).fit(*rare_events(n_rows, rate, seed))
    X, y = rare_events(30_000, rate, 99)
    chances = model.predict_proba(X)
    assert log_loss(y, chances) <= 1.02 * log_loss(y, np.full(len(y), rate))
    np.testing.assert_array_equal(chances.argmax(axis=1), model.predict(X))
    assert (np.diff(chances[np.unique(model.votes(X).round(8), True)[1], 1]) > 0).all()
    if model.max_depth == 1 and n_rows * rate >= 300:
        for stage in (model, model.truncate(37)):
            assert stage.predict_proba(X)[:, 1].mean() == pytest.approx(rate, rel=0.1)


def test_unequal_classes_get_their_base_rates():
    shares = [0.75, 0.15, 0.07, 0.03]
    X, y, X_new, _ = split_problem(8000, 4, flip_y=0, weights=shares, class_sep=0.4)
    chances = AdaBoostClassifier(algorithm="real").fit(X, y).predict_proba(X_new)
    np.testing.assert_allclose(chances.mean(axis=0), shares, rtol=0.1)


def visits(n_patients, n_visits, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_patients, 6))
    y = X[:, 0] + rng.logistic(size=n_patients) > 0
    patients = rng.permutation(np.repeat(np.arange(n_patients), n_visits))
    return X[patients] + 0.02 * rng.normal(size=(len(patients), 6)), y[patients], patients


@pytest.mark.parametrize(
    ("model", "n_patients"),
    [
        (AdaBoostClassifier(n_estimators=200), 400),
        (AdaBoostClassifier(max_depth=6), 400),
        (AdaBoostClassifier(max_depth=9), 5000),
        (AdaBoostClassifier(max_depth=6, early_stopping=True, random_state=0), 2000),
        (AdaBoostClassifierCV(fixed={"max_depth": 6, "n_estimators": 30}, random_state=0), 400),
    ],
)
def test_groups_give_the_confidence_that_new_groups_bear_out(model, n_patients):
    X, y, patients = visits(n_patients, 10, 0)
    model.fit(X, y, groups=[f"patient {number}" for number in patients])
    X_new, y_new, _ = visits(5000, 1, 1)
    confidence = model.predict_proba(X_new).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(X_new, y_new), abs=0.05)


@pytest.mark.parametrize("kind", [AdaBoostClassifier, AdaBoostRegressor])
@pytest.mark.parametrize("copies", [False, True])
def test_early_stopping_parts_neither_groups_nor_copies(kind, copies):
    X, y, patients = visits(200, 5, 0)
    X[:, 0], seen = patients, []
    if copies:
        X = np.sin(np.outer(patients + 0.5, np.arange(1, 7))) + patients[:, None] * np.eye(6)[0]
    model = kind(early_stopping=True, validation_fraction=0.2, n_estimators=1)
    groups = None if copies else patients
    fit_model(model, X, y * 1.0, after_round=lambda run: seen.append(run.data), groups=groups)
    assert np.unique(seen[0].matrix[:, 0], return_counts=True)[1].tolist() == [5] * 160


@pytest.mark.parametrize("n_groups", [1, 2, 5])
def test_a_few_large_groups_still_give_the_base_rate(n_groups):
    X, y = rare_events(6000, 0.05, 0)
    model = AdaBoostClassifier().fit(X, y, groups=np.arange(len(y)) % n_groups)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.05, rel=0.1)


def test_groups_that_cannot_serve_are_refused():
    X, y, patients = visits(20, 5, 0)
    with pytest.raises(ValueError, match="one group for each row"):
        AdaBoostClassifier().fit(X, y, groups=patients[1:])
    with pytest.raises(ValueError, match="these groups leave none"):
        AdaBoostClassifier(early_stopping=True).fit(X, y, groups=np.zeros(len(y)))
