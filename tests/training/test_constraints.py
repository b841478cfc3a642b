"""Directions and limits on interactions hold in every model, and bad ones are refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import assert_same_model
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

import stumpwise
from stumpwise import (
    AdaBoostClassifier,
    AdaBoostClassifierCV,
    AdaBoostRegressor,
    AdaBoostRegressorCV,
)
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.training.variants import VARIANTS

DIRECTIONS = {"up": 1, "down": -1}
SHAPES = [
    {"max_depth": 1},
    {"max_depth": 5, "max_bins": None},
    {"max_depth": None},
    {"max_depth": None, "max_leaf_nodes": 20, "l2_regularization": 2.0, "min_samples_leaf": 3},
    {"max_depth": 7, "splitter": "random", "max_features": 2, "subsample": 0.7},
]


def wavy_table(n_rows=400):
    """No effect is monotone, so a free model breaks every direction."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=["up", "free", "down", "other"])
    town = rng.integers(0, 6, n_rows)
    y = np.sin(3 * X.up) + X.up * (0.5 + X.free) - X.down * (town % 3 - 0.5) + X.other**2
    y += rng.normal(size=n_rows)
    X = X.mask(rng.random(X.shape) < 0.1)
    return X.assign(town=pd.Categorical(town)), (y - y.min()).to_numpy()


def fitted(variant, X, y, **parameters):
    parameters = {"n_estimators": 8, "random_state": 0, "early_stopping": False} | parameters
    if VARIANTS[variant].task is Task.REGRESSION:
        return AdaBoostRegressor(loss=variant, **parameters).fit(X, y)
    return AdaBoostClassifier(algorithm=variant, **parameters).fit(X, y > np.median(y))


def whole_step(model, X):
    """What a model of one round would predict if the round's weight were 1."""
    start = model.model_.intercept[0]
    return start + (model.predict(X) - start) / model.estimator_weights_[0]


def steps_along(model, X, column):
    """[row, step]: how the output changes as one column alone rises."""
    grid = np.sort(X[column].dropna().to_numpy())[::8]
    rows = X.iloc[np.arange(150).repeat(len(grid))].assign(**{column: np.tile(grid, 150)})
    has_classes = hasattr(model, "classes_")
    outputs = model.predict_proba(rows)[:, 1] if has_classes else model.predict(rows)
    return np.diff(outputs.reshape(150, -1))


def assert_monotone(model, X):
    steps = [sign * steps_along(model, X, column) for column, sign in DIRECTIONS.items()]
    assert min(each.min() for each in steps) > -1e-12
    assert max(each.max() for each in steps) > 1e-6


def paths(model):
    """The sets of given columns on the ways down its trees."""
    forest, schema, found = model.model_.forest, model.model_.schema, set()
    waiting = [(root, root, frozenset()) for root in forest.starts[:-1]]
    while waiting:
        root, node, columns = waiting.pop()
        if forest.is_leaf[node]:
            found.add(columns)
            continue
        columns |= set(schema.sources(int(forest.feature[node])))
        waiting += [(root, root + forest.left[node] + side, columns) for side in (0, 1)]
    return found


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_output_never_moves_against_a_direction(variant, shape):
    X, y = wavy_table()
    assert_monotone(fitted(variant, X, y, monotonic_cst=DIRECTIONS, **shape), X)


@pytest.mark.parametrize(("max_leaf_nodes", "n_leaves"), [(None, 512), (700, 700)])
def test_an_unlimited_tree_is_held_to_leaves_that_are_quick_to_order(max_leaf_nodes, n_leaves):
    X, y = wavy_table(2000)
    shape = {"n_estimators": 1, "max_depth": None, "max_leaf_nodes": max_leaf_nodes}
    model = fitted("least_squares", X, y, monotonic_cst=DIRECTIONS, **shape)
    assert model.model_.forest.is_leaf.sum() == n_leaves
    assert_monotone(model, X)


