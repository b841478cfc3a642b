"""The Numba options that every kernel shares."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.types import unliteral

from stumpwise.kernels.runtime.cache import KernelCache
from stumpwise.kernels.runtime.linking import KernelPipeline, ShortLoopPipeline, SubroutinePipeline
from stumpwise.threads import make_forks_wait_for

make_forks_wait_for(global_compiler_lock)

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


def kernel(function: Callable[..., Any], pipeline: type = KernelPipeline, **options: Any) -> Any:
    """Compile, on first use, a function that Python calls; keep the result on disk."""
    compiled: Any = numba.njit(pipeline_class=pipeline, **_OPTIONS | options)(function)
    cache = compiled._cache = KernelCache(function)
    load_or_compile = compiled.compile

    def compile_once(arguments: tuple[Any, ...]) -> Any:
        with global_compiler_lock, cache.sole_compiler(arguments):
            return load_or_compile(arguments)

    compiled.compile = compile_once
    return compiled


def is_compiled(kernel: Any) -> bool:
    """Whether this process or the cache holds the kernel, for any types of arguments."""
    return bool(kernel.overloads) or kernel._cache.has_entries()


def short_loop_kernel(function: Callable[..., Any]) -> Any:
    """A kernel whose loops are too short, or already vectorised, for LLVM's unrolling to pay."""
    return kernel(function, ShortLoopPipeline)


def brief_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that keeps the GIL, as winning it back from another fit would take longer."""
    return kernel(function, nogil=False)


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
