"""Whether a model under- or overfits, judged from its error after each round."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.analysis.remarks import STANDINGS
from stumpwise.analysis.scores import FEWEST_ROWS, FEWEST_UNITS, Standing
from stumpwise.plot.rounds import Measure
from stumpwise.plot.style import figures, percent

_SMALLEST_CHANGE = 0.02  # of the error: less is not worth acting on, however many rows show it


class Verdict(NamedTuple):
    headline: str
    reason: str


TOO_FEW_ROWS = Verdict(
    "There are too few rows to tell whether it overfits.",
    f"That takes at least {FEWEST_ROWS} rows that the model has not seen, "
    f"{FEWEST_UNITS} of them unrelated.",
)


def judge(
    held_out: NDArray[np.float64],
    training: NDArray[np.float64] | None,
    baseline: float,
    standing: Standing,
    n_rows: int,
    measure: Measure,
    by_terms: bool = False,
) -> Verdict:
    """`n_rows` are those that the held-out curve rests on: for a rare class, its own.

    A scorecard's curves run `by_terms`, which say nothing of how long it was boosted.
    """
    shares = measure == "error"
    error = {"log_loss": "log loss", "pinball": "pinball loss"}.get(measure, "error")

    def shown(value: float) -> str:
        return percent(value) if shares else figures(value)

    if standing == "too few":
        return TOO_FEW_ROWS
    last, best, n_rounds = held_out[-1], int(held_out.argmin()), len(held_out)
    # One standard error, or the smallest change that matters.
    share = (last * n_rows + 2) / (n_rows + 4)  # Agresti and Coull's: no mistakes is no certainty
    chance = np.sqrt(share * (1 - share) / n_rows) if shares else last / np.sqrt(2 * n_rows)
    noise = max(chance, _SMALLEST_CHANGE * last)
    has_gap = training is not None and last - training[-1] > max(2 * noise, 0.2 * last)
    both = "" if training is None else f" On the training rows it is {shown(training[-1])}."

    if last == 0:
        return Verdict("There is no sign of overfitting.", "It gets every one of these rows right.")
    if not by_terms and last - held_out[best] > 2 * noise:
        return Verdict(
            "It overfits.",
            f"The {error} was lowest after round {best + 1:,}, at {shown(held_out[best])}, and "
            f"then rose to {shown(last)}.{both} Fewer rounds, shallower trees or a lower learning "
            "rate should do better.",
        )
    against = f"Its {error} is {shown(last)} and the baseline's is {shown(baseline)}.{both}"
    if standing == "ranks":
        advice = "Rely on its order of the rows, and not on its probabilities."
        return Verdict(STANDINGS[standing], f"{against} {advice}")
    if standing == "promising":
        return Verdict(STANDINGS[standing], f"{against} More rows of that class would settle it.")
    if standing == "unclear":
        cause = "It has learned those rows' noise. " if has_gap else ""
        return Verdict(
            "It overfits, and does not clearly beat the baseline."
            if has_gap
            else STANDINGS[standing],
            f"{against} {cause}"
            "These columns may say too little about the target, or the rows be too few.",
        )
    if by_terms:
        gap = "It fits its training rows more closely than new ones."
        return Verdict(gap if has_gap else "There is no sign of overfitting.", against)
    halfway = held_out[: (n_rounds + 1) // 2].min()
    if halfway - last > noise:
        fits_closely = has_gap or (training is not None and training[-1] == 0)
        remedy = "More rounds" if fits_closely else "More rounds or deeper trees"
        return Verdict(
            "It was still improving on new rows when it stopped."
            if fits_closely
            else "It underfits: it was still improving when it stopped.",
            f"Over the second half of the rounds the {error} fell from {shown(halfway)} to "
            f"{shown(last)}.{both} {remedy} would probably help.",
        )
    if n_rounds == 1 and not has_gap:
        return Verdict(
            "There is no sign of overfitting.", f"Its one round errs by {shown(last)}.{both}"
        )
    level = f"The {error} has levelled off at {shown(last)}.{both}"
    if has_gap:
        return Verdict(
            "It fits its training rows more closely than new ones; later rounds did no clear harm.",
            f"{level} Such a gap is usual in boosting. More rows should help most.",
        )
    return Verdict(
        "There is no sign of overfitting.",
        f"{level} More rounds are unlikely to help; deeper trees or new columns might.",
    )
