"""Sharing the first fit's compiling between two cores.

Numba compiles one function at a time in a process. So while this one compiles the search for
splits, another runs `precompiling.py`, and leaves the other kernels in the cache. Nothing depends
on it: a kernel that it has not come to is compiled here.
"""

import atexit
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from stumpwise.kernels.growing.splitting import find_splits
from stumpwise.kernels.runtime.cache import writable_folder
from stumpwise.kernels.runtime.compiler import is_compiled
from stumpwise.threads import thread_count

_started_by: dict[int, object] = {}  # for each number of bins; `setdefault` needs no lock


def is_first_run() -> bool:
    """Whether a fit has yet to compile its kernels, which takes some seconds."""
    return not is_compiled(find_splits)


def start_precompiling(*variants: str, two_byte_codes: bool = False) -> None:
    """Start the other process and return at once, unless it has been started or cannot help."""
    max_bins, this_call = 1000 if two_byte_codes else 255, object()
    # In a frozen or embedded program, the executable is the program itself.
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    if not (is_python and thread_count(None) > 1 and writable_folder()):
        return
    if _started_by.setdefault(max_bins, this_call) is not this_call:
        return
    program = [sys.executable, "-P", "-m", "stumpwise.training.local.precompiling"]
    # With one thread, it starts no such process in its turn.
    variables = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OMP_NUM_THREADS": "1"}
    with suppress(OSError):
        process = subprocess.Popen(
            [*program, str(max_bins), *variants],
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        atexit.register(process.kill)
        threading.Thread(target=process.wait, daemon=True).start()
