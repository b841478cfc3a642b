"""What each round of boosting did."""

from dataclasses import dataclass, replace
from typing import Literal

from stumpwise.array_types import Floats
from stumpwise.model.ending import Cause, Event
from stumpwise.model.tallies import Tallies

# A perfect round outweighs all the others. A useless one is kept only where it is the first.
RoundKind = Literal["ordinary", "perfect", "useless"]


@dataclass(frozen=True, eq=False)
class History:
    """One entry for each round that the model keeps."""

    weights: Floats  # what a round's leaf values count for: the textbooks' alpha
    errors: Floats  # the round's own weighted error, or in regression a share of its loss
    # Probabilities after round t come from scales[t] * votes + offsets[t]. No scales select
    # scikit-learn's formula, and there are none in regression.
    scales: Floats | None = None
    ending: tuple[Event, ...] = ()
    last_round: RoundKind = "ordinary"
    offsets: Floats | None = None  # [rounds, totals]; None if all are 0
    # Early stopping's curve, before the first round and after each that ran. Higher is better.
    validation_scores: Floats | None = None
    tallies: tuple[Tallies, ...] = ()  # for showing the trees; any round may lack one

    @property
    def stop_reason(self) -> str:
        return " ".join(event.sentence for event in self.ending)

    @property
    def ended_perfectly(self) -> bool:
        return self.last_round == "perfect"

    @property
    def n_members(self) -> int:
        """How many boosted models were averaged."""
        averaged = (facts for cause, facts in self.ending if cause is Cause.AVERAGED)
        return next((int(facts["members"]) for facts in averaged), 1)

    def first(self, n_rounds: int) -> "History":
        return replace(
            self,
            weights=self.weights[:n_rounds],
            errors=self.errors[:n_rounds],
            scales=None if self.scales is None else self.scales[:n_rounds],
            offsets=None if self.offsets is None else self.offsets[:n_rounds],
            tallies=tuple(batch for batch in self.tallies if batch.first_round < n_rounds),
            last_round=self.last_round if n_rounds == len(self.weights) else "ordinary",
        )
