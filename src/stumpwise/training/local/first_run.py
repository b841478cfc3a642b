"""Sharing the first fit's compiling between two cores.

Numba compiles one function at a time in a process. So while this one compiles the search for
splits, another runs `rehearsal.py`, and leaves the other kernels in the cache. If it fails, they
are compiled here when first needed.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np

from stumpwise.kernels.growing.splitting import find_splits
from stumpwise.kernels.runtime.cache import writable_folder
from stumpwise.kernels.runtime.compiler import is_compiled
from stumpwise.model.forest import LEAF, Forest
from stumpwise.threads import thread_count
from stumpwise.training.local.coding import CodedRows
from stumpwise.training.settings import Settings

_one_fit_at_a_time = threading.Lock()


def is_first_run() -> bool:
    """Whether a fit has yet to compile its kernels, which takes some seconds."""
    return not is_compiled(find_splits)


def share_compiling(
    coded: CodedRows, settings: Settings, compile_search: Callable[[], None]
) -> None:
    # In a frozen or embedded program, the executable is the program itself.
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    if not (is_first_run() and writable_folder() and is_python and thread_count(None) > 1):
        return
    with _one_fit_at_a_time:
        if not is_first_run():
            return
        most_bins = np.iinfo(coded.codes.by_row.dtype).max
        arguments = map(str, (settings.variant, coded.data.n_classes, most_bins))
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "stumpwise.training.local.rehearsal", *arguments],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as rehearsal:
            try:
                compile_search()
                if coded.sorted_columns is None:  # with no exact search to compile, there is time
                    _compile_prediction()
                rehearsal.wait()
            finally:
                rehearsal.kill()


def _compile_prediction() -> None:
    """By sending a row through a tree of one leaf."""
    leaf = Forest(
        starts=np.arange(2, dtype=np.int64),
        feature=np.full(1, LEAF, np.int32),
        threshold=np.zeros(1),
        missing_left=np.zeros(1, np.bool_),
        left=np.zeros(1, np.int32),
        category_starts=np.zeros(2, np.int64),
        left_categories=np.zeros(0, np.int32),
        cover=np.ones(1),
        gain=np.zeros(1),
        value=np.zeros((1, 1)),
    )
    leaf.leaves(np.zeros((1, 1)), categorical=np.zeros(1, np.bool_))
