"""A user's class: what it declares, the arguments that it takes, and its instances."""

import copy
import inspect
import re
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from pydantic import ConfigDict, ValidationError, create_model

from bs_agent.plugins.source import COMPILED, FAILURES, Source, users_traceback
from bs_agent.plugins.view import ON_BLOCK, ON_TIMER, RELEASE, SERVER
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.settings import SECOND_US

MAX_REPORT_SIZE, MAX_HOPS, MAX_NAMES = 256, 16, 32
SHORTEST_TIMER_S, LONGEST_TIMER_S = 0.01, 1e9
SHARED_FROM = 1000  # numbers in an array; a smaller one may be a station's own room to work in
LEARNER_KEYS = ("weights", "frozen")
_METHODS = ("choose_take", "choose_release", "choose_server", "choose_station")
_GIVEN = ("channels", "station_id", "station_seed")  # the arguments of __init__ that do not come from [policy]


class Requests(NamedTuple):
    """What a policy wants besides the choice at each arrival."""

    releases: bool = False
    blocks: bool = False
    features: bool = False
    servers: bool = False


class UsersClass:
    def __init__(
        self, source: Source, methods: Sequence[str], written: dict[str, Any], channels: int, any_id: str
    ) -> None:
        """`methods` are those that a station would call, by number, and `written` the keys of [policy]."""
        self.source, self.methods, self.policy = source, methods, source.load(methods[0])
        self.name, self.is_compiled = self.policy.__name__, getattr(self.policy, COMPILED, False)
        self._refuse_strays()
        self.learned, self.logs = listed(self.policy, "learned"), listed(self.policy, "logs")
        own = {key: value for key, value in written.items() if not (self.learned and key in LEARNER_KEYS)}
        self.frozen = bool(self.learned) and _checked(self.policy, "frozen", bool, written.get("frozen", False))
        self._arguments, self._takes = _arguments(self.policy, own), inspect.signature(self.policy).parameters
        self._channels, self._any_id = channels, any_id
        self.shared: dict[str, Array] = {}
        first = self.make()
        self.shared = {
            name: _read_only(value)
            for name, value in vars(first).items()
            if name.startswith("_") and _is_large_array(value)
        }
        self.report_size = self._number(first, "report_size", MAX_REPORT_SIZE)
        self.hops, self.timer_us = self._number(first, "hops", MAX_HOPS), self._timer_us(first)
        self._declared = {
            name: getattr(first, name, None) for name in ("hops", "report_size", "timer_s", "uses_features")
        }
        self.same_weights = bool(getattr(first, "same_weights", False))
        has = [hasattr(self.policy, method) for method in methods]
        self.requests = Requests(has[RELEASE], has[ON_BLOCK], bool(getattr(first, "uses_features", False)), has[SERVER])
        if missing := [name for name in self.learned if not hasattr(first, name)]:
            raise InputError(f"policy.name: {self.name}.learned lists {missing[0]!r}, which __init__ does not set")

    @property
    def differs_by_station(self) -> bool:
        return "station_id" in self._takes or "station_seed" in self._takes

    def make(self, station_id: str | None = None, seed: int = 0, number: int = 0) -> Any:
        """One station's policy, as at time zero. `seed` is the run's, and `number` the station's place in the plan."""
        given: dict[str, Any] = {"channels": self._channels, "station_id": station_id or self._any_id}
        if "station_seed" in self._takes:
            given["station_seed"] = int(np.random.SeedSequence([seed, number]).generate_state(1)[0])
        given = {name: value for name, value in given.items() if name in self._takes}
        try:
            policy = self.policy(**given, **copy.deepcopy(self._arguments))
        except FAILURES as error:
            raise InputError(f"policy.name: {self.name}.__init__ failed.\n{users_traceback(error)}") from None
        for name, array in self.shared.items():
            if _is_same(vars(policy).get(name), array):
                vars(policy)[name] = array
        return policy

    def check_alike(self, policy: Any) -> None:
        for name, value in self._declared.items() if self.differs_by_station else ():
            if getattr(policy, name, None) != value:
                raise InputError(f"policy.name: {self.name}.{name} must be the same at every station")

    def _refuse_strays(self) -> None:
        if strays := [name for name in dir(self.policy) if name.startswith("choose") and name not in _METHODS]:
            called = " and ".join(method for method in self.methods if method.startswith("choose"))
            raise InputError(
                f"policy.name: a station never calls {self.name}.{strays[0]}, but {called}. "
                f"If it is a helper, call it _{strays[0]}"
            )

    def _number(self, first: Any, name: str, most: int) -> int:
        """A whole number that the class or its __init__ may set; 0 if neither does."""
        number = getattr(first, name, 0)
        if not isinstance(number, Integral) or not 0 <= int(number) <= most:
            raise InputError(f"policy.name: {self.name}.{name} must be a whole number from 0 to {most}")
        return int(number)

    def _timer_us(self, first: Any) -> int:
        if not hasattr(self.policy, self.methods[ON_TIMER]):
            return 0
        seconds = getattr(first, "timer_s", None)
        if not isinstance(seconds, Real) or not SHORTEST_TIMER_S <= float(seconds) <= LONGEST_TIMER_S:
            raise InputError(
                f"policy.name: {self.name} has on_timer, so it needs timer_s: the seconds between its calls, "
                f"from {SHORTEST_TIMER_S} to {LONGEST_TIMER_S:,.0f}"
            )
        return round(float(seconds) * SECOND_US)


