"""A folder as training data. A sample of its rows decides what one file's rows would."""

import io
import math
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from distributed import Future
from numpy.typing import NDArray

from stumpwise.analysis.found_roles import Overview, headings_of
from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.analysis.matching import Expected, open_matched
from stumpwise.analysis.reading import required_numbers
from stumpwise.analysis.roles import Roles, read_columns, resolve_roles
from stumpwise.analysis.scored_data import read_scored_data
from stumpwise.analysis.training_data import MOST_NUMBERED_CLASSES, training_data
from stumpwise.dask.folders.files import Folder, has_rows, reading_note
from stumpwise.dask.tasks import Tasks
from stumpwise.data.schema import Column, Schema
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.model.file_profile import FileProfile
from stumpwise.tables import ReadOptions, open_file
from stumpwise.tables.arrow import as_numpy, is_numeric
from stumpwise.tables.limits import MAX_FILE_CLASSES
from stumpwise.tables.names import match_names
from stumpwise.tables.parquet import open_parquet
from stumpwise.tables.reader import TableFile
from stumpwise.training.dataset import spread_rows
from stumpwise.wording import listed

_SAMPLED_ROWS = 100_000
_SAMPLED_CELLS = 5_000_000


class Heading(NamedTuple):
    """The columns of the folder's largest file, which the others must have too."""

    title: str
    names: list[str]
    target: str
    roles: Roles
    text: list[str]  # those given to --text


class FileSurvey(NamedTuple):
    """What one file shows."""

    path: str
    n_rows: int
    n_usable: int  # with a target, and some weight
    heaviest: float
    sample: pa.Table
    overview: Overview
    profile: FileProfile


@dataclass(frozen=True, eq=False)
class FolderData:
    """What the command says about a folder, and what it takes to read its files alike."""

    n_rows: int
    target: str
    task: Task
    dropped: dict[str, str]
    notes: tuple[str, ...]
    expected: Expected
    weight: str | None
    remembered: dict[str, Any]  # the model's fields about its file
    shares: dict[str, float]  # each usable file's heaviest weight, as a share of the heaviest
    starts: dict[str, int]  # the position of each one's first row in the folder

    def __len__(self) -> int:
        return self.n_rows

    @property
    def n_sampled(self) -> int:
        return _sample_size(len(self.expected.schema.columns))


def read_folder(
    tasks: Tasks, folder: Folder, options: ReadOptions, roles: Roles
) -> tuple[FolderData, list[Future]]:
    """Gives a `LabelledRows` for each file that has usable rows, on the workers."""
    read_as = tasks.ship(options)
    largest = folder.files[int(np.argmax(folder.sizes))]
    heading = tasks.submit(_read_heading, largest, read_as, tasks.ship(roles))
    surveys = [
        tasks.submit(_survey_file, file, size / sum(folder.sizes), read_as, heading)
        for file, size in zip(folder.files, folder.sizes, strict=True)
    ]
    described = tasks.submit(_describe, tasks.ship(folder), heading, *surveys)
    data = described.result()
    for survey in surveys:
        survey.release()
    return data, tasks.map(_read_file, list(data.shares), read_as, tasks.ship(data))


def read_test_file(
    path: str, options: ReadOptions, expected: Expected, allow_new_labels: bool
) -> LabelledRows | None:
    with open_matched(path, options, expected) as match:
        if not has_rows(match.file):
            return None
    return read_scored_data(path, options, expected, allow_new_labels=allow_new_labels)


