"""One column that a model was fitted on, and how new cells are matched to it."""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.cells import Label, TypedCells, as_float, read_cells
from stumpwise.data.spellings import (
    NO_VALUE,
    formatted_value,
    holds_numbers,
    missing_values,
    plainest,
    spelled_date,
    spelled_dates,
    spelled_number,
    spelled_value,
)
from stumpwise.data.typed_labels import in_other_cases, label_key
from stumpwise.errors import InputError, UnknownLabelsWarning
from stumpwise.threads import cached_property

# Among many labels, one with hardly any rows teaches nothing, and may well name a person.
MANY_LABELS = 50
FEWEST_ROWS = 3

_LATEST_SECOND = 9e12  # that 64 bits of microseconds hold


@dataclass(frozen=True)
class Column:
    """A category's code is its position in `categories`."""

    name: str
    kind: Literal["number", "date", "category"] = "number"
    categories: tuple[Label, ...] = ()
    pooled: tuple[Label, ...] = ()  # share the next code; only models of file format 1 have any
    known_share: float = 1.0  # of the training rows' labels, as the rare ones count as unknown
    zoned: bool | None = None  # whether its dates had a time zone, if known and alike for all

    @classmethod
    def from_counts(cls, name: str, counts: Mapping[Label, int]) -> "Column":
        """A categorical column, from how many training rows hold each label."""
        least = FEWEST_ROWS if len(counts) > MANY_LABELS else 0
        known = [label for label, count in counts.items() if count >= least]
        words = sorted(label for label in known if isinstance(label, str))
        known = [*sorted(label for label in known if not isinstance(label, str)), *words]
        share = sum(counts[label] for label in known) / sum(counts.values()) if counts else 1.0
        return cls(name, "category", tuple(known), known_share=share)

    @classmethod
    def from_text(cls, name: str, counts: Mapping[Label, int]) -> "Column":
        """Likewise for text that nobody declared to be categories, and may be numbers or dates."""
        with naming(name):
            if holds_numbers(counts):
                return cls(name)
            zoned = {each.tzinfo is not None for each in spelled_dates(counts)}
        if zoned:  # if only some have a zone, new rows may come either way
            return cls(name, "date", zoned=zoned.pop() if len(zoned) == 1 else None)
        if example := formatted_value(counts):
            warnings.warn(
                f"Column {name!r} holds text such as {example!r}, which is read as categories, in "
                "no order. Convert it, or read its file with stumpwise.read_table; or, if these "
                "are labels, name it in categorical_features.",
                stacklevel=2,
            )
        return cls.from_counts(name, counts)

    @property
    def n_codes(self) -> int:
        return len(self.categories) + bool(self.pooled)

    @cached_property
    def codes(self) -> dict[Label, int]:
        """Each label's code."""
        own = {label: code for code, label in enumerate(self.categories)}
        return own | dict.fromkeys(self.pooled, len(self.categories))

    @cached_property
    def holds_text(self) -> bool:
        """Whether some label, such as a word or a 19-digit number, is no float64."""
        return any(isinstance(label, str) or float(label) != label for label in self.codes)

    @property
    def code_names(self) -> list[str]:
        """What to call each code."""
        return [*map(str, self.categories), *["(rare categories)"] * bool(self.pooled)]

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached codes: skops would read the key False back as True."""
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def spell(self, threshold: float) -> str:
        """A threshold as a reader would write it: in a column of dates, as a date."""
        if self.kind == "date" and abs(threshold) < _LATEST_SECOND:
            return str(np.datetime_as_string(np.datetime64(round(threshold * 1e6), "us"), "auto"))
        text = f"{threshold:.15g}"
        # Over twelve figures come of arithmetic or of float32: nobody typed them.
        typed = abs(threshold) >= 1e6 or text == f"{threshold:.12g}"
        return text if typed else spell_number(threshold)

    def codes_by_text(self, typed: bool) -> dict[str, int]:
        """For an export, which compares text as it is. `typed` labels come in any usual case."""
        codes = {str(label): code for label, code in self.codes.items()}
        for text, code in list(codes.items()) if typed else ():
            for form in in_other_cases(text):
                codes.setdefault(form, code)
        return codes

    def labels_of(self, codes: Iterable[int]) -> tuple[Label, ...]:
        """Every label that has one of these codes."""
        n_own = len(self.categories)
        groups = ((self.categories[code],) if code < n_own else self.pooled for code in codes)
        return tuple(label for group in groups for label in group)

    def encode(
        self, column: Any, used: bool = False, missing: tuple[str, ...] = (), typed: bool = False
    ) -> NDArray[np.floating[Any]]:
        """One column of a table as floats, with NaN for missing values and unseen categories.

        If a model has `used` the column, it matters whether its labels are the ones it knows.
        `missing` are further words for no value, and `typed` labels are respelled as a file's are.
        """
        with naming(self.name):
            cells = read_cells(column, exact_integers=self.kind == "category")
            if missing and cells.labels is not None:
                gaps = [str(k).strip() in missing and k not in self.codes for k in cells.labels]
                positions = np.where(np.array([*gaps, True])[cells.values], -1, cells.values)
                cells = cells._replace(values=positions)
            if typed and self.codes and cells.labels is not None:
                cells = cells._replace(labels=list(map(self._respelled, cells.labels)))
            if self.kind == "category":
                return self._encode_labels(cells, used)
            if cells.is_missing().all():
                return np.full(len(cells.values), np.nan, dtype=np.float32)
            if self.kind == "date":
                values = self._encode_dates(cells)
            elif cells.kind == "date":
                raise InputError("it held numbers in training but holds dates now. Convert it")
            else:
                values = cells.values if cells.labels is None else parsed_numbers(cells)
            return blanked(values, missing_values(missing, self.kind))

    def encode_cell(self, cell: Any) -> float | None:
        """The quick way for one Python object, or None if it is not just what training saw."""
        cell = cell.item() if type(cell) in (np.float64, np.int64, np.bool_) else cell
        kind = type(cell)
        if cell is None or (kind is float and math.isnan(cell)):
            return math.nan
        if self.kind == "number":
            return cell if kind is float or kind is int else None
        if self.kind == "category":
            if kind not in (str, bool, int, float):
                return None
            return self.codes.get(cell) if self.codes else math.nan
        alike = isinstance(cell, datetime) and (cell.tzinfo is not None) == self.zoned
        return as_float(cell) if alike else None

    def _encode_dates(self, cells: TypedCells) -> NDArray[np.float64]:
        if cells.labels is not None:
            cells = _parsed_dates(cells)
            if cells.is_missing().all():  # blanks, which show neither a kind nor a zone
                return np.full(len(cells.values), np.nan)
        if cells.kind != "date":
            raise InputError("it held dates in training but not now. Convert it to dates")
        if self.zoned not in (None, cells.zoned):
            had, has = ("a", "none") if self.zoned else ("no", "one")
            raise InputError(
                f"its times had {had} time zone in training but have {has} now, which could shift "
                f"them by hours. {'Give them their' if self.zoned else 'Take away the'} zone"
            )
        return cells.values

    def _encode_labels(self, cells: TypedCells, used: bool) -> NDArray[np.floating[Any]]:
        positions, labels = cells.as_labels()
        precision = np.float32 if self.n_codes <= 2**24 else np.float64
        codes = np.array([*map(self._code, labels), np.nan], dtype=precision)
        encoded = codes[positions]
        if used and self.codes and np.isnan(codes[:-1]).any():
            present = positions >= 0
            unknown = positions[present & np.isnan(encoded)]
            if len(unknown):
                self._check_unknown(labels, labels[unknown[0]], len(unknown), int(present.sum()))
        return encoded

    def _check_unknown(
        self, labels: list[Label], example: Label, n_unknown: int, n_present: int
    ) -> None:
        only_words = not (self._values or self._spelled_values)
        # In a file, codes are text like everything else.
        not_text = not isinstance(example, str) or (
            self.known_share == 1
            and example != ""
            and all(self._could_be_code(label) for label in labels if label)
        )
        if only_words and n_unknown == n_present and not_text:
            raise InputError(
                f"it held text such as {next(iter(self.codes))!r} in training, but holds none now. "
                "Give the labels as they were written, not their codes or values made from them"
            )
        n_expected = self.known_share * n_present
        if n_present - n_unknown < n_expected / 2 and n_expected > 0.5:
            finding = "most of its labels were not seen in training, and count as missing"
        elif self.known_share == 1 and set(labels) - {-1} == set(range(self.n_codes)):
            finding = "it seems to hold its labels' codes, some of which pass for other labels"
        else:
            return
        # The same words for any rows, so that a stream of batches shows them once.
        advice = f"Check that they are spelled like {next(iter(self.codes))!r}"
        warnings.warn(
            f"Column {self.name!r}: {finding}. {advice}.", UnknownLabelsWarning, stacklevel=2
        )

    def _could_be_code(self, label: Label) -> bool:
        number = spelled_number(label)
        return number is not None and -1 <= number < self.n_codes and number == int(number)

    def _code(self, label: Label) -> float:
        """A reader that guesses types gives 7 in one file where it gave "7" in another."""
        if label in self.codes:
            return self.codes[label]
        if not isinstance(label, str):
            return self._values.get(label, self._spelled_values.get(label, math.nan))
        code = self._plainest_texts.get(plainest(label), math.nan)
        return self._values.get(spelled_value(label), code) if self._values else code

    def _respelled(self, label: Label) -> Label:
        is_new_text = isinstance(label, str) and label not in self.codes
        return self._by_key.get(label_key(str(label)), label) if is_new_text else label

    @cached_property
    def _by_key(self) -> dict[str, Label]:
        return {label_key(str(label)): label for label in reversed(self.codes)}

    @cached_property
    def _plainest_texts(self) -> dict[str, int]:
        return {plainest(k): code for k, code in self.codes.items() if isinstance(k, str)}

    @cached_property
    def _values(self) -> dict[Any, int]:
        """The codes of the labels that are not text, a fraction in either precision."""
        codes: dict[Any, int] = {
            k: code for k, code in self.codes.items() if not isinstance(k, str)
        }
        for label, code in list(codes.items()):
            if isinstance(label, float) and abs(label) < 1e38:
                codes.setdefault(float(np.float32(label)), code)
                codes.setdefault(float(str(np.float32(label))), code)
        return codes

    @cached_property
    def _spelled_values(self) -> dict[Any, int]:
        """The codes of the text labels by the value they spell. Of "7" and "007", 7 is "7"."""
        texts = sorted((k for k in self.codes if isinstance(k, str)), key=len, reverse=True)
        codes = {spelled_value(text): self.codes[text] for text in texts}
        codes.pop(None, None)
        return codes


@contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Column {name!r}: {error}.") from None


def blanked(values: NDArray[Any], missing: tuple[float, ...]) -> NDArray[Any]:
    """With NaN in place of these numbers, as the values' precision holds them."""
    if not missing:
        return values
    return np.where(np.isin(values, np.array(missing, values.dtype)), np.nan, values)


def parsed_numbers(cells: TypedCells) -> NDArray[np.float64]:
    positions, labels = cells.as_labels()
    numbers = np.full(len(labels) + 1, np.nan)
    for position in np.unique(positions[positions >= 0]).tolist():
        if (number := spelled_number(labels[position])) is None:
            raise InputError(
                f"it held numbers in training, but now holds {labels[position]!r}. "
                "Correct that cell, make it missing, or read its file with stumpwise.read_table"
            )
        numbers[position] = number
    return numbers[positions]


def _parsed_dates(cells: TypedCells) -> TypedCells:
    positions, labels = cells.as_labels()
    moments = np.full(len(labels) + 1, None)
    for position in np.unique(positions[positions >= 0]).tolist():
        label = labels[position]
        moments[position] = spelled_date(label)
        if moments[position] is None and str(label).strip() not in NO_VALUE:
            raise InputError(f"it held dates in training, but now holds {label!r}. Convert it")
    distinct = read_cells(moments)
    return distinct._replace(values=distinct.values[positions])


def spell_number(value: float) -> str:
    """A computed number as a reader would write it: seven figures, or all of its whole part."""
    return f"{value:.1f}".removesuffix(".0") if 1e6 <= abs(value) < 1e15 else f"{value:.7g}"
