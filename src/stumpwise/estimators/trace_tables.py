"""A trace as tables: in text for the terminal, and in HTML for a notebook."""

import math
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

import numpy as np

from stumpwise.data.column import Column, spell_number
from stumpwise.data.task import Task
from stumpwise.wording import aligned, visible

Cells = list[Sequence[object]]  # the titles, and then the rows

_ROWS_SHOWN = 30
_ROUNDS_LISTED = 60
_ROUNDS_UNFOLDED = 10
_CATEGORIES_NAMED = 12

# Each figure's title, and its field in a round.
_FIGURES = {
    Task.CLASSIFICATION: {"error": "error", "alpha": "alpha", "ensemble error": "ensemble_error"},
    Task.REGRESSION: {
        "average loss": "error",
        "beta": "beta",
        "alpha": "alpha",
        "ensemble RMSE": "ensemble_error",
    },
}
_BOUND = {"Z": "z", "product of Z": "z_product", "exponential loss": "exponential_loss"}


def spell_test(
    column: Column, threshold: float | None, categories: list[Any] | None, or_missing: bool
) -> str:
    """Which rows go left."""
    if threshold == math.inf and not or_missing:
        return f"{column.name} is not missing"
    if threshold is not None:
        test = f"<= {column.spell(threshold)}"
    elif not categories:
        return f"{column.name} is missing"
    else:
        n_more = len(categories) - _CATEGORIES_NAMED
        test = "is one of " + ", ".join(map(repr, categories[:_CATEGORIES_NAMED]))
        test += f" and {n_more:,} more" * (n_more > 0)
    return f"{column.name} {test}{' or missing' * or_missing}"


def spell_rule(test: str | None, sides: Sequence[Any], task: Task) -> str:
    left, right = ("(split again)" if side is None else _outcome(side, task) for side in sides)
    if test is None or (sides[0] is not None and sides[0] == sides[1]):
        return f"always {left}"
    return f"if {test} then {left} else {right}"


def _outcome(value: Any, task: Task) -> str:
    return str(value) if task is Task.CLASSIFICATION else spell_number(value)


def _figure(value: float) -> str:
    return f"{value:.7f}" if value == 0 or 1e-5 <= abs(value) < 1e7 else f"{value:.3e}"


def _votes(votes: Any) -> list[str]:
    return [f"{vote:+.7f}" for vote in np.reshape(votes, -1)]


class TraceTables:
    def __init__(self, record: Any) -> None:
        self._record, self._rounds = record, record.rounds
        model = record.estimator.model_
        self._task, self._classes = model.task, [] if model.classes is None else list(model.classes)
        self._regression = model.task is Task.REGRESSION
        self._bound = {} if self._regression or self._rounds[0].z is None else _BOUND
        stumps = all(None not in (each.left_label, each.right_label) for each in self._rounds)
        self._learner = "stump" if stumps else "tree"

    def lines(self) -> Iterator[str]:
        """Each round with its rows, then the rounds side by side."""
        if len(self._classes) == 2:
            below, above = self._classes
            yield visible(f"A vote above 0 means {above}, and any other means {below}.")
            yield ""
        for step in self._rounds:
            yield visible(f"Round {step.number}: {step.rule}")
            for figures in filter(None, (_FIGURES[self._task], self._bound)):
                said = (f"{title} {_figure(getattr(step, f))}" for title, f in figures.items())
                yield "  " + "   ".join(said)
            yield from aligned(self._rows(step), n_left=0)
            yield ""
        yield from aligned(self._summary(with_rules=False), n_left=0)
        yield ""
        yield from self._remarks()
        if new_rows := self._new_rows():
            yield ""
            yield f"{'Predictions' if self._regression else 'Votes'} on the new rows:"
            yield from aligned(new_rows, n_left=0)

    def summary_lines(self) -> Iterator[str]:
        yield from aligned(self._summary(with_rules=True), n_left=2)
        yield self._record.stop_reason

    def html(self) -> str:
        parts = [_html_table(self._summary(with_rules=True))]
        parts += [f"<p>{_html_text(remark)}</p>" for remark in self._remarks()]
        unfolded = self._rounds[:_ROUNDS_UNFOLDED]
        folds = {f"The rows in round {step.number}": self._rows(step) for step in unfolded}
        parts += [
            f"<details><summary>{title}</summary>{_html_table(cells)}</details>"
            for title, cells in (folds | {"The new rows": self._new_rows()}).items()
            if cells
        ]
        # These classes keep a notebook from reading a label such as $a$ as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _remarks(self) -> Iterator[str]:
        if (n_rows := len(self._record.targets)) > _ROWS_SHOWN:
            yield f"The tables of rows show the first {_ROWS_SHOWN} of {n_rows:,}."
        yield self._record.stop_reason

    def _summary(self, with_rules: bool) -> Cells:
        """The ensemble's error comes last, beside its bound."""
        *own, ensemble = _FIGURES[self._task].items()
        figures = dict([*own, *self._bound.items(), ensemble])
        cells: Cells = [["round", *[self._learner] * with_rules, *figures]]
        for step in self._rounds:
            numbers = [_figure(getattr(step, field)) for field in figures.values()]
            cells.append([step.number, *[step.rule] * with_rules, *numbers])
        if len(self._rounds) > _ROUNDS_LISTED:
            cells[1 + _ROUNDS_LISTED // 2 : -_ROUNDS_LISTED // 2] = [["..."] * len(cells[0])]
        return cells

    def _rows(self, step: Any) -> Cells:
        record, task = self._record, self._task
        before = self._rounds[step.number - 2].weights if step.number > 1 else record.start_weights
        named, judged = ("target", "loss") if self._regression else ("label", "")
        titles = ["row", named, "weight before", self._learner, judged, "weight after"]
        cells: Cells = [titles + self._combined_titles()]
        for i, number in enumerate(record.row_numbers[:_ROWS_SHOWN]):
            target, predicted = record.targets[i], step.predictions[i]
            if self._regression:
                verdict, combined = _figure(step.losses[i]), [_outcome(step.medians[i], task)]
            else:
                verdict, combined = "wrong" if predicted != target else "", _votes(step.votes[i])
            given = [number, _outcome(target, task), _figure(before[i]), _outcome(predicted, task)]
            cells.append([*given, verdict, _figure(step.weights[i]), *combined])
        return cells

    def _new_rows(self) -> Cells:
        last, model = self._rounds[-1], self._record.estimator.model_
        new, titles = last.new_medians if self._regression else last.new_votes, ["row"]
        if new is None:
            return []
        titles += self._combined_titles()
        if self._regression:
            return [titles, *([i, _outcome(each, self._task)] for i, each in enumerate(new, 1))]
        labels = model.classes[model.winners_of(new)]
        rows = ([i + 1, *_votes(new[i]), label] for i, label in enumerate(labels))
        return [[*titles, "prediction"], *rows]

    def _combined_titles(self) -> list[str]:
        if self._regression:
            return ["weighted median"]
        return ["vote"] if len(self._classes) == 2 else [f"vote for {c}" for c in self._classes]


def _html_text(value: object) -> str:
    return escape(visible(str(value)))


def _html_table(cells: Cells) -> str:
    def row(tag: str, values: Sequence[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{_html_text(value)}</{tag}>' for value in values)}</tr>"

    body = "".join(row("td", values) for values in cells[1:])
    return f"<table><thead>{row('th', cells[0])}</thead><tbody>{body}</tbody></table>"