def _is_large_array(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype.kind in "biufc" and value.size >= SHARED_FROM


def _read_only(array: Array) -> Array:
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _is_same(value: Any, array: Array) -> bool:
    if not (_is_large_array(value) and (value.dtype, value.shape) == (array.dtype, array.shape)):
        return False
    is_alias = (value.ctypes.data, value.strides) == (array.ctypes.data, array.strides)
    return is_alias or np.array_equal(value, array, equal_nan=True)


def listed(policy: type, attribute: str) -> tuple[str, ...]:
    """The names in `learned` or `logs`."""
    names = getattr(policy, attribute, ())
    is_list = isinstance(names, tuple | list) and len(names) <= MAX_NAMES
    if not (is_list and all(isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) for name in names)):
        raise InputError(
            f'policy.name: {policy.__name__}.{attribute} must be a tuple of up to {MAX_NAMES} names, such as ("x",). '
            "Each is a letter and then letters, digits or underscores"
        )
    return tuple(dict.fromkeys(names))


def parameters_of(policy: type) -> dict[str, inspect.Parameter]:
    """The keys of [policy] that the class's __init__ takes."""
    parameters = inspect.signature(policy).parameters
    starred = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return {name: each for name, each in parameters.items() if name not in _GIVEN and each.kind not in starred}


def _arguments(policy: type, written: dict[str, Any]) -> dict[str, Any]:
    """Each written value must suit its parameter's annotation, or else its default."""
    parameters = parameters_of(policy)
    if listed(policy, "learned") and (taken := [key for key in LEARNER_KEYS if key in parameters]):
        raise InputError(f"policy.name: {policy.__name__} is a learner, so its key {taken[0]} belongs to bsemu")
    if unknown := sorted(set(written) - set(parameters)):
        takes = ", ".join(parameters) or "no parameters"
        hint = ", and lists no attribute in `learned`" * (unknown[0] in LEARNER_KEYS)
        raise InputError(f"policy.{unknown[0]}: unknown key; {policy.__name__} takes {takes}{hint}")
    if missing := [name for name, each in parameters.items() if each.default is each.empty and name not in written]:
        raise InputError(f"policy.{missing[0]}: missing; {policy.__name__} has no default for it")
    return {name: _checked(policy, name, _type_of(parameters[name]), value) for name, value in written.items()}


def _type_of(parameter: inspect.Parameter) -> Any:
    plain = type(parameter.default) if isinstance(parameter.default, int | float | str) else Any
    return plain if parameter.annotation is parameter.empty else parameter.annotation


def _checked(policy: type, key: str, kind: Any, value: Any) -> Any:
    config = ConfigDict(arbitrary_types_allowed=True)
    model = create_model("Parameter", __config__=config, __module__=policy.__module__, value=(kind, ...))
    try:
        return model(value=value).value  # type: ignore[attr-defined]
    except ValidationError as error:
        raise InputError(f"policy.{key}: {error.errors()[0]['msg']}, not {value!r}") from None
