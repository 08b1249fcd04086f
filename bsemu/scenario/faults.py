"""Saying what is wrong with a scenario, in the user's own keys."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from bsemu.scenario.model import DEFAULT_SERVICE, Scenario, default_policy
from bsemu.scenario.names import nearest
from bsemu.scenario.overrides import Table
from bsemu.scenario.services import policy_named, service_named
from simclock.errors import InputError


def explain(error: ValidationError, table: Table) -> str:
    """One line for each fault."""
    return "\n".join(dict.fromkeys(_line(fault, table) for fault in error.errors()))


def _line(fault: Mapping[str, Any], table: Table) -> str:
    key = ".".join(map(str, fault["loc"]))
    match fault["type"]:
        case "extra_forbidden":
            return f"{key}: unknown key; {_hint(fault['loc'], table)}"
        case "missing":
            return f"{key}: this key is required"
        case "value_error":
            return f"{key}: {fault['ctx']['error']}".removeprefix(": ")
        case "model_type":
            return f"{key}: should be a table of keys, not {fault['input']!r}"
        case "tuple_type" | "list_type":
            return f"{key}: should be a list, in square brackets, not {fault['input']!r}"
    return f"{key}: {fault['msg'].removeprefix('Input ')}, not {fault['input']!r}"


def _hint(location: tuple[str | int, ...], table: Table) -> str:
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


def _tables(table: Table) -> dict[str, Any]:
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
