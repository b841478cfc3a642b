"""Why a run ended, as data, and the sentences that are made from it."""

from collections.abc import Mapping
from enum import StrEnum, auto
from typing import NamedTuple


class Cause(StrEnum):
    ONE_ROUND = auto()
    ALL_ROUNDS = auto()
    PERFECT = auto()
    CHANCE = auto()
    HIGH_LOSS = auto()
    TARGET_ERROR = auto()
    NO_GAIN = auto()
    BEST_ROUND = auto()
    DIVERGED = auto()
    FELL_BEHIND = auto()
    STALLED = auto()
    TRUNCATED = auto()
    AVERAGED = auto()
    CONDENSED = auto()
    RECORDED = auto()  # a model file of version 1 has only the sentence


# What was wrong with a learner that adds nothing.
FLAWS = {
    Cause.CHANCE: "was no better than chance (weighted error {error:.4g})",
    Cause.HIGH_LOSS: "had an average loss of {error:.4g}, and AdaBoost.R2 needs less than 0.5",
}
# A run that ends with one of these gave less than was asked of it, so `fit` warns.
SETBACKS = (Cause.DIVERGED, Cause.FELL_BEHIND, Cause.STALLED)
_SENTENCES = {
    Cause.ONE_ROUND: "Ran the one round that was asked for.",
    Cause.ALL_ROUNDS: "Ran all {round} rounds that were asked for.",
    Cause.PERFECT: "Stopped because round {round} fitted every row.",
    **{cause: f"Stopped because round {{round}} {flaw}." for cause, flaw in FLAWS.items()},
    Cause.TARGET_ERROR: "Stopped because the training error reached {error:g}.",
    Cause.NO_GAIN: "Stopped after {patience} rounds with no gain on the held-out rows.",
    Cause.BEST_ROUND: "Round {kept} was the best, and ends the model.",
    Cause.DIVERGED: (
        "The run diverged: its training error rose from {least:.4g} in round {kept} to "
        "{error:.4g} in round {round}, so it was cut back to round {kept}. Try {remedy}."
    ),
    Cause.FELL_BEHIND: (
        "The run diverged: round {round} fitted the training rows worse than round 1, so it was "
        "cut back to round {kept}. Try {remedy}."
    ),
    Cause.STALLED: (
        "The model is nearer to chance than to a good fit ({accuracy:.0%} of training rows "
        "right), as SAMME often is with {classes} classes and small trees. "
        'Try algorithm="real", or a larger max_depth.'
    ),
    Cause.TRUNCATED: "Truncated to the first {kept} of {round} rounds.",
    Cause.AVERAGED: "Averaged the best recipes' models ({members} in all), ended by held-out rows.",
    Cause.CONDENSED: "Averaged {members} boosted models into a scorecard: a tree for each term.",
    Cause.RECORDED: "{sentence}",
}


class Event(NamedTuple):
    """One thing that decided where a model ends."""

    cause: Cause
    facts: Mapping[str, int | float | str]

    @property
    def sentence(self) -> str:
        return _SENTENCES[self.cause].format_map(self.facts)
