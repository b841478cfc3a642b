"""Scores and fits, as people read them."""

from typing import TYPE_CHECKING

from stumpwise.cli.terminal import note, say, say_table

if TYPE_CHECKING:
    from stumpwise.analysis.fitting import Outcome
    from stumpwise.analysis.scores import Scores

_WIDEST_MATRIX = 30
_MOST_CONFUSIONS = 20


def say_scores(scores: "Scores", rows: str = "rows") -> None:
    def shown(number: float, is_share: bool) -> str:
        return (
            f"{number:.2%}" if is_share else f"{number:,.0f}" if number >= 1e4 else f"{number:.4g}"
        )

    say(f"Scores on {scores.n_rows:,} {rows}:")
    table = [("", "model", f"baseline ({scores.baseline})")]
    table += [
        (score.title, shown(score.model, score.is_share), shown(score.baseline, score.is_share))
        for score in scores.scores
    ]
    say_table(table)


def say_confusion(scores: "Scores") -> None:
    labels, confusion = scores.labels, scores.confusion
    if labels is None or confusion is None:
        return
    say()
    if len(labels) <= _WIDEST_MATRIX:
        say("Confusion matrix (a row for each true label, a column for each predicted one):")
        rows = zip(labels, confusion.tolist(), strict=True)
        say_table([("", *labels), *((label, *counts) for label, counts in rows)])
        return
    say("The commonest confusions (--json has the whole confusion matrix):")
    table = scores.commonest_confusions(_MOST_CONFUSIONS)
    say_table([("true", "predicted", "rows"), *table], n_left=2)


def say_fit(fit: "Outcome") -> None:
    say("Settings: " + ", ".join(f"{name}={value}" for name, value in fit.settings.items()))
    say(fit.model.history.stop_reason)
    say()
    say_scores(fit.scores, f"{fit.scored_on} rows")
    if fit.scored_on == "training":
        note("There are too few rows to hold any out, so these scores flatter the model.")
    elif fit.scored_on == "held-out":
        note("The held-out rows took no part until scored; the final model then learned from all.")
