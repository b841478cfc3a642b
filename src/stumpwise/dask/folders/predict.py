"""A model's predictions for each file of a folder, made on the workers."""

from collections import deque
from collections.abc import Iterator

import pyarrow as pa
from distributed import Future

from stumpwise.analysis.matching import Expected, open_matched
from stumpwise.analysis.predictions import Extras, predictions
from stumpwise.dask.folders.files import Folder, has_rows, reading_note
from stumpwise.dask.tasks import Tasks
from stumpwise.model.model import Model
from stumpwise.tables import ReadOptions


def folder_predictions(
    tasks: Tasks,
    model: Model,
    folder: Folder,
    options: ReadOptions,
    extras: Extras,
    notes: list[str],
) -> Iterator[pa.Table]:
    """Each file's predictions in turn, a few files ahead. `notes` is filled in on the way."""
    n_rows = 0
    arguments = (
        tasks.ship(model),
        tasks.ship(options),
        tasks.ship(extras),
    )
    n_ahead = 2 * max(sum(tasks.client.nthreads().values()), 1)
    waiting, running = deque(folder.files), deque[Future]()
    found: dict[str, None] = {}
    while waiting or running:
        while waiting and len(running) < n_ahead:
            running.append(tasks.submit(_predict_file, waiting.popleft(), *arguments))
        tables, own_notes = running[0].result()
        running.popleft().release()
        found |= dict.fromkeys(own_notes)
        n_rows += sum(map(len, tables))
        yield from tables
    notes += [reading_note(folder, n_rows), *folder.notes, *list(found)[:10]]


def _predict_file(
    path: str, model: Model, options: ReadOptions, extras: Extras
) -> tuple[list[pa.Table], list[str]]:
    with open_matched(path, options, Expected.by_model(model), keep_gaps=True) as match:
        if not has_rows(match.file):
            return [], []
        return list(predictions(model, match, extras, 1)), match.notes()[1:]
