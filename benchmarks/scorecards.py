"""The scorecard estimators beside InterpretML's Explainable Boosting Machine, with its defaults.

Each figure is a geometric mean of ratios, on the two-class and regression tables of the suite's
"report" half. A quick run cuts them to 2,000 rows. EBM takes minutes on a table, so it is cached.
"""

from typing import Any

import numpy as np

import stumpwise
from benchmarks import suite
from benchmarks.default_peers import Measured, cached, measure
from benchmarks.suite import Trial
from benchmarks.timing import N_THREADS

TARGETS = {
    "no argument / EBM": "1.00, 20x",
    "pairs=0 / EBM, interactions=0": "1.00, 5x",
    "pairs=0, max_steps=8 / pairs=0": "1.03",
}


def card(trial: Trial, **options: Any) -> Measured:
    kind = stumpwise.ScorecardRegressor if trial.regression else stumpwise.ScorecardClassifier
    return measure(kind(random_state=0, n_jobs=N_THREADS, **options), trial)


def ebm(trial: Trial, n_threads: int, **options: Any) -> Measured:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    peer = ExplainableBoostingRegressor if trial.regression else ExplainableBoostingClassifier
    return measure(peer(n_jobs=n_threads, **options), trial)


def ebm_without_pairs(trial: Trial, n_threads: int) -> Measured:
    return ebm(trial, n_threads, interactions=0)


def run(quick: bool) -> None:
    names = suite.tables("report").query("task != 'multiclass'").index
    if names.empty:
        return
    for name in names:  # loads the kernels
        card(suite.trial(name, most_rows=300), pairs=1)
    ratios = []
    for name in names:
        trial = suite.trial(name, most_rows=2000 if quick else suite.USUAL_ROWS)
        ours = [card(trial), card(trial, pairs=0), card(trial, pairs=0, max_steps=8)]
        peers = [cached(p, trial, N_THREADS, "interpret") for p in (ebm, ebm_without_pairs)]
        ratios.append(np.divide(ours, [*peers, ours[1]]))
        shown = "".join(f"  {loss:.3f} {1 / time:5.1f}x" for loss, time in ratios[-1])
        print(f"{name:<17} EBM {peers[0].seconds:6.1f} s{shown}", flush=True)
    means = np.exp(np.log(ratios).mean(axis=0))
    for (title, target), (loss, time) in zip(TARGETS.items(), means, strict=True):
        print(f"{title:<32} loss {loss:.3f}, {1 / time:.1f}x sooner  target: {target}")
