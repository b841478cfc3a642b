"""What a careful colleague would say about a score, in the terminal and in the report alike."""

from typing import Any

import numpy as np

from stumpwise.analysis.scores import Scores
from stumpwise.wording import counted, listed

ON_TRAINING_ROWS = (
    "These are the rows that the model was trained on, so the scores flatter it. "
    "Expect worse on new rows."
)

_FEWEST_OF_A_CLASS = 5
_MOST_NAMED = 5
_LEAST_INFLUENCE = 0.02
STANDINGS = {
    "beats": "It beats the baseline.",
    "ranks": "It ranks the rows better than chance, but its probabilities are no better than the "
    "baseline's.",
    "promising": "It ranks the rare class above the other, but too few of its rows were scored to "
    "rule out luck.",
    "unclear": "It does not clearly beat the baseline.",
    "too few": "There are too few independent rows to compare it with the baseline.",
}


def interval_remark(scores: Scores) -> str:
    if np.isnan(scores.interval).any():
        return ""
    expected = f"On other rows like these, expect {_expectation(scores)} (a 95% interval)"
    if not scores.has_rare_class or scores.auc_interval is None:
        return f"{expected}."
    low, high = scores.auc_interval
    return f"{expected}, and an area under ROC between {low:.3f} and {high:.3f}."


def standing_remark(scores: Scores) -> str:
    if scores.standing == "beats" and scores.has_rare_class:
        return "By ranking and log loss, which suit a rare class, it beats the baseline."
    return STANDINGS[scores.standing]


def unseen_remark(column: str, scores: Scores) -> str:
    main = scores.scores[0]
    shown = f"{main.model:.1%}" if main.is_share else f"{main.model:.3f}"
    baseline = f", and the baseline's {main.baseline:.1%}" if main.is_share else ""
    return (
        f"On values of {column!r} that it never saw, its {main.title} is {shown}{baseline} "
        f"({counted(scores.n_rows, 'row')}). For new ones, expect {_expectation(scores)}."
    )


def influence_remark(influences: dict[str, float]) -> str:
    top = [name for name, share in influences.items() if share >= _LEAST_INFLUENCE][:_MOST_NAMED]
    named = ", ".join(f"{name!r} ({influences[name]:.0%})" for name in top)
    return f"The columns that matter most: {named}." if top else ""


def settings_remark(settings: dict[str, Any]) -> str:
    """Derived columns are many, so they are counted."""
    derived = settings.get("derived")
    shown = [f"{name}={value}" for name, value in settings.items() if name != "derived"]
    return ", ".join(shown + ([counted(len(derived), "derived column")] if derived else []))


def leak_remarks(leaks: list[str]) -> list[str]:
    if not leaks:
        return []
    subject = f"Column {leaks[0]!r}" if len(leaks) == 1 else f"Each of the columns {listed(leaks)}"
    return [
        f"{subject} alone gives the answer away. If it is known only after the answer is, that is "
        "a leak, and these scores will not hold; --drop COL leaves a column out."
    ]


def class_remarks(scores: Scores) -> list[str]:
    """Classes that the scores say little about, and those that the model never names."""
    labels, confusion = scores.labels, scores.confusion
    if labels is None or confusion is None:
        return []
    sizes, remarks = confusion.sum(axis=1), []
    if small := [labels[k] for k in np.flatnonzero(sizes < _FEWEST_OF_A_CLASS)]:
        remarks.append(
            f"Too few rows of {_classes(small)} were scored to say how well the model finds "
            f"{'it' if len(small) == 1 else 'them'}: under {_FEWEST_OF_A_CLASS}."
        )
    never = np.flatnonzero((confusion.sum(axis=0) == 0) & (sizes >= _FEWEST_OF_A_CLASS))
    if len(never):
        remedy = "; --threshold P flags the rows whose probability is P or more"
        remarks.append(
            f"The model never predicts {_classes([labels[k] for k in never])} for these rows"
            f"{remedy * (len(labels) == 2)}."
        )
    return remarks


def _classes(labels: list[object]) -> str:
    return f"the class{'es' * (len(labels) > 1)} {listed(labels, _MOST_NAMED)}"


def _expectation(scores: Scores) -> str:
    low, high = scores.interval
    if not scores.scores[0].is_share:
        decimals = 2 if high - low > 0.1 else 3 if high - low > 0.005 else 4
        named = "a D²" if scores.scores[0].key == "d2" else "an R²"
        return f"{named} between {low:.{decimals}f} and {high:.{decimals}f}"
    decimals = 1 if high - low > 0.01 else 2 if high > 0.001 else 3
    return f"an error between {low:.{decimals}%} and {high:.{decimals}%}"
