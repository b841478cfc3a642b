"""A stand-in for `Dataset`, whose rows stay in their partitions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Integers
from stumpwise.dask.cluster import Remote
from stumpwise.dask.host import Each, Partition
from stumpwise.data.splits import draw_held_out, group_units
from stumpwise.training.dataset import Dataset, EncodedSchema, spread_rows

_Marked = tuple[Dataset, NDArray[np.bool_]]  # a partition, and which of its rows are held out


@dataclass(frozen=True, eq=False)
class ClusterDataset:
    """Meets `AnyDataset`."""

    parts: Remote  # a Dataset in each partition that has rows
    sizes: Integers  # of all the partitions
    schema: EncodedSchema
    n_classes: int
    weighted: bool  # whether there are sample weights
    grouped: bool

    def __len__(self) -> int:
        return int(self.sizes.sum())

    @property
    def targets(self) -> NDArray[Any]:
        return self.map_rows(attrgetter("targets"))

    @property
    def weights(self) -> NDArray[np.float64]:
        return self.map_rows(attrgetter("weights"))

    def map_rows(self, function: Callable[..., NDArray[Any]], *arguments: Any) -> NDArray[Any]:
        return np.concatenate(self.parts.ask(function, *arguments))

    def attach(self, maker: Callable[..., Any], *arguments: Any) -> Remote:
        return self.parts.make(maker, *arguments)

    def take(self, rows: NDArray[np.intp]) -> "ClusterDataset":
        """`rows` are in ascending order."""
        ends = np.cumsum(self.sizes)
        own = np.split(rows, rows.searchsorted(ends[:-1]))
        own = [some - start for some, start in zip(own, ends - self.sizes, strict=True)]
        sizes = np.array([len(some) for some in own])
        return replace(self, parts=self.parts.make(take_part, Each(own)), sizes=sizes)

    def sample(self, n_rows: int) -> "ClusterDataset":
        return self if len(self) <= n_rows else self.take(spread_rows(len(self), n_rows))

    def taught_by(self, trains: NDArray[np.bool_]) -> "ClusterDataset":
        """A cluster has no derived columns to learn again."""
        return self

    def class_sizes(self) -> Integers:
        return np.sum(self.parts.ask(Dataset.class_sizes), axis=0)

    def hold_out(
        self, share: float, generator: np.random.RandomState
    ) -> tuple["ClusterDataset", "ClusterDataset"] | None:
        seed = generator.randint(2**31)
        masks = (self._draw_groups if self.grouped else self._draw_rows)(share, seed)
        held = np.zeros_like(self.sizes)
        held[self.sizes > 0] = masks.ask(_count_held)
        if not held.any():
            return None
        return (
            replace(self, parts=masks.make(_side, False), sizes=self.sizes - held),
            replace(self, parts=masks.make(_side, True), sizes=held),
        )

    def _draw_rows(self, share: float, seed: int) -> Remote:
        """Each partition gives up its part of each class's share, but never a class's last row."""
        sizes = np.zeros((len(self.sizes), max(self.n_classes, 1)), np.int64)
        sizes[self.sizes > 0] = self.parts.ask(Dataset.class_sizes)
        so_far = np.rint(share * sizes.cumsum(axis=0)).clip(0, (sizes.sum(axis=0) - 1).clip(0))
        counts = np.diff(so_far.astype(np.int64), axis=0, prepend=0)
        return self.parts.make(_mark_rows, Each(counts), seed, Partition)

    def _draw_groups(self, share: float, seed: int) -> Remote:
        """A group may span partitions, so the draw is made here, among the groups' classes."""
        groups, classes = np.unique(np.hstack(self.parts.ask(_classes_of_groups)), axis=1)
        units = group_units(groups, len(groups))
        held = draw_held_out(units, classes, share, np.random.default_rng(seed))
        return self.parts.make(_mark_groups, groups[held])


def take_part(data: Dataset, rows: NDArray[np.intp]) -> Dataset | None:
    """As `Dataset.take`, but the sample weights keep the scale that all partitions share."""
    if not len(rows):
        return None
    own = None if data.sample_weights is None else data.sample_weights[rows]
    return replace(data.take(rows), sample_weights=own)


def _classes(data: Dataset) -> NDArray[Any]:
    return data.targets if data.n_classes else np.zeros(len(data), np.int8)


def _classes_of_groups(data: Dataset) -> Integers:
    return np.unique([np.asarray(data.groups), _classes(data)], axis=1)


def _mark_groups(data: Dataset, groups: Integers) -> _Marked:
    return data, np.isin(np.asarray(data.groups), groups)


def _mark_rows(data: Dataset, counts: Integers, seed: int, here: Partition) -> _Marked:
    generator, held = np.random.default_rng([seed, here.number]), np.zeros(len(data), np.bool_)
    for label in np.flatnonzero(counts):
        held[generator.choice(np.flatnonzero(_classes(data) == label), counts[label], False)] = True
    return data, held


def _count_held(marked: _Marked) -> int:
    return int(marked[1].sum())


def _side(marked: _Marked, held: bool) -> Dataset | None:
    return take_part(marked[0], np.flatnonzero(marked[1] == held))
