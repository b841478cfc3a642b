"""The cache on disk, tried in processes of their own on a kernel that is quick to compile."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stumpwise

KERNEL = """
import time, numpy as np
from stumpwise.kernels.runtime.compiler import kernel

@kernel
def double(record):
    return 2 * record[0].number

def run():
    assert double(np.array([(21,)], [("number", int)])) == 42
    print("compiled" if double.stats.cache_misses else "loaded", flush=True)
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "doubling.py").write_text(KERNEL)

    def start(code="run()", source=Path(stumpwise.__file__).parents[1], **variables):
        settings = {
            "PYTHONPATH": os.pathsep.join([str(source), str(tmp_path / "own")]),
            "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
            "XDG_CACHE_HOME": str(tmp_path / "home"),
        }
        return subprocess.Popen(
            [sys.executable, "-c", f"from doubling import *\n{code}"],
            env=os.environ | settings | variables,
            stdout=subprocess.PIPE,
            text=True,
        )

    return start


def said(process):
    try:
        return process.communicate(timeout=120)[0].split()
    finally:
        process.kill()


def entries(folder):
    return list(folder.glob("**/own-*/*"))


def test_cold_processes_compile_once_and_a_damaged_entry_is_replaced(start, tmp_path):
    assert sorted(map(said, [start(), start()])) == [["compiled"], ["loaded"]]
    (entry,) = entries(tmp_path)
    entry.write_bytes(entry.read_bytes()[:-9])
    assert said(start()) == ["compiled"]
    assert said(start()) == ["loaded"]


def test_a_full_disk_leaves_nothing_and_stops_nothing(start, tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert said(start(f"{limit}; run()")) == ["compiled"]
    assert entries(tmp_path) == []


def test_a_moved_install_serves_a_user_who_cannot_write(start, tmp_path):
    built, moved = tmp_path / "built", tmp_path / "moved"
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(stumpwise.__file__).parent, built / "stumpwise", ignore=skipped)
    assert said(start(source=built, NUMBA_CACHE_DIR="")) == ["compiled"]
    shutil.copytree(built, moved, copy_function=shutil.copy)  # with new times
    # Permissions would not stop root, as whom tests in a container run.
    refuse = (
        "import tempfile\ndef refuse(**_): raise PermissionError\ntempfile.TemporaryFile = refuse\n"
    )
    assert said(start(f"{refuse}run()", source=moved, NUMBA_CACHE_DIR="")) == ["loaded"]


def test_changed_sources_compile_again_and_only_long_unused_ones_are_removed(start, tmp_path):
    assert said(start()) == ["compiled"]
    abandoned = tmp_path / "cache" / "stumpwise" / "own-abandoned"
    abandoned.mkdir()
    os.utime(abandoned, (0, 0))
    (tmp_path / "own" / "callee.py").write_text("# The kernel might call this file.")
    assert said(start()) == ["compiled"]
    assert len(entries(tmp_path)) == 2
    assert not abandoned.exists()


FORK = """
import os, signal, threading
from numba.core.compiler_lock import global_compiler_lock

def compile_slowly():
    with global_compiler_lock:
        compiling.set()
        time.sleep(0.3)
        run()

compiling = threading.Event()
threading.Thread(target=compile_slowly).start()
compiling.wait()
if os.fork():
    os.wait()
else:
    signal.alarm(60)
    print(double(np.array([(0.25,)], [("number", float)])), flush=True)
    os._exit(0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_while_another_thread_compiles_can_compile(start):
    assert said(start(FORK)) == ["compiled", "0.5"]
