import inspect

import numpy as np
import pytest
from problems import assert_same_model, booster, noisy_rows
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

from stumpwise import AdaBoostClassifier, AdaBoostRegressor
from stumpwise.errors import InputError
from stumpwise.estimators.parameters import as_settings, checked_parameters

KINDS = (AdaBoostClassifier, AdaBoostRegressor)


@pytest.mark.parametrize("kind", KINDS)
def test_scikit_learns_parameters_have_its_defaults(kind):
    theirs = getattr(ensemble, kind.__name__)().get_params()
    theirs.pop("algorithm", None)  # on its way out in 1.6
    assert theirs.items() <= kind().get_params().items()


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind in KINDS for name in kind().get_params()]
)
def test_nonsense_in_any_parameter_is_named(kind, name):
    for value in ("nonsense", -1.5, np.nan, object()):
        with pytest.raises(InputError, match=name):
            kind(**{name: value}).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(
    "parameters",
    [
        {"n_estimators": 0},
        {"n_estimators": 2.0},
        {"n_estimators": True},
        {"learning_rate": 0},
        {"learning_rate": np.inf},
        {"max_leaf_nodes": 1},
        {"min_samples_leaf": 1.0},
        {"max_bins": 1},
        {"max_bins": None, "binning": "uniform"},
        {"n_jobs": 0},
        {"class_weight": {0: -1}},
        {"criterion": "squared_error"},
        {"estimator": DecisionTreeClassifier},
    ],
    ids=str,
)
def test_values_just_out_of_range_are_named(parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        AdaBoostClassifier(**parameters).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(("name", "meant"), [("SAMME.R", "real"), ("Gentle", "gentle")])
def test_other_spellings_of_an_algorithm(name, meant):
    X, y = noisy_rows(100, 2)
    assert_same_model(booster(name).fit(X, y), booster(meant).fit(X, y))


@pytest.mark.parametrize(
    ("algorithm", "tree"), [("samme", DecisionTreeClassifier), ("r2", DecisionTreeRegressor)]
)
def test_a_plain_tree_runs_on_the_engine_and_its_settings_win(algorithm, tree):
    X, y = noisy_rows(200, 0 if algorithm == "r2" else 2)
    settings = {"max_depth": 4, "min_samples_leaf": 0.05, "max_features": "sqrt"}
    by_tree = booster(algorithm, estimator=tree(**settings), max_depth=2, max_leaf_nodes=3)
    assert_same_model(by_tree.fit(X, y), booster(algorithm, **settings).fit(X, y))


@pytest.mark.parametrize(
    "tree",
    [
        DecisionTreeClassifier(max_depth=1, class_weight="balanced"),
        DecisionTreeClassifier(max_depth=1, ccp_alpha=0.001),
        DecisionTreeClassifier(max_depth=1, splitter="random"),
        ExtraTreeClassifier(max_depth=1),
    ],
    ids=str,
)
def test_a_tree_with_a_setting_that_the_engine_lacks_is_boosted_as_it_is(tree):
    fitted = booster("samme", estimator=tree, n_estimators=2).fit(*noisy_rows(100, 2))
    assert type(fitted[0]) is type(tree)


@pytest.mark.parametrize("max_features", ["sqrt", "log2", 0.01, 0.5, 1.0, 7])
def test_max_features_counts_columns_as_scikit_learn_does(max_features):
    theirs = DecisionTreeClassifier(max_features=max_features).fit(np.eye(35)[:2], [0, 1])
    parameters = checked_parameters(AdaBoostClassifier(max_features=max_features))
    assert as_settings(parameters, 2, 35).tree.max_features == theirs.max_features_


@pytest.mark.parametrize("estimator", [AdaBoostClassifier(), AdaBoostRegressor()])
def test_every_parameter_is_checked_and_described(estimator):
    names = estimator.get_params().keys()
    assert checked_parameters(estimator).keys() == {*names, "task"}
    assert [name for name in names if f"\n{name} : " not in inspect.getdoc(estimator)] == []