@pytest.mark.parametrize("seed", range(12))
def test_a_deep_tree_is_monotone_at_every_point_of_a_grid(seed):
    rng, levels = np.random.default_rng(seed), [-np.inf, 0, 1, 2, 3, np.inf, np.nan]
    grid = np.stack(np.meshgrid(*[levels] * 4, indexing="ij"), axis=-1).reshape(-1, 4)
    grid = pd.DataFrame(grid).astype({3: "category"}).add_prefix("x")
    grid["x3"] = grid["x3"].cat.rename_categories(list("abcdef"))
    X, directions = grid.sample(600, random_state=seed), [1, -1, seed % 2, 0]
    shape = {"max_depth": None, "splitter": ["best", "random"][seed % 3 == 0]}
    y = rng.normal(size=len(X))
    model = fitted("least_squares", X, y, n_estimators=1, monotonic_cst=directions, **shape)
    outputs = model.predict(grid).reshape(7, 7, 7, 7)
    assert len(np.unique(outputs)) > 20
    for axis, direction in enumerate(directions):
        assert (direction * np.diff(outputs.take(range(6), axis), axis=axis)).min() >= 0


def test_a_free_model_does_move_against_them():
    X, y = wavy_table()
    assert steps_along(fitted("least_squares", X, y), X, "up").min() < -0.1


@pytest.mark.parametrize("criterion", ["entropy", "error"])
def test_directions_hold_under_any_criterion_and_weights(criterion):
    X, y = wavy_table()
    model = AdaBoostClassifier(
        criterion=criterion, max_depth=4, undersample=True, monotonic_cst=DIRECTIONS, random_state=0
    )
    assert_monotone(model.fit(X, y > np.quantile(y, 0.7), np.arange(len(y)) % 4), X)


def test_sparse_rows_give_the_dense_rows_model():
    X, y = wavy_table()
    X = X.iloc[:, :4].fillna(0).round(1).to_numpy()
    given = {"monotonic_cst": [1, 0, -1, 0], "interaction_cst": "pairwise", "max_bins": 255}
    dense, thin = (fitted("least_squares", each, y, **given) for each in (X, sparse.csr_array(X)))
    assert_allclose(thin.predict(X), dense.predict(X))


@pytest.mark.parametrize("kind", ["number", "category"])
def test_a_tree_that_keeps_to_the_directions_is_left_as_it_is(kind):
    """The low side of the first split overtops the high side, but only in other rows."""
    X = pd.DataFrame({"up": [0, 0, 0, 1, 1, 1], "other": [0, 1, 2, 0, 1, 2]})
    X = X.astype({"other": "category"}) if kind == "category" else X
    sizes = [20, 20, 1, 20, 20, 1]
    X, y = X.iloc[np.arange(6).repeat(sizes)], np.repeat([0.0, 0, 10, 6, 6, 16], sizes)
    model = fitted("least_squares", X, y, n_estimators=1, max_depth=2, monotonic_cst={"up": 1})
    assert model.model_.forest.feature[0] == 0
    assert_allclose(model.predict(X), y, atol=1e-9)


def test_leaves_out_of_order_get_their_weighted_mean():
    X = np.array([[0, 0]] * 8 + [[0, 1]] * 3 + [[1, 1]] + [[1, 0]] * 8)
    y = np.array([0.0] * 8 + [6] * 3 + [2] + [10] * 8)
    model = fitted("least_squares", X, y, n_estimators=1, max_depth=2, monotonic_cst=[1, 0])
    assert_allclose(whole_step(model, [[0, 0], [0, 1], [1, 1], [1, 0]]), [0, 5, 5, 10], atol=1e-9)


def test_a_median_tree_gets_back_the_spread_that_pooling_took():
    X = np.array([[0, 0]] * 8 + [[0, 1]] * 3 + [[1, 1]] + [[1, 0]] * 8)
    y = np.array([0.0] * 8 + [5] * 3 + [1] + [10] * 8)
    given = {"n_estimators": 1, "max_depth": 2, "monotonic_cst": [1, 0]}
    pooled = whole_step(fitted("least_squares", X, y, **given), X)
    spread = fitted("linear", X, y, resample=False, **given).predict(X)
    assert_allclose(spread[[0, -1]], [0, 10], atol=1e-9)  # never beyond the free leaves
    assert y.mean() > pooled[8] > spread[8] == spread[11]


@pytest.mark.parametrize("variant", ["least_squares", "huber", "quantile", "poisson"])
def test_true_directions_lower_the_error_at_the_default_rate(variant):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4))
    signal = 10 + X[:, 0] - np.tanh(X[:, 1]) + np.sin(2 * X[:, 2])
    y = signal[:1000] + 0.3 * rng.normal(size=1000)
    models = [
        fitted(variant, X[:1000], y, n_estimators=50, monotonic_cst=each)
        for each in ([1, -1, 0, 0], None)
    ]
    directed, free = (np.mean((each.predict(X) - signal)[1000:] ** 2) for each in models)
    assert directed < free


