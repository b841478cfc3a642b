"""What each part of the report measures and draws."""

from functools import partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise import plot
from stumpwise.explain.shapley import mean_absolute_values
from stumpwise.model.model import Model
from stumpwise.plot.columns import draw_importances
from stumpwise.plot.rounds import (
    Measure,
    draw_errors,
    error_measure,
    staged_errors,
    staged_log_losses,
)
from stumpwise.report.evidence import Evidence, known_rows
from stumpwise.report.figures import Picture, picture
from stumpwise.report.verdict import TOO_FEW_ROWS, Verdict, judge
from stumpwise.training.variants.quantile import predicted_quantile

_MOST_ROWS_DRAWN, _MOST_VOTES_DRAWN = 50_000, 2_000_000
_MOST_BARS, _MOST_EFFECTS, _MOST_CONFUSIONS = 12, 5, 8
_NODE_VISITS = 2e8  # a few seconds of Shapley values


class Drivers(NamedTuple):
    shares: NDArray[np.float64]  # of the mean absolute Shapley values, for each column
    ranking: NDArray[np.intp]  # of the columns that the model uses
    n_rows: int
    pictures: list[Picture]


def most_rows_drawn(model: Model) -> int:
    return min(_MOST_ROWS_DRAWN, _MOST_VOTES_DRAWN // max(model.n_classes, 1))


def quality_pictures(evidence: Evidence) -> list[Picture]:
    model = evidence.scored_model
    every, some = (
        known_rows(model, evidence.scored_rows, n) for n in (None, most_rows_drawn(model))
    )
    estimator = evidence.estimator(model)

    def of(figure: Any, title: str, caption: str, rows: Any = some, height: float = 3.6) -> Picture:
        return picture(title, caption, partial(figure, estimator, rows.X, rows.y), height)

    if model.classes is None:
        ideal = "A perfect model would put all on the line."
        if level := predicted_quantile(model):
            ideal = f"The prediction should be above the truth for {level * 100:g}% of them."
        caption = f"Each dot is one of up to 2,000 rows. {ideal}"
        return [of(plot.predicted_against_true, "Predicted against true", caption)]
    caption = "Rows on the diagonal were predicted correctly. Darker is more of the true class."
    height = 3.6 if model.n_classes <= 4 else 4.1
    pictures = [of(plot.confusion_matrix, "Confusion matrix", caption, every, height)]
    if len(set(some.y.tolist())) < 2:
        return pictures
    each = " Each class is taken against the rest." * (model.n_classes > 2)
    calibration = "Dots on the diagonal mean that a stated 70% comes true 70% of the time."
    reliability = partial(plot.calibration, n_bins=int(np.clip(len(some) // 30, 3, 10)))
    roc = "Cases found against false alarms, as the cut-off moves. Top left is best."
    precision = "How many flagged rows are right, against how many cases are found."
    return [
        *pictures,
        of(reliability, "Can the probabilities be trusted?", calibration, height=height),
        of(plot.roc, "ROC curve", roc + each),
        of(plot.precision_recall, "Precision and recall", precision + each),
    ]


def commonest_confusions(evidence: Evidence) -> list[tuple[Any, Any, int]]:
    """True label, predicted label and rows, where the matrix is too large to print its counts."""
    scores = evidence.scores
    return scores.commonest_confusions(_MOST_CONFUSIONS) if len(scores.labels or ()) > 10 else []


def fit_verdict(evidence: Evidence) -> tuple[Verdict, list[Picture]]:
    model = evidence.scored_model
    estimator, scores = evidence.estimator(model), evidence.scores
    # A rare class is hardly ever predicted, so the error would be flat.
    measure: Measure = "log_loss" if scores.has_rare_class else error_measure(estimator)
    staged = staged_log_losses if scores.has_rare_class else staged_errors
    name = {"given": "these rows", "test": "test"}.get(evidence.scored_on, "held out")
    parts = {"training": evidence.fitted_rows}
    if evidence.scored_on != "training":
        parts[name] = evidence.scored_rows
    drawn = {
        key: known_rows(model, rows, most_rows_drawn(model)) for key, rows in parts.items() if rows
    }
    curves = {key: staged(estimator, r.X, r.y, r.weights) for key, r in drawn.items()}

    verdict, by_terms = TOO_FEW_ROWS, model.step_errors is not None
    if name in curves:
        n_rows = len(drawn[name])
        n_telling = ceil(n_rows * scores["error"].baseline) if scores.has_rare_class else n_rows
        judged = scores[measure].baseline, scores.standing, n_telling, measure
        verdict = judge(curves[name], curves.get("training"), *judged, by_terms)
    title = "Log loss" if scores.has_rare_class else "Error"
    caption = (
        f"Each round adds one tree. A model overfits when its {title.lower()} on new rows turns "
        "upward."
    )
    if by_terms:
        caption = "Each round adds one term of the scorecard, the largest first."
    pictures = [picture(f"{title} by round", caption, partial(draw_errors, curves, measure, name))]
    if model.n_classes:
        key, rows = next(iter(drawn.items()))
        whose = "the training rows" if key == "training" else "these rows"
        caption = f"How clearly the true class wins the vote on {whose}. Further right is surer."
        draw = partial(plot.margins, estimator, rows.X, rows.y)
        pictures.append(picture("Margins", caption, draw))
    return verdict, pictures


def drivers(evidence: Evidence) -> Drivers:
    model = evidence.model
    visits = len(model.trees("A report").feature) * (1 if model.output.adds_up else 25)
    few = known_rows(model, evidence.rows, int(np.clip(_NODE_VISITS / visits, 100, 2_000)))
    sizes = mean_absolute_values(model, few.X, evidence.n_threads)
    ranking = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    if not len(ranking):
        return Drivers(sizes, ranking, len(few), [])

    bars = partial(draw_importances, model, sizes, "influence", min(len(ranking), _MOST_BARS))
    caption = "How far each column moves a row's result, on average, as a share of all columns."
    pictures = [picture("Influence of each column", caption, bars)]
    estimator, rows = (
        evidence.estimator(model),
        known_rows(model, evidence.rows, most_rows_drawn(model)),
    )
    for column in ranking[:_MOST_EFFECTS].tolist():
        draw = partial(plot.effect, estimator, rows.X, column, "probability")
        pictures.append(picture(f"Effect of {model.schema.columns[column].name}", "", draw))
    return Drivers(sizes / sizes.sum(), ranking, len(few), pictures)