def _sample_size(n_columns: int) -> int:
    return max(min(_SAMPLED_ROWS, _SAMPLED_CELLS // n_columns), 1000)


def _read_heading(path: str, options: ReadOptions, roles: Roles) -> Heading:
    with open_file(path, options) as file:
        if file.is_sparse:
            raise InputError(f"{file.title} is LIBSVM. With --scheduler, give Parquet or CSV.")
        names = list(file.columns)
        return Heading(file.title, names, *resolve_roles(file, roles), file.text_columns)


def _survey_file(
    path: str, share: float, options: ReadOptions, heading: Heading
) -> FileSurvey | None:
    with open_file(path, options, heading.names) as file:
        if not has_rows(file):
            return None
        found = match_names(heading.names, list(file.columns))
        if len(found) < max(len(heading.names), len(file.columns)):
            raise InputError(
                f"{file.title} has the columns {listed(list(file.columns))}, but {heading.title} "
                f"has {listed(heading.names)}. Give every file the same columns and header."
            )
        roles, positions = (
            heading.roles,
            {name: file.columns[found[name]] for name in heading.names},
        )
        table, headings = read_columns(file, positions, roles), headings_of(file, positions)
        profile = file.profile(table)
    overview = Overview.of(table, headings, roles)

    usable, heaviest = ~as_numpy(pc.is_null(table[heading.target], nan_is_null=True)), 1.0
    if roles.weight is not None and usable.any():
        weights = required_numbers(table[roles.weight], f"The weight column {roles.weight!r}")
        usable &= weights != 0  # any other fault is named when the file is read in full
        heaviest = float(np.max(weights, initial=1e-300, where=usable & np.isfinite(weights)))
        valid = np.isfinite(weights) & (weights >= 0)
        index = table.column_names.index(roles.weight)
        table = table.set_column(index, roles.weight, pa.array(np.where(valid, weights, 1.0)))
    rows = table.filter(usable)
    n_wanted = min(math.ceil(share * _sample_size(len(positions))), len(rows))
    picks = spread_rows(len(rows), n_wanted) if n_wanted else np.empty(0, np.intp)
    picks = np.union1d(picks, _telling_rows(rows, heading.target, roles.task))
    return FileSurvey(path, len(table), len(rows), heaviest, rows.take(picks), overview, profile)


def _telling_rows(rows: pa.Table, target: str, task: str | None) -> NDArray[np.intp]:
    """What a sample must not miss: a row of each class, and a value of each column."""
    filled = [pc.index(column.is_valid(), True).as_py() for column in rows.columns]
    answers, firsts = rows[target], np.empty(0, np.intp)
    if len(rows) and not pa.types.is_nested(answers.type):
        labels = task == Task.CLASSIFICATION or not is_numeric(answers)
        distinct = answers.unique()[: 1 + (MAX_FILE_CLASSES if labels else MOST_NUMBERED_CLASSES)]
        firsts = as_numpy(pc.index_in(distinct, answers.combine_chunks()))
    return np.array([*firsts, *(row for row in filled if row >= 0)], np.intp)


def _describe(folder: Folder, heading: Heading, *every: FileSurvey | None) -> FolderData:
    surveys = [survey for survey in every if survey is not None]
    n_rows, n_usable = (sum(getattr(g, name) for g in surveys) for name in ("n_rows", "n_usable"))
    notes = [reading_note(folder, n_rows), *folder.notes]
    surveys = [survey for survey in surveys if survey.n_usable]
    if not surveys:
        raise InputError(
            f"No row in {folder.path!r} has both a target, {heading.target!r}, and some weight. "
            "Name the column that holds the answers with --target."
        )
    if n_usable < n_rows:
        notes.append(f"Left out {n_rows - n_usable:,} rows with no target or no weight.")
    sample = _judge_sample(folder, surveys, heading)
    profiles = [survey.profile for survey in sorted(surveys, key=lambda survey: -survey.n_rows)]
    sample = replace(sample, profile=FileProfile.joined(profiles, sample.profile.columns))

    # Only text is respelled, so other labels keep their own types.
    expected = Expected.after_fitting(sample)
    columns = [
        column if sample.X[column.name].type == pa.string() else Column(column.name, column.kind)
        for column in expected.schema.columns
    ]
    heaviest = max(survey.heaviest for survey in surveys)
    starts = accumulate((survey.n_rows for survey in surveys), initial=0)
    return FolderData(
        n_usable,
        sample.target,
        sample.task,
        sample.dropped,
        (*notes, *sample.notes[1:]),
        expected._replace(schema=Schema(tuple(columns), named=True)),
        heading.roles.weight,
        sample.remembered(),
        {survey.path: survey.heaviest / heaviest for survey in surveys},
        dict(zip([survey.path for survey in surveys], starts, strict=False)),
    )


def _judge_sample(folder: Folder, surveys: list[FileSurvey], heading: Heading) -> LabelledRows:
    """Read the files' samples as one file."""
    samples, roles, columns = {survey.path: survey.sample for survey in surveys}, heading.roles, {}
    for name in heading.names:
        try:
            columns[name] = _joined_column(name, samples)
        except InputError:
            if name not in roles.unneeded:
                raise
            columns[name] = pa.nulls(sum(map(len, samples.values())), pa.string())
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), buffer)
    file = TableFile(repr(folder.path), open_parquet(buffer), ReadOptions(text=heading.text))
    return training_data(file, roles, Overview.joined([survey.overview for survey in surveys]))


def joined_tables(by_file: dict[str, pa.Table]) -> pa.Table:
    """The rows of all the tables. A file in which a column is empty has no say in its type."""
    names = next(iter(by_file.values())).column_names
    return pa.table([_joined_column(name, by_file) for name in names], names=names)


def _joined_column(name: str, by_file: dict[str, pa.Table]) -> pa.ChunkedArray:
    parts = [table[name] for table in by_file.values()]
    filled = [part.null_count < len(part) for part in parts]
    types = {
        part.type: path for part, path, full in zip(parts, by_file, filled, strict=True) if full
    }
    if all(map(pa.types.is_temporal, types)) and len(types) > 1:
        dtype = pa.timestamp("us")
    elif all(is_numeric(pa.array([], dtype)) for dtype in types) and len(types) != 1:
        dtype = pa.float64()
    elif len(types) == 1:
        (dtype,) = types
    else:
        paths = {_in_words(dtype): path for dtype, path in types.items()}
        seen = " and ".join(f"{kind} in {path!r}" for kind, path in list(paths.items())[:3])
        raise InputError(
            f"Column {name!r} holds {seen}. Correct the odd cells, name words for no value with "
            f"--missing, or read it as labels with --text {name}."
        )
    return pa.chunked_array(
        [
            part.cast(dtype, safe=False).combine_chunks() if full else pa.nulls(len(part), dtype)
            for part, full in zip(parts, filled, strict=True)
        ]
    )


def _in_words(dtype: pa.DataType) -> str:
    if pa.types.is_temporal(dtype):
        return "dates"
    if is_numeric(pa.array([], dtype)):
        return "numbers"
    return {pa.string(): "text", pa.bool_(): "booleans"}.get(dtype, str(dtype))


def _read_file(path: str, options: ReadOptions, folder: FolderData) -> LabelledRows:
    data = read_scored_data(path, options, folder.expected, weight=folder.weight)
    weights = None if data.weights is None else data.weights * folder.shares[path]
    return replace(data, weights=weights, rows=data.rows + folder.starts[path])
