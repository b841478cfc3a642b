"""Training on two one-thread Dask workers, beside a local fit and xgboost.dask on the same cores.

It also measures the constants of the cost model in docs/dask.md, and checks that model.
"""

import pickle
import time
import tracemalloc
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import stumpwise
from benchmarks.timing import seconds

N_WORKERS = 2
N_COLUMNS = 30
N_PARTITIONS = 20
DEPTHS = (1, 3, 6)
LOOPBACK = "127.0.0.1"


class Costs(NamedTuple):
    """In seconds."""

    trip: float  # a round trip to one worker that has next to nothing to do
    message: float  # the client's share of that, which it pays for each worker
    partition: float  # what a partition adds to its worker's step, whatever its rows
    byte: float  # of histogram, from a worker into the client's sum

    def waiting(self, depth: int, n_workers: int, n_partitions: int) -> float:
        """What a round costs on top of the work on its rows."""
        step = self.trip + (n_workers - 1) * self.message
        step += n_partitions / n_workers * self.partition
        return (depth + 1) * step + n_workers * histogram_bytes(depth) * self.byte


def histogram_bytes(depth: int) -> int:
    """From one worker in one round, at most, for two classes."""
    return (2**depth - 1) * 2 * N_COLUMNS * 256 * 8


def _rows(n_rows: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal((n_rows, N_COLUMNS), np.float32)


def _labels(X: np.ndarray) -> np.ndarray:
    """Hastie's spheres, with a linear part and some noise."""
    noise = np.random.default_rng(0).normal(size=len(X))
    return ((X[:, :10] ** 2).sum(axis=1) + X[:, 10:].sum(axis=1) / 2 + noise > 9.34).astype(np.int8)


def _spread_problem(client: Any, n_rows: int, n_partitions: int, n_workers: int = N_WORKERS) -> Any:
    """X and y, computed and dealt evenly to the workers."""
    import dask.array as da
    from distributed import wait

    size, workers = n_rows // n_partitions, sorted(client.nthreads())[:n_workers]
    blocks = [
        client.submit(_rows, size, seed, workers=[workers[seed % n_workers]], pure=False)
        for seed in range(n_partitions)
    ]
    X = da.concatenate([da.from_delayed(b, (size, N_COLUMNS), np.float32) for b in blocks])
    problem = client.persist([X, X.map_blocks(_labels, drop_axis=1, dtype=np.int8)])
    wait(problem)
    return problem


def _fit(problem: Any, depth: int, n_rounds: int, **parameters: Any) -> Any:
    home = stumpwise if isinstance(problem[0], np.ndarray) else stumpwise.dask
    parameters |= {"n_estimators": n_rounds, "max_depth": depth, "n_jobs": N_WORKERS}
    return home.AdaBoostClassifier(**parameters).fit(*problem)


def _fit_xgboost(client: Any, problem: Any, depth: int, n_rounds: int) -> None:
    from xgboost import collective
    from xgboost import dask as xgboost_dask

    settings = {"objective": "binary:logistic", "tree_method": "hist", "max_depth": depth}
    rows = xgboost_dask.DaskQuantileDMatrix(client, *problem)
    tracker = collective.Config(tracker_host_ip=LOOPBACK)
    xgboost_dask.train(client, settings, rows, n_rounds, verbose_eval=False, coll_cfg=tracker)


def _per_round(problem: Any, depth: int, clock: Any = time.perf_counter, **more: Any) -> float:
    fit = partial(_fit, problem, depth, probability="sklearn", **more)
    long, short = (seconds(partial(fit, n_rounds), 3, clock=clock) for n_rounds in (60, 10))
    return (long - short) / 50


def _measure_costs(client: Any) -> Costs:
    """On so few rows that they cost nothing. A stump takes two round trips."""
    one, many = (_spread_problem(client, 4000, count, n_workers=1) for count in (1, 41))
    trip = _per_round(one, 1, max_bins=2) / 2
    partition = (_per_round(many, 1, max_bins=2) / 2 - trip) / 40
    wide, narrow = (_per_round(one, 5, max_bins=bins) for bins in (255, 2))
    message = _per_round(one, 1, time.process_time, max_bins=2) / 2
    return Costs(trip, message, partition, (wide - narrow) / histogram_bytes(5))


def _traffic(problem: Any, depth: int) -> np.ndarray:
    """A round's round trips, and its bytes from and to each worker."""
    from stumpwise.dask.cluster import Cluster

    send, totals = Cluster._send, np.zeros(3)

    async def counted(cluster: Any, actor: Any, request: Any) -> Any:
        reply = await send(cluster, actor, request)
        totals[:] += (1, len(pickle.dumps(reply)), len(request["args"][0]))
        return reply

    with patch.object(Cluster, "_send", counted):
        _fit(problem, depth, 1, probability="sklearn")
        totals *= -1
        _fit(problem, depth, 11, probability="sklearn")
    return totals / (10 * N_WORKERS)


def _client_megabytes(problem: Any) -> float:
    tracemalloc.start()
    _fit(problem, 3, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def run(quick: bool) -> None:
    from distributed import Client, LocalCluster

    n_rows, n_rounds = (1_000_000, 30) if quick else (10_000_000, 200)
    depths = DEPTHS[:2] if quick else DEPTHS
    X = np.concatenate([_rows(n_rows // N_PARTITIONS, seed) for seed in range(N_PARTITIONS)])
    whole = X, np.concatenate([_labels(block) for block in np.split(X, N_PARTITIONS)])
    _fit((X[:50_000], whole[1][:50_000]), 3, 2)  # compiles
    local = {}

    options = {"host": LOOPBACK, "dashboard_address": None, "memory_limit": 0, "silence_logs": 40}
    with (
        LocalCluster(n_workers=N_WORKERS, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        small = _spread_problem(client, n_rows // 5, N_PARTITIONS)
        _fit(small, 3, 2)
        _fit_xgboost(client, small, 1, 1)
        costs, problem = _measure_costs(client), _spread_problem(client, n_rows, N_PARTITIONS)
        print(
            f"The client's peak allocation: {_client_megabytes(small):.1f} MB at {n_rows // 5:,} "
            f"rows, {_client_megabytes(problem):.1f} MB at {n_rows:,}"
        )
        print(f"\n{n_rows:,} x {N_COLUMNS}, {n_rounds} rounds, {N_PARTITIONS} partitions; seconds")
        print("depth    local  cluster  (model)  xgboost.dask  cluster/local  xgboost/cluster")
        for depth in depths:
            turns = [  # taking turns, so that a slow spell of the machine hits both
                [seconds(partial(_fit, rows, depth, n_rounds), 2) for rows in (whole, problem)]
                for _ in range(3 if depth == 1 else 2)
            ]
            local[depth], ours = np.min(turns, axis=0)
            theirs = seconds(partial(_fit_xgboost, client, problem, depth, n_rounds), 1)
            modelled = local[depth] + n_rounds * costs.waiting(depth, N_WORKERS, N_PARTITIONS)
            print(
                f"{depth:5} {local[depth]:8.2f} {ours:8.2f} {modelled:8.2f} {theirs:13.2f} "
                f"{ours / local[depth]:14.2f} {theirs / ours:16.2f}"
            )
        print("Targets at 10,000,000 rows: cluster/local at most 1.5, xgboost/cluster at least 2")

        print("\nFor each round and worker\ndepth  round trips  kB from it  (model)  kB to it")
        for depth in depths:
            trips, up, down = _traffic(small, depth)
            bound = histogram_bytes(depth)
            print(f"{depth:5} {trips:12.1f} {up / 1e3:11.1f} {bound / 1e3:8.1f} {down / 1e3:9.1f}")
    row_costs = {depth: N_WORKERS * local[depth] / (n_rows * n_rounds) for depth in depths}
    _extrapolate(costs, row_costs)


def _extrapolate(costs: Costs, row_costs: dict[int, float]) -> None:
    print(
        f"\nMeasured: trip {costs.trip * 1e3:.2f} ms, message {costs.message * 1e3:.2f} ms, "
        f"partition {costs.partition * 1e3:.3f} ms, byte {costs.byte * 1e9:.2f} ns"
    )
    print("Calculated, for workers of 8 cores with 8 partitions each")
    print(
        "depth  ns a row (measured)  rows at which 4 workers equal 1  1e9 rows on 100, 200 rounds"
    )
    for depth, row in row_costs.items():
        even = costs.waiting(depth, 4, 32) / (row / 8 - row / 32)
        billion = 200 * (1e9 * row / 800 + costs.waiting(depth, 100, 800))
        print(f"{depth:5} {row * 1e9:20.1f} {even:32,.0f} {billion:25.0f} s")
