"""Follow the textbooks' AdaBoost round by round."""

import argparse
from typing import TYPE_CHECKING, Any

from stumpwise.cli import arguments as shared
from stumpwise.cli.terminal import note, note_compiling, say, say_json, say_table

if TYPE_CHECKING:
    from stumpwise.analysis.labelled_rows import LabelledRows
    from stumpwise.estimators.trace import Trace, TracedRound
    from stumpwise.model.model import Model

_ROWS_SHOWN = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    shared.add_data(parser)
    shared.add_target(parser, "the last column")
    add("--rounds", metavar="N", type=shared.whole_number(1), default=50, help="at most (50)")
    add(
        "--grid",
        metavar="STEPS",
        type=shared.whole_number(2),
        help="try thresholds in equal steps over each column's range, not between all its values",
    )
    add("--test", metavar="FILE", help="also show the votes on these rows")
    shared.add_repeated(add, "--drop", "COL", "leave this column out")
    shared.add_json(parser)
    shared.add_running(parser)


def run(arguments: argparse.Namespace) -> None:
    from stumpwise.analysis.labelled_rows import CLASSIFICATION
    from stumpwise.analysis.matching import Expected, open_matched
    from stumpwise.analysis.training_data import Roles, read_training_data

    options = shared.read_options(arguments)
    roles = Roles(arguments.target, CLASSIFICATION, drop=arguments.drop, drop_identifiers=False)
    data = read_training_data(arguments.data, options, roles)
    new_rows, notes = None, list(data.notes)
    if arguments.test is not None:
        with open_matched(arguments.test, options, Expected.after_fitting(data)) as match:
            new_rows = match.features(match.file.read(match.wanted))
            notes += match.notes()

    from stumpwise.estimators.classifier import AdaBoostClassifier
    from stumpwise.estimators.trace import trace

    note(*notes)
    note_compiling()
    textbook = AdaBoostClassifier(
        n_estimators=arguments.rounds,
        criterion="error",
        target_error=0,
        early_stopping=False,
        probability="sklearn",
        max_bins=arguments.grid,
        binning="quantile" if arguments.grid is None else "uniform",
        random_state=arguments.seed,
        n_jobs=arguments.threads,
    )
    record = trace(textbook, data.X, data.y, new_rows)
    new_labels = None if new_rows is None else record.estimator.predict(new_rows)
    if arguments.json:
        say_json(_as_dict(record, new_labels))
    else:
        _say_trace(record, data, new_labels)


def _as_dict(record: "Trace", new_labels: Any) -> dict[str, Any]:
    def entry(step: "TracedRound") -> dict[str, Any]:
        fields = dict(vars(step))
        first = {
            "round": fields.pop("number"),
            "feature": fields.pop("feature_name"),
            "feature_index": fields.pop("feature"),
        }
        return first | {"test_votes": fields.pop("new_votes")} | fields

    result = {
        "classes": record.estimator.classes_,
        "rounds": list(map(entry, record.rounds)),
        "stop_reason": record.stop_reason,
    }
    if new_labels is not None:
        result["test"] = {"votes": record.rounds[-1].new_votes, "predictions": new_labels}
    return result


def _say_trace(record: "Trace", data: "LabelledRows", new_labels: Any) -> None:
    model = record.estimator.model_
    classes = model.classes.tolist()
    if len(classes) == 2:
        say(f"A vote above 0 means {classes[1]}, and any other means {classes[0]}.")
    vote_titles = ["vote"] if len(classes) == 2 else [f"vote for {label}" for label in classes]
    row_numbers, before = (data.rows[:_ROWS_SHOWN] + 1).tolist(), record.start_weights
    for step in record.rounds:
        say()
        say(f"Round {step.number}: {_stump(step, model, data)}")
        say(
            f"  error {step.error:.7f}   alpha {step.alpha:.7f}   "
            f"ensemble error {step.ensemble_error:.7f}"
        )
        rows = [
            (
                number,
                data.y[i],
                f"{before[i]:.7f}",
                step.predictions[i],
                "wrong" if step.predictions[i] != data.y[i] else "",
                f"{step.weights[i]:.7f}",
                *_votes(step.votes[i]),
            )
            for i, number in enumerate(row_numbers)
        ]
        titles = ("row", "label", "weight before", "stump", "", "weight after", *vote_titles)
        say_table([titles, *rows], n_left=0)
        before = step.weights
    if len(data) > _ROWS_SHOWN:
        note(f"The tables show {_ROWS_SHOWN} of {len(data):,} rows; --json has them all.")
    say()
    say(record.stop_reason)
    if (new_votes := record.rounds[-1].new_votes) is not None:
        say()
        say("Votes on the new rows:")
        rows = [(i + 1, *_votes(new_votes[i]), label) for i, label in enumerate(new_labels)]
        say_table([("row", *vote_titles, "prediction"), *rows], n_left=0)


def _votes(votes: Any) -> list[str]:
    return [f"{vote:+.7f}" for vote in votes.reshape(-1)]


def _stump(step: "TracedRound", model: "Model", data: "LabelledRows") -> str:
    from stumpwise.tables.wording import listed

    if step.feature is None or step.left_label == step.right_label:
        return f"always {step.left_label}"
    if step.threshold is None:
        test = f"is one of {listed(step.left_categories or [], 12) or 'no category'}"
    else:
        test = f"<= {model.schema.columns[step.feature].spell(step.threshold, '.15g')}"
    if step.missing_left and _has_gaps(data, step.feature):
        test += " or missing"
    return f"if {step.feature_name} {test} then {step.left_label} else {step.right_label}"


def _has_gaps(data: "LabelledRows", column: int) -> bool:
    from stumpwise.data.cells import read_cells
    from stumpwise.data.table import open_table

    return bool(read_cells(open_table(data.X).column(column)).is_missing().any())
