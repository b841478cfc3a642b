"""Fit a model to a file, and score it on rows that it has not seen."""

import argparse
import os
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from stumpwise.cli import arguments as shared
from stumpwise.cli import cluster
from stumpwise.cli.outputs import check_one_format
from stumpwise.cli.results import note_cautions, say_fit
from stumpwise.cli.terminal import note, note_compiling, say_json, start_compiling
from stumpwise.data.task import Task
from stumpwise.errors import InputError, UnknownLabelsWarning
from stumpwise.threads import thread_count

if TYPE_CHECKING:
    from stumpwise.analysis.labelled_rows import LabelledRows
    from stumpwise.analysis.parts import LocalRows
    from stumpwise.analysis.request import Request
    from stumpwise.analysis.workflow import Outcome
    from stumpwise.dask.folders.training_files import FolderData


def _or_none(parse: Any) -> Any:
    return lambda text: None if text.lower() == "none" else parse(text)


def _choice(*choices: str) -> dict[str, Any]:
    return {"choices": choices, "type": str.lower}


@dataclass(frozen=True)
class _VariantNames:
    """Read from the table only when they are needed, as it takes long to import."""

    task: Task

    def __iter__(self) -> Iterator[str]:
        from stumpwise.training.variants import variant_names

        return iter(variant_names(self.task))


def _variant_choice(task: Task, meaning: str) -> dict[str, Any]:
    def parse(text: str) -> str:
        from stumpwise.estimators.parameters import canonical_variant_name

        return canonical_variant_name(text)

    shown = {"metavar": "NAME", "help": f"{meaning}: %(choices)s"}
    return {"choices": _VariantNames(task), "type": parse, **shown}


def _count(least: int, meaning: str, unlimited: bool = False) -> dict[str, Any]:
    parse = shared.whole_number(least)
    return {"metavar": "N", "type": _or_none(parse) if unlimited else parse, "help": meaning}


