"""Writing scenarios as TOML: resolved, or commented for a user to edit."""

import textwrap
from collections.abc import Container, Iterator
from typing import Any

import tomli_w
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from bsemu.scenario.faults import models_in
from bsemu.scenario.model import Scenario

_HEADER = """\
# A scenario for bsemu. A line that begins with "#" and no space shows a default: remove the "#" to change it.
# Paths are relative to this file. See what it describes with `bsemu plan FILE`; run it with `bsemu run FILE`.
"""


def resolved_toml(scenario: Scenario) -> str:
    """Every setting, defaults included."""
    return tomli_w.dumps(scenario.model_dump(mode="json", exclude_none=True, by_alias=True))


def commented_toml(scenario: Scenario) -> str:
    """Every key with its meaning. Those that the scenario leaves to their defaults are commented out."""
    tables = {name: field for name, field in Scenario.model_fields.items() if any(models_in(field.annotation))}
    lines = [_HEADER, *_key_lines(Scenario, scenario, skipped=tables)]
    for name, field in tables.items():
        lines += ["", *_table_lines(name, field, getattr(scenario, name))]
    return "\n".join(lines)


def inline_toml(value: Any) -> str:
    if isinstance(value, dict):
        keys = (tomli_w.dumps({key: 0}).removesuffix("0\n") for key in value)
        return "{" + ", ".join(key + inline_toml(item) for key, item in zip(keys, value.values(), strict=True)) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(inline_toml, value))}]"
    return tomli_w.dumps({"value": value}).removeprefix("value = ").strip()


def default_toml(field: FieldInfo) -> str | None:
    """A field's default as users write it, if it has one."""
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    return None if default is None else inline_toml(to_jsonable_python(default, exclude_none=True))


def _comment(field: FieldInfo) -> list[str]:
    return textwrap.wrap(field.description or "", 108, initial_indent="# ", subsequent_indent="# ")


def _key_lines(model: type[BaseModel], settings: BaseModel | None, skipped: Container[str] = ()) -> Iterator[str]:
    given = settings.model_dump(mode="json", exclude_unset=True, exclude_none=True) if settings else {}
    for name, field in model.model_fields.items():
        if name not in skipped:
            yield from _comment(field)
            if name in given:
                yield f"{name} = {inline_toml(given[name])}\n"
            else:
                yield f"#{name} = {default_toml(field) or '...'}\n"
    for name in (settings and settings.model_extra) or ():
        yield f"{name} = {inline_toml(given[name])}\n"


def _table_lines(name: str, field: FieldInfo, value: Any) -> Iterator[str]:
    """A table, or each of a list of tables, or a commented example where there is none."""
    yield from _comment(field)
    heading = f"[[{name}]]\n" if isinstance(value, tuple) else f"[{name}]\n"
    entries = [value] if isinstance(value, BaseModel) else list(value or ())
    for entry in entries:
        yield heading
        yield from _key_lines(type(entry), entry)
    if not entries:
        yield f"#{heading}"
        yield from _key_lines(next(models_in(field.annotation)), None)
