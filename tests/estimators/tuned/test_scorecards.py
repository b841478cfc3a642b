import pickle

import numpy as np
import pytest
from cards import applicants, sums_from_csv
from scipy import special
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from stumpwise import ScorecardClassifier, ScorecardRegressor, load, plot
from stumpwise.cli import main
from stumpwise.errors import InputError
from stumpwise.estimators.tuned.card_search import likely_pairs

X, SCORE = applicants(600)
NEW, NEW_SCORE = applicants(300, seed=1)


@pytest.fixture(scope="module")
def fitted():
    return ScorecardRegressor(random_state=0, n_jobs=1).fit(X, SCORE)


def test_it_finds_the_pair_that_interacts(fitted):
    assert fitted.pairs_ == [("age", "region")]
    without = ScorecardRegressor(pairs=0, random_state=0).fit(X, SCORE)
    assert without.pairs_ == []
    assert fitted.score(NEW, NEW_SCORE) > 0.85 > without.score(NEW, NEW_SCORE)


def test_the_card_is_the_model_with_its_shares_and_errors(fitted, tmp_path):
    card, counted = fitted.scorecard(), fitted.scorecard(X)
    assert card.intercept + card.contributions(NEW).sum(1) == pytest.approx(fitted.predict(NEW))
    assert card.contributions(X).mean(axis=0) == pytest.approx(0, abs=1e-9)
    for names, table in card.terms.items():
        assert table["share"].to_pylist() == pytest.approx(
            counted.terms[names]["share"].to_pylist()
        )
        assert 0 < np.median(table["error"]) < 0.3
    fitted.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").scorecard().to_table() == card.to_table()
    assert str(pickle.loads(pickle.dumps(card))) == str(card)
    fitted.truncate(2).save(tmp_path / "model.json")
    assert len(load(tmp_path / "model.json").scorecard().terms) == 2


def test_the_exported_csv_alone_gives_the_log_odds(tmp_path):
    model = ScorecardClassifier(max_steps=5, pairs=[("region", "age"), (0, 3)], random_state=0)
    model.fit(X, SCORE > 0).save(tmp_path / "model.json")
    assert main(["export", str(tmp_path / "model.json"), "-o", str(tmp_path / "card.csv")]) == 0
    log_odds = special.logit(model.predict_proba(NEW)[:, 1])
    assert sums_from_csv(tmp_path / "card.csv", NEW) == pytest.approx(log_odds, abs=1e-9)
    assert set(model.pairs_) == {("age", "region"), ("income", "since")}


def test_a_short_card_has_few_round_steps_that_go_the_way_asked():
    directions = {"income": 1, "since": 1}  # the second is against the evidence
    model = ScorecardRegressor(max_steps=4, monotonic_cst=directions, random_state=0).fit(X, SCORE)
    terms = model.scorecard().terms
    assert all(len(table) <= 4 ** len(names) for names, table in terms.items())
    income = terms["income",].to_pydict()
    assert income["missing"] == [False, False, False, True]
    assert all(cut % 1000 == 0 for cut in income["up_to"][:2])
    for column in directions:
        rows = NEW.iloc[[1] * len(NEW)].assign(**{column: NEW[column].sort_values().to_numpy()})
        assert (np.diff(model.predict(rows.dropna())) >= 0).all()


def test_errors_cover_the_truth():
    generator = np.random.default_rng(0)
    rows = generator.integers(0, 2, (1000, 40))
    y = rows.sum(axis=1) + generator.normal(size=1000)
    table = ScorecardRegressor(pairs=0, random_state=0).fit(rows, y).scorecard().to_table()
    assert np.mean(table["error"][1:]) == pytest.approx(1000**-0.5, rel=0.35)


def test_more_classes_counts_and_later_rows():
    labels = ScorecardClassifier(random_state=0).fit(X, np.digitize(SCORE, [-1, 1]))
    card = labels.scorecard()
    sums = card.intercept + card.contributions(NEW).sum(axis=1)
    assert special.softmax(sums, axis=1) == pytest.approx(labels.predict_proba(NEW))
    counts = ScorecardRegressor(pairs=0, cv=TimeSeriesSplit(2), fixed={"loss": "poisson"})
    card = counts.fit(X, np.exp(SCORE / 2).round()).scorecard()
    assert np.exp(card.intercept + card.contributions(X).sum(1)) == pytest.approx(counts.predict(X))


def test_stumps_that_find_nothing_still_lead_to_the_pair():
    rows = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (50, 1))
    y = rows[:, 0] ^ rows[:, 1]
    assert ScorecardClassifier(random_state=0).fit(rows, y).score(rows, y) == 1


def test_a_refit_keeps_the_choices_and_threads_change_nothing(fitted):
    other = fitted.refitted(NEW, NEW_SCORE)
    assert other.pairs_ == fitted.pairs_
    assert other.score(NEW, NEW_SCORE) > fitted.score(NEW, NEW_SCORE)
    threaded = ScorecardRegressor(random_state=0, n_jobs=2).fit(X, SCORE)
    assert threaded.predict(NEW) == pytest.approx(fitted.predict(NEW), abs=1e-12)


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_the_scale_does_not_matter(scale):
    rows = np.arange(100.0)[:, None] * scale
    y = np.repeat([0, scale], 50)
    predicted = ScorecardRegressor(max_steps=2, random_state=0).fit(rows, y).predict(rows)
    assert predicted / scale == pytest.approx(y / scale, abs=0.05)


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"pairs": "all"}, "a count"),
        ({"pairs": ("age", "region")}, "a list such as"),
        ({"pairs": [("age", "height")]}, "no column 'height'"),
        ({"pairs": [("age", "income")], "monotonic_cst": {"age": 1}}, "direction"),
        ({"max_steps": 1}, "2 or more"),
        ({"fixed": {"max_depth": 3}}, "keys among"),
        ({"fixed": {"loss": "linear"}}, "least_squares"),
    ],
)
def test_mistakes_name_their_remedy(settings, remedy):
    with pytest.raises(InputError, match=remedy):
        ScorecardRegressor(**settings).fit(X, SCORE)


def test_each_term_is_drawn(fitted, pyplot):
    figure = plot.scorecard(fitted)
    labels = {(ax.get_xlabel(), ax.get_ylabel()) for ax in figure.axes}
    assert {("income", "Points"), ("Points", "region"), ("age", "region")} <= labels
    assert len(plot.scorecard(fitted, ["since"]).axes) == 1
    with pytest.raises(InputError, match="no term"):
        plot.scorecard(fitted, ["height"])


@parametrize_with_checks(
    [
        kind(cv=2, pairs=0, fixed={"learning_rate": 1.0})
        for kind in (ScorecardClassifier, ScorecardRegressor)
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{form}_data": "cuts and smoothing count rows"
        for form in ("dense", "sparse")
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_where_many_pairs_interact_the_faint_ones_are_found_too():
    evidence = {(0, 1): 9.0, (0, 2): 5.0, (1, 2): 4.0, (0, 3): 1.0, (1, 3): -0.5}
    assert likely_pairs(evidence) == [(0, 1), (0, 2), (1, 2), (0, 3)]
    assert likely_pairs(evidence | {(1, 2): 1.5}) == [(0, 1), (0, 2)]


@pytest.mark.parametrize(("n_sure", "n_taken"), [(10, 60), (30, 90), (200, 150)])
def test_only_pairs_that_beat_luck_make_a_card_long(n_sure, n_taken):
    evidence = {(0, j): 9.0 if j <= n_sure else 1.0 for j in range(1, 300)}
    assert likely_pairs(evidence) == list(evidence)[:n_taken]
