"""How good a model is on some rows, beside the best constant answer for those rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.analysis import confidence
from stumpwise.analysis.confidence import FEW_EVENTS, ConfidenceInterval, Sampling
from stumpwise.analysis.labelled_rows import LabelledRows, joined, spans_of_time
from stumpwise.array_types import Floats
from stumpwise.data.fingerprints import scrambled
from stumpwise.data.splits import units_of
from stumpwise.model.model import Model
from stumpwise.training.variants.quantile import pinball_losses, predicted_quantile

# "ranks": only its order of the rows is clearly better than chance. "promising": it seems to be,
# but a rare class has too few rows to prove it.
Standing = Literal["beats", "ranks", "promising", "unclear", "too few"]

FEWEST_ROWS, FEWEST_UNITS = 10, 5
_RARE = 0.15  # of the rows
_THRESHOLDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
_MOST_THRESHOLDS = 6
_PROMISING_AREA = 0.6


class Score(NamedTuple):
    key: str
    title: str
    model: float
    baseline: float
    is_share: bool = False


class AtThreshold(NamedTuple):
    """What it would do to flag the rows whose probability of the positive class is this or more."""

    threshold: float
    flagged: float  # as a share of all rows
    recall: float
    precision: float
    false_alarms: int  # rows


@dataclass(frozen=True, eq=False)
class Scores:
    n_rows: int
    baseline: str  # what it answers, in words
    scores: list[Score]  # the first is the main one
    interval: ConfidenceInterval  # 95%, of the main score on other rows like these
    standing: Standing  # against the baseline
    labels: list[Any] | None = None  # the model's classes, then any that it never saw
    confusion: NDArray[np.int64] | None = None  # rows counted by [true, predicted] label
    positive: Any = None  # a label, with two classes
    thresholds: Sequence[AtThreshold] = ()
    auc_interval: ConfidenceInterval | None = None

    def __getitem__(self, key: str) -> Score:
        return {score.key: score for score in self.scores}[key]

    @property
    def has_rare_class(self) -> bool:
        """One of two classes is so rare that the error says little."""
        return bool(self.thresholds) and self["error"].baseline < _RARE

    def as_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = {"rows": self.n_rows}
        record |= {score.key: score.model for score in self.scores}
        record |= {"interval": self.interval, "beats_baseline": self.standing == "beats"}
        record["baseline"] = {"answers": self.baseline} | {s.key: s.baseline for s in self.scores}
        if self.confusion is not None:
            record |= {"labels": self.labels, "confusion": self.confusion.tolist()}
        if self.positive is not None:
            record["positive"] = self.positive
            record["thresholds"] = [each._asdict() for each in self.thresholds]
        return record

    def commonest_confusions(self, most: int) -> list[tuple[Any, Any, int]]:
        """True label, predicted label and rows."""
        labels, confusion = self.labels, self.confusion
        if labels is None or confusion is None:
            return []
        mistakes = [(i, j) for i, j in np.argwhere(confusion).tolist() if i != j]
        worst = sorted(mistakes, key=lambda cell: -confusion[cell])[:most]
        return [(labels[i], labels[j], int(confusion[i, j])) for i, j in worst]


class Answers(NamedTuple):
    """All that scoring needs of each row, so that a folder's can be brought to one place."""

    y: NDArray[Any]
    predicted: NDArray[Any]
    of_truth: Floats | None  # the probability of the row's own class
    of_positive: Floats | None
    weights: Floats | None
    units: NDArray[np.uint64]
    times: Floats | None
    bounds: Floats | None  # of the prediction interval: [rows, 2]


def score(model: Model, rows: LabelledRows, n_threads: int = 1) -> Scores:
    """Scores follow the rows' weights, if there are any."""
    return score_answers(model, [answers(model, rows, n_threads)])


