"""What a user can say about a file where the file does not say it."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from stumpwise.errors import InputError

DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("day-first", "month-first", "year-first")


@dataclass(frozen=True)
class ReadOptions:
    """Each is also a command-line option, and `read_table` describes them."""

    sheet: str | int | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    skip: int = 0
    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()
    text: Sequence[str] = ()
    index_base: int | None = None

    def spell(self, name: str, value: object = None) -> str:
        """An option as the user would give it, for a message."""
        flag = "--" + "no-" * (value is False) + name.replace("_", "-")
        if value is None or isinstance(value, bool):
            return flag
        return f"{flag} {value!r}" if name in ("missing", "text") else f"{flag} {value}"

    def __post_init__(self) -> None:
        choices = {"decimal": DECIMAL_MARKS, "dates": DATE_ORDERS, "index_base": (0, 1)}
        for name, allowed in choices.items():
            if getattr(self, name) not in (None, *allowed):
                raise InputError(
                    f"{name} must be {' or '.join(map(repr, allowed))}, "
                    f"not {getattr(self, name)!r}."
                )
        for name in ("missing", "text"):
            given = getattr(self, name)
            several = (given,) if isinstance(given, str | int | float) else given
            object.__setattr__(self, name, tuple(map(str, several)))
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(
                f"The delimiter must be one character, such as ';', not {self.delimiter!r}."
            )
        if self.skip < 0:
            raise InputError(f"skip counts lines, so it cannot be {self.skip}. Give 0 or more.")
        try:
            if self.encoding is not None:
                "".encode(codecs.lookup(self.encoding).name)
        except LookupError:
            raise InputError(
                f"There is no encoding called {self.encoding!r}. Try utf-8, utf-16 or cp1252."
            ) from None


class KeywordOptions(ReadOptions):
    """The options of a caller in Python."""

    def spell(self, name: str, value: object = None) -> str:
        return f"{name}={'...' if value is None else repr(value)}"
