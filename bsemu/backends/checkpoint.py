"""Checkpoints: a run at a window's end, in a form that does not depend on where its stations ran.

The file is a NumPy archive, read without pickle. Its member `header` is JSON; the others are named
`SIDE/rows/NAME`, `SIDE/whole/NAME` and `mark/OBSERVER/NAME`.
"""

import json
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bs_agent.host.state import State
from bsemu.backends.job import Side
from bsemu.backends.migrations import MIGRATIONS
from bsemu.results.files import digest_of, replacing
from bsemu.scenario.model import Scenario
from bsemu.scenario.overrides import ROLES
from bsemu.scenario.services import users_file
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.formats import migrated

FILE_NAME = "checkpoint.npz"
VERSION = len(MIGRATIONS) + 1


@dataclass(frozen=True)
class Checkpoint:
    time_us: int = 0
    run_seconds: float = 0.0
    states: dict[Side, State] = field(default_factory=dict)  # none before the run has begun
    marks: dict[str, dict[str, Array]] = field(default_factory=dict)  # by observer


class OtherScenario(InputError):
    """The checkpoint was written under other settings or input files."""


class CheckpointFile:
    """The latest checkpoint of one run."""

    def __init__(self, folder: Path, scenario: Scenario) -> None:
        self.path = folder / FILE_NAME
        self._sides: list[Side] = ["stations", "controller"] if scenario.controller else ["stations"]
        self._inputs = fingerprint(scenario)

    def write(self, checkpoint: Checkpoint) -> None:
        """Replace the file in one step, so that a crash leaves the old checkpoint or the new."""
        header = {"version": VERSION, "inputs": self._inputs}
        header |= {"time_us": checkpoint.time_us, "run_seconds": checkpoint.run_seconds}
        groups = {f"mark/{observer}": mark for observer, mark in checkpoint.marks.items()}
        for side, state in checkpoint.states.items():
            groups |= {f"{side}/rows": state.rows, f"{side}/whole": state.whole}
        arrays = {f"{group}/{name}": array for group, named in groups.items() for name, array in named.items()}
        with replacing(self.path, f"the checkpoint {self.path}") as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, header=json.dumps(header).encode(), **arrays)

    def read(self) -> Checkpoint:
        try:
            with self.path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                header = json.loads(archive["header"].item())
                arrays = {member: archive[member] for member in set(archive) - {"header"}}
            header, arrays = migrated((header, arrays), header["version"], MIGRATIONS)
            self._check(header["inputs"])
            return self._assemble(header, arrays)
        except InputError as error:
            raise type(error)(f"cannot use the checkpoint {self.path}: {error}") from None
        except OSError as error:
            raise InputError(f"cannot read the checkpoint {self.path}: {error.strerror}") from None
        except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError, RuntimeError):
            raise InputError(f"the checkpoint {self.path} is truncated or damaged") from None

    def read_states(self) -> dict[Side, State]:
        return self.read().states

    def _check(self, inputs: dict[str, str]) -> None:
        """A setting that is newer than the checkpoint has no entry in it."""
        if changed := sorted(key for key, value in inputs.items() if self._inputs.get(key) != value):
            raise OtherScenario(
                "it belongs to another scenario; "
                f"these settings, or the files that they name, have changed: {', '.join(changed)}"
            )

    def _assemble(self, header: dict[str, Any], arrays: dict[str, Array]) -> Checkpoint:
        groups: dict[str, dict[str, dict[str, Array]]] = {}
        for member, array in arrays.items():
            kind, group, name = member.split("/", 2)
            groups.setdefault(kind, {}).setdefault(group, {})[name] = array
        states = {side: State(**groups[side]) for side in self._sides if header["time_us"]}
        return Checkpoint(header["time_us"], header["run_seconds"], states, groups.get("mark", {}))


def fingerprint(scenario: Scenario) -> dict[str, str]:
    """Each setting by its dotted key. A file stands for its contents, so that it may move but not change."""
    settings = scenario.model_dump(exclude={"version"})
    for role in ROLES:
        if (policy := settings[role]) and (file := users_file(policy["name"])):
            policy["name"] = {"file": Path(file), "class": policy["name"].removeprefix(file)}
            if isinstance(policy.get("weights"), str) and getattr(scenario, role).learns():
                policy["weights"] = Path(policy["weights"])
    return {key: _as_text(value) for key, value in flattened(settings)}


def flattened(value: object, key: str = "") -> Iterator[tuple[str, object]]:
    """Each setting with its dotted key. A list is given both whole and entry by entry."""
    if not isinstance(value, dict):
        yield key, value
    if isinstance(value, dict | list | tuple):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flattened(inner, f"{key}.{name}".lstrip("."))


def _as_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"{len(value)} entries"
    return digest_of(value) if isinstance(value, Path) and value.is_file() else str(value)
