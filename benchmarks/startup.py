"""Whole processes, beside `import sklearn.ensemble`: the commands, and the very first fit."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.problems import synthetic
from benchmarks.timing import seconds, verdict

_FIT = (
    "import numpy, stumpwise; X = numpy.random.default_rng(0).normal(size=({}, 20)); "
    "stumpwise.AdaBoostClassifier().fit(X, (X * X).sum(axis=1) > 20)"
)


def _python(*arguments: object, repeat: int = 5, **environment: str) -> float:
    command = [sys.executable, *map(str, arguments)]
    options = {"check": True, "capture_output": True, "env": os.environ | environment}
    return seconds(partial(subprocess.run, command, **options), repeat)


def run(quick: bool) -> None:
    unit = _python("-c", "import sklearn.ensemble")
    print(f"import sklearn.ensemble: {unit:.2f} s")

    def report(job: str, took: float, target: float | None = None) -> None:
        print(f"{job:44}{took:6.2f} s {verdict(took / unit, target, at_most=True)}", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder, "data.csv"), Path(folder, "model.json")
        for n_rows in (500,) if quick else (500, 100_000):
            problem = synthetic(n_rows)
            pd.DataFrame(problem.X).add_prefix("x").assign(label=problem.y).to_csv(
                data, index=False
            )
            for command, *files in [
                ("fit", data, "-o", model),
                ("predict", model, data),
                ("evaluate", model, data),
            ]:
                target = {"predict": 1, "fit": 2.5}.get(command) if n_rows == 500 else None
                report(
                    f"stumpwise {command}, {n_rows:,} rows",
                    _python("-m", "stumpwise", command, *files),
                    target,
                )
            if n_rows == 500:
                cache = {"NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
                took = _python("-m", "stumpwise", "fit", data, "-o", model, repeat=1, **cache)
                report("the very first stumpwise fit, 500 rows", took, 13)
        cache = {"NUMBA_CACHE_DIR": str(Path(folder, "everything"))}
        report("stumpwise compile", _python("-m", "stumpwise", "compile", repeat=1, **cache))
        for n_rows in (1000, 20_000):
            cache = {"NUMBA_CACHE_DIR": str(Path(folder, f"cache{n_rows}"))}
            for name, target in (("first", 10), ("second", None)):
                took = _python("-c", _FIT.format(n_rows), repeat=1, **cache)
                report(f"the {name} process to fit {n_rows:,} rows", took, target)
