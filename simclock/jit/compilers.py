"""Numba's compiler, less the work that it would repeat.

Numba optimises each function and makes its machine code, and does both again in every caller, up to the kernel. It
also takes a named tuple apart into hundreds of arguments at each call. Here only a kernel gets machine code, after one
full optimisation, and a tuple of ours is one argument. That halves the time to compile.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler, datamodel, types
from numba.core.datamodel import models

OWN_TUPLES: set[type] = set()


class _Library(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        self._tidy()  # The full optimisation does better once the inlining is done.
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)

    def _tidy(self) -> None:
        passes = binding.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(self._final_module, self._codegen._pass_builder(opt=0))


class _LinkedLibrary(_Library):
    """It has no machine code of its own, so Python cannot call its function."""

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)


class _InlinedLibrary(_LinkedLibrary):
    def _optimize_final_module(self) -> None:
        """Just enough to keep the callers small."""
        self._tidy()


def _compiler_for(library: type) -> type:
    class Compiler(compiler.Compiler):
        def compile_extra(self, function: Any) -> Any:
            self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
            return super().compile_extra(function)

    return Compiler


# Numba's options: for a kernel; for what it inlines; and for inlined code that counts references, which must be
# optimised by itself for the counting to be pruned.
AS_KERNEL = {"pipeline_class": _compiler_for(_Library)}
AS_INLINED = {"pipeline_class": _compiler_for(_InlinedLibrary), "forceinline": True}
AS_COUNTING = {"pipeline_class": _compiler_for(_LinkedLibrary), "forceinline": True}


@contextmanager
def without_collection() -> Iterator[None]:
    """The compiler makes millions of objects, and Python's garbage collector would search them again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class _Whole:
    def get_argument_type(self: Any) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value


def _pass_whole(kind: type, usual: type) -> None:
    """Other programs' tuples are passed as ever, since their cached code expects that."""
    whole = type(usual.__name__, (_Whole, usual), {})
    datamodel.default_manager.register(
        kind, lambda manager, each: (whole if each.instance_class in OWN_TUPLES else usual)(manager, each)
    )


_pass_whole(types.NamedTuple, models.TupleModel)
_pass_whole(types.NamedUniTuple, models.UniTupleModel)
