import numpy as np
import pytest
from cards import applicants, sums_from_csv
from scipy import sparse, special

from stumpwise import AdaBoostClassifier, AdaBoostRegressor, load
from stumpwise.cli import main
from stumpwise.errors import InputError

X, SCORE = applicants()
NEW = applicants(40, seed=1)[0].replace({"region": {"isles": "abroad"}})


def sums(card, rows):
    return card.intercept + card.contributions(rows).sum(axis=1)


def log_odds(fitted, rows):
    return special.logit(fitted.predict_proba(rows)[:, 1])


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize(
    ("estimator", "y", "wanted"),
    [
        (AdaBoostClassifier(), SCORE > 0, lambda fitted, rows: fitted.model_.log_odds(rows)),
        (
            AdaBoostClassifier(algorithm="logit", learning_rate=0.1, probability="sklearn"),
            SCORE > 0,
            log_odds,
        ),
        (AdaBoostRegressor(loss="least_squares"), SCORE, AdaBoostRegressor.predict),
        (AdaBoostRegressor(loss="poisson"), SCORE**2, lambda f, rows: np.log(f.predict(rows))),
    ],
)
def test_the_card_and_its_csv_alone_give_the_models_answer(estimator, y, wanted, depth, tmp_path):
    fitted = estimator.set_params(max_depth=depth, n_estimators=30, random_state=0).fit(X, y)
    card, expected = fitted.scorecard(), pytest.approx(wanted(fitted, NEW), abs=1e-9)
    assert sums(card, NEW) == expected
    assert card.contributions(X).mean(axis=0) == pytest.approx(0, abs=1e-9)
    fitted.save(tmp_path / "model.json")
    assert main(["export", str(tmp_path / "model.json"), "-o", str(tmp_path / "card.csv")]) == 0
    assert sums_from_csv(tmp_path / "card.csv", NEW) == expected
    assert load(tmp_path / "model.json").scorecard().to_table() == card.to_table()


@pytest.mark.parametrize("algorithm", ["SAMME", "real", "logit"])
def test_more_classes_get_points_for_each(algorithm):
    fitted = AdaBoostClassifier(algorithm=algorithm).fit(X, np.digitize(SCORE, [-1, 1]))
    card = fitted.scorecard()
    assert sums(card, NEW) == pytest.approx(fitted.model_.log_odds(NEW), abs=1e-9)
    assert {"points_0", "points_1", "points_2"} < set(card.to_table().column_names)


@pytest.mark.parametrize("settings", [{}, {"subsample": 0.5}, {"max_depth": 2}])
def test_shares_are_those_of_the_weighted_training_rows(settings):
    weights = np.arange(len(X)) % 3
    fitted = AdaBoostClassifier(algorithm="logit", random_state=0, **settings)
    fitted.fit(X, SCORE > 0, weights)
    counted = fitted.scorecard(X.loc[X.index.repeat(weights)]).terms
    singles = {names: own for names, own in fitted.scorecard().terms.items() if len(names) == 1}
    assert len(singles) >= 2
    for names, table in singles.items():
        assert table["share"].to_pylist() == pytest.approx(counted[names]["share"].to_pylist())


def test_equal_steps_are_one_and_print_as_a_table():
    rows = X[["region"]].assign(**{"<b>": X.age})
    y = (X.region == "north") * 4.0
    card = AdaBoostRegressor(loss="least_squares", max_depth=1, n_estimators=1).fit(rows, y)
    table = card.scorecard().terms["region",]
    assert table["step"].to_pylist() == [
        '=east, isles, south, w,"est (or missing or new)',
        "north",
    ]
    assert f"{np.mean(y > 0):.1%}" in str(card.scorecard()).splitlines()[-1]
    page = card.fit(rows, X.age).scorecard()._repr_html_()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page


def test_sparse_rows_and_a_model_without_splits():
    rows = sparse.random(200, 30, 0.3, "csr", random_state=0)
    fitted = AdaBoostRegressor(loss="least_squares", max_depth=2).fit(rows, SCORE[:200])
    assert sums(fitted.scorecard(), rows) == pytest.approx(fitted.predict(rows))
    card = fitted.fit(np.ones((4, 1)), [1, 2, 3, 6]).scorecard()
    assert (card.intercept, card.terms, len(card.to_table())) == (pytest.approx(3), {}, 1)


def test_other_models_are_refused_with_a_remedy():
    with pytest.raises(InputError, match=r"at most two columns.*max_depth"):
        AdaBoostClassifier(max_depth=4).fit(X, SCORE > 0).scorecard()
    with pytest.raises(InputError, match=r"median.*least_squares"):
        AdaBoostRegressor(max_depth=1).fit(X, SCORE).scorecard()
