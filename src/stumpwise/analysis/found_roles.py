"""The roles that the cells show: the group, the time, and the columns that teach nothing."""

from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from stumpwise.analysis import identifiers
from stumpwise.analysis.identifiers import Recurrence
from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.analysis.roles import Roles
from stumpwise.analysis.time_order import as_times, find_time, tells_time
from stumpwise.errors import InputError
from stumpwise.model.split_columns import SplitColumns
from stumpwise.tables.arrow import is_numeric
from stumpwise.tables.reader import TableFile
from stumpwise.wording import counted

_FEWEST_NAMED_GROUPS = 3  # to train on, to validate on and to score on
_COUNTER = "a row counter"


class Overview(NamedTuple):
    """What takes all the rows to see. The overviews of a folder's files can be joined."""

    identifiers: dict[str, Recurrence]
    counters: dict[str, bool] | None  # whether each may start again; None for very few rows

    @classmethod
    def of(cls, table: pa.Table, headings: dict[str, str | None], roles: Roles) -> "Overview":
        named, counters = {}, {}
        for name, heading in headings.items():
            column = table[name]
            if is_numeric(column) and column.null_count < len(column):
                as_one = heading is not None and identifiers.names_counter(heading)
                if identifiers.counts_rows(heading, column) or (
                    as_one and identifiers.reason_to_drop(heading, column)
                ):
                    counters[name] = identifiers.names_position(heading)
            is_index = name in roles.index_columns and not identifiers.names_counter(name)
            if (is_index or identifiers.names_identifier(name)) and not column.type.num_fields:
                named[name] = Recurrence.of(column)
        return cls(named, counters if len(table) >= identifiers.ENOUGH_ROWS else None)

    @classmethod
    def joined(cls, parts: list["Overview"]) -> "Overview":
        named = {
            name: Recurrence.joined([part.identifiers[name] for part in parts])
            for name in parts[0].identifiers
            if all(name in part.identifiers for part in parts)
        }
        first, *others = [part.counters for part in parts if part.counters is not None] or [{}]
        return cls(named, {name: first[name] for name in first if all(name in o for o in others)})


def headings_of(file: TableFile, positions: dict[str, int]) -> dict[str, str | None]:
    header = file.grid.header
    return {name: None if header is None else header[j] for name, j in positions.items()}


def choose_split(table: pa.Table, roles: Roles, overview: Overview) -> SplitColumns:
    """`table` has every column but the target and the weight."""
    if roles.at_random:
        return SplitColumns()
    for option, name, fewest in (
        ("group", roles.group, _FEWEST_NAMED_GROUPS),
        ("time", roles.time, 2),
    ):
        if name is not None:
            column = table[name]
            n_values = 0 if pa.types.is_nested(column.type) else pc.count_distinct(column).as_py()
            if n_values < fewest:
                raise InputError(
                    f"--{option} {name!r}: that column has {counted(n_values, 'value')}, and it "
                    f"takes at least {fewest} to hold some out. Name another column."
                )
    if roles.group is not None:
        return SplitColumns(roles.group, roles.time)
    time = roles.time or find_time(table)
    if table.num_columns - len(roles.drop) == 1:  # as the group, it would leave nothing to learn
        return SplitColumns(None, time)
    candidates = {
        name: recurrence
        for name, recurrence in overview.identifiers.items()
        if name in table.column_names and name != time and name not in roles.use
    }
    return SplitColumns(identifiers.find_group(table, candidates), time)


def split_note(split: SplitColumns, roles: Roles) -> str:
    group, time = split
    if time is not None:
        why = "" if roles.time else ", as they are in its order"
        chosen = f"by time, {time!r}{why}: the latest are held out"
        if group is not None:
            chosen += f". Their groups, by {group!r}, fall on both sides"
    elif group is not None:
        why = "" if roles.group else ", an identifier whose values recur"
        chosen = f"by group, {group!r}{why}: whole groups are held out"
    elif roles.at_random:
        return "The rows are split at random."
    else:
        return (
            "The rows are split at random, as no column names their groups or puts them in time "
            "order; --group or --time names one."
        )
    overruling = "" if roles.group or roles.time else "; --split random overrules this"
    return f"The rows are split {chosen}{overruling}."


def with_split(rows: LabelledRows, split: SplitColumns, table: pa.Table) -> LabelledRows:
    """`table` has the same rows, and those of the split's columns that the file has."""
    group, time = (table[name] if name in table.column_names else None for name in split)
    return replace(
        rows,
        split=split,
        groups=None if group is None else identifiers.label_keys(group),
        times=None if time is None else as_times(time, str(split.time)),
    )


def useless_columns(
    table: pa.Table,
    headings: dict[str, str | None],
    roles: Roles,
    split: SplitColumns,
    overview: Overview,
) -> dict[str, str]:
    """Why each column is not worth learning from, of those that the user has said nothing of."""
    counters = overview.counters or {}

    def reason(name: str) -> str | None:
        column = table[name]
        if name == split.group and split.time is None:
            return "the group"
        if name in roles.index_columns:
            return "the file's index"
        found = identifiers.reason_to_drop(headings[name], column)
        # In a folder, a column may count each file's rows and yet be an hour or a shop's number.
        if not found and name in counters and name != split.group:
            found = _COUNTER if counters[name] or identifiers.mostly_distinct(column) else None
        is_time = name == split.time or (found not in (None, "empty") and tells_time(name, column))
        return None if is_time else found

    unsaid = (name for name in headings if name not in roles.use and name not in roles.drop)
    reasons = {name: why for name in unsaid if (why := reason(name))}
    if all(name in reasons or name in roles.drop for name in headings):
        return {name: why for name, why in reasons.items() if why != _COUNTER}
    return reasons
