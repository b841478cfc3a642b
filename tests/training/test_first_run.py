"""The first fit's compiling is shared with another process, and kept."""

import os
import subprocess
import sys

import pytest
from problems import booster, noisy_rows

from stumpwise.threads import usable_cores
from stumpwise.training.boosting import Booster
from stumpwise.training.local import first_run
from stumpwise.training.local.precompiling import precompile
from stumpwise.training.variants import VARIANTS

FIT = """
import numpy, stumpwise
from stumpwise.cli.compile_jobs import loaded_kernels
X = numpy.random.default_rng(0).normal(size=(1000, 4))
stumpwise.AdaBoostClassifier(max_depth=2).fit(X, (X * X).sum(axis=1) > 4).predict(X)
print(*(each.__name__ for each in loaded_kernels() if each.stats.cache_misses))
"""


@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_the_first_process_compiles_the_search_and_the_next_nothing(tmp_path):
    # Starting a Dask cluster, as other tests do, leaves OMP_NUM_THREADS at 1.
    settings = {"NUMBA_CACHE_DIR": str(tmp_path), "OMP_NUM_THREADS": "2"}
    options = {"env": os.environ | settings, "text": True}
    first, second = (subprocess.check_output([sys.executable, "-c", FIT], **options) for _ in "12")
    assert {"find_splits", "refine_splits"} <= set(first.split())
    assert "split_rows" not in first.split()
    assert second.split() == []


@pytest.mark.parametrize("max_bins", [255, 1000])
def test_the_other_process_can_run_every_variant(max_bins, monkeypatch):
    """Its errors would go unseen."""
    run, rounds = Booster.run, []
    monkeypatch.setattr(Booster, "run", lambda it, n: rounds.append(run(it, n) or it.n_rounds))
    precompile(max_bins, list(VARIANTS))
    assert rounds == [2] * len(VARIANTS)


@pytest.mark.parametrize("executable", ["/no/such/python", "", None, "/a/frozen/program"])
def test_a_fit_goes_on_without_the_other_process(executable, monkeypatch):
    monkeypatch.setattr(sys, "executable", executable)
    monkeypatch.setattr(first_run, "is_compiled", lambda _: False)
    monkeypatch.setattr(first_run, "thread_count", lambda _: 2)
    monkeypatch.setattr(first_run, "_started_by", {})
    assert len(booster("samme", n_estimators=2).fit(*noisy_rows(100, 2))) == 2
