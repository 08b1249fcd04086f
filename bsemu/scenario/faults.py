"""Saying what is wrong with a scenario, in the user's own keys."""

import reprlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, cast, get_args

from pydantic import BaseModel, ValidationError

from bsemu.scenario.model import DEFAULT_SERVICE, Scenario, default_policy
from bsemu.scenario.names import nearest
from bsemu.scenario.overrides import TomlTable
from bsemu.scenario.services import policy_named, service_named
from simclock.errors import InputError

_MAX_LINES = 10


def explain(error: ValidationError, table: TomlTable) -> str:
    """One line for each faulty key. A key that may take several types has a fault for each."""
    reasons: dict[str, list[str]] = {}
    for fault in error.errors():
        reasons.setdefault(_key(fault, table), []).append(_reason(fault, table))
    lines = []
    for key, each in list(reasons.items())[:_MAX_LINES]:
        reason = "; or ".join(dict.fromkeys(each))
        lines.append(reason if not key or reason.startswith(f"{key}.") else f"{key}: {reason}")
    return "\n".join(lines)


def _key(fault: Mapping[str, Any], table: TomlTable) -> str:
    """The fault's dotted key. Pydantic's location also names the types that it tried, which are left out."""
    parts, value = [], cast(Any, table)
    for part in fault["loc"]:
        if isinstance(value, dict):
            value = value.get(part, {})
        elif isinstance(value, list) and isinstance(part, int):
            value = value[part]
        else:
            continue
        parts.append(str(part))
    return ".".join(parts)


def _reason(fault: Mapping[str, Any], table: TomlTable) -> str:
    given = reprlib.repr(fault["input"])
    match fault["type"]:
        case "extra_forbidden":
            return f"unknown key; {_hint(fault['loc'], table)}"
        case "missing":
            return "this key is required"
        case "value_error":
            return str(fault["ctx"]["error"])
        case "model_type" | "dict_type":
            return f"should be a table of keys, not {given}"
        case "tuple_type" | "list_type":
            return f"should be a list, in square brackets, not {given}"
        case "string_type":
            return f"should be text, in quotes, not {given}"
    return f"{fault['msg'].removeprefix('Input ')}, not {given}"


def _hint(location: tuple[str | int, ...], table: TomlTable) -> str:
    *parents, word = (part for part in location if isinstance(part, str))
    known = list(_keys(_tables(table)))
    siblings = [key[-1] for key in known if list(key[:-1]) == parents]
    elsewhere = [".".join(key) for key in known if key[-1] == word.lower()]
    if elsewhere:
        return f"did you mean {' or '.join(elsewhere)}?"
    if guess := nearest(word, siblings):
        return f"did you mean {'.'.join([*parents, guess])}?"
    if guess := nearest(word, (key[-1] for key in known if not parents)):
        return f"did you mean {next('.'.join(key) for key in known if key[-1] == guess)}?"
    return f"the keys here are {', '.join(siblings)}"


def _tables(table: TomlTable) -> dict[str, Any]:
    """The type of each top-level key, given the service and the policies that the user named."""
    types = {name: field.annotation for name, field in Scenario.model_fields.items()}
    service = str(table.get("service", DEFAULT_SERVICE))
    with suppress(InputError):  # An unknown name has its own line.
        types["traffic"] = service_named(service).traffic
        for role in ("policy", "controller"):
            if isinstance(given := table.get(role, {} if role == "policy" else None), dict):
                types[role] = policy_named(service, str(given.get("name", default_policy(service))))
    return types


def _keys(types: Mapping[str, Any]) -> Iterator[tuple[str, ...]]:
    for name, annotation in types.items():
        yield (name,)
        for model in models_in(annotation):
            fields = {field.alias or key: field.annotation for key, field in model.model_fields.items()}
            yield from ((name, *key) for key in _keys(fields))


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if arguments := get_args(annotation):
        for argument in arguments:
            yield from models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