@pytest.mark.parametrize("variant", ["least_squares", "real", "gentle", "logit"])
def test_only_long_steps_along_a_direction_are_cut(variant):
    X, y = wavy_table()
    given = {"n_estimators": 20, "max_depth": 1, "monotonic_cst": DIRECTIONS}
    model = fitted(variant, X, y + 3 * X.up.fillna(0).clip(-2, 2), **given)
    forest, weights = model.model_.forest, model.estimator_weights_
    directed = np.isin(forest.feature[forest.starts[:-1]], [0, 2])
    assert set(weights[~directed]) == {1}
    assert 0.3 <= weights[directed].min() < 0.5
    slow = fitted(variant, X, y + 3 * X.up.fillna(0), learning_rate=0.3, **given)
    assert set(slow.estimator_weights_) == {0.3}


@pytest.mark.parametrize("missing", [-5.0, 5.0])
def test_missing_values_have_no_place_in_the_order(missing):
    X, y = np.array([[0], [1], [2], [np.nan]]), np.array([0, 0, 0, missing])
    model = fitted("least_squares", X, y, n_estimators=1, max_depth=1, monotonic_cst=[1])
    assert_allclose(model.predict(X), y, atol=1e-9)


@pytest.mark.parametrize("dtype", [bool, "boolean", object])
@pytest.mark.parametrize("given", [{"smoker": 1}, [0, 1], pd.Series({"smoker": 1, "member": 0})])
def test_a_boolean_rises_from_false_to_true(dtype, given):
    X = pd.DataFrame({"member": [0, 0, 1, 1], "smoker": [0, 1, 0, 1]}).astype(bool).astype(dtype)
    model = fitted("least_squares", X, [2, 0, 10, 14], n_estimators=1, monotonic_cst=given)
    assert [column.kind for column in model.model_.schema.columns] == ["category", "number"]
    assert_allclose(whole_step(model, X), [1, 1, 10, 14])
    assert_allclose(whole_step(model, X[3:]), [14])


def test_a_stump_takes_the_best_split_that_goes_the_right_way():
    X, y = np.arange(6.0)[:, None], np.array([9.0, 9, 0, 0, 0, 5])
    model = fitted("least_squares", X, y, n_estimators=1, max_depth=1, monotonic_cst=[1])
    assert_allclose(whole_step(model, X), [3.6] * 5 + [5])


@pytest.mark.parametrize("variant", ["samme", "real", "logit", "linear", "least_squares"])
def test_a_direction_that_the_rows_contradict_gives_a_constant(variant):
    X = np.arange(40.0)[:, None]
    assert len(set(fitted(variant, X, X[:, 0], monotonic_cst=[-1]).predict(X))) == 1


@pytest.mark.parametrize("shape", SHAPES[1:], ids=str)
@pytest.mark.parametrize("variant", ["samme", "logit", "linear"])
def test_no_path_mixes_columns_that_may_not_interact(variant, shape):
    X, y = wavy_table()

    def paths_under(limit):
        return paths(fitted(variant, X, y, interaction_cst=limit, **shape))

    assert max(map(len, paths_under("no_interactions"))) == 1
    assert max(map(len, paths_under("pairwise"))) == 2
    found = paths_under([{0, 1}, ["free", "down"]])
    assert all(path <= {0, 1} or path <= {1, 2} or path <= {3, 4} for path in found)
    assert max(map(len, found)) == 2


def test_many_sets_and_many_classes():
    X, y = wavy_table()
    sets = [[j % 5] for j in range(63)] + [[0, 1], [2, 4]]
    model = AdaBoostClassifier(algorithm="logit", max_depth=4, interaction_cst=sets)
    found = paths(model.fit(X, np.digitize(y, np.quantile(y, [0.3, 0.6]))))
    assert {tuple(sorted(path)) for path in found if len(path) > 1} == {(0, 1), (2, 4)}


@pytest.mark.parametrize("shape", SHAPES[1:], ids=str)
def test_constraints_that_rule_nothing_out_change_nothing(shape):
    X, y = wavy_table()
    idle = {"monotonic_cst": [0] * 5, "interaction_cst": [range(5)]}
    assert_same_model(fitted("real", X, y, **shape, **idle), fitted("real", X, y, **shape))


def test_a_derived_column_interacts_as_its_sources_do():
    X, y = wavy_table()
    derived = [["sum", "up", "free"], ["mean", "town"]]
    model = fitted("least_squares", X, y, max_depth=5, derived=derived, interaction_cst="pairwise")
    assert {5, 6} <= set(model.model_.forest.feature)
    assert max(map(len, paths(model))) == 2


