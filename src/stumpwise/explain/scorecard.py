"""A model as a table of points that a person can read, and add up by hand."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from html import escape
from itertools import product, zip_longest
from math import floor, log10
from textwrap import wrap
from typing import Any

import numpy as np
import pyarrow as pa

from stumpwise.array_types import Floats
from stumpwise.data.column import Column
from stumpwise.model.model import Model
from stumpwise.model.scorecard.from_trees import read_terms
from stumpwise.model.scorecard.terms import Steps, Term
from stumpwise.wording import aligned, visible

_CONDITION = {
    "column": pa.string(),
    "above": pa.float64(),
    "up_to": pa.float64(),
    "categories": pa.string(),
    "present": pa.bool_(),
    "missing": pa.bool_(),
    "as_missing": pa.string(),
}
BY = " \N{MULTIPLICATION SIGN} "  # between the two sides of a pair
_SUFFIXES = ("", "_2")
_WIDEST_CELL = 48  # characters
MOST_STEPS_UNFOLDED = 16


class Scorecard:
    """A model as an intercept and terms, each of which gives a row points by one column or two.

    The sum is exactly the model's log odds or prediction. Print it to see every step.

    Attributes
    ----------
    intercept : float, or an array with one for each of more than two classes
        The mean sum on the training rows, on which each term's mean is 0.
    meaning : str
        What the points add up to.
    """

    def __init__(self, model: Model, X: Any = None) -> None:
        intercept, terms = read_terms(model)
        scale = 1.0
        if model.n_classes:
            sign = -1 if model.n_classes == 2 and not model.positive else 1
            scale, intercept = sign * model.scale(), sign * model.log_odds_of(intercept)
        terms = [
            replace(
                term,
                points=term.points * scale,
                errors=None if term.errors is None else term.errors * abs(scale),
            )
            for term in terms
        ]
        self.model, self.meaning = model, _meaning(model)
        self.intercept: Any = intercept if len(intercept) > 1 else float(intercept[0])
        terms.sort(key=lambda term: (len(term.steps), -_influence(term)))
        if X is not None:
            matrix = self._encoded(X, terms)
            terms = [term.counted_on(matrix) for term in terms]
        self.parts = {tuple(map(self._name, term.features)): term for term in terms}

    @cached_property
    def terms(self) -> dict[tuple[str, ...], pa.Table]:
        """Each term's rows of `to_table()`, by its columns' names: single columns, then pairs."""
        return {names: self._table(list(self._rows(names))) for names in self.parts}

    def contributions(self, X: Any) -> Floats:
        """The points: [rows, terms] or, for more than two classes, [rows, terms, classes]."""
        terms = list(self.parts.values())
        matrix = self._encoded(X, terms)
        points = np.empty((matrix.shape[0], len(terms), np.size(self.intercept)))
        for position, term in enumerate(terms):
            points[:, position] = term.points[term.places(matrix)]
        return points if np.ndim(self.intercept) else points[:, :, 0]

    def to_table(self) -> pa.Table:
        """A row for the intercept and for each step, with its conditions as text and as data."""
        points = dict(zip(self._headings("points"), np.ravel(self.intercept).tolist(), strict=True))
        first = {"term": "(intercept)", "step": self.meaning, **points, "share": 1.0}
        return pa.concat_tables([self._table([first]), *self.terms.values()])

    def step_names(self, steps: Steps) -> list[str]:
        """Each step's condition, in words."""
        return [_in_words(self.model.schema.feature(steps.feature), c) for c in self._steps(steps)]

    def shown(self, names: tuple[str, ...]) -> list[list[str]]:
        """A term as cells of text, under a row of headings."""
        term, decimals = self.parts[names], self._decimals
        labels = self._headings("points")
        rows = [[*names, *(h for label in labels for h in [label, "±"][: 1 + _has_errors(term)])]]
        rows[0] += ["rows"] * (term.shares is not None)
        conditions = [self.step_names(steps) for steps in term.steps]
        for place in np.ndindex(term.points.shape[:-1]):
            row = [own[step] for own, step in zip(conditions, place, strict=True)]
            for total, points in enumerate(term.points[place]):
                row.append(_signed(points, decimals))
                if _has_errors(term):
                    row.append(_signed(np.asarray(term.errors)[place][total], decimals)[1:])
            rows.append(row + ([] if term.shares is None else [f"{term.shares[place]:.1%}"]))
        return rows

    @property
    def heading(self) -> str:
        """How to use the card, with its intercept."""
        start = ", ".join(_signed(each, self._decimals) for each in np.ravel(self.intercept))
        return f"Start from {start}, and add the points of each term. The sum is {self.meaning}."

    def __repr__(self) -> str:
        tables = ("\n".join(_lines(self.shown(names), len(names))) for names in self.parts)
        return "\n\n".join([visible(self.heading), *tables])

    def _repr_html_(self) -> str:
        tables = (_as_html(self.shown(names), len(names)) for names in self.parts)
        return f"<div><p>{escape(visible(self.heading))}</p>{''.join(tables)}</div>"

    @cached_property
    def _decimals(self) -> int:
        """Enough for three figures of the largest points."""
        sizes = [np.abs(term.points).max() for term in self.parts.values()]
        largest = max(sizes, default=0) or np.abs(self.intercept).max() or 1.0
        return max(2 - floor(log10(largest)), 0)

    def _encoded(self, X: Any, terms: list[Term]) -> Any:
        schema = self.model.schema
        used = schema.columns_behind(feature for term in terms for feature in term.features)
        return schema.encode(X, used=set(used))

    def _name(self, feature: int) -> str:
        return self.model.schema.feature(feature).name

    def _headings(self, stem: str) -> list[str]:
        if not np.ndim(self.intercept):
            return [stem]
        return [f"{stem}_{label}" for label in np.asarray(self.model.classes).tolist()]

    def _steps(self, steps: Steps) -> list[dict[str, Any]]:
        column, bounds = self.model.schema.feature(steps.feature), steps.bounds.tolist()
        conditions, gaps = [], self.model.schema.missing_values(steps.feature)
        for step in range(len(steps)):
            own: dict[str, Any] = {"column": column.name, "missing": step == steps.missing}
            own["as_missing"] = json.dumps(gaps) if gaps else None
            if steps.cuts is None:
                labels = column.labels_of(steps.codes_in(step).tolist())
                own["present"] = bool(labels)
                own["categories"] = json.dumps(labels, ensure_ascii=False) if labels else None
            else:
                own["present"] = step <= len(bounds)
                if own["present"]:
                    own["above"], own["up_to"] = [None, *bounds, None][step : step + 2]
            conditions.append(own)
        return conditions

    def _rows(self, names: tuple[str, ...]) -> Iterator[dict[str, Any]]:
        term, headings = self.parts[names], {h: self._headings(h) for h in ("points", "error")}
        sides = (zip(self._steps(s), self.step_names(s), strict=True) for s in term.steps)
        for place, steps in zip(np.ndindex(term.points.shape[:-1]), product(*sides), strict=True):
            row = {"term": BY.join(names), "step": BY.join(words for _, words in steps)}
            for (condition, _), suffix in zip(steps, _SUFFIXES, strict=False):
                row |= {key + suffix: value for key, value in condition.items()}
            row |= zip(headings["points"], term.points[place].tolist(), strict=True)
            if _has_errors(term):
                row |= zip(headings["error"], np.asarray(term.errors)[place].tolist(), strict=True)
            yield row | {"share": None if term.shares is None else float(term.shares[place])}

    def _table(self, rows: list[dict[str, Any]]) -> pa.Table:
        numbers = [*self._headings("points"), *self._headings("error"), "share"]
        fields = dict.fromkeys(["term", "step"], pa.string()) | dict.fromkeys(numbers, pa.float64())
        fields |= {key + suffix: kind for suffix in _SUFFIXES for key, kind in _CONDITION.items()}
        return pa.Table.from_pylist(rows, pa.schema(fields))


