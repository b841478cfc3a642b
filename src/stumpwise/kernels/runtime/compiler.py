"""The Numba options that every kernel shares."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.types import unliteral

from stumpwise.kernels.runtime.linking import KernelPipeline, ShortLoopPipeline, SubroutinePipeline

# Numba's cache watches only a function's own file. With this in every cached name, a change to
# a callee in another file cannot leave stale code behind.
_SOURCES_DIGEST = zlib.crc32(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
)

# Without reference counting, threads do not contend for the arrays that they share, and
# compiling is quicker. The price is that kernels cannot allocate: callers pass scratch space.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
_SUBROUTINE: dict[str, Any] = {
    **_OPTIONS,
    "pipeline_class": SubroutinePipeline,
    "no_cpython_wrapper": True,
}


def kernel_cache() -> str | None:
    """The folder that keeps the compiled kernels, if any is writable."""
    from stumpwise.kernels.growing.splitting import find_splits

    return find_splits.stats.cache_path


def is_first_run() -> bool:
    """Whether a fit has yet to compile its kernels, which takes some seconds."""
    from stumpwise.kernels.growing.splitting import find_splits

    if find_splits.overloads:
        return False
    folder = kernel_cache()
    return not (folder and any(Path(folder).glob(f"*find_splits_{_SOURCES_DIGEST:08x}*.nbc")))


def kernel(function: Callable[..., Any], pipeline: type = KernelPipeline) -> Any:
    """Compile, on first use, a function that Python calls; keep the result on disk."""
    function.__qualname__ += f"_{_SOURCES_DIGEST:08x}"
    try:
        return numba.njit(cache=True, pipeline_class=pipeline, **_OPTIONS)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(pipeline_class=pipeline, **_OPTIONS)(function)


def short_loop_kernel(function: Callable[..., Any]) -> Any:
    """A kernel whose loops are too short, or already vectorised, for LLVM's unrolling to pay."""
    return kernel(function, ShortLoopPipeline)


def subroutine(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that only kernels call."""
    compiled = numba.njit(**_SUBROUTINE, **options)(function)
    find = compiled.get_call_template
    # Numba would compile it again for each constant that it is called with.
    compiled.get_call_template = lambda given, named: find(tuple(map(unliteral, given)), named)
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """A subroutine that is copied into its callers, since passing its arrays costs too much."""
    return subroutine(function, forceinline=True)
