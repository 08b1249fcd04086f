"""The files that a command reads, and the check that none of its outputs destroys one."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from bsemu.backends.checkpoint import flattened
from bsemu.results.folder import RESERVED_NAMES, SCENARIO
from bsemu.scenario.load import BUILT_IN, Source
from bsemu.scenario.model import Scenario
from bsemu.scenario.overrides import ROLES
from bsemu.scenario.services import users_file
from simclock.errors import InputError

Input = tuple[str, Path]  # the key or option that names a file, and the file
Outputs = Mapping[Path, str | None]  # each with the input of which it is a new version, if there is one

SCENARIO_FILE = "the scenario"


def scenario_file(source: Source) -> list[Input]:
    is_file = isinstance(source, str | os.PathLike) and source not in BUILT_IN
    return [(SCENARIO_FILE, Path(str(source)).expanduser())] if is_file else []


def named_files(scenario: Scenario) -> Iterator[Input]:
    for key, value in flattened(scenario.model_dump()):
        if isinstance(value, Path):
            yield key, value
        elif isinstance(value, str) and key.partition(".")[0] in ROLES:
            yield key, Path(users_file(value) or value)  # Any parameter of a user's policy may name a file.


def folder_outputs(folder: Path) -> dict[Path, str | None]:
    """All that new results replace or remove in an `--out` folder."""
    return {folder / name: SCENARIO_FILE if name == SCENARIO else None for name in RESERVED_NAMES}


def check_spared(inputs: Iterable[Input], outputs: Outputs) -> None:
    """Refuse an output that is an input, or a folder around one, under any name.

    A new version of the same thing is allowed, since it takes the input's place only when it is complete.
    """
    existing = {output: renewed for output, renewed in outputs.items() if output.is_file() or output.is_dir()}
    for key, file in dict.fromkeys(inputs):
        if not os.path.isfile(file):  # noqa: PTH113, since Path.is_file raises for text that cannot be a name.
            continue
        for output, renewed in existing.items():
            if key != renewed and any(map(output.samefile, (file, *file.resolve().parents))):
                raise InputError(
                    f"writing {output} would destroy the input {file} ({key}): choose another name for the output"
                )
