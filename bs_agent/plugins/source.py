"""Turning the text of a user's file into a policy class, and its failures into messages."""

import hashlib
import importlib.util
import linecache
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from simclock.errors import InputError

FAILURES = (Exception, SystemExit)  # what a user's code may raise
COMPILED = "__bsemu_compiled__"  # the mark that the decorator leaves on a class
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
        if not (policies or self.class_name):
            raise InputError(f"policy.name: {self.file} has no class with a method {method}, which this service needs")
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


def users_traceback(error: BaseException) -> str:
    """The error as Python would print it, less the frames of the station that called the user's code."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not _is_ours(frame.filename)]
    return "".join(report.format()).rstrip()


def _is_ours(file: str) -> bool:
    """Compiled code names files by paths that start at the working folder."""
    return Path(file).absolute().is_relative_to(Path(__file__).parents[1])
