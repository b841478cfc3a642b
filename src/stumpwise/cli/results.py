"""Scores and fits, as people read them."""

from typing import TYPE_CHECKING, Any

from stumpwise.cli.terminal import note, say, say_table

if TYPE_CHECKING:
    from stumpwise.analysis.scores import Scores
    from stumpwise.analysis.workflow import Outcome
    from stumpwise.model.model import Model

_WIDEST_MATRIX = 30
_MOST_STEPS_SHOWN = 150
_MOST_CONFUSIONS = 20


def say_scores(scores: "Scores", rows: str = "rows", are_new: bool = True) -> None:
    """Rows that are not new to the model say nothing of others."""
    from stumpwise.analysis import remarks

    say(f"Scores on {scores.n_rows:,} {rows}:")
    table = [("", "model", f"baseline ({scores.baseline})")]
    table += [
        (score.title, _shown(score.model, score.is_share), _shown(score.baseline, score.is_share))
        for score in scores.scores
    ]
    say_table(table)
    if are_new:
        for remark in filter(
            None, [remarks.interval_remark(scores), remarks.standing_remark(scores)]
        ):
            say(remark)


def say_thresholds(scores: "Scores") -> None:
    if not scores.thresholds:
        return
    say()
    say(f"Flagging as {scores.positive!r} the rows whose probability is at least (--threshold):")
    table = [
        (
            f"{at.threshold:g}",
            *map(_shown, (at.flagged, at.recall, at.precision)),
            f"{at.false_alarms:,}",
        )
        for at in scores.thresholds
    ]
    say_table([("threshold", "flagged", "recall", "precision", "false alarms"), *table])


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


def say_fit(fit: "Outcome[Any]") -> None:
    from stumpwise.analysis import remarks

    say(f"Settings: {remarks.settings_remark(fit.settings)}")
    say(fit.model.history.stop_reason)
    say()
    are_new = fit.scored_on != "training" and not fit.test_is_training
    say_scores(fit.scores, f"{fit.scored_on} rows", are_new)
    for column, scores in fit.unseen.items():
        say(remarks.unseen_remark(column, scores))
    if important := remarks.influence_remark(fit.influences):
        say(important)
    if are_new:
        say_thresholds(fit.scores)
    if fit.model.step_errors is not None:
        _say_scorecard(fit.model)


def _say_scorecard(model: "Model") -> None:
    from stumpwise.explain.scorecard import Scorecard

    card = Scorecard(model)
    n_steps = len(card.to_table()) - 1
    say()
    if n_steps > _MOST_STEPS_SHOWN:
        say(
            f"The scorecard has {n_steps:,} steps. --report shows them, `stumpwise export` writes "
            "them as CSV, and --max-steps asks for fewer."
        )
        return
    for line in str(card).splitlines():
        say(line)


def note_cautions(fit: "Outcome[Any]") -> None:
    from stumpwise.analysis import remarks

    if fit.scored_on == "training":
        note("There are too few rows to hold any out, so these scores flatter the model.")
    elif fit.scored_on == "held-out":
        note("The held-out rows took no part until scored; the final model then learned from all.")
    elif fit.test_is_training:
        note(remarks.ON_TRAINING_ROWS)
    if fit.scored_on != "training":
        note(*remarks.class_remarks(fit.scores))
    note(*remarks.leak_remarks(fit.leaks))


def _shown(number: float, is_share: bool = True) -> str:
    if number != number:
        return "-"
    return f"{number:.2%}" if is_share else f"{number:,.0f}" if number >= 1e4 else f"{number:.4g}"
