import io
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from stumpwise import AdaBoostClassifier, AdaBoostClassifierCV, AdaBoostRegressor, plot, trace
from stumpwise.errors import InputError

pytestmark = [pytest.mark.usefixtures("pyplot"), pytest.mark.filterwarnings("ignore:Glyph")]

AWKWARD = ["<b>x</b>", "$a_1$", "收入", "_$\\frac$"]


def texts_drawn(figure):
    """A formula would come out in pieces, and without its dollar signs."""
    svg = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    texts = ElementTree.fromstring(svg.getvalue()).iterfind(".//{*}text")
    return "\n".join(text.text or "" for text in texts)


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


@pytest.fixture(scope="module")
def two():
    X, y = make_blobs(300, 3, centers=2, cluster_std=5, random_state=0)
    return AdaBoostClassifier(n_estimators=30).fit(X[:150], y[:150]), X, y


@pytest.fixture(scope="module")
def awkward():
    X, y = make_blobs(200, 2, centers=4, cluster_std=1, random_state=0)
    X, y = pd.DataFrame(X, columns=AWKWARD[1:3]), np.array(AWKWARD)[y]
    return AdaBoostClassifier(n_estimators=10, max_depth=2).fit(X, y), X, y


def test_error_by_round_marks_the_best_held_out_round(two):
    model, X, y = two
    figure = plot.error_by_round(model, X[:150], y[:150], X[150:], y[150:])
    training, held_out, best = figure.axes[0].lines
    errors = 1 - np.array(list(model.staged_score(X[150:], y[150:])))
    np.testing.assert_allclose(held_out.get_ydata(), errors)
    assert training.get_ydata()[-1] == pytest.approx(1 - model.score(X[:150], y[:150]))
    assert best.get_xydata().tolist() == [[errors.argmin() + 1, pytest.approx(errors.min())]]
    assert training.get_linestyle() != held_out.get_linestyle()


def test_the_margins_curve_passes_the_error_at_zero(two):
    model, X, y = two
    curves = plot.margins(model, X, y, rounds=[1, 30]).axes[0].lines
    for curve, n_rounds in zip(curves, [1, 30], strict=False):
        height = curve.get_ydata()[curve.get_xdata() < 0][-1]
        assert height == pytest.approx(1 - model.truncate(n_rounds).score(X, y))


def test_scores(two):
    model, X, y = two
    auc = roc_auc_score(y, model.decision_function(X))
    assert legend(plot.roc(model, X, y)) == [f"1 (AUC {auc:.3f})"]
    cells = [int(text.get_text()) for text in plot.confusion_matrix(model, X, y).axes[0].texts]
    assert cells == confusion_matrix(y, model.predict(X)).ravel().tolist()
    came_true = plot.calibration(model, X, y, n_bins=1).axes[0].lines[0].get_ydata()
    assert came_true.tolist() == [y.mean()]


def test_the_rarest_of_very_many_classes_share_a_row():
    X, y = make_blobs(800, centers=40, random_state=0)
    figure = plot.confusion_matrix(DecisionTreeClassifier().fit(X, y), X, y)
    np.testing.assert_array_equal(figure.axes[0].images[0].get_array(), np.eye(30))


@pytest.mark.parametrize("as_given", [np.asarray, scipy.sparse.csr_array])
def test_the_effect_of_stumps_is_their_exact_step_function(two, as_given):
    model, X, _ = two
    column = int(model.feature_importances_.argmax())
    line = plot.effect(model, as_given(X), column).axes[0].lines[0]
    edges, heights = line.get_xdata(), line.get_ydata()
    splits = [tree.tree_ for tree in model if tree.tree_.feature[0] == column]
    assert edges[1:-1].tolist() == sorted({split.threshold[0] for split in splits})
    assert line.get_drawstyle() == "steps-pre"
    for cells in (edges[1:], np.nextafter(edges[:-1], np.inf)):
        rows = np.tile(X[0], (len(cells), 1))
        rows[:, column] = cells
        np.testing.assert_allclose(np.diff(heights[1:]), np.diff(model.model_.log_odds(rows)))


def test_effects_of_categories_dates_and_gaps():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "$kind$": rng.choice([*AWKWARD, None], 300),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(900, size=300), "D"),
            "gappy": np.where(rng.random(300) < 0.3, np.nan, 1.0),
        }
    )
    y = 10.0 * (X["$kind$"] == "收入") + X["gappy"].isna() * 3 + X["day"].dt.year
    model = AdaBoostRegressor(max_depth=5, random_state=0).fit(X, y)
    figure = plot.effects(model, X, list(X))
    kinds, _, gappy = figure.axes
    assert kinds.get_yticklabels()[-1].get_text() == "收入"
    assert np.ptp(kinds.lines[0].get_xdata()) == pytest.approx(10, abs=0.2)
    assert gappy.lines[-1].get_ydata()[0] - gappy.lines[0].get_ydata()[0] == pytest.approx(
        3, abs=0.2
    )
    assert {*AWKWARD, "$kind$", "(missing)", "2025", "if missing"} <= set(
        texts_drawn(figure).split("\n")
    )


