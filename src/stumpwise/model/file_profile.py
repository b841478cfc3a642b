"""What a model remembers of its training file, so that later files are read in the same way."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal


@dataclass(frozen=True)
class ColumnProfile:
    """A column of numbers or dates."""

    convention: str | None = None  # the decimal mark or date order, if the file showed one
    unit: str = ""
    # The least and greatest value, rounded outwards so that they are nobody's; of dates, years.
    span: tuple[float, float] | None = None


@dataclass(frozen=True)
class FileProfile:
    missing: tuple[str, ...] = ()  # the words that the user gave for no value
    columns: dict[str, ColumnProfile] = field(default_factory=dict)
    index_base: Literal[0, 1] | None = None  # of a LIBSVM file

    def for_columns(self, used: Collection[str]) -> "FileProfile":
        """Of the other columns, only what it takes to parse them."""
        columns = {
            name: column if name in used else ColumnProfile(column.convention)
            for name, column in self.columns.items()
            if name in used or column.convention
        }
        return replace(self, columns=columns)
