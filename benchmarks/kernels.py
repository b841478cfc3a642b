"""Cycles for each cell or row in the hottest kernels, on one thread, beside a bare loop that does
only the memory traffic that each must do, on data that fits the first-level cache."""

from functools import partial

import numba
import numpy as np

from benchmarks import peers
from benchmarks.problems import synthetic
from benchmarks.timing import N_ROUNDS, seconds
from stumpwise.estimators.intake import read_training_rows
from stumpwise.estimators.parameters import as_settings, checked_parameters
from stumpwise.training.local.booster import tree_booster
from stumpwise.training.local.coding import code_rows

_STEPS, _TURNS = 2048, 2000


@numba.njit
def _chain(value: int, n_steps: int) -> int:
    for _ in range(n_steps):  # a shift and an exclusive or, each waiting for the last: 2 cycles
        value ^= value >> 3
    return value


@numba.njit
def _scatter(sums: np.ndarray, places: np.ndarray) -> None:
    for _ in range(_TURNS):
        for place in places:
            sums[place] += 1.0


@numba.njit
def _gather(codes: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for _ in range(_TURNS):
        for i in range(len(rows)):
            out[i] = rows[i] + codes[rows[i]]


@numba.njit
def _compare_and_add(values: np.ndarray, totals: np.ndarray) -> None:
    for turn in range(_TURNS):
        for i in range(len(values)):
            totals[i] += 0.5 if values[i] <= turn else -0.25


def run(quick: bool) -> None:
    cycle = seconds(partial(_chain, 2**60 + 1, 10**8)) / 2e8
    print(f"The clock runs at {1e-9 / cycle:.1f} GHz")
    places = np.random.default_rng(0).permutation(_STEPS).astype(np.uint32)
    bare = [
        seconds(job) / (_STEPS * _TURNS * cycle)
        for job in (
            partial(_scatter, np.zeros(_STEPS), places.astype(np.uint16)),
            partial(_gather, np.zeros(_STEPS, np.uint8), places, places.copy()),
            partial(_compare_and_add, np.zeros(_STEPS), np.zeros(_STEPS)),
        )
    ]

    for n_rows in (100_000,) if quick else (100_000, 1_000_000):
        problem = synthetic(n_rows)
        model = peers.ours(N_ROUNDS, 2, False).set_params(n_jobs=1)
        parameters = checked_parameters(model)
        data = read_training_rows(problem.X, problem.y, None, parameters).data
        settings = as_settings(parameters, *problem.X.shape)
        with tree_booster(code_rows(data, settings), settings, np.random.RandomState(0)) as booster:
            booster.step()
            shard = booster.rows
            plant, split = shard.follow(shard.state.tree)
            plant(0, 1, 0)  # the first time, the root is carried; after that, built from every row
            histogram = seconds(partial(plant, 0, 1, 0), 20) / problem.X.size
            split(1, 3, False)
            partition = seconds(partial(split, 3, 7, False), 20) / n_rows
        model.set_params(max_depth=1).fit(problem.X, problem.y)
        prediction = seconds(partial(model.votes, problem.X)) / (n_rows * N_ROUNDS)
        jobs = ("histogram, a cell", "partition and sums, a row", "prediction, a row and a stump")
        for job, took, limit in zip(jobs, (histogram, partition, prediction), bare, strict=True):
            print(f"{problem.name:16}{job:32}{took / cycle:5.2f} cycles; bare loop {limit:.2f}")
