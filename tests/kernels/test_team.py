import os
import subprocess
import sys
import threading

import numba
import numpy as np
import pytest
from problems import assert_same_model, booster, noisy_rows

from stumpwise.kernels.runtime.linking import KernelPipeline
from stumpwise.kernels.runtime.team import helpers, idle_board, parallel


@parallel
def count_visit(task, thread, visits):
    visits[task, thread] += 1


# Linked as a kernel is: only that gives it a copy of its own of the subroutines.
@numba.njit(nogil=True, pipeline_class=KernelPipeline)
def post_loops(board, visits):
    for n_tasks in range(len(visits) + 1):
        count_visit(board, n_tasks, (visits,))


@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_every_task_of_every_loop_runs_once(n_threads):
    board, visits = idle_board(), np.zeros((1000, n_threads), np.int64)
    with helpers(board, n_threads):
        post_loops(board, visits)
    np.testing.assert_array_equal(visits.sum(axis=1), np.arange(1000, 0, -1))


OVERRUN = """
import numba, numpy
from stumpwise.kernels.runtime.team import idle_board, parallel

@parallel
def overrun(task, thread, cells):
    cells[task] = 1

numba.njit(lambda board, cells: overrun(board, 3, (cells,)))(idle_board(), numpy.zeros(2))
"""


def test_with_bounds_checking_a_task_that_overruns_ends_the_process(tmp_path):
    variables = os.environ | {"NUMBA_BOUNDSCHECK": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", OVERRUN]
    ended = subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode != 0
    assert ended.stdout == "An index is out of bounds in overrun.\n"


def test_helpers_end_with_the_block_even_on_ctrl_c():
    before, during = set(threading.enumerate()), set()

    def interrupted():
        with helpers(idle_board(), 3):
            during.update(threading.enumerate())
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert len(during - before) == 2
    assert not set(threading.enumerate()) - before


@pytest.mark.parametrize(
    ("algorithm", "n_classes", "options"),
    [
        ("samme", 2, {"max_depth": 1}),
        ("samme", 4, {"max_depth": 6, "max_bins": None}),
        ("real", 2, {"max_depth": 4, "subsample": 0.5, "max_features": 3}),
        ("gentle", 3, {"max_depth": None, "max_leaf_nodes": 9}),
        ("logit", 3, {"max_depth": 3}),
        ("logit", 3, {"max_depth": 5, "splitter": "random", "sampling": "weighted"}),
        ("r2", 0, {"max_depth": 5, "max_bins": None}),
        ("r2", 0, {"max_depth": 4, "categorical_features": [0]}),
        ("r2", 0, {"max_depth": 3, "loss": "least_squares"}),
        ("logit", 2, {"max_depth": 8, "splitter": "random", "categorical_features": [0]}),
    ],
)
@pytest.mark.parametrize("n_rows", [8000, 20_000], ids=["by columns", "by rows"])
def test_the_model_is_the_same_to_the_last_bit_on_any_threads(
    algorithm, n_classes, options, n_rows, monkeypatch
):
    monkeypatch.setattr("stumpwise.threads.usable_cores", lambda: 4)
    X, y = noisy_rows(n_rows, n_classes, n_columns=8)
    if "categorical_features" in options:
        X[:, 0] = X[:, 0].argsort().argsort() * 100 // n_rows
    one, *others = (
        booster(algorithm, n_estimators=6, n_jobs=n_jobs, **options).fit(X, y)
        for n_jobs in (1, 2, 4)
    )
    for other in others:
        assert_same_model(one, other)
