"""The files that a command writes: none may destroy an input or another run's work, or replace anything too early."""

import os
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pydantic import BaseModel

from bs_agent.learning.weights import save_weights
from bsemu.api.options import RunOptions
from bsemu.backends.checkpoint import flattened
from bsemu.results import folder as out
from bsemu.results.files import PARTIAL, check_writable, claimed, digest_of, is_stream, replacing, writing
from bsemu.results.folder import RESERVED_NAMES, SCENARIO
from bsemu.scenario.load import BUILT_IN, Source
from bsemu.scenario.model import Scenario
from bsemu.scenario.overrides import ROLES
from bsemu.scenario.services import users_file
from bsemu.world import World
from simclock.arrays import Array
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
    return {folder / name: SCENARIO_FILE if name == SCENARIO else None for name in [*RESERVED_NAMES, out.GEOJSON]}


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


def check_folder(folder: Path | None, overwrite: bool, source: Source, scenarios: Iterable[Scenario]) -> None:
    """Refuse an `--out` folder that is taken, or in which new results would destroy an input."""
    if folder:
        out.check_free(folder, overwrite)
        inputs = [file for scenario in scenarios for file in named_files(scenario)]
        check_spared([*scenario_file(source), *inputs], folder_outputs(folder))


def not_a_learner(policy: str) -> str:
    return f"{policy} {'lists no attribute in `learned`' if users_file(policy) else 'does not learn'}"


def check_outputs(scenario: Scenario, options: RunOptions, inputs: Sequence[Input]) -> None:
    """Refuse outputs that would destroy an input, each other, or anything else without `overwrite`."""
    if options.save_weights and not scenario.policy.learns():
        raise InputError(f"--save-weights: {not_a_learner(scenario.policy.name)}, so it has no weights")
    outputs: dict[Path, str | None] = {}
    if folder := options.out:
        out.check_free(folder, options.overwrite)
        outputs = folder_outputs(folder)
        outputs[folder / out.WEIGHTS["stations"]] = "policy.weights"
        outputs[folder / out.WEIGHTS["controller"]] = "controller.weights"
    for path, renewed in ((options.trace, None), (options.save_weights, "policy.weights")):
        if path is None:
            continue
        target = path.resolve()
        if (folder and target == folder.resolve()) or any(target.is_relative_to(each.resolve()) for each in outputs):
            raise InputError(f"{path} is already one of this run's outputs: choose another name")
        check_writable(path, overwrite=True)
        outputs[path] = renewed
    check_spared([*inputs, *named_files(scenario)], outputs)
    check_files_free(options)


def check_files_free(options: RunOptions) -> None:
    for path in filter(None, (options.trace, options.save_weights)):
        check_writable(path, options.overwrite)


@contextmanager
def files_claimed(options: RunOptions) -> Iterator[None]:
    """Keep other runs from writing the trace and the weights, by the same options or through their `--out` folder."""
    files = _files(options).values()
    with ExitStack() as stack:
        for folder in {path.parent for path in files if path.name in out.OWN_NAMES}:
            if (folder / out.LOCK).exists():
                stack.enter_context(out.locked(folder))
        for path in files:
            stack.enter_context(claimed(path))
        yield


def write_weights(path: Path, world: World, weights: Array) -> None:
    with replacing(path) as draft:
        save_weights(draft, world.setup.policy, world.plan, weights)


class Drafts(BaseModel):
    """Where a run writes these files until its results are complete. A trace that replaces nothing needs no draft."""

    tag: str = ""  # tells this run's drafts from those of other runs
    replaced: dict[str, str] = {}  # for each option with a draft, a digest of what its file held at the start

    @staticmethod
    def of(options: RunOptions) -> "Drafts":
        digests = {option: _digest(path) for option, path in _files(options).items()}
        replaced = {option: digest for option, digest in digests.items() if digest or option != "trace"}
        return Drafts(tag=secrets.token_hex(4), replaced=replaced)

    def path(self, options: RunOptions, option: str) -> Path:
        """The file to write for an option that was given."""
        path: Path = getattr(options, option)
        return Path(f"{path.resolve()}.{self.tag}{PARTIAL}") if option in self.replaced else path

    def unpublished(self, options: RunOptions) -> list[str]:
        return [option for option in self.replaced if self.path(options, option).exists()]

    def check_unchanged(self, options: RunOptions, finished: bool) -> None:
        """A run may replace only what was there when it began."""
        for option in self.unpublished(options) if finished else self.replaced:
            if _digest(path := getattr(options, option)) not in ("", self.replaced[option]):
                raise InputError(f"{path} was written after this run began, which would replace it: move it away first")

    def publish(self, options: RunOptions) -> None:
        for option in self.unpublished(options):
            with writing(path := getattr(options, option)):
                self.path(options, option).replace(path.resolve())

    def discard(self, options: RunOptions) -> None:
        for option in self.replaced:
            self.path(options, option).unlink(missing_ok=True)


def _files(options: RunOptions) -> dict[str, Path]:
    """The files by option, without pipes and devices."""
    given = {"trace": options.trace, "save_weights": options.save_weights}
    return {option: path.resolve() for option, path in given.items() if path and not is_stream(path)}


def _digest(path: Path) -> str:
    """This is empty for a file that is missing or empty."""
    return digest_of(path) if path.is_file() and path.stat().st_size else ""
