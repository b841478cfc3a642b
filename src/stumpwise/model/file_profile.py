"""What a model remembers of its training file, so that later files are read in the same way."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal


@dataclass(frozen=True)
class ColumnProfile:
    """A column of numbers or dates."""

    convention: str | None = None  # the decimal mark or date order, if the file showed one
    unit: str = ""
    # The least and greatest value (of dates, year), rounded outwards so as to reveal no row's.
    span: tuple[float, float] | None = None

    @classmethod
    def joined(cls, parts: Sequence["ColumnProfile"]) -> "ColumnProfile":
        """Over several files. Those with another unit than the first have no say."""
        conventions = {part.convention for part in parts if part.convention}
        spans = [part.span for part in parts if part.span and part.unit == parts[0].unit]
        span = (min(map(min, spans)), max(map(max, spans))) if spans else None
        return cls(conventions.pop() if len(conventions) == 1 else None, parts[0].unit, span)


@dataclass(frozen=True)
class FileProfile:
    missing: tuple[str, ...] = ()  # the words that the user gave for no value
    columns: dict[str, ColumnProfile] = field(default_factory=dict)
    index_base: Literal[0, 1] | None = None  # of a LIBSVM file

    @classmethod
    def joined(cls, files: Sequence["FileProfile"], names: Collection[str]) -> "FileProfile":
        """Of these columns, over the files of a folder."""
        parts = {n: [file.columns[n] for file in files if n in file.columns] for n in names}
        return cls(files[0].missing, {n: ColumnProfile.joined(p) for n, p in parts.items() if p})

    def for_columns(self, used: Collection[str | None]) -> "FileProfile":
        """Of the other columns, only what it takes to parse them."""
        columns = {
            name: column if name in used else ColumnProfile(column.convention)
            for name, column in self.columns.items()
            if name in used or column.convention
        }
        return replace(self, columns=columns)