def _has_errors(term: Term) -> bool:
    return term.errors is not None and bool(term.errors.any())


def _influence(term: Term) -> float:
    sizes = np.abs(term.points).mean(axis=-1)
    return float(sizes.mean() if term.shares is None else (sizes * term.shares).sum())


def _meaning(model: Model) -> str:
    if model.classes is None:
        logarithm = "the logarithm of " * (model.output.summed().link == "log")
        return f"{logarithm}the predicted {model.target or 'value'}"
    if model.n_classes != 2:
        return "a score for each class, whose softmax gives the probabilities"
    label = model.classes.tolist()[model.positive]
    return f"the log odds of {f'{model.target} = ' if model.target else ''}{label}"


def _in_words(column: Column, condition: dict[str, Any]) -> str:
    gap = "missing or new" if column.kind == "category" else "missing"
    gap = ", ".join([gap, *map(column.spell, json.loads(condition["as_missing"] or "[]"))])
    if not condition["present"]:
        return f"({gap})"
    if column.kind == "category":
        words = ", ".join(map(str, json.loads(condition["categories"])))
    else:
        ends = (("> ", condition["above"]), ("≤ ", condition["up_to"]))
        words = ", ".join(sign + column.spell(end) for sign, end in ends if end is not None)
    return (words or "any value") + f" (or {gap})" * condition["missing"]


def _signed(number: float, decimals: int) -> str:
    plain = decimals <= 9 and abs(number) < 1e15
    return f"{number:+z,.{decimals}f}" if plain else f"{number:+.2e}"


def _lines(rows: list[list[str]], n_conditions: int) -> Iterator[str]:
    """A long list of categories goes on over further lines."""
    wrapped: list[tuple[str, ...]] = []
    for row in rows:
        pieces = [wrap(visible(cell), _WIDEST_CELL) or [""] for cell in row]
        wrapped += zip_longest(*pieces, fillvalue="")
    return aligned(wrapped, n_conditions)


def _as_html(rows: list[list[str]], n_conditions: int) -> str:
    def line(row: list[str], tag: str) -> str:
        sides = ["left"] * n_conditions + ["right"] * len(row)
        cells = (
            f'<{tag} style="text-align:{side}">{escape(visible(cell))}</{tag}>'
            for cell, side in zip(row, sides, strict=False)
        )
        return f"<tr>{''.join(cells)}</tr>"

    title, body = BY.join(rows[0][:n_conditions]), "".join(line(r, "td") for r in rows[1:])
    return (
        f"<details{' open' * (len(rows) <= MOST_STEPS_UNFOLDED + 1)}>"
        f"<summary>{escape(visible(title))}: {len(rows) - 1} steps</summary>"
        f"<table>{line(rows[0], 'th')}{body}</table></details>"
    )
