"""Functions that compile to a few machine instructions, for what Numba has no word for."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba.core import types
from numba.core.typing.templates import AbstractTemplate, infer, infer_global, signature
from numba.extending import lower_builtin

Function = TypeVar("Function", bound=Callable[..., Any])


def primitive(result: Callable[..., Any], emit: Callable[..., Any], *kinds: Any) -> Callable[[Function], Function]:
    """Give a Python function a compiled form. The function itself says what it means, and runs uncompiled.

    `result(*types)` is the type returned. `emit(context, builder, signature, *values)` writes the LLVM code.
    `kinds` are the classes of Numba type that the arguments may have.
    """

    def register(function: Function) -> Function:
        def generic(self: Any, arguments: tuple[Any, ...], keywords: Any) -> Any:
            fits = len(arguments) == len(kinds) and all(map(isinstance, arguments, kinds))
            plain = [types.unliteral(argument) for argument in arguments]
            return signature(result(*plain), *plain) if fits else None

        template = infer(
            type(function.__name__, (AbstractTemplate,), {"key": staticmethod(function), "generic": generic})
        )
        infer_global(function, types.Function(template))
        lower_builtin(function, *kinds)(
            lambda context, builder, called, values: emit(context, builder, called, *values)
        )
        return function

    return register
