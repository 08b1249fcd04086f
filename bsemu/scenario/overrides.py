"""Settings given as text: KEY=VALUE, lists of values, and a policy with its parameters."""

import copy
import itertools
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from simclock.errors import InputError

TomlTable = dict[str, Any]
Overrides = Mapping[str, Any] | Iterable[str]  # {"traffic.erlangs": 8}, or ["traffic.erlangs=8"]

ROLES = ("policy", "controller")  # the tables that name a policy


def parse_value(text: str) -> Any:
    """A TOML value, or else the text itself."""
    try:
        (value,) = tomllib.loads(f"value = {text}").values()
    except ValueError:
        return text.strip()
    return value


def split_assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{text!r} is not of the form KEY=VALUE, such as traffic.erlangs=8")
    return key.strip(), value


def split_list(text: str) -> list[str]:
    """Split at the commas that lie outside brackets and quotes."""
    parts, depth, quote = [""], 0, ""
    for character in text:
        if quote:
            quote = "" if character == quote else quote
        elif character in "\"'":
            quote = character
        elif character == "," and depth == 0:
            parts.append("")
            continue
        else:
            depth += (character in "[{") - (character in "]}")
        parts[-1] += character
    return [part.strip() for part in parts]


def as_mapping(overrides: Overrides) -> TomlTable:
    """The changes by dotted key. `policy=fixed` is short for `policy.name=fixed`."""
    if not isinstance(overrides, Mapping):
        pairs = map(split_assignment, [overrides] if isinstance(overrides, str) else overrides)
        overrides = {key: parse_value(value) for key, value in pairs}
    return {
        f"{key}.name" if key in ROLES and isinstance(value, str) else key: value for key, value in overrides.items()
    }


def parse_policy(text: str) -> tuple[str, TomlTable]:
    """The name and parameters in text such as "local-pg,init=zero"."""
    name, *parameters = split_list(text)
    return name, as_mapping(parameters)


def assign(table: TomlTable, key: str, value: Any) -> None:
    """Set a dotted key. A number picks or adds an entry of a list, counted from 0: outage.0.start."""
    parts = key.split(".")
    holder: Any = table
    for part, following in itertools.pairwise(parts):
        holder = holder[_place(holder, part, key, [] if following == "0" else {})]
    holder[_place(holder, parts[-1], key, None)] = copy.deepcopy(value)


def _place(holder: Any, part: str, key: str, empty: Any) -> Any:
    """The key or index of a part, which is made if it is new."""
    if isinstance(holder, dict):
        holder.setdefault(part, empty)
        return part
    if not isinstance(holder, list):
        raise InputError(f"{key}: cannot set {part!r} inside the value {holder!r}")
    if not (part.isdecimal() and int(part) <= len(holder)):
        raise InputError(f"{key}: {part!r} is not a place in a list of {len(holder)}, counted from 0")
    if int(part) == len(holder):
        holder.append(empty)
    return int(part)
