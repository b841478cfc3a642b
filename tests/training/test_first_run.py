"""The first fit's compiling is shared with another process, and kept."""

import os
import subprocess
import sys

import pytest

from stumpwise.kernels.predicting.predict import run_trees
from stumpwise.threads import thread_count
from stumpwise.training.boosting import Booster
from stumpwise.training.local import first_run
from stumpwise.training.local.rehearsal import rehearse

FIT = """
import numpy, stumpwise
from stumpwise.kernels.growing import histogram, partition, planning, reweighting, splitting
from stumpwise.kernels.predicting import predict
X = numpy.random.default_rng(0).normal(size=({n_rows}, 4))
stumpwise.AdaBoostClassifier(max_depth=2).fit(X, (X * X).sum(axis=1) > 4)
for module in (histogram, partition, planning, predict, reweighting, splitting):
    for name, kernel in vars(module).items():
        if hasattr(kernel, "stats") and kernel.stats.cache_path and kernel.stats.cache_misses:
            print(name)
"""


@pytest.mark.skipif(thread_count(None) < 2, reason="needs two cores")
@pytest.mark.parametrize(
    ("n_rows", "outcomes"),
    [
        pytest.param(1000, [["find_splits"]], id="exact"),
        # Whichever process comes to prediction first compiles it.
        pytest.param(20_000, [["find_splits"], ["run_trees", "find_splits"]], id="binned"),
    ],
)
def test_the_first_process_compiles_the_search_and_the_next_nothing(n_rows, outcomes, tmp_path):
    # Starting a Dask cluster, as other tests do, leaves OMP_NUM_THREADS at 1.
    settings = {"NUMBA_CACHE_DIR": str(tmp_path), "OMP_NUM_THREADS": "2"}
    options = {"env": os.environ | settings, "text": True}
    command = [sys.executable, "-c", FIT.format(n_rows=n_rows)]
    first, second = (subprocess.check_output(command, **options) for _ in "12")
    assert first.split() in outcomes
    assert second.split() == []


@pytest.mark.parametrize(
    ("algorithm", "n_classes"),
    [("samme", 1), ("samme", 26), ("real", 2), ("logit", 3), ("linear", 0)],
)
def test_a_rehearsal_runs_a_whole_round(algorithm, n_classes, monkeypatch):
    step, ends = Booster.step, []
    monkeypatch.setattr(Booster, "step", lambda run: ends.append((step(run), run.ending)))
    rehearse(algorithm, n_classes, 255)
    assert ends == [(True, ())]


def test_prediction_is_compiled_ahead_for_the_types_that_models_use():
    first_run._compile_prediction()
    rehearse("samme", 2, 255)
    assert len(run_trees.signatures) == 1
