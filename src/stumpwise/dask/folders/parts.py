"""A folder's labelled rows, which stay on the workers: the `Parts` that a fit is made from."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from distributed import Future

from stumpwise.analysis.holdout import Cut
from stumpwise.analysis.labelled_rows import LabelledRows, joined
from stumpwise.analysis.parts import Answer, Combined, Tuned, fitted_search, sides
from stumpwise.analysis.request import Request
from stumpwise.dask.estimators import AdaBoostClassifier, AdaBoostRegressor, check_for_cluster
from stumpwise.dask.folders.training_files import FolderData, joined_tables
from stumpwise.dask.partitions import Blocks, InTable
from stumpwise.dask.tasks import Tasks
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.model.model import Model
from stumpwise.training.dataset import spread_rows

_DEEPEST_CHOSEN = 8  # each further level doubles the histograms that travel
_TARGET, _WEIGHT = InTable("__stumpwise_y__"), InTable("__stumpwise_sample_weight__")
_GROUP = InTable("__stumpwise_groups__")


class FolderRows:
    def __init__(self, tasks: Tasks, folder: FolderData, files: list[Future]) -> None:
        """Each of `files` is `LabelledRows`, or None."""
        self._tasks, self._folder = tasks, folder
        sizes = tasks.client.gather(tasks.map(_count, files))
        self._files = [file for file, size in zip(files, sizes, strict=True) if size]
        self._n_rows = sum(sizes)
        self._estimator = (
            AdaBoostClassifier if folder.task == Task.CLASSIFICATION else AdaBoostRegressor
        )

    def __len__(self) -> int:
        return self._n_rows

    def checked(self, request: Request) -> Request:
        sizes = self.reduce(LabelledRows.class_sizes, _added)
        request = request.checked(self._folder.task, sizes)
        if request.scorecard:
            raise InputError(
                "--scorecard is fitted in one process. Leave out --scheduler, or fit stumps with "
                "--max-depth 1 and export their card."
            )
        if request.effort == "full":
            raise InputError("A cluster fits one plain model. Leave out --effort, or give quick.")
        check_for_cluster(self._estimator(**request.fixed))
        if not (request.increasing or request.decreasing):
            return request
        columns, dropped = self._folder.expected.file_columns, self._folder.dropped
        return self.on_sample(partial(_directed, request, tuple(columns), dropped))

    def split(self, cut: Cut) -> tuple["FolderRows", "FolderRows"]:
        pairs = self._tasks.map(sides, self._files, self._tasks.ship(cut))
        left, held_out = (
            FolderRows(self._tasks, self._folder, self._tasks.map(_side, pairs, side))
            for side in (0, 1)
        )
        _release(pairs)
        return left, held_out

    def reduce(
        self,
        each: Callable[[LabelledRows], Answer],
        combine: Callable[[list[Answer]], Combined],
        most_rows: int | None = None,
    ) -> Combined:
        tasks, step = self._tasks, math.ceil(len(self) / (most_rows or len(self)))
        answers = tasks.map(_asked, self._files, tasks.ship(each), step)
        combined = tasks.submit(_combined, tasks.ship(combine), *answers).result()
        _release(answers)
        return combined

    def on_sample(self, job: Callable[[LabelledRows], Answer]) -> Answer:
        return self.reduce(_itself, partial(_on_joined, job), self._folder.n_sampled)

    def tune(self, request: Request) -> Tuned:
        """One worker races the candidates on a sample; then the cluster fits the winner."""
        fixed = request.fixed | {"derived": None}
        quick = request._replace(fixed=fixed, effort="quick", verbose=False)
        chosen = self.on_sample(partial(_choose_settings, quick))

        def refit(rows: FolderRows) -> Model:
            unfitted = self._estimator(**chosen, n_jobs=request.n_jobs, verbose=request.verbose)
            tables = self._tasks.map(_as_table, rows._files)
            weights = None if self._folder.weight is None else _WEIGHT
            groups = None if self._folder.expected.split.kind == "random" else _GROUP
            model = unfitted.fit(Blocks(tables), _TARGET, weights, groups=groups).model_
            _release(tables)
            return model

        return Tuned(refit(self), chosen, refit)

    def release(self) -> None:
        _release(self._files)


def _release(futures: list[Future]) -> None:
    for future in futures:
        future.release()


def _added(counts: list[Counter[Any]]) -> Counter[Any]:
    return sum(counts, Counter())


def _count(rows: LabelledRows | None) -> int:
    return 0 if rows is None else len(rows)


def _side(pair: tuple[LabelledRows, LabelledRows], side: int) -> LabelledRows:
    return pair[side]


def _itself(rows: LabelledRows) -> LabelledRows:
    return rows


def _asked(rows: LabelledRows, each: Callable[[LabelledRows], Answer], step: int) -> Answer:
    """About one row in `step`, and one of each class."""
    if step == 1:
        return each(rows)
    picks = spread_rows(len(rows), math.ceil(len(rows) / step))
    if rows.task == Task.CLASSIFICATION:
        targets = rows.targets()
        labels, firsts = np.unique(targets, return_index=True)
        picks = np.union1d(picks, firsts[~np.isin(labels, targets[picks])])
    return each(rows.take(picks))


def _combined(combine: Callable[[list[Answer]], Combined], *answers: Answer) -> Combined:
    return combine(list(answers))


def _on_joined(job: Callable[[LabelledRows], Answer], samples: list[LabelledRows]) -> Answer:
    X = joined_tables({str(number): sample.X for number, sample in enumerate(samples)})
    names = ("y", "weights", "rows", "groups", "times")
    arrays = {name: joined([getattr(sample, name) for sample in samples]) for name in names}
    return job(replace(samples[0], X=X, **arrays))


def _as_table(rows: LabelledRows) -> pa.Table:
    table = rows.features
    given = {_TARGET: rows.y, _WEIGHT: rows.weights, _GROUP: rows.groups_to_keep_whole()}
    for column, values in given.items():
        if values is not None:
            table = table.append_column(column.heading, pa.array(values))
    return table


def _directed(
    request: Request, columns: tuple[str, ...], dropped: dict[str, str], sample: LabelledRows
) -> Request:
    return request.directed(replace(sample, file_columns=columns, dropped=dropped))


def _choose_settings(request: Request, sample: LabelledRows) -> dict[str, Any]:
    chosen = fitted_search(sample, request).best_params_
    if "max_depth" in request.fixed or chosen["max_depth"] <= _DEEPEST_CHOSEN:
        return chosen
    shallower = request._replace(fixed=request.fixed | {"max_depth": _DEEPEST_CHOSEN})
    return _choose_settings(shallower, sample)