def answers(model: Model, rows: LabelledRows, n_threads: int = 1) -> Answers:
    of_truth = of_positive = bounds = None
    if model.classes is None:
        predicted = model.predict(rows.X, n_threads)
        if model.interval is not None:
            bounds = model.interval_around(predicted, rows.X, n_threads)
    else:
        votes = model.votes(rows.X, n_threads)
        predicted, probabilities = (
            model.classes[model.winners_of(votes)],
            model.probabilities_of(votes),
        )
        of_truth = probabilities[np.arange(len(rows)), rows.targets(model.classes)]
        of_positive = probabilities[:, model.positive].copy() if model.n_classes == 2 else None
    if rows.groups is None:
        copies = units_of(model.schema.encode_given(rows.X, n_threads), rows.targets())
        units = scrambled(copies, int(rows.rows[0]))  # apart from another file's
    else:
        units = rows.group_keys()
    return Answers(
        rows.y, predicted, of_truth, of_positive, rows.weights, units, rows.times, bounds
    )


def score_answers(model: Model, parts: list[Answers]) -> Scores:
    given = Answers(*map(joined, zip(*parts, strict=True)))
    weights = np.ones(len(given.y)) if given.weights is None else given.weights
    units: NDArray[Any] = given.units
    if given.times is not None and (given.y != given.predicted).any():  # mistakes come in runs
        units = spans_of_time(given.times)
    sampling = Sampling(weights, np.unique(units, return_inverse=True)[1])
    if model.classes is not None:
        return _class_scores(model, given, sampling)
    scores = _regression_scores(given.y, given.predicted, sampling, predicted_quantile(model))
    if model.interval is None or given.bounds is None:
        return scores
    of_bounds = _bound_scores(given.y, given.bounds, model.interval.coverage, sampling)
    return replace(scores, scores=[*scores.scores, *of_bounds])


def _class_scores(model: Model, given: Answers, sampling: Sampling) -> Scores:
    labels = list(dict.fromkeys([*np.asarray(model.classes).tolist(), *given.y.tolist()]))
    position_of, n_labels = {label: k for k, label in enumerate(labels)}, len(labels)
    truth, predicted = (
        np.array([position_of[label] for label in each.tolist()])
        for each in (given.y, given.predicted)
    )
    totals, wrong = np.bincount(truth, sampling.weights, n_labels), truth != predicted
    shares = totals / totals.sum()
    present, commonest = shares > 0, int(shares.argmax())
    recalls = np.bincount(truth, sampling.weights * ~wrong, n_labels)[present] / totals[present]
    scores = [
        Score("error", "error", sampling.mean(wrong), sampling.mean(truth != commonest), True),
        Score("balanced_accuracy", "balanced accuracy", recalls.mean(), 1 / len(recalls), True),
    ]
    beats = sampling.is_clearly_positive(1.0 * (truth != commonest) - wrong)
    otherwise: Standing = "unclear"
    if given.of_truth is not None and n_labels == model.n_classes > 1:
        ours = -np.log(given.of_truth.clip(np.finfo(float).eps))
        theirs = np.log(1 / shares[truth])
        scores.append(Score("log_loss", "log loss", sampling.mean(ours), sampling.mean(theirs)))
        beats |= sampling.is_clearly_positive(theirs - ours)

    positive, thresholds = labels[model.positive] if model.n_classes == 2 else None, []
    auc_interval = None
    if given.of_positive is not None and n_labels == 2 and present.all():
        is_positive = truth == model.positive
        area, auc_interval = confidence.area_under_roc(is_positive, given.of_positive, sampling)
        is_rare = shares.min() < _RARE  # otherwise one more test would only add false alarms
        if is_rare and auc_interval[0] > 0.5:
            beats, otherwise = beats or scores[-1].model < scores[-1].baseline, "ranks"
        elif is_rare and area >= _PROMISING_AREA:
            otherwise = "promising" if np.bincount(truth).min() < FEW_EVENTS else "unclear"
        ruled = _flagging(0, predicted == model.positive, is_positive, sampling)
        flat = _flagging(0, np.full(len(truth), commonest == model.positive), is_positive, sampling)
        scores += [
            Score("auc", "area under ROC", area, 0.5),
            Score(
                "precision", f"precision for {positive!r}", ruled.precision, flat.precision, True
            ),
            Score("recall", f"recall of {positive!r}", ruled.recall, flat.recall, True),
        ]
        thresholds = _thresholds(given.of_positive, is_positive, sampling)
    confusion = np.bincount(truth * n_labels + predicted, minlength=n_labels**2)
    return Scores(
        len(truth),
        f"always {labels[commonest]!r}",
        scores,
        confidence.share_interval(wrong, sampling),
        _standing(sampling, "beats" if beats else otherwise),
        labels,
        confusion.reshape(n_labels, n_labels),
        positive,
        thresholds,
        auc_interval,
    )


