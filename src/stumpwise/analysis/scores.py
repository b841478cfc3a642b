"""How good a model is on some rows, beside the best constant answer for those rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.model.model import Model
from stumpwise.model.probabilities import winners


class Score(NamedTuple):
    key: str
    title: str
    model: float
    baseline: float
    is_share: bool = False


@dataclass(frozen=True, eq=False)
class Scores:
    n_rows: int
    baseline: str  # what it answers, in words
    scores: list[Score]  # the first is the main one
    labels: list[Any] | None = None  # the model's classes, then any that it never saw
    confusion: NDArray[np.int64] | None = None  # rows counted by [true, predicted] label

    def as_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = {"rows": self.n_rows}
        record |= {score.key: score.model for score in self.scores}
        record["baseline"] = {"answers": self.baseline} | {s.key: s.baseline for s in self.scores}
        if self.confusion is not None:
            record |= {"labels": self.labels, "confusion": self.confusion.tolist()}
        return record

    def commonest_confusions(self, most: int) -> list[tuple[Any, Any, int]]:
        """True label, predicted label and rows."""
        labels, confusion = self.labels, self.confusion
        if labels is None or confusion is None:
            return []
        mistakes = [(i, j) for i, j in np.argwhere(confusion).tolist() if i != j]
        worst = sorted(mistakes, key=lambda cell: -confusion[cell])[:most]
        return [(labels[i], labels[j], int(confusion[i, j])) for i, j in worst]


def score(model: Model, data: LabelledRows, n_threads: int = 1) -> Scores:
    """Scores follow the rows' weights, if there are any."""
    return score_answers(model, data.y, answers(model, data.X, n_threads), data.weights)


def answers(model: Model, X: Any, n_threads: int = 1) -> NDArray[np.float64]:
    """What is scored: a classifier's votes, or a regressor's predictions."""
    return (model.predict if model.classes is None else model.votes)(X, n_threads)


def score_answers(
    model: Model, y: NDArray[Any], given: NDArray[np.float64], weights: NDArray[np.float64] | None
) -> Scores:
    if model.classes is None:
        return _regression_scores(y, given, weights)
    labels = list(dict.fromkeys([*model.classes.tolist(), *y.tolist()]))
    position_of = {label: position for position, label in enumerate(labels)}
    truth = np.array([position_of[label] for label in y.tolist()])
    probabilities = model.probabilities_of(given)
    return _class_scores(labels, truth, winners(given), probabilities, weights)


def _class_scores(
    labels: list[Any],
    truth: NDArray[np.intp],
    predicted: NDArray[np.intp],
    probabilities: NDArray[np.float64],
    weights: NDArray[np.float64] | None,
) -> Scores:
    n_labels, n_classes = len(labels), probabilities.shape[1]
    totals = np.bincount(truth, weights, n_labels)
    shares, present = totals / totals.sum(), totals > 0
    error = float(np.average(truth != predicted, weights=weights))
    recall = np.bincount(
        truth, (truth == predicted) * (1 if weights is None else weights), n_labels
    )
    balanced = float(np.mean(recall[present] / totals[present]))
    scores = [
        Score("error", "error", error, float(1 - shares.max()), is_share=True),
        Score("balanced_accuracy", "balanced accuracy", balanced, 1 / int(present.sum()), True),
    ]
    if n_labels == n_classes > 1:
        loss = metrics.log_loss(truth, probabilities, sample_weight=weights, labels=range(n_labels))
        entropy = float(shares[present] @ np.log(1 / shares[present]))
        scores.append(Score("log_loss", "log loss", float(loss), entropy))
    if n_labels == n_classes == 2 and present.all():
        auc = metrics.roc_auc_score(truth, probabilities[:, 1], sample_weight=weights)
        scores.append(Score("auc", "area under ROC", float(auc), 0.5))
    confusion = np.bincount(truth * n_labels + predicted, minlength=n_labels**2)
    baseline = f"always {labels[shares.argmax()]!r}"
    return Scores(len(truth), baseline, scores, labels, confusion.reshape(n_labels, n_labels))


def _regression_scores(
    truth: NDArray[np.float64], predicted: NDArray[np.float64], weights: NDArray[np.float64] | None
) -> Scores:
    mean = float(np.average(truth, weights=weights))
    constant = np.full(len(truth), mean)
    # One row has no spread to explain.
    r2 = metrics.r2_score(truth, predicted, sample_weight=weights) if len(truth) > 1 else np.nan
    scores = [Score("r2", "R²", float(r2), 0.0)]
    for key, title, measure in (
        ("rmse", "root mean squared error", metrics.root_mean_squared_error),
        ("mae", "mean absolute error", metrics.mean_absolute_error),
    ):
        ours, theirs = (measure(truth, p, sample_weight=weights) for p in (predicted, constant))
        scores.append(Score(key, title, float(ours), float(theirs)))
    return Scores(len(truth), f"always {mean:.6g}", scores)
