"""A cluster's training code with no cluster, by which `stumpwise compile` reaches its kernels."""

import pickle
from typing import Any

import numpy as np

from stumpwise import __version__
from stumpwise.dask.cluster import Cluster
from stumpwise.dask.dataset import SpreadDataset
from stumpwise.dask.host import Call, Host
from stumpwise.dask.rows import cluster_booster
from stumpwise.training.dataset import Dataset
from stumpwise.training.settings import Settings


class _OneHost(Cluster):
    n_hosts = 1

    def __init__(self, data: Dataset) -> None:
        super().__init__(None, [()])
        self._host = Host(__version__, 1, [0], data)

    def defer(self, call: Call) -> None:
        self.exchange(call)

    def exchange(self, *calls: Call, brief: bool = False) -> list[list[Any]]:
        reply = self._host.run(pickle.dumps(list(map(pickle.dumps, calls))), len(calls))
        if reply.error is not None:
            raise reply.error
        return [list(answers.values()) for answers in reply.answers]


def boost_in_process(data: Dataset, settings: Settings) -> None:
    parts, weighted = _OneHost(data).given, data.sample_weights is not None
    spread = SpreadDataset(parts, np.array([len(data)]), data.schema, data.n_classes, weighted)
    with cluster_booster(spread, settings, np.random.RandomState(0)) as booster:
        booster.run(settings.n_rounds)
