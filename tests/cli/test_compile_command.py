import importlib
import os
import pkgutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from problems import ALGORITHMS, NUMBER_KINDS, booster, noisy_rows, random_problem
from sklearn.naive_bayes import GaussianNB

from stumpwise import AdaBoostClassifierCV, AdaBoostRegressorCV, kernels
from stumpwise.cli import main
from stumpwise.cli.compile_jobs import loaded_kernels
from stumpwise.training.boosting import NoEdgeError


def signatures():
    for module in pkgutil.walk_packages(kernels.__path__, "stumpwise.kernels."):
        importlib.import_module(module.name)
    return {each.__name__: set(map(repr, each.signatures)) for each in loaded_kernels()}


@pytest.fixture(scope="module")
def compiled():
    """What the command alone compiles, or loads, in a process of its own."""
    code = (
        "from stumpwise.cli import main; from stumpwise.cli.compile_jobs import loaded_kernels\n"
        "assert main(['compile']) == 0\n"
        "for each in loaded_kernels():\n"
        "    for signature in each.signatures: print(each.__name__, repr(signature))"
    )
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | paths, text=True
    )
    said, *lines = output.splitlines()
    assert said.startswith("Every kernel is compiled, in ")
    return {tuple(line.split(" ", 1)) for line in lines}


def test_no_kernel_is_left_out(compiled):
    """If a new one is, add a job that calls it to cli/compile_jobs.py."""
    assert set(signatures()) == {name for name, _ in compiled}


@pytest.mark.filterwarnings("ignore")  # of the settings, which are drawn at random
def test_other_jobs_need_no_other_types_of_arguments(compiled):
    before = signatures()  # other tests call kernels directly
    for algorithm in ALGORITHMS:
        for seed in range(12):
            kinds = {"kinds": NUMBER_KINDS, "is_sparse": True} if seed % 4 == 0 else {}
            problem = random_problem(seed, algorithm, 200, **kinds)
            try:
                problem.estimator.fit(problem.X, problem.y, problem.weights)
            except NoEdgeError:
                continue
            problem.estimator.score(problem.X, problem.y)
            problem.estimator.explain(problem.X[:3])
    X, y = noisy_rows(120, 2)
    X.flags.writeable = y.flags.writeable = False
    booster("real", estimator=GaussianNB(), n_estimators=2).fit(X, y).predict_proba(X)
    for rows in (X, pd.DataFrame(X.astype(np.float32)), X.astype(int)):
        booster("samme", probability="calibrated", n_estimators=2).fit(rows, y).predict_proba(rows)
    for tuned in (AdaBoostClassifierCV, AdaBoostRegressorCV):
        tuned(cv=2, fixed={"n_estimators": 5}).fit(X, y).predict(X[:1])
    used = {(name, each) for name, own in signatures().items() for each in own - before[name]}
    assert used <= compiled


def test_with_nowhere_to_write_the_message_names_the_variable(monkeypatch, capsys):
    monkeypatch.setattr("stumpwise.kernels.runtime.cache.writable_folder", lambda: None)
    assert main(["compile"]) == 2
    assert "Set NUMBA_CACHE_DIR" in capsys.readouterr().err


def test_kernels_that_could_not_be_saved_are_a_failure(monkeypatch, capsys):
    monkeypatch.setattr("stumpwise.training.local.first_run.thread_count", lambda _: 1)
    monkeypatch.setattr("stumpwise.cli.compile_jobs.run_jobs", lambda: None)
    booster("samme").fit(*noisy_rows(50, 2))
    monkeypatch.setattr("stumpwise.kernels.runtime.cache.KernelCache.has", lambda *_: False)
    assert main(["compile"]) == 1
    assert "could not be saved" in capsys.readouterr().err
