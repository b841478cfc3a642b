"""The whole scorecard of a model that is one."""

from functools import partial
from typing import NamedTuple

from stumpwise.errors import InputError
from stumpwise.explain.scorecard import BY, MOST_STEPS_UNFOLDED, Scorecard
from stumpwise.plot.scorecards import draw_term
from stumpwise.report.evidence import Evidence
from stumpwise.report.figures import Picture, picture

_MOST_PICTURES = 12


class ShownTerm(NamedTuple):
    title: str
    n_columns: int
    cells: list[list[str]]  # the headings first
    unfolded: bool


class ShownCard(NamedTuple):
    heading: str
    pictures: list[Picture]
    terms: list[ShownTerm]


def shown_card(evidence: Evidence) -> ShownCard | None:
    """Trees of depth 2 make a card too, but with so many pairs that nobody would read it."""
    model = evidence.model
    if model.step_errors is None and model.trees("A report").depths().max() > 1:
        return None
    try:
        card = Scorecard(model)
    except InputError:
        return None
    singles = [names for names in card.parts if len(names) == 1]
    pairs = [names for names in card.parts if len(names) == 2][: _MOST_PICTURES // 3]
    drawn = singles[: _MOST_PICTURES - len(pairs)] + pairs
    pictures = [picture(BY.join(names), "", partial(draw_term, card, names)) for names in drawn]
    tables = {names: card.shown(names) for names in card.parts}
    terms = [
        ShownTerm(BY.join(names), len(names), cells, len(cells) <= MOST_STEPS_UNFOLDED + 1)
        for names, cells in tables.items()
    ]
    return ShownCard(card.heading, pictures, terms)
