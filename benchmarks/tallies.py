"""What it costs `fit` to note each tree's counts and weights, beside the same fit without."""

import time
import tracemalloc
from contextlib import nullcontext
from functools import partial
from unittest import mock

from sklearn.datasets import make_classification, make_friedman1

from benchmarks.timing import seconds, verdict
from stumpwise import AdaBoostClassifier, AdaBoostRegressor
from stumpwise.training.tallying import Tallier


def cases():
    """Mostly small tables and large trees, where the figures count for most."""
    labelled = partial(make_classification, n_features=16, n_informative=12, random_state=0)
    classifier = partial(AdaBoostClassifier, probability="sklearn", n_jobs=1)
    regressor = partial(AdaBoostRegressor, random_state=0, n_jobs=1)
    many_classes, numbers = labelled(4000, n_classes=26), make_friedman1(3000, random_state=0)
    yield "100,000 rows, stumps", classifier(n_estimators=100), labelled(100_000)
    yield "300 rows, stumps", classifier(n_estimators=3000), labelled(300)
    yield "26 classes, depth 5", classifier(n_estimators=150, max_depth=5), many_classes
    yield "26 classes, depth 20", classifier(n_estimators=60, max_depth=20), many_classes
    yield "R2, depth 3", regressor(n_estimators=200), numbers
    yield "R2, full depth", regressor(n_estimators=100, max_depth=None), numbers


def note_nothing(tallier, booster):
    return None


def cost(fit, repeat):
    elapsed = seconds(fit, repeat, clock=time.process_time)
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return elapsed, peak


def run(quick: bool) -> None:
    for name, estimator, rows in cases():
        costs = []
        for context in (nullcontext(), mock.patch.object(Tallier, "__call__", note_nothing)):
            with context:
                costs.append(cost(partial(estimator.fit, *rows), 2 if quick else 5))
        slower, larger = (ours / bare for ours, bare in zip(*costs, strict=True))
        print(f"{name:22} CPU time {slower:5.2f}x   peak memory {verdict(larger, 1.1, True)}")
