"""Each column's kind, decimal mark and date order, decided over all of its cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stumpwise.errors import InputError
from stumpwise.tables.cells import FEW_VALUES, Findings, Kind, Sighting
from stumpwise.tables.numbers import CURRENCIES
from stumpwise.tables.options import DATE_ORDERS, DECIMAL_MARKS, ReadOptions

_CONVENTIONS = {"number": DECIMAL_MARKS, "date": DATE_ORDERS}


@dataclass
class Judge:
    """Decides about one file's columns, and refuses where the file leaves room for doubt."""

    findings: Sequence[Findings]  # of all columns, since one may settle another's convention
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

    def kind(self, name: str, column: Findings, expected: Kind | None) -> Kind:
        kind = expected or _likeliest_kind(column)
        strays = [] if kind == "category" else _strays(column, kind)
        if not strays:
            return kind
        first, n_more = min(strays), sum(stray.n_cells for stray in strays) - 1
        more = f" (and {n_more:,} more such cell{'s' * (n_more > 1)})" if n_more else ""
        holds = f"held {kind}s in training" if expected else f"holds {kind}s"
        remedy = "" if expected else f", or pass --text {name!r} if the column is text"
        if first.row == 0:
            remedy += ". Delete a row of units; for a row of names, pass --header or --skip"
        raise InputError(
            f"Column {name!r} {holds}, but {self._show(first)} is not a {kind} like the "
            f"others{more}. Correct it, or pass --missing {_short(first.cell)!r} if it means "
            f"that there is no value{remedy}."
        )

    def convention(self, name: str, column: Findings, kind: Kind) -> str:
        """The column's own cells decide first, then the user, then the other columns."""
        conventions, doubt = _CONVENTIONS[kind], column.doubts.get(kind)
        own = [convention for convention in conventions if convention in column.proofs]
        if len(own) == 2 and (doubt or kind == "date"):
            what = "decimal marks" if kind == "number" else "day-first and month-first dates"
            one, other = (self._show(column.proofs[convention]) for convention in own)
            raise InputError(f"Column {name!r} mixes {what}: {one} and {other}. Write them alike.")
        if own or not doubt:
            return (own or conventions)[0]
        given = self.options.decimal if kind == "number" else self.options.dates
        elsewhere = [convention for convention in conventions if convention in self._proved]
        if given or len(elsewhere) == 1:
            return given or elsewhere[0]
        if kind == "date":
            raise InputError(
                f"In column {name!r}, {self._show(doubt)} is ambiguous: the day or the month may "
                "come first. Pass --dates day-first or --dates month-first."
            )
        if "." in doubt.cell and not self.favours_comma:
            return "."
        raise InputError(
            f"In column {name!r}, {self._show(doubt)} is ambiguous: it may have a decimal mark or "
            "a thousands separator. Name the decimal mark with --decimal , or --decimal ."
        )

    def _show(self, seen: Sighting) -> str:
        return f"{_short(seen.cell)!r} at {self.place(seen.row)}"


def _short(cell: str) -> str:
    return cell if len(cell) <= 60 else cell[:57] + "..."


def _strays(column: Findings, kind: Kind) -> list[Sighting]:
    """The cells that keep a column from being of this kind."""
    if kind == "date":
        others = [seen for sort, seen in column.others.items() if sort != "date"]
        return [*column.numbers.values(), *others]
    units = sorted(column.numbers, key=lambda unit: -column.numbers[unit].n_cells)
    if len(units) > 1 and all(unit in CURRENCIES for unit in units[:2]) and "" in units[:2]:
        del units[1]  # $5 beside 6
    return [*(column.numbers[unit] for unit in units[1:]), *column.others.values()]


def _likeliest_kind(column: Findings) -> Kind:
    """A few strays do not make a column text: they are likelier to be mistakes."""
    n_filled = sum(seen.n_cells for seen in (*column.numbers.values(), *column.others.values()))
    kinds: tuple[Kind, Kind] = ("number", "date")
    n_strays, kind = min(
        ((sum(seen.n_cells for seen in _strays(column, kind)), kind) for kind in kinds),
        key=lambda count_and_kind: count_and_kind[0],
    )
    measured = len(column.some_values) > FEW_VALUES  # unlike codes such as 0, 1, 2, 3+
    rare = n_strays <= max(n_filled >= 5, n_filled * (0.1 if measured else 0.05))
    placeholders = measured and len(column.some_words) <= 3 and n_strays <= n_filled / 2
    return kind if rare or placeholders else "category"
