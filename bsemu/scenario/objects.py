"""Policies that are given as Python objects. Each is put in a file, by which scenarios, hosts and results know it."""

import base64
import hashlib
import io
import site
import sys
import sysconfig
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic_core import to_jsonable_python

from bsemu.results.files import replacing
from simclock.errors import InputError

Policy = str | type | partial[Any]  # as `--policy` takes it; or a class, perhaps with its parameters


class Labelled(str):
    """A policy as `--policy` takes it, with a shorter name for tables."""

    label: str

    def called(self, label: str) -> "Labelled":
        self.label = label
        return self


def label_of(policy: str) -> str:
    return getattr(policy, "label", policy)


def as_text(policy: Policy) -> str:
    if isinstance(policy, str):
        return policy
    own, keys = (policy.func, policy.keywords) if isinstance(policy, partial) else (policy, {})
    if not isinstance(own, type) or (isinstance(policy, partial) and policy.args):
        raise InputError(f"a policy is a name, a class, or functools.partial of a class with keywords; not {policy!r}")
    name, packed = own.__name__, base64.b64encode(pickled(own))
    text = f"import base64, pickle\n\n{name} = pickle.loads(base64.b64decode({packed!r}))\n"
    parameters = as_parameters(keys)
    return Labelled(f"{stored(f'{name}.py', text.encode())}:{name}{parameters}").called(name + parameters)


def as_parameters(keys: dict[str, Any]) -> str:
    """What follows a policy's name in `--policy`."""
    from bsemu.scenario.write import inline_toml

    try:
        values = to_jsonable_python(keys, fallback=lambda array: array.tolist())
        return "".join(f",{key}={inline_toml(value)}" for key, value in values.items())
    except (AttributeError, TypeError):
        raise InputError(f"a policy's parameters are numbers, text, or lists of those; not {keys!r}") from None


def stored(name: str, content: bytes) -> Path:
    """A file in the cache that has this name and content."""
    from simclock.jit.cache import cache_folder

    path = cache_folder() / "policies" / hashlib.sha256(content).hexdigest()[:20] / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(content)
    return path


def pickled(value: Any) -> bytes:
    """With the code of a notebook or a script, and that of the module in which the value was defined."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            """Without its tracking number, a class is loaded as a new one. With it, loading would alter the user's."""
            reduced = super().reducer_override(part)
            if isinstance(part, type) and isinstance(reduced, tuple) and "skeleton" in reduced[0].__name__:
                return reduced[0], (*reduced[1][:-2], None, reduced[1][-1]), *reduced[2:]
            return reduced

    home = sys.modules.get(getattr(getattr(value, "func", value), "__module__", ""))
    is_own = home is not None and _is_users(home) and home.__name__ not in cloudpickle.list_registry_pickle_by_value()
    if is_own:
        cloudpickle.register_pickle_by_value(home)
    try:
        Pickler(file := io.BytesIO()).dump(value)
    except Exception as error:  # An object's own `__reduce__` may raise anything.
        raise InputError(f"{value!r} cannot be sent to the hosts, since it cannot be pickled: {error}") from None
    finally:
        if is_own:
            cloudpickle.unregister_pickle_by_value(home)
    return file.getvalue()


def _is_users(module: ModuleType) -> bool:
    """Whether it is neither an installed library nor part of Python."""
    file = getattr(module, "__file__", None)
    libraries = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return file is not None and not any(map(Path(file).is_relative_to, libraries))
