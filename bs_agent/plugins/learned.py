"""What a user's policy learns, as weights: for each station, a row of bytes that holds the attributes in `learned`."""

import math
from collections.abc import Sequence
from numbers import Number
from typing import Any

import msgpack
import numpy as np

from bs_agent.learning.training import Episode, Experience, Trainer
from bs_agent.plugins import serialization
from bs_agent.plugins.declarations import UsersClass
from bs_agent.plugins.serialization import as_rows, from_row
from bs_agent.service import PolicySettings
from simclock.arrays import Array
from simclock.errors import InputError, RunError

_UNDONE_UP_TO = 1024  # numbers; to put more back after every decision would slow a learner that changes none


def give_weights(policy: Any, row: Array, user: UsersClass) -> None:
    """Set a new policy's learned attributes."""
    shapes = {name: np.shape(each) for name in user.learned if _is_array(each := getattr(policy, name))}
    if name := not_a_number(row):
        raise InputError(f"its {name} holds a weight that is not a number")
    optimisers = [each for name in user.learned if hasattr(each := getattr(policy, name), "param_groups")]
    settings = [[dict(group) for group in each.param_groups] for each in optimisers]
    try:
        serialization.load(policy, row)
    except Exception as error:  # A user's `load_state_dict` may raise anything.
        raise InputError(f"its weights do not fit {user.name}: {error}") from None
    for name, shape in shapes.items():
        if (saved := np.shape(getattr(policy, name))) != shape:
            raise InputError(f"its {name} has the shape {saved}, where {user.name} now has {shape}")
    for optimiser, groups in zip(
        optimisers, settings, strict=True
    ):  # Its step size is the one that the user gives now.
        optimiser.param_groups = groups


def not_a_number(row: Array) -> str | None:
    """The first of a station's learned attributes that holds a NaN."""
    return next((name for name, value in from_row(row).items() if _holds_nan(value)), None)


def _holds_nan(value: Any) -> bool:
    match value:
        case ["array" | "scalar" | "tensor", str(), _, bytes()]:
            return bool(np.isnan(_as_array(value)).any())
        case list():
            return any(map(_holds_nan, value))
    return isinstance(value, float) and math.isnan(value)


def _is_array(value: Any) -> bool:
    is_flat = isinstance(value, list) and len(value) > 0 and all(isinstance(each, Number) for each in value)
    return is_flat or isinstance(value, Number | np.ndarray | np.generic)


def is_undone(value: Any) -> bool:
    """Whether a frozen policy's changes to this learned attribute are put back, rather than refused."""
    return _is_array(value) and np.size(value) <= _UNDONE_UP_TO


def without_blanks(value: Any) -> Any:
    """The value, encoded, less the entries that a defaultdict has gained by being read."""
    if not getattr(value, "default_factory", None):
        return serialization.encode(value, value)
    blank = without_blanks(value.default_factory())
    return [(key, kept) for key, item in value.items() if (kept := without_blanks(item)) != blank]


def mean_row(rows: Sequence[Array] | Array) -> dict[str, Any]:
    stations = [from_row(row) for row in rows]
    return {name: _mean([each[name] for each in stations]) for name in stations[0]}


def _mean(values: Sequence[Any]) -> Any:
    """Of encoded values. A key of a dict gets the mean of those that have it. What has no mean is the first's."""
    first = values[0]
    if all(value == first for value in values):
        return first
    if all(map(_is_number, values)):
        numbers = [_as_array(value) if isinstance(value, list) else value for value in values]
        is_whole = all(np.issubdtype(np.result_type(number), np.integer) for number in numbers)
        return round(np.mean(numbers)) if is_whole else float(np.mean(numbers))
    if not all(isinstance(value, list) and value[0] == first[0] for value in values):
        return first
    match first:
        case ["array" | "tensor", dtype, *_] if all(value[1:3] == first[1:3] for value in values):
            mean: Any = sum(_as_array(value).astype(np.result_type(dtype, float)) for value in values) / len(values)
            return [*first[:3], (mean if np.dtype(dtype).kind in "fc" else np.rint(mean)).astype(dtype).tobytes()]
        case ["dict" | "mapping" as kind, *_]:
            by_key: dict[bytes, list[Any]] = {}
            for key, item in (pair for value in values for pair in value[1:]):
                by_key.setdefault(msgpack.packb(key), []).append(item)
            return [kind, *([msgpack.unpackb(key), _mean(items)] for key, items in by_key.items())]
        case ["list" | "tuple" | "state" as kind, *_] if all(len(value) == len(first) for value in values):
            return [kind, *map(_mean, list(zip(*values, strict=True))[1:])]
    return first


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) or (isinstance(value, list) and value[0] == "scalar" and value[1][1] in "iuf")


def _as_array(value: list[Any]) -> Array:
    return np.frombuffer(value[3], value[1]).reshape(value[2])


class UsersTrainer(Trainer):
    """Each station's weights are averaged over a round's runs and, with `same_weights`, over the stations too."""

    follows_objective = True

    def __init__(self, learning: PolicySettings, start: Array, same_weights: bool) -> None:
        start = np.broadcast_to(start[0], start.shape) if same_weights and "weights" not in dict(learning) else start
        super().__init__(learning, learning.model_copy(update={"frozen": True}), start)
        self._same_weights = same_weights

    def learn(self, episodes: Sequence[Episode], experiences: Sequence[Experience], done: int, rounds: int) -> None:
        runs = [each.weights for each in experiences]
        if name := next(filter(None, (not_a_number(row) for rows in runs for row in rows)), None):
            raise RunError(
                f"the learner has diverged in round {done + 1}: self.{name} holds a weight that is not a number"
            )
        if self._same_weights:
            weights = as_rows([mean_row([row for rows in runs for row in rows])]).repeat(len(runs[0]), axis=0)
        else:
            weights = as_rows([mean_row(rows) for rows in zip(*runs, strict=True)])
        self.arrays["weights"] = self.arrays["result"] = weights
