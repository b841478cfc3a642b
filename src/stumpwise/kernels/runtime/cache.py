"""Compiled kernels on disk, one file each, named after everything that the code depends on.

Numba's own cache keeps an index that two processes can spoil, watches only a function's own source
file, and serves only those who may write to it. A name made of digests needs no index and is never
stale, wherever the package lies and whoever compiled it.
"""

import hashlib
import os
import pickle
import secrets
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import config
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.misc.appdirs import AppDirs

_KERNELS = Path(__file__).parents[1]
_UNUSED_SECONDS = 30 * 24 * 3600
_LONGEST_WAIT_SECONDS = 120  # the other process may have been suspended


class KernelCache:
    """Takes the place of a Numba dispatcher's cache."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__qualname__}"
        source = Path(function.__code__.co_filename).parent
        self._package, self._edition = source.name, _edition(source)

    @property
    def cache_path(self) -> str | None:
        folder = writable_folder()
        return None if folder is None else str(folder / self._edition)

    def has(self, arguments: tuple[Any, ...]) -> bool:
        return any(os.path.exists(folder / self._entry(arguments)) for folder in folders())

    def has_entries(self) -> bool:
        pattern = f"{self._edition}/{self._name}-{_platform()}-*.nbc"
        return any(any(folder.glob(pattern)) for folder in folders())

    def load_overload(self, arguments: tuple[Any, ...], context: Any) -> Any:
        context.refresh()
        for folder in folders():
            path = folder / self._entry(arguments)
            try:
                content = zlib.decompress(path.read_bytes())  # which checks that it is whole
            except (OSError, zlib.error):
                continue
            with suppress(OSError):
                os.utime(path.parent)  # marks the edition as in use
            return CompileResult._rebuild(context, *pickle.loads(content))
        return None

    def save_overload(self, arguments: tuple[Any, ...], compiled: Any) -> None:
        """A kernel that cannot be saved still runs, and the next process compiles it again."""
        folder = writable_folder()
        if folder is None or compiled.library.has_dynamic_globals:
            return
        path = folder / self._entry(arguments)
        draft = path.with_suffix(f".{secrets.token_hex(8)}.part")
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(zlib.compress(dumps(compiled._reduce()), 1))
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
            self._remove_unused_editions(folder)

    @contextmanager
    def sole_compiler(self, arguments: tuple[Any, ...]) -> Iterator[None]:
        """Wait for any other process that is compiling this, and have the others wait in turn."""
        folder, entry = writable_folder(), self._entry(arguments)
        with ExitStack() as stack:
            if folder and not self.has(arguments):
                with suppress(OSError, ImportError):  # a lock only saves work, and Windows has none
                    stack.enter_context(_locked((folder / entry).with_suffix(".lock")))
            yield

    def _entry(self, arguments: tuple[Any, ...]) -> Path:
        types = _digest(repr(arguments).encode())
        return Path(self._edition, f"{self._name}-{_platform()}-{types}.nbc")

    def _remove_unused_editions(self, folder: Path) -> None:
        """Age decides, since another install may share the folder."""
        for other in folder.glob(f"{self._package}-*"):
            if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(other, ignore_errors=True)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Not the filelock package: its hooks for a fork would deadlock with `compiler.py`'s."""
    import fcntl

    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "ab") as file:
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.01)
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


@cache
def _edition(package: Path) -> str:
    """Names the sources of a package of kernels, which may call only its own and `runtime`'s."""
    sources = [*sorted(package.glob("*.py")), *sorted(Path(__file__).parent.glob("*.py"))]
    return f"{package.name}-{_digest(*(path.read_bytes() for path in sources))}"


def folders() -> tuple[Path, ...]:
    """Where to look for kernels: Numba's usual places, as far as the first that is writable."""
    return _search_folders()[0]


def writable_folder() -> Path | None:
    return _search_folders()[1]


@cache
def _search_folders() -> tuple[tuple[Path, ...], Path | None]:
    user_wide = Path(AppDirs(appname="numba", appauthor=False).user_cache_dir)
    places = [_KERNELS / "__pycache__", user_wide / "stumpwise"]
    if chosen := config.CACHE_DIR:  # type: ignore[attr-defined]
        places.insert(0, Path(chosen, "stumpwise").absolute())
    for count, place in enumerate(places, 1):
        with suppress(OSError):
            place.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=place).close()
            return tuple(places[:count]), place
    return tuple(places), None


@cache
def _platform() -> str:
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
    processor = cpu_target.target_context.codegen().magic_tuple()
    return _digest(repr((versions, processor, bool(config.BOUNDSCHECK))).encode())  # type: ignore[attr-defined]


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
