"""Each column's kind, unit, decimal mark and date order, decided over all of its cells."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from stumpwise.data.typed_labels import plain
from stumpwise.errors import InputError
from stumpwise.model.file_profile import ColumnProfile
from stumpwise.tables.cells import FEW_VALUES, ColumnFindings, Kind, Sighting
from stumpwise.tables.dates import first_year_for
from stumpwise.tables.numbers import parse_numbers
from stumpwise.tables.options import DATE_ORDERS, DECIMAL_MARKS, ReadOptions
from stumpwise.tables.spans import within
from stumpwise.tables.units import OFFSET, PERCENT, UTC, is_currency, is_familiar

_CONVENTIONS = {"number": DECIMAL_MARKS, "date": DATE_ORDERS[:2]}
_FEW_WORDS = 3
_SERIAL_DAY = r"[1-6]\d{4}([.,]\d+)?"


@dataclass
class Interpreter:
    """Decides about one file's columns, and refuses where the file leaves room for doubt."""

    findings: Sequence[ColumnFindings]  # of all columns, since one may settle another's convention
    options: ReadOptions
    place: Callable[[int], str]
    favours_comma: bool  # semicolons are the mark of countries that write 1.234 for 1234

    def __post_init__(self) -> None:
        self._proved = {
            convention
            for column in self.findings
            for convention in _CONVENTIONS.get(_likeliest_kind(column), ())
            if convention in column.proofs
        }

    def kind(self, name: str, column: ColumnFindings, expected: Kind | None) -> Kind:
        kind = expected or _likeliest_kind(column)
        strays = [] if kind == "category" else _strays(column, kind)
        if not strays:
            return kind
        first, n_more = min(strays), sum(stray.n_cells for stray in strays) - 1
        if kind == "date" and re.fullmatch(_SERIAL_DAY, first.cell):
            raise InputError(
                f"Column {name!r} should hold dates, but {self.show(first)} looks like a "
                "spreadsheet's serial number for one. Format the column as dates, and save again."
            )
        more = f" (and {n_more:,} more such cell{'s' * (n_more > 1)})" if n_more else ""
        holds = f"held {kind}s in training" if expected else f"holds {kind}s"
        spell = self.options.spell
        remedy = "" if expected else f", or pass {spell('text', name)} if the column is text"
        if first.row == 0:
            remedy += (
                ". Delete a row of units; for a row of names, pass "
                f"{spell('header', True)} or {spell('skip')}"
            )
        raise InputError(
            f"Column {name!r} {holds}, but {self.show(first)} is not a {kind} like the "
            f"others{more}. Correct it, or pass {spell('missing', _short(first.cell))} if it means "
            f"that there is no value{remedy}."
        )

    def convention(
        self, name: str, column: ColumnFindings, kind: Kind, trained: ColumnProfile | None
    ) -> str | None:
        """The column's own cells decide first, then the user, then the other columns, and then
        the training file. None if nothing shows a convention, and no cell needs one."""
        conventions, doubt = _CONVENTIONS[kind], column.doubts.get(kind)
        given = self.options.decimal if kind == "number" else self.options.dates
        elsewhere = [convention for convention in conventions if convention in self._proved]
        if kind == "date" and self._is_year_first(name, column, trained):
            return "year-first"
        own = [convention for convention in conventions if convention in column.proofs]
        if len(own) == 2 and (doubt or kind == "date"):
            what = "decimal marks" if kind == "number" else "day-first and month-first dates"
            one, other = (self.show(column.proofs[convention]) for convention in own)
            raise InputError(f"Column {name!r} mixes {what}: {one} and {other}. Write them alike.")
        if own or given in conventions or len(elsewhere) == 1:
            return next(each for each in (*own, given, *elsewhere) if each in conventions)
        if not doubt:
            return None
        usual = trained.convention if trained and trained.convention in conventions else None
        if kind == "date":
            if usual:
                return usual
            raise self._ambiguous(name, doubt, "the day or the month may come first", conventions)
        usual = usual or ("." if self._has_points(column, doubt) else None)
        if usual and not _fits_only_otherwise(doubt.cell, usual, trained):
            return usual
        cause = "it may have a decimal mark or a thousands separator"
        raise self._ambiguous(name, doubt, cause, conventions)

    def show(self, seen: Sighting) -> str:
        return f"{_short(seen.cell)!r} at {self.place(seen.row)}"

    def _has_points(self, column: ColumnFindings, doubt: Sighting) -> bool:
        """1.234 is a fraction, unless semicolons or a 603 beside it hint at thousands."""
        hinted = self.favours_comma or "tens or hundreds" in column.clues
        return "." in doubt.cell and not hinted

    def _is_year_first(
        self, name: str, column: ColumnFindings, trained: ColumnProfile | None
    ) -> bool:
        """23-01-07 may be in 2023 or in 2007. A column's years vary less than its days."""
        either, proof = column.clues.get("year first or last"), column.proofs.get("year-first")
        if proof and (last := column.clues.get("year last")):
            raise InputError(
                f"Column {name!r} mixes dates that begin and end with the year: "
                f"{self.show(proof)} and {self.show(last)}. Write them alike."
            )
        if not either or "year last" in column.clues:
            return False
        told = self.options.dates or (trained.convention if trained else None)
        if told == "year-first" or (proof and proof.n_cells > either.n_cells / 10):
            return True
        first, others = (len(column.short_years[order]) for order in ("year-first", "day-first"))
        if proof or (first < others and not told):
            cause = "the year may come first or last"
            raise self._ambiguous(name, proof or either, cause, DATE_ORDERS)
        return False

    def _ambiguous(
        self, name: str, seen: Sighting, cause: str, choices: Sequence[str]
    ) -> InputError:
        option, verb = ("dates", "Pass")
        if choices == DECIMAL_MARKS:
            option, verb = "decimal", "Name the decimal mark with"
            choices = choices[::-1]
        remedy = " or ".join(self.options.spell(option, choice) for choice in choices)
        return InputError(
            f"In column {name!r}, {self.show(seen)} is ambiguous: {cause}. {verb} {remedy}"
            + "." * (not remedy.endswith("."))
        )


