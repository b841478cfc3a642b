"""The arguments that several commands share."""

import argparse
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stumpwise.tables import ReadOptions

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def checked(convert: Callable[[str], Any], holds: Callable[[Any], bool], what: str) -> Any:
    """An argument's type, which says what it expected."""

    def parse(text: str) -> Any:
        with suppress(ValueError):
            if holds(value := convert(text)):
                return value
        raise argparse.ArgumentTypeError(f"expected {what}, not {text!r}")

    return parse


def whole_number(least: int, most: int = 2**31 - 1) -> Any:
    return checked(int, lambda n: least <= n <= most, f"a whole number from {least} to {most:,}")


positive_number = checked(float, lambda number: 0 < number < math.inf, "a number above 0")
share = checked(float, lambda number: 0 < number <= 1, "a share above 0 and at most 1")


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that `fit -o` or `save` wrote")


def add_data(parser: argparse.ArgumentParser) -> None:
    """DATA, and the options that say how to read it."""
    parser.add_argument(
        "data",
        metavar="DATA",
        help="CSV, a workbook, Parquet, Feather, JSON, ARFF or LIBSVM; - for standard input",
    )
    add = parser.add_argument_group("reading the data, where the file leaves doubt").add_argument
    add("--sheet", metavar="NAME", help="a workbook's sheet, by name or number")
    add("--encoding", metavar="NAME", help="such as utf-8, cp1252 or shift_jis")
    add(
        "--delimiter",
        metavar="CHAR",
        type=lambda text: _DELIMITER_NAMES.get(text, text),
        help="one character, or tab, or space",
    )
    add("--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns")
    add("--skip", metavar="N", type=whole_number(0), default=0, help="lines to skip at the top")
    add("--decimal", metavar="MARK", choices=(".", ","), help="the decimal mark: . or ,")
    orders = ("day-first", "month-first", "year-first")
    add("--dates", choices=orders, help="how to read 01/02/2024 or 01-02-03")
    add_repeated(add, "--missing", "WORD", "another word for no value")
    add_repeated(add, "--text", "COL", "read this column as text")
    add("--index-base", type=int, choices=(0, 1), help="a LIBSVM file's first column")


def add_repeated(add: Callable[..., Any], option: str, metavar: str, purpose: str) -> None:
    add(option, metavar=metavar, action="append", default=[], help=f"{purpose}; may be repeated")


def add_target(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--target", metavar="COL", help=f"the column to predict, by name or number ({default})"
    )


def add_scoring(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--weight", metavar="COL", help="the column of row weights")
    parser.add_argument(
        "--allow-new-labels",
        action="store_true",
        help="when scoring, count labels that the model never saw as mistakes",
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def add_running(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed", metavar="N", type=whole_number(0), default=0, help="of any random draws (0)"
    )
    parser.add_argument("--threads", metavar="N", type=whole_number(1, 4096), help="(every core)")


def read_options(arguments: argparse.Namespace) -> "ReadOptions":
    from stumpwise.tables import ReadOptions

    return ReadOptions(**{part.name: getattr(arguments, part.name) for part in fields(ReadOptions)})


def add_threshold(add: Callable[..., Any]) -> None:
    add(
        "--threshold",
        metavar="P",
        type=checked(float, lambda p: 0 <= p <= 1, "a probability from 0 to 1"),
        help="predict the positive class where its probability is P or more",
    )
