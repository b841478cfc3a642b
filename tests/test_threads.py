import os
import subprocess
import sys
import threading
import time

import joblib
import pytest

from stumpwise.threads import cached_property, map_on_threads, thread_count, unforked_at_first


@pytest.mark.parametrize("n_jobs", [None, -1, -64, 1, 2, 64])
def test_a_quota_limits_any_number_of_jobs(n_jobs, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # which joblib reads as it does a container's
    assert thread_count(n_jobs) == 1


def test_there_are_never_more_threads_than_joblib_counts_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4096")
    assert thread_count(4096) == thread_count(-1) == thread_count(None) == joblib.cpu_count()


@pytest.mark.parametrize(
    ("limit", "n_jobs", "expected"),
    [("", None, 8), ("0", None, 8), ("3,1", None, 3), ("3", 5, 5), ("3", -2, 7), ("", 9, 8)],
)
def test_n_jobs_on_eight_cores(limit, n_jobs, expected, monkeypatch):
    monkeypatch.setattr("stumpwise.threads.usable_cores", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert thread_count(n_jobs) == expected


def test_threads_that_ask_for_a_cached_property_at_once_get_one_object():
    both_inside = threading.Barrier(2, timeout=10)

    class Owner:
        @cached_property
        def part(self):
            both_inside.wait()
            return object()

    owner = Owner()
    first, second = map_on_threads(lambda _: owner.part, [0, 1], 2)
    assert first is second is owner.part


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_waits_for_a_first_use():
    begun, finished = threading.Event(), []

    def use():
        with unforked_at_first(object()):
            begun.set()
            time.sleep(0.1)
            finished.append(True)

    threading.Thread(target=use).start()
    begun.wait()
    if not (child := os.fork()):
        os._exit(0 if finished else 1)
    assert os.waitpid(child, 0)[1] == 0


FORKS = """
import os, signal, threading, time
import numpy as np, pandas as pd
from stumpwise import AdaBoostClassifier

X = pd.DataFrame({"number": np.arange(300.0) % 17, "label": list("abc") * 100})

def fit():
    AdaBoostClassifier(n_estimators=5).fit(X, np.arange(300) % 7 > 2).predict_proba(X)

first_fit, children = threading.Thread(target=fit), []
first_fit.start()
while len(children) < 8:
    children.append(os.fork())
    if not children[-1]:
        signal.alarm(200)
        fit()
        os._exit(0)
    time.sleep(0.003)
print(*(os.waitpid(child, 0)[1] for child in children))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_children_forked_all_through_another_threads_first_fit_can_fit():
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    statuses = subprocess.check_output([sys.executable, "-c", FORKS], env=variables, text=True)
    assert statuses.split() == ["0"] * 8