def unit_of(column: ColumnFindings) -> str:
    """Of a column without strays."""
    zones = [zone for zone in (OFFSET, UTC) if zone in column.clues]
    return max([*column.numbers, *zones], default="", key=len)


def first_year(column: ColumnFindings, order: str, trained: ColumnProfile | None) -> int:
    """Of the hundred that the column's two-digit years stand for."""
    if trained and trained.span:
        return round(min(max(sum(trained.span) / 2, 50), 9950)) - 50
    return first_year_for(column.short_years.get(order, ()))


def is_mostly_numbers(column: ColumnFindings) -> bool:
    """Whether the user may have meant a column of labels as numbers."""
    n_numbers = sum(
        seen.n_cells
        for unit, seen in column.numbers.items()
        if is_familiar(unit) or len(column.some_values) > FEW_VALUES
    )
    return n_numbers > _n_filled(column) / 2


def _fits_only_otherwise(cell: str, mark: str, trained: ColumnProfile | None) -> bool:
    """Whether only the other decimal mark would put this number within training's range."""
    if trained is None or trained.span is None:
        return False
    values = parse_numbers(pa.array([plain(cell)])).values
    fitting = [each for each, value in values.items() if within(value, trained.span).all()]
    return bool(fitting) and mark not in fitting


def _short(cell: str) -> str:
    return cell if len(cell) <= 60 else cell[:57] + "..."


def _n_filled(column: ColumnFindings) -> int:
    return sum(seen.n_cells for seen in (*column.numbers.values(), *column.others.values()))


def _units(column: ColumnFindings) -> list[str]:
    """The commonest first."""
    return sorted(column.numbers, key=lambda unit: -column.numbers[unit].n_cells)


def _strays(column: ColumnFindings, kind: Kind) -> list[Sighting]:
    """The cells that keep a column from being of this kind."""
    if kind == "date":
        others = [seen for sort, seen in column.others.items() if sort != "date"]
        return [*column.numbers.values(), *others]
    units, clues = _units(column), column.clues
    if len(units) > 1 and "" in units[:2]:
        sign = units[0] or units[1]
        if is_currency(sign) or (sign == PERCENT and "bare above one" not in clues):
            del units[1]  # $5 beside 6, or 40% beside 0.5
    strays = [*(column.numbers[unit] for unit in units[1:]), *column.others.values()]
    if "minutes first" in clues and "with seconds" in clues:  # 59:30 beside 1:02:03
        strays.append(clues["minutes first"])
    return strays


def _likeliest_kind(column: ColumnFindings) -> Kind:
    """A few strays do not make a column text: they are likelier to be mistakes."""
    n_filled = _n_filled(column)
    kinds: tuple[Kind, Kind] = ("number", "date")
    n_strays, kind = min(
        ((sum(seen.n_cells for seen in _strays(column, kind)), kind) for kind in kinds),
        key=lambda count_and_kind: count_and_kind[0],
    )
    measured = len(column.some_values) > FEW_VALUES  # unlike codes such as 0, 1, 2, 3+
    if kind == "number" and not all(map(is_familiar, _units(column)[:1])):
        lettered = len(_units(column)[0]) == 1  # as in 3G, 4G
        varied = measured or (len(column.some_values) == n_filled > 1 and not lettered)
        return "number" if varied and not n_strays else "category"
    seasons = column.clues.get("season")
    if kind == "date" and seasons and seasons.n_cells == column.others["date"].n_cells:
        return "category"
    many_words = len(column.some_words) > _FEW_WORDS
    if kind == "number" and many_words and n_strays > max(FEW_VALUES, n_filled / 500):
        return "category"  # codes, such as the diagnoses 250 and V57
    rare = n_strays <= max(n_filled >= 5, n_filled * (0.1 if measured else 0.05))
    placeholders = measured and not many_words and n_strays <= n_filled / 2
    return kind if rare or placeholders else "category"
