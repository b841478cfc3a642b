"""What a user can say about a file where the file does not say it."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from stumpwise.errors import InputError

DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("day-first", "month-first")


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

    def __post_init__(self) -> None:
        for name, allowed in (("decimal", DECIMAL_MARKS), ("dates", DATE_ORDERS)):
            if getattr(self, name) not in (None, *allowed):
                raise InputError(
                    f"{name} must be {allowed[0]!r} or {allowed[1]!r}, not {getattr(self, name)!r}."
                )
        for name in ("missing", "text"):
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, (getattr(self, name),))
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
