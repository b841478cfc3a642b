"""Several models that add up, as one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.model.ending import Cause, Event
from stumpwise.model.forest import Forest
from stumpwise.model.history import History
from stumpwise.model.model import Model

_DIGITS = 6


def average(members: Sequence[Model], shares: Sequence[float], offsets: Floats) -> Model:
    """The model whose votes are `offsets` plus each member's votes times its share.

    The members have one output, and the features of each are the first of the widest's. Their
    trees are interleaved, so that the first half of the rounds is each member's first half.
    """
    progress = np.concatenate([np.arange(each.n_rounds) / each.n_rounds for each in members])
    order = np.argsort(progress, kind="stable")
    pairs = list(zip(members, shares, strict=True))
    history = History(
        np.concatenate([each.history.weights * share for each, share in pairs])[order],
        np.concatenate([each.history.errors for each in members])[order],
        ending=(Event(Cause.AVERAGED, {"members": len(members)}),),
    )
    forest = Forest.concatenate([each.trees("Averaging") for each in members]).take(order)
    return replace(
        max(members, key=lambda each: each.schema.n_features),
        forest=replace(forest, value=_rounded(forest.value), gain=_rounded(forest.gain)),
        history=history,
        intercept=sum((each.intercept * share for each, share in pairs), offsets),
    )


def _rounded(values: Floats) -> Floats:
    """Further digits change no prediction that matters, and would double the model's file."""
    sizes = np.abs(values).clip(1e-300)
    scales = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(sizes)))
    return np.round(values * scales) / scales