@pytest.mark.parametrize("search", [AdaBoostClassifierCV, AdaBoostRegressorCV])
def test_an_averaged_model_obeys_both(search):
    X, y = wavy_table(300)
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(X)) % 50, "D")
    y = y + 3 * (X.day.dt.day_of_week.to_numpy() > 4)
    fixed = {"monotonic_cst": DIRECTIONS | {"day": 1}, "interaction_cst": [[0, 1, 3], [2, 4]]}
    model = search(fixed=fixed, random_state=0)
    model.fit(X, y if search is AdaBoostRegressorCV else y > np.median(y))
    assert_monotone(model, X)
    assert steps_along(model, X, "day").min() > -1e-12
    assert all(path <= {0, 1, 3} or path <= {2, 4} or path == {5} for path in paths(model))


def test_a_tree_with_directions_runs_on_the_engine():
    X, y = wavy_table()
    tree = DecisionTreeRegressor(max_depth=4, monotonic_cst=np.array([1, 0, -1, 0, 0]))
    own = fitted("linear", X, y, max_depth=4, monotonic_cst=DIRECTIONS)
    assert_same_model(fitted("linear", X, y, estimator=tree), own)
    plain = DecisionTreeRegressor(max_depth=4)
    assert_same_model(fitted("linear", X, y, estimator=plain, monotonic_cst=DIRECTIONS), own)


def test_a_saved_model_goes_on_under_its_constraints_but_takes_no_new_direction(tmp_path):
    X, y = wavy_table()
    given = {"monotonic_cst": DIRECTIONS, "interaction_cst": [{0, 1}, np.array([2, 4])]}
    fitted("least_squares", X, y, n_estimators=4, **given).save(tmp_path / "model.json")
    model = stumpwise.load(tmp_path / "model.json").set_params(warm_start=True, n_estimators=8)
    whole = fitted("least_squares", X, y, **given)
    assert_array_equal(model.fit(X, y).model_.forest.feature, whole.model_.forest.feature)
    with pytest.raises(InputError, match="warm_start cannot go on with different directions"):
        model.set_params(monotonic_cst={"free": 1}).fit(X, y)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"monotonic_cst": {"town": 1}}, "'town' a direction, but it is a category"),
        ({"monotonic_cst": {"upp": 1}}, "no column 'upp'"),
        ({"monotonic_cst": {"up": 2}}, "has 2 for 'up'"),
        ({"monotonic_cst": {"up": "+"}}, "1 for increasing"),
        ({"monotonic_cst": [1, 0]}, "2 entries, but X has 5 columns"),
        ({"monotonic_cst": "up"}, "a dict by column name"),
        ({"monotonic_cst": {"up": 1}, "estimator": Ridge()}, "this Ridge is boosted as it is"),
        ({"monotonic_cst": {"up": 1}, "derived": [["ratio", 1, 0]]}, "'free / up' comes from"),
        (
            {"monotonic_cst": {"up": 1}, "estimator": DecisionTreeRegressor(monotonic_cst=[0] * 5)},
            "set here and in `estimator`",
        ),
        ({"interaction_cst": "none"}, '"no_interactions"'),
        ({"interaction_cst": [0, 1]}, "each entry is a list"),
        ({"interaction_cst": ["up", "down"]}, "each entry is a list"),
        ({"interaction_cst": [[0, 5]]}, "no column 5"),
        ({"interaction_cst": "pairwise", "estimator": Ridge()}, "needs the built-in trees"),
        ({"interaction_cst": [[0, 2]], "derived": [["ratio", 0, 1]]}, "keeps apart"),
        ({"interaction_cst": "no_interactions", "derived": [["sum", 0, 1]]}, "keeps apart"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_constraint_is_named(parameters, message):
    with pytest.raises(InputError, match=message):
        AdaBoostRegressor(**parameters).fit(*wavy_table(50))


@pytest.mark.parametrize(
    "model",
    [
        AdaBoostClassifier(monotonic_cst={"up": 1}),
        AdaBoostClassifierCV(fixed={"monotonic_cst": {"up": 1}}),
    ],
)
def test_a_direction_needs_two_classes(model):
    with pytest.raises(InputError, match="needs two classes or a quantity, but y has 3"):
        model.fit(wavy_table(60)[0], np.arange(60) % 3)
