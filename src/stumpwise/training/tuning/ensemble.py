"""Recipes' members on some folds, weighed together and judged as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.model.averaging import average
from stumpwise.model.model import Model
from stumpwise.threads import cached_property
from stumpwise.training.calibration.scale import Scaling, Votes
from stumpwise.training.tuning.blending import Loss, blend
from stumpwise.training.tuning.members import Fold, Member


class Part(NamedTuple):
    """One recipe's members, one for each fold, as they stood at a mark."""

    members: Sequence[Member]
    mark: int
    share: float = 1.0

    def models(self) -> list[Model]:
        return [each.model.truncate(each.at(self.mark)[1]) for each in self.members]

    def longer(self) -> "Part":
        """At the next mark, if all of its members have reached one."""
        marks = set.intersection(*(set(each.votes) for each in self.members))
        return self._replace(mark=min((n for n in marks if n > self.mark), default=self.mark))


@dataclass(frozen=True)
class Ensemble:
    """On each fold, the votes are the sum of the parts' votes times their shares."""

    parts: Sequence[Part]
    loss: Loss

    @property
    def folds(self) -> list[Fold]:
        return [member.fold for member in self.parts[0].members]

    def votes_on(self, fold: int) -> Floats:
        first, *others = (part.share * part.members[fold].at(part.mark)[0] for part in self.parts)
        return sum(others, first)

    @cached_property
    def out_of_fold(self) -> Votes:
        rows = [fold.held_out for fold in self.folds]
        return Votes.join(
            [Votes(self.votes_on(k), r.targets, r.weights) for k, r in enumerate(rows)]
        )

    @cached_property
    def scaling(self) -> Scaling:
        return self.loss.scaling(self.out_of_fold)

    def scaled(self, votes: Floats) -> Floats:
        return self.scaling.slope * votes + self.scaling.offsets

    def shares(self) -> list[float]:
        """What each part's votes count for, once they are scaled."""
        return [part.share * self.scaling.slope for part in self.parts]

    def model_on(self, fold: int) -> Model:
        """The average of the members that did not train on this fold's held-out rows."""
        members = [part._replace(members=[part.members[fold]]).models() for part in self.parts]
        return averaged(members, self.shares(), self.scaling.offsets)

    def model(self, n_kept: int | None = None) -> Model:
        """With `n_kept`, only that many of each part's members are in it."""
        kept = staggered(len(self.parts), n_kept or len(self.folds), len(self.folds))
        members = [
            part._replace(members=[part.members[k] for k in own]).models()
            for part, own in zip(self.parts, kept, strict=True)
        ]
        return averaged(members, self.shares(), self.scaling.offsets)


def staggered(n_parts: int, n_kept: int, n_folds: int) -> list[list[int]]:
    """Each part's folds. It goes on where the last one stopped, so all rows teach about alike."""
    return [sorted((part * n_kept + k) % n_folds for k in range(n_kept)) for part in range(n_parts)]


def blended(alone: Sequence[Ensemble], most: int) -> tuple[list[int], Ensemble]:
    """The positions of at most `most` of these single recipes that blend best, and their blend."""
    rows, loss = alone[0].out_of_fold, alone[0].loss
    candidates = [each.scaled(each.out_of_fold.votes) for each in alone]
    weights = blend(candidates, lambda votes: loss.of(rows._replace(votes=votes)), most)
    chosen = np.flatnonzero(weights).tolist()
    parts = [alone[i].parts[0]._replace(share=weights[i] * alone[i].scaling.slope) for i in chosen]
    return chosen, Ensemble(parts, loss)


def averaged(models: Sequence[Sequence[Model]], shares: Sequence[float], offsets: Floats) -> Model:
    """Each recipe's models split its share evenly."""
    sizes = [len(own) for own in models]
    each = np.repeat(np.divide(shares, sizes), sizes).tolist()
    return average([model for own in models for model in own], each, offsets)
