"""A quicker way through LLVM for kernels that call many subroutines.

Numba optimises every function twice and generates its machine code, and then does all that again
for each caller that it is linked into. Here a subroutine is only handed on, and each kernel is
optimised once, as a whole program. That halves the time spent compiling.

These classes override hooks that Numba does not publish, which is why its version is capped.
"""

import gc
from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# For language features that no kernel uses.
_UNUSED_PASSES = {"with_lifting", "inline_closure_likes", "inline_overloads", "nopython_rewrites"}


def _definitions(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Only tidy up, so that there is less to copy."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())


class _SubroutineLibrary(_Library):
    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()  # what callers link
        for function in _definitions(self._shared_module):
            if function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"
        for function in _definitions(self._final_module):  # nothing runs this copy
            function.linkage = "internal"
        passes = llvm.create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())


class _KernelLibrary(_Library):
    def _optimize_final_module(self) -> None:
        for function in _definitions(self._final_module):
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = "internal"  # lets LLVM drop the arguments that go unused
        builder = self._pass_builder()
        builder.getModulePassManager().run(self._final_module, builder)

    def _pass_builder(self) -> Any:
        return self._codegen._pass_builder()


class _ShortLoopLibrary(_KernelLibrary):
    def _pass_builder(self) -> Any:
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization = options.loop_unrolling = options.loop_interleaving = False
        return llvm.create_pass_builder(self._codegen._tm, options)


class _Pipeline(Compiler):
    library_class: type

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        (manager,) = super().define_pipelines()
        manager.passes = [step for step in manager.passes if step[0].name() not in _UNUSED_PASSES]
        manager.finalize()
        return [manager]

    def compile_extra(self, function: Any) -> Any:
        """Numba makes millions of small objects, which the cycle collector would keep scanning."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class SubroutinePipeline(_Pipeline):
    library_class = _SubroutineLibrary


class KernelPipeline(_Pipeline):
    library_class = _KernelLibrary


class ShortLoopPipeline(_Pipeline):
    library_class = _ShortLoopLibrary
