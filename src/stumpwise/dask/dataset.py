"""A stand-in for `Dataset`, whose rows stay in their partitions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Integers
from stumpwise.dask.cluster import Remote
from stumpwise.dask.host import Each, Partition
from stumpwise.training.dataset import Dataset, EncodedSchema, spread_rows


@dataclass(frozen=True, eq=False)
class SpreadDataset:
    """Has `Dataset`'s methods. Those that give a value for each row are meant for samples."""

    parts: Remote  # a Dataset in each partition that has rows
    sizes: Integers  # of all the partitions
    schema: EncodedSchema
    n_classes: int
    weighted: bool  # whether there are sample weights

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

    def take(self, rows: NDArray[np.intp]) -> "SpreadDataset":
        """`rows` are in ascending order."""
        ends = np.cumsum(self.sizes)
        own = np.split(rows, rows.searchsorted(ends[:-1]))
        own = [some - start for some, start in zip(own, ends - self.sizes, strict=True)]
        sizes = np.array([len(some) for some in own])
        return replace(self, parts=self.parts.make(take_part, Each(own)), sizes=sizes)

    def sample(self, n_rows: int) -> "SpreadDataset":
        return self if len(self) <= n_rows else self.take(spread_rows(len(self), n_rows))

    def class_sizes(self) -> Integers:
        return np.sum(self.parts.ask(Dataset.class_sizes), axis=0)

    def hold_out(
        self, n_held: Integers, generator: np.random.RandomState
    ) -> tuple["SpreadDataset", "SpreadDataset"]:
        """Each partition gives up its share of each class's held-out rows."""
        sizes = np.zeros((len(self.sizes), len(n_held)), np.int64)
        sizes[self.sizes > 0] = self.parts.ask(Dataset.class_sizes)
        so_far = np.rint(sizes.cumsum(axis=0) * (n_held / sizes.sum(axis=0).clip(1)))
        held = np.diff(so_far.astype(np.int64), axis=0, prepend=0)
        pairs = self.parts.make(_hold_out_part, Each(held), generator.randint(2**31), Partition)
        return (
            replace(self, parts=pairs.make(itemgetter(0)), sizes=(sizes - held).sum(axis=1)),
            replace(self, parts=pairs.make(itemgetter(1)), sizes=held.sum(axis=1)),
        )


def take_part(data: Dataset, rows: NDArray[np.intp]) -> Dataset | None:
    """As `Dataset.take`, but the sample weights keep the scale that all partitions share."""
    if not len(rows):
        return None
    own = None if data.sample_weights is None else data.sample_weights[rows]
    return replace(data.take(rows), sample_weights=own)


def _hold_out_part(
    data: Dataset, n_held: Integers, seed: int, here: Partition
) -> tuple[Dataset | None, Dataset | None]:
    held = data.draw_by_class(n_held, np.random.RandomState([seed, here.number]))
    return take_part(data, np.flatnonzero(~held)), take_part(data, np.flatnonzero(held))
