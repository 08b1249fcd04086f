"""Writing scenarios as TOML: resolved, or commented for a user to edit."""

import textwrap
from collections.abc import Iterator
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
    return "\n".join([_HEADER, *_table_lines(type(scenario), scenario, ())]).rstrip() + "\n"


def inline_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_pair(key, '')}{inline_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(inline_toml, value))}]"
    return tomli_w.dumps({"value": value}).removeprefix("value = ").strip()


def _pair(key: str, value: str) -> str:
    return tomli_w.dumps({key: 0}).removesuffix("0\n") + value


def default_toml(field: FieldInfo) -> str | None:
    """A field's default as users write it, if it has one."""
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    return None if default is None else inline_toml(to_jsonable_python(default, exclude_none=True))


def _comment(field: FieldInfo) -> list[str]:
    return textwrap.wrap(field.description or "", 108, initial_indent="# ", subsequent_indent="# ")


def _table_lines(model: type[BaseModel], settings: BaseModel | None, path: tuple[str, ...]) -> Iterator[str]:
    given = settings.model_dump(mode="json", exclude_unset=True, exclude_none=True) if settings else {}
    tables = {name: field for name, field in model.model_fields.items() if any(models_in(field.annotation))}
    for name, field in model.model_fields.items():
        if name not in tables:
            yield from _comment(field)
            yield (
                _pair(name, inline_toml(given[name]))
                if name in given
                else f"#{name} = {default_toml(field) or '...'}"
            )
            yield ""
    for name, field in tables.items():
        yield from _comment(field)
        yield from _nested_lines(field, getattr(settings, name, None), (*path, name))


def _nested_lines(field: FieldInfo, value: Any, path: tuple[str, ...]) -> Iterator[str]:
    """A table, or each of a list of tables, or a commented example where there is none."""
    listed = isinstance(value, tuple) or isinstance(field.default, tuple)
    heading = f"[[{'.'.join(path)}]]" if listed else f"[{'.'.join(path)}]"
    entries = [value] if isinstance(value, BaseModel) else list(value or ())
    for entry in entries:
        yield heading
        yield from _table_lines(type(entry), entry, path)
    if not entries:
        yield f"#{heading}"
        yield from _table_lines(next(models_in(field.annotation)), None, path)