# The estimators' parameters, each under its own name unless `_OPTIONS` says otherwise.
SETTINGS: dict[str, dict[str, Any]] = {
    "n_estimators": _count(1, "rounds of boosting"),
    "max_depth": _count(1, "1 for stumps; none for no limit", unlimited=True),
    "learning_rate": {"metavar": "RATE", "type": shared.positive_number},
    "algorithm": _variant_choice(Task.CLASSIFICATION, "for classes"),
    "loss": _variant_choice(Task.REGRESSION, "for numbers"),
    "quantile": {"metavar": "SHARE", "type": shared.share, "help": "that --loss quantile predicts"},
    "criterion": _choice("gini", "entropy", "error", "squared_error"),
    "max_leaf_nodes": _count(2, "the most leaves in a tree", unlimited=True),
    "min_samples_leaf": _count(1, "the fewest rows in a leaf"),
    "max_bins": _count(2, "bins for each column; none for every threshold", unlimited=True),
    "subsample": {"metavar": "SHARE", "type": shared.share, "help": "of the rows, for each tree"},
    "max_features": {"metavar": "SHARE", "type": shared.share, "help": "of the columns, likewise"},
    "sampling": _choice("uniform", "weighted") | {"help": "how a classifier's rows are drawn"},
    "splitter": _choice("best", "random") | {"help": "how a split's threshold is found"},
    "class_weight": _choice("balanced") | {"help": "let each class count the same"},
    "undersample": {"action": "store_true", "help": "give each tree a class-balanced draw"},
    "derived": {"action": "store_const", "const": None, "help": "use only the file's own columns"},
}
_OPTIONS = {"n_estimators": ["--rounds", "--n-estimators"], "derived": ["--no-derived"]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA [--target COL] [-o MODEL.json] [OPTION ...]"
    add = parser.add_argument
    shared.add_data(parser)
    shared.add_target(parser, "the last column")
    add("-o", "--output", metavar="MODEL.json", help="where to save the model")
    add("--report", metavar="OUT.html", help="write a page about the model")
    add("--test", metavar="FILE", help="score on this file, not on a fifth of DATA")
    add("--task", choices=("classification", "regression"), help="(judged from the target)")
    shared.add_repeated(add, "--drop", "COL", "leave this column out")
    shared.add_repeated(
        add, "--use", "COL", "keep this column, even if it looks like an identifier"
    )
    add("--positive", metavar="LABEL", help="of two classes, the one to look for (the rarer)")
    shared.add_threshold(add)
    add("--scorecard", action="store_true", help="fit a table of points that a person can read")
    add("--max-steps", **_count(2, "a short scorecard, with at most N steps for each column"))
    add("--pairs", **_count(0, "a scorecard with at most N tables of two columns"))
    for option, never in (("--increasing", "falls"), ("--decreasing", "rises")):
        purpose = f"as it rises, the prediction or the positive class's probability never {never}"
        shared.add_repeated(add, option, "COL", purpose)
    add(
        "--interval",
        metavar="SHARE",
        type=shared.checked(float, lambda share: 0 < share < 1, "a share between 0 and 1"),
        help="for numbers: let predict add a lower and upper that cover this share, such as 0.9",
    )
    add = parser.add_argument_group("holding rows out; chosen from the columns").add_argument
    add("--group", metavar="COL", help="hold out all the rows that share a value of this column")
    add("--time", metavar="COL", help="hold out the rows that are latest by this column")
    add("--split", choices=("random",), help="hold out rows at random, whatever the columns")
    shared.add_scoring(parser)
    shared.add_json(parser)
    shared.add_running(parser)
    cluster.add_scheduler(parser)
    group = parser.add_argument_group("settings; those not given are chosen by validation")
    group.add_argument(
        "--effort",
        choices=("full", "quick"),
        help="full averages several boosted models; quick gives one (full; on a cluster, quick)",
    )
    for name, keywords in SETTINGS.items():
        options = _OPTIONS.get(name, ["--" + name.replace("_", "-")])
        group.add_argument(*options, dest=name, default=argparse.SUPPRESS, **keywords)


def run(arguments: argparse.Namespace) -> None:
    if arguments.whole_process and arguments.scheduler is None:
        start_compiling()  # while the libraries are imported and the file is read

    from stumpwise.analysis.matching import Expected
    from stumpwise.analysis.roles import Roles
    from stumpwise.analysis.scored_data import read_scored_data
    from stumpwise.analysis.training_data import read_training_data

    outputs = [os.path.realpath(path) for path in (arguments.output, arguments.report) if path]
    if len(set(outputs)) < len(outputs):
        raise InputError("-o and --report name the same file. Give each its own.")
    check_one_format(arguments.output, ".json", arguments.data, arguments.test)
    check_one_format(arguments.report, ".html", arguments.data, arguments.test)
    options = shared.read_options(arguments)
    named = ("target", "task", "weight", "drop", "use", "group", "time")
    roles = Roles(
        at_random=arguments.split == "random",
        for_quantity=any(vars(arguments).get(name) for name in ("loss", "quantile", "interval")),
        **{name: getattr(arguments, name) for name in named},
    )
    if arguments.scheduler is not None:
        if arguments.interval is not None:
            raise InputError("--interval is not made on a cluster. Leave out it or --scheduler.")
        _deliver(*cluster.fit(arguments, options, roles, request_of(arguments)), arguments)
        return
    data, test = read_training_data(arguments.data, options, roles), None
    if arguments.test is not None:
        test = read_scored_data(
            arguments.test,
            options,
            Expected.after_fitting(data),
            allow_new_labels=arguments.allow_new_labels,
        )
    fit = fit_with_notes(data, test, request_of(arguments))
    _deliver(data, fit, arguments)
    if arguments.report is not None:
        report_on_fit(fit, data, arguments)


def request_of(arguments: argparse.Namespace) -> "Request":
    from stumpwise.analysis.request import Request

    given = vars(arguments)
    fixed = {name: given[name] for name in SETTINGS if name in given}
    asked = ("positive", "threshold", "effort", "interval", "increasing", "decreasing")
    deciding = {
        name: given[name] for name in (*asked, "scorecard", "max_steps", "pairs") if name in given
    }
    return Request(fixed, arguments.seed, arguments.threads, sys.stderr.isatty(), **deciding)


def fit_with_notes(
    data: "LabelledRows", test: "LabelledRows | None", request: "Request"
) -> "Outcome[LocalRows]":
    from stumpwise.analysis.parts import LocalRows
    from stumpwise.analysis.workflow import fit_and_score

    request = request.checked(data.task, data.class_sizes()).directed(data)
    note(*data.notes, *request.notes, *(test.notes if test else ()))
    note_compiling()
    # Held-out rows are meant to have new labels, and the notes have named a test file's.
    warnings.simplefilter("ignore", UnknownLabelsWarning)
    return fit_and_score(
        LocalRows(data), LocalRows(test) if test else None, request, data.remembered()
    )


def report_on_fit(
    fit: "Outcome[LocalRows]", data: "LabelledRows", arguments: argparse.Namespace
) -> None:
    from stumpwise.report import evidence_from_fit, write_report

    write_report(evidence_from_fit(fit, data, thread_count(arguments.threads)), arguments.report)
    note(f"Wrote the report to {arguments.report!r}.")


def _deliver(
    data: "LabelledRows | FolderData", fit: "Outcome[Any]", arguments: argparse.Namespace
) -> None:
    from stumpwise.formats.model_file import write_model

    if arguments.output is not None:
        write_model(fit.model, arguments.output)
    if arguments.json:
        say_json(_as_dict(data, fit, arguments.output))
    else:
        say_fit(fit)
    note_cautions(fit)
    if arguments.output is None:
        note("The model was not saved; -o MODEL.json saves it.")
    else:
        note(f"Saved the model as {arguments.output!r}.")


def _as_dict(
    data: "LabelledRows | FolderData", fit: "Outcome[Any]", output: str | None
) -> dict[str, Any]:
    schema, split = fit.model.schema, fit.model.split
    return {
        "rows": len(data),
        "target": data.target,
        "task": data.task,
        "columns": {c.name: c.kind for c in schema.columns}
        if schema.named
        else len(schema.columns),
        "dropped": data.dropped,
        "split": split.kind,
        "group": split.group,
        "time": split.time,
        "settings": fit.settings,
        "rounds": fit.model.n_rounds,
        "stop_reason": fit.model.history.stop_reason,
        "scored_on": fit.scored_on,
        "scores": fit.scores.as_dict(),
        "unseen": {column: scores.as_dict() for column, scores in fit.unseen.items()},
        "leaks": fit.leaks,
        "model": output,
    }