def test_importances_are_drawn_largest_first(two):
    model, X, _ = two
    shapley = np.abs(model.explain(X).values).mean(axis=0)
    for rows, sizes in [(None, model.feature_importances_), (X, shapley / shapley.sum())]:
        ax = plot.importances(model, rows, top=2).axes[0]
        assert [bar.get_width() for bar in ax.patches] == pytest.approx(sorted(sizes)[:0:-1])
        assert ax.get_yticklabels()[0].get_text() == f"x{sizes.argmax()}"


def test_points_are_sized_by_their_weights_going_into_the_round():
    X, y = make_blobs(40, centers=2, cluster_std=2, random_state=0)
    model = AdaBoostClassifier(n_estimators=6).fit(X, y)
    panels = plot.boosting_in_2d(model, X, y, rounds=[1, 3]).axes
    first, third = (
        np.concatenate([c.get_sizes() for c in ax.collections[-2:]]) for ax in panels[:2]
    )
    weights = np.exp(-(2 * y - 1) * model.truncate(2).votes(X))[np.argsort(y, kind="stable")]
    np.testing.assert_allclose(third / first, weights / weights.mean())
    with pytest.raises(InputError, match="rows that the estimator was fitted on"):
        plot.boosting_in_2d(model, X[:20], y[:20])


@pytest.mark.parametrize("labels", ["aaabbbaaab", "aaabbbcccb"])
def test_one_column_shows_each_stump_and_then_the_whole(labels):
    X, y = np.arange(10.0)[:, None], list(labels)
    model = AdaBoostClassifier(n_estimators=3).fit(X, y)
    *steps, last = plot.boosting_in_1d(model, X, y).axes
    for ax, stump in zip(steps, model, strict=True):
        x, predicted = ax.lines[-1].get_data()
        assert (model.classes_[predicted] == stump.predict(x[:, None])).all()
    x, curve = last.lines[-1].get_data()
    votes = model.votes(x[:, None])
    assert (curve == (votes if votes.ndim == 1 else votes.argmax(axis=1))).all()


def test_the_heaviest_rows_weights_are_drawn(two):
    model, X, y = two
    record = trace(model, X, y)
    weights = np.column_stack([record.start_weights, *(each.weights for each in record.rounds)])
    ax = plot.row_weights(record, top=5).axes[0]
    rows = [int(label.get_text()) - 1 for label in ax.get_yticklabels()]
    np.testing.assert_array_equal(ax.images[0].get_array(), weights[rows])
    assert weights[rows].sum() == pytest.approx(np.sort(weights.sum(axis=1))[-5:].sum())


def test_validation_curve(two):
    _, X, y = two
    tree = DecisionTreeClassifier(random_state=0)
    held_out, training, _ = plot.validation_curve(tree, X, y, "max_depth", [1, None]).axes[0].lines
    assert held_out.get_ydata()[1] == pytest.approx(1 - cross_val_score(tree, X, y).mean())
    assert training.get_ydata()[1] == 0


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (plot.roc, AWKWARD),
        (plot.precision_recall, AWKWARD),
        (plot.confusion_matrix, AWKWARD),
        (plot.boosting_in_2d, AWKWARD),
        (lambda model, X, y: plot.effect(model, X, "$a_1$"), AWKWARD),
        (lambda model, X, y: plot.importances(model), AWKWARD[1:3]),
        (
            lambda model, X, y: plot.under_and_overfitting(
                model, X[["收入"]], y, "max_depth", [1], cv=2
            ),
            AWKWARD,
        ),
    ],
)
def test_names_and_labels_appear_as_typed(awkward, draw, expected):
    drawn = texts_drawn(draw(*awkward))
    assert [text for text in expected if text not in drawn] == []


