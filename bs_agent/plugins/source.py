"""Turning the text of a user's file into a policy class, and its failures into messages."""

import copy
import hashlib
import importlib.util
import inspect
import linecache
import sys
import traceback
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import ConfigDict, ValidationError, create_model

from simclock.errors import InputError

FAILURES = (Exception, SystemExit)  # what a user's code may raise
COMPILED = "__bsemu_compiled__"  # the mark that the decorator leaves on a class
MAX_REPORT_SIZE = 256
MAX_HOPS = 16
_METHODS = ("choose_take", "choose_release", "choose_station")
_GIVEN = "channels"  # the one argument of a policy's __init__ that comes from the network, not from [policy]
_running: set[str] = set()


@dataclass(frozen=True)
class Source:
    file: str
    class_name: str  # empty where the file holds one policy only
    text: bytes

    @classmethod
    def named(cls, name: str, text: bytes | None = None) -> "Source":
        """The source of "file.py:Class". Without the text, the file is read."""
        file, _, class_name = (f"{name}:" if name.endswith(".py") else name).rpartition(":")
        try:
            return cls(file, class_name, Path(file).read_bytes() if text is None else text)
        except OSError as error:
            raise InputError(f"policy.name: cannot read {file}: {error.strerror}") from None

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(self.text).digest()

    def classes(self) -> dict[str, type]:
        """Run the file afresh, so that nothing is left over from another run or host, and return its classes."""
        return {name: each for name, each in vars(self._run()).items() if isinstance(each, type)}

    def load(self, method: str) -> type:
        """The policy's class, which has this method."""
        classes = self.classes()
        policies = [name for name, each in classes.items() if hasattr(each, method)]
        if self.class_name in policies or (not self.class_name and len(policies) == 1):
            return classes[self.class_name or policies[0]]
        if self.class_name in classes:
            raise InputError(f"policy.name: {self.class_name} in {self.file} needs a method {method} for this service")
        fault = f"has no class {self.class_name}" if self.class_name else "needs :CLASS after it"
        raise InputError(
            f"policy.name: {self.file} {fault}; its classes with a method {method}: {', '.join(policies) or 'none'}"
        )

    def _run(self) -> ModuleType:
        if self.file in _running:
            raise InputError(f'{self.file} runs itself: put that part under `if __name__ == "__main__":`')
        module = ModuleType(f"policy_{self.digest.hex()[:16]}")
        module.__file__ = self.file
        sys.modules[module.__name__] = module
        if (folder := str(Path(self.file).parent)) not in sys.path:
            sys.path.append(folder)
        _running.add(self.file)
        try:
            code = compile(self.text, self.file, "exec", dont_inherit=True)
            # Tracebacks then quote this text, on a machine that has no such file too.
            lines = importlib.util.decode_source(self.text).splitlines(keepends=True)
            linecache.cache[self.file] = (len(self.text), None, lines, self.file)
            exec(code, vars(module))
        except FAILURES as error:
            raise InputError(f"policy.name: {self.file} cannot be loaded:\n{users_traceback(error)}") from None
        finally:
            _running.remove(self.file)
        return module


@dataclass
class UsersClass:
    source: Source
    policy: type
    arguments: dict[str, Any]
    methods: tuple[str, ...]  # those that it has, of the ones that a station calls
    is_compiled: bool

    @classmethod
    def of(cls, source: Source, methods: tuple[str, ...], written: dict[str, Any], channels: int) -> "UsersClass":
        policy = source.load(methods[0])
        if strays := [name for name in dir(policy) if name.startswith("choose") and name not in _METHODS]:
            raise InputError(
                f"policy.name: a station never calls {policy.__name__}.{strays[0]}, but {' and '.join(methods)}. "
                f"If it is a helper, call it _{strays[0]}"
            )
        return cls(
            source,
            policy,
            _arguments(policy, written, channels),
            tuple(method for method in methods if hasattr(policy, method)),
            getattr(policy, COMPILED, False),
        )

    @property
    def name(self) -> str:
        return self.policy.__name__

    def __post_init__(self) -> None:
        self.report_size = self._declared("report_size", MAX_REPORT_SIZE)
        self.hops = self._declared("hops", MAX_HOPS)

    def _declared(self, name: str, most: int) -> int:
        """A whole number that the class or its __init__ may set; 0 if neither does."""
        number = getattr(self.make(), name, 0)
        if not isinstance(number, Integral) or not 0 <= int(number) <= most:
            raise InputError(f"policy.name: {self.name}.{name} must be a whole number from 0 to {most}")
        return int(number)

    def make(self) -> Any:
        """One station's policy, as at time zero."""
        try:
            return self.policy(**{name: copy.deepcopy(value) for name, value in self.arguments.items()})
        except FAILURES as error:
            raise InputError(f"policy.name: {self.name}.__init__ failed.\n{users_traceback(error)}") from None


def users_traceback(error: BaseException) -> str:
    """The error as Python would print it, less the frames of the station that called the user's code."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not _is_ours(frame.filename)]
    return "".join(report.format()).rstrip()


def _is_ours(file: str) -> bool:
    """Compiled code names files by paths that start at the working folder."""
    return Path(file).absolute().is_relative_to(Path(__file__).parents[1])


def parameters_of(policy: type) -> dict[str, inspect.Parameter]:
    """The keys of [policy] that the class takes."""
    parameters = inspect.signature(policy).parameters
    starred = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return {name: each for name, each in parameters.items() if name != _GIVEN and each.kind not in starred}


def _arguments(policy: type, written: dict[str, Any], channels: int) -> dict[str, Any]:
    """The arguments of the class. Each written value must suit its parameter's annotation, or else its default."""
    parameters = parameters_of(policy)
    if unknown := sorted(set(written) - set(parameters)):
        takes = ", ".join(parameters) or "no parameters"
        raise InputError(f"policy.{unknown[0]}: unknown key; {policy.__name__} takes {takes}")
    if missing := [name for name, each in parameters.items() if each.default is each.empty and name not in written]:
        raise InputError(f"policy.{missing[0]}: missing; {policy.__name__} has no default for it")
    given = {_GIVEN: channels} if _GIVEN in inspect.signature(policy).parameters else {}
    return given | {name: _checked(policy, parameters[name], value) for name, value in written.items()}


def _checked(policy: type, parameter: inspect.Parameter, value: Any) -> Any:
    plain = type(parameter.default) if isinstance(parameter.default, int | float | str) else Any
    kind = plain if parameter.annotation is parameter.empty else parameter.annotation
    config = ConfigDict(arbitrary_types_allowed=True)
    model = create_model("Parameter", __config__=config, __module__=policy.__module__, value=(kind, ...))
    try:
        return model(value=value).value  # type: ignore[attr-defined]
    except ValidationError as error:
        raise InputError(f"policy.{parameter.name}: {error.errors()[0]['msg']}, not {value!r}") from None
