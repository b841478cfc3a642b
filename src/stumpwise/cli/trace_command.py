"""Follow the textbooks' AdaBoost round by round."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from stumpwise.cli import arguments as shared
from stumpwise.cli.terminal import note, note_compiling, say_json

if TYPE_CHECKING:
    from stumpwise.estimators.trace import Trace, TracedRound

_JSON_NAMES = {
    "number": "round",
    "feature": "feature_index",
    "feature_name": "feature",
    "new_votes": "test_votes",
    "new_medians": "test_medians",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    shared.add_data(parser)
    shared.add_target(parser, "the last column")
    add("--task", choices=("classification", "regression"), help="(classification)")
    add("--rounds", metavar="N", type=shared.whole_number(1), default=50, help="at most (50)")
    add(
        "--grid",
        metavar="STEPS",
        type=shared.whole_number(2),
        help="try thresholds in equal steps over each column's range, not between all its values",
    )
    add("--test", metavar="FILE", help="also show the votes, or medians, on these rows")
    shared.add_repeated(add, "--drop", "COL", "leave this column out")
    shared.add_json(parser)
    shared.add_running(parser)


def run(arguments: argparse.Namespace) -> None:
    from stumpwise.analysis.matching import Expected, open_matched
    from stumpwise.analysis.roles import Roles
    from stumpwise.analysis.training_data import read_training_data
    from stumpwise.data.task import Task

    options, task = shared.read_options(arguments), arguments.task or Task.CLASSIFICATION
    roles = Roles(arguments.target, task, drop=arguments.drop, drop_identifiers=False)
    data = read_training_data(arguments.data, options, roles)
    new_rows, notes = None, list(data.notes)
    if arguments.test is not None:
        with open_matched(arguments.test, options, Expected.after_fitting(data)) as match:
            new_rows = match.features(match.read([]))
            notes += match.notes()

    from stumpwise.estimators.classifier import AdaBoostClassifier
    from stumpwise.estimators.regressor import AdaBoostRegressor
    from stumpwise.estimators.trace import trace

    note(*notes)
    note_compiling()
    textbook: Any = AdaBoostRegressor(max_depth=1, resample=False)
    if task == Task.CLASSIFICATION:
        textbook = AdaBoostClassifier(criterion="error", target_error=0, probability="sklearn")
    textbook.set_params(
        n_estimators=arguments.rounds,
        early_stopping=False,
        max_bins=arguments.grid,
        binning="quantile" if arguments.grid is None else "uniform",
        random_state=arguments.seed,
        n_jobs=arguments.threads,
    )
    record = trace(textbook, data.features, data.y, new_rows)
    if arguments.json:
        say_json(_as_dict(record, new_rows))
    else:
        print(replace(record, row_numbers=data.rows + 1))


def _as_dict(record: "Trace", new_rows: Any) -> dict[str, Any]:
    def entry(step: "TracedRound") -> dict[str, Any]:
        return {_JSON_NAMES.get(name, name): value for name, value in vars(step).items()}

    classifies = hasattr(record.estimator, "classes_")
    result: dict[str, Any] = {"classes": record.estimator.classes_} if classifies else {}
    result |= {"rounds": list(map(entry, record.rounds)), "stop_reason": record.stop_reason}
    if new_rows is not None:
        votes = {"votes": record.rounds[-1].new_votes} if classifies else {}
        result["test"] = votes | {"predictions": record.estimator.predict(new_rows)}
    return result