def test_a_given_axes_is_used_and_pyplot_left_alone(two, pyplot):
    model, X, y = two
    regressor = AdaBoostRegressor(n_estimators=3, random_state=0).fit(X[:, :1], X[:, 1])
    of_classes = [plot.error_by_round, plot.margins, plot.roc, plot.precision_recall]
    calls = [(draw, model, X, y) for draw in (*of_classes, plot.calibration, plot.confusion_matrix)]
    calls += [(plot.importances, model), (plot.effect, model, X, 0)]
    for draw in (plot.error_by_round, plot.predicted_against_true, plot.against_one_tree):
        calls.append((draw, regressor, X[:, :1], X[:, 1]))
    for draw, *arguments in calls:
        ax = Figure().subfigures().add_subplot()
        assert draw(*arguments, ax=ax) is ax.figure.figure
        assert ax.has_data()
    assert pyplot.get_fignums() == []


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda model, X, y: plot.boosting_in_2d(model, X, y), "X has 3"),
        (lambda model, X, y: plot.predicted_against_true(model, X, y), "needs a regressor"),
        (lambda model, X, y: plot.effect(model, X, "age"), "no column 'age'"),
        (lambda model, X, y: plot.margins(model, X, y, rounds=[31]), "from 1 to 30"),
        (lambda model, X, y: plot.roc(model, X, y + 1), "but the classes are"),
        (lambda model, X, y: plot.roc(model, X, y * 0), "one class"),
        (lambda model, X, y: plot.error_by_round(model), "nothing to draw"),
        (lambda model, X, y: plot.row_weights(model), "draws a trace"),
        (lambda model, X, y: plot.error_bound(trace(AdaBoostRegressor(), X, y)), "no normaliser"),
        (lambda model, X, y: plot.importances(DecisionTreeClassifier().fit(X, y)), "stumpwise"),
    ],
)
def test_mistakes_are_named(two, draw, message):
    with pytest.raises(InputError, match=message):
        draw(*two)


def test_an_unfitted_estimator_is_refused():
    with pytest.raises(NotFittedError):
        plot.importances(AdaBoostClassifier())


@pytest.mark.parametrize("figure", [plot.roc, plot.confusion_matrix, plot.importances])
def test_control_characters_are_spelled_out_in_well_formed_svg(figure):
    X, y = pd.DataFrame({"x\x1b": range(20)}), ["a\x07"] * 10 + ["b\x1b"] * 10
    model, svg = AdaBoostClassifier(n_estimators=1).fit(X, y), io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure(model, X, *[y] * (figure is not plot.importances)).savefig(svg, format="svg")
    assert r"\x1b" in "".join(ElementTree.fromstring(svg.getvalue()).itertext())


def test_curves_of_many_classes_are_few_and_name_the_weakest():
    y = np.arange(600) // 3
    X = (y + np.random.default_rng(0).normal(size=600))[:, None]
    model = AdaBoostClassifier(n_estimators=3, max_depth=4).fit(X, y)
    ax = plot.precision_recall(model, X, y).axes[0]
    probabilities = model.predict_proba(X)
    weakest = min(average_precision_score(y == k, probabilities[:, k]) for k in range(200))
    assert len(ax.lines) < 40
    assert f"(AP {weakest:.3f})" in ax.get_legend().get_texts()[0].get_text()


def test_the_lone_tree_has_the_best_splits_though_the_boosted_ones_are_random():
    X = np.arange(100.0)[:, None]
    y = 1.0 * (X[:, 0] > 30)
    model = AdaBoostRegressor(splitter="random", max_depth=1, loss="least_squares").fit(X, y)
    x, heights = plot.against_one_tree(model, X, y).axes[0].lines[1].get_data()
    assert (heights == (x > 30.5)).all()


def test_a_lone_name_or_round_stands_for_a_list(two):
    model, X, y = two
    assert len(plot.effects(model, X, "x1").axes) == len(plot.scorecard(model, "x1").axes) == 1
    assert legend(plot.margins(model, X, y, 5)) == ["5 rounds"]
    with pytest.raises(InputError, match="list of columns is empty"):
        plot.effects(model, X, [])


def test_an_average_has_no_rounds_to_draw(two):
    X, y = two[1][:60, :2], two[2][:60]
    with pytest.raises(InputError, match="is an average"):
        plot.boosting_in_2d(AdaBoostClassifierCV(cv=2, random_state=0).fit(X, y), X, y)


@pytest.mark.parametrize("first", ["0001-01-01", "2019-01-01", "9999-12-30"])
@pytest.mark.parametrize("max_depth", [1, 2])
def test_dates_that_stand_for_never_are_drawn(first, max_depth):
    days = np.array([first, "9999-12-29" if first[0] == "9" else "2020-01-01", "9999-12-31"])
    X = pd.DataFrame({"end": np.tile(days.astype("datetime64[s]"), 10)})
    model = AdaBoostRegressor(loss="least_squares", max_depth=max_depth).fit(X, np.arange(30) % 3)
    for figure in (plot.effect(model, X, "end"), plot.scorecard(model)):
        assert "end" in texts_drawn(figure)
