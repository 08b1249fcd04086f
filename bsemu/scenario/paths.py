"""Making the paths in a scenario absolute, so that it means the same from any folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bs_agent.service import PolicySettings
from bsemu.scenario.services import users_file


def anchored(value: Any, folder_of: Callable[[str], Path], key: str = "") -> Any:
    """The value, with each path in it taken from the folder that `folder_of` gives for its dotted key."""
    if isinstance(value, Path):
        return (folder_of(key.removeprefix(".")) / value.expanduser()).resolve()
    if isinstance(value, tuple):
        return tuple(anchored(item, folder_of, f"{key}.{place}") for place, item in enumerate(value))
    if not isinstance(value, BaseModel):
        return value
    fields = {name: anchored(item, folder_of, f"{key}.{name}") for name, item in value}
    if isinstance(value, PolicySettings) and (file := users_file(value.name)):
        fields["name"] = f"{anchored(Path(file), folder_of, f'{key}.name')}{value.name.removeprefix(file)}"
    return value.model_copy(update={name: item for name, item in fields.items() if item != getattr(value, name)})