def _flagging(
    threshold: float, flagged: NDArray[np.bool_], is_positive: NDArray[np.bool_], sampling: Sampling
) -> AtThreshold:
    share, caught = sampling.mean(flagged), sampling.mean(flagged & is_positive)
    recall, precision = caught / sampling.mean(is_positive), caught / share if share else np.nan
    return AtThreshold(threshold, share, recall, precision, int((flagged & ~is_positive).sum()))


def _thresholds(
    probabilities: Floats, is_positive: NDArray[np.bool_], sampling: Sampling
) -> list[AtThreshold]:
    """Round numbers from below the class's own rate, up to the first that flags nothing."""
    useful = [p for p in _THRESHOLDS if p > min(sampling.mean(is_positive), 0.5) / 3]
    useful = useful[: 1 + sum(p <= probabilities.max() for p in useful)]
    tried = [_flagging(p, probabilities >= p, is_positive, sampling) for p in useful]
    unlike = [next(alike) for _, alike in groupby(tried, key=lambda at: at.flagged)]
    picks = np.linspace(0, len(unlike) - 1, min(len(unlike), _MOST_THRESHOLDS)).round()
    return [unlike[int(pick)] for pick in picks]


def _regression_scores(
    truth: Floats, predicted: Floats, sampling: Sampling, level: float | None
) -> Scores:
    """A model of the quantile at `level` is held against that quantile, by the pinball loss."""
    constant = mean = sampling.mean(truth) if np.ptp(truth) else float(truth[0])
    scores, total = [], sampling.mean((mean - truth) ** 2)
    losses = (predicted - truth) ** 2, (mean - truth) ** 2
    if level is not None:
        constant = np.quantile(truth, level, weights=sampling.weights, method="inverted_cdf")
        losses = pinball_losses(predicted, truth, level), pinball_losses(constant, truth, level)
        ours, theirs = map(sampling.mean, losses)
        covered = sampling.mean(truth <= predicted), sampling.mean(truth <= constant)
        scores = [
            Score("d2", "D²", 1 - ours / theirs if theirs else np.nan, 0.0),
            Score("pinball", f"pinball loss at {level:g}", ours, theirs),
            Score("covered", "rows at or below it", *covered, True),
        ]
    misses = np.abs(predicted - truth), np.abs(constant - truth)
    ours, theirs = (sampling.mean(each**2) for each in misses)
    scores += [
        Score("r2", "R²", *((1 - ours / total, 1 - theirs / total) if total else (np.nan, 0.0))),
        Score("rmse", "root mean squared error", ours**0.5, theirs**0.5),
        Score("mae", "mean absolute error", sampling.mean(misses[0]), sampling.mean(misses[1])),
    ]
    interval = confidence.r2_interval(*losses, sampling)
    standing = _standing(sampling, "beats" if interval[0] > 0 else "unclear")
    return Scores(len(truth), f"always {constant:.6g}", scores, interval, standing)


def _bound_scores(
    truth: Floats, bounds: Floats, coverage: float, sampling: Sampling
) -> list[Score]:
    """The baseline gives every row the middle of the targets' own range."""
    levels = [(1 - coverage) / 2, (1 + coverage) / 2]
    low, high = np.quantile(truth, levels, weights=sampling.weights, method="inverted_cdf")
    inside = (bounds[:, 0] <= truth) & (truth <= bounds[:, 1]), (low <= truth) & (truth <= high)
    ours, theirs = map(sampling.mean, inside)
    return [
        Score("coverage", f"rows inside the {100 * coverage:g}% range", ours, theirs, True),
        Score("width", "its mean width", sampling.mean(np.ptp(bounds, axis=1)), float(high - low)),
    ]


def _standing(sampling: Sampling, found: Standing) -> Standing:
    is_enough = len(sampling.units) >= FEWEST_ROWS and sampling.n_units >= FEWEST_UNITS
    return found if is_enough else "too few"
