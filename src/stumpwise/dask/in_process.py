"""A cluster's training code with no cluster, by which `stumpwise compile` reaches its kernels."""

import pickle
from itertools import count
from typing import Any

import numpy as np

from stumpwise import __version__
from stumpwise.dask.cluster import Cluster, Remote
from stumpwise.dask.dataset import ClusterDataset
from stumpwise.dask.host import GIVEN, Call, Host
from stumpwise.dask.rows import cluster_booster
from stumpwise.training.dataset import Dataset
from stumpwise.training.settings import Settings


class _OneHost(Cluster):
    n_hosts = 1

    def __init__(self, data: Dataset) -> None:
        self.given, self.new_name = Remote(self, GIVEN), count(GIVEN + 1).__next__
        self._host = Host(__version__, 1, [0], data)

    def defer(self, call: Call) -> None:
        self.exchange(call)

    def forget(self, name: int) -> None:
        """There is no log to replay."""

    def exchange(self, *calls: Call, brief: bool = False) -> list[list[Any]]:
        reply = self._host.run(pickle.dumps(list(map(pickle.dumps, calls))), len(calls))
        if reply.error is not None:
            raise reply.error
        return [list(answers.values()) for answers in reply.answers]


def boost_in_process(data: Dataset, settings: Settings) -> None:
    parts, sizes = _OneHost(data).given, np.array([len(data)])
    weighted = data.sample_weights is not None
    hosted = ClusterDataset(parts, sizes, data.schema, data.n_classes, weighted, data.grouped)
    with cluster_booster(hosted, settings, np.random.RandomState(0)) as booster:
        booster.run(settings.n_rounds)
