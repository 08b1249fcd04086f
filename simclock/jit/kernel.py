"""The decorators for compiled code.

`kernel` marks a function that Python calls, `inline` one that only compiled code calls, and `jit_methods` a named
tuple of arrays whose methods compiled code calls. Choosing a policy is then choosing a class: the event loop is
compiled once for each, and has no branch on a name. `primitive` is for the few instructions that Numba has no word for.

Compiled code runs without reference counting, which would cost more than the work itself. It therefore cannot
allocate: its caller passes every array in. There is no `fastmath`, so that results do not depend on the processor.
"""

import inspect
import logging
import threading
from collections.abc import Callable, Iterator
from functools import cache, update_wrapper
from pathlib import Path
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

import numba
from filelock import FileLock
from numba.core import event, types
from numba.core.typing import templates
from numba.extending import lower_builtin, overload, register_jitable

from simclock.jit.cache import folder_for
from simclock.jit.compilers import AS_INLINED, AS_KERNEL, OWN_TUPLES, without_collection

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Decorated = TypeVar("Decorated")

log = logging.getLogger("bsemu.kernels")

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
# Numba's own settings that change the machine code, and that its cache does not tell apart.
_CODE_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")
_methods: dict[tuple[Any, str], FunctionType] = {}
ENTRIES: dict[int, tuple[Any, tuple[Any, ...]]] = {}  # by the `id` of machine code: its kernel and signature
_configuring = threading.Lock()


def inline(function: Decorated) -> Decorated:
    """Let compiled code call the function. From Python it stays a plain function."""
    return register_jitable(**AS_INLINED, **_OPTIONS)(function)


def is_compiling() -> bool:
    """False under NUMBA_DISABLE_JIT, where every kernel runs as plain Python."""
    return not numba.config.DISABLE_JIT


def jit_methods(cls: Decorated) -> Decorated:
    """Let compiled code call a named tuple's methods."""
    OWN_TUPLES.add(cls)  # type: ignore[arg-type]
    for name, member in vars(cls).items():
        if isinstance(member, FunctionType) and not name.startswith("__"):
            _methods[cls, name] = inline(member)
    return cls


def jit_methods_with(defaults: type, *names: str) -> Callable[[Decorated], Decorated]:
    """The same, for a class that takes these methods from `defaults` unless it has its own."""

    def decorate(cls: Decorated) -> Decorated:
        for name in names:
            setattr(cls, name, getattr(cls, name, getattr(defaults, name)))
        return jit_methods(cls)

    return decorate


@templates.infer_getattr
class _Methods(templates.AttributeTemplate):
    """Types `stations.act(event)` as a call of the class's plain function, with the tuple first."""

    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        method = _methods.get((owner.instance_class, name))
        return method and types.BoundFunction(_call_template(method), owner)


@cache
def _call_template(method: FunctionType) -> type:
    class Call(templates.AbstractTemplate):
        key = (types.BaseNamedTuple, method)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            plain = (self.this, *map(types.unliteral, arguments))
            return self.context.resolve_value_type(method).get_call_type(self.context, plain, keywords).as_method()

    @lower_builtin(Call.key, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, called: Any, values: Any) -> Any:
        function = context.get_function(context.typing_context.resolve_value_type(method), called)
        context.add_linking_libs(getattr(function, "libs", ()))
        if len(values) < len(called.args):  # Numba leaves out a tuple that has no fields.
            values = [context.get_constant_null(called.args[0]), *values]
        return function(builder, values)

    return Call


def inline_or_kernel(function: Callable[..., Result], *example: Any) -> Callable[..., Result]:
    """The function, inlined in compiled code. From Python it is a kernel for arguments like those of the example."""
    bound = cache(lambda: kernel(function).bind(*example))

    def call(*arguments: Any) -> Result:
        return bound()(*arguments)

    overload(call, jit_options=AS_INLINED | {"_nrt": False})(lambda *_: lambda *_: function(*_))
    return call


class kernel(Generic[Arguments, Result]):
    """A function that is compiled on its first call, and cached on disk."""

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self.function = function
        self._entries: dict[tuple[Any, ...], Callable[Arguments, Result]] = {}
        update_wrapper(self, function)

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return self.bind(*args, **kwargs)(*args, **kwargs)

    def bind(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Callable[Arguments, Result]:
        """The machine code for arguments of exactly these types. It checks none, and so is quick to call."""
        if not is_compiling():
            return self.function
        return self.entry(tuple(numba.typeof(argument) for argument in args))

    def entry(self, signature: tuple[Any, ...]) -> Callable[Arguments, Result]:
        if signature not in self._entries:
            with without_collection():
                self._entries[signature] = entry = self._load(signature)
            ENTRIES[id(entry)] = self, signature
        return self._entries[signature]

    def __reduce__(self) -> str:
        return self.function.__name__

    def _load(self, signature: tuple[Any, ...]) -> Callable[Arguments, Result]:
        classes = list(_classes(signature))
        sources = [Path(inspect.getfile(self.function)), *(Path(inspect.getfile(each)) for each in classes)]
        options = [getattr(numba.config, name) for name in _CODE_SETTINGS]
        folder = folder_for(self.function.__name__, f"{signature}{classes}{options}", sources)
        dispatcher = numba.njit(nogil=True, **AS_KERNEL, **_OPTIONS)(self.function)
        if folder is None:
            return dispatcher.compile(signature)
        with _configuring:
            usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
            dispatcher.enable_caching()
            numba.config.CACHE_DIR = usual
        with FileLock(folder / "lock"), event.install_listener("numba:compile", _Announcer()):
            return dispatcher.compile(signature)


def _classes(members: Any) -> Iterator[type]:
    for member in members:
        if isinstance(member, types.BaseNamedTuple):
            yield member.instance_class
        yield from _classes(member if isinstance(member, types.BaseTuple) else vars(member).get("members", ()))


class _Announcer(event.Listener):
    """Explains the wait, once in a process."""

    def on_start(self, _: Any) -> None:
        _announce()

    def on_end(self, _: Any) -> None:
        pass


@cache
def _announce() -> None:
    log.info("Compiling kernels for this machine. Later runs reuse them.")


def primitive(result: Callable[..., Any], emit: Callable[..., Any], *kinds: Any) -> Callable[[Decorated], Decorated]:
    """Give a Python function a compiled form. The function itself says what it means, and runs uncompiled.

    `result(*types)` is the type returned. `emit(context, builder, signature, *values)` writes the LLVM code.
    `kinds` are the classes of Numba type that the arguments may have.
    """

    def register(function: Any) -> Any:
        def generic(self: Any, arguments: tuple[Any, ...], keywords: Any) -> Any:
            fits = len(arguments) == len(kinds) and all(map(isinstance, arguments, kinds))
            plain = [types.unliteral(argument) for argument in arguments]
            return templates.signature(result(*plain), *plain) if fits else None

        template = templates.infer(
            type(function.__name__, (templates.AbstractTemplate,), {"key": staticmethod(function), "generic": generic})
        )
        templates.infer_global(function, types.Function(template))
        lower_builtin(function, *kinds)(
            lambda context, builder, called, values: emit(context, builder, called, *values)
        )
        return function

    return register
