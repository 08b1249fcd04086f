"""What an `--out` folder records at the start of a run, so that the run can be resumed."""

import hashlib
import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from bsemu.api.options import RunOptions
from bsemu.api.outputs import Drafts
from bsemu.backends.checkpoint import CheckpointFile, OtherScenario, fingerprint
from bsemu.results import folder as out
from bsemu.results.files import write_whole
from bsemu.results.folder import MANIFEST, SCENARIO, read_record
from bsemu.results.run import Record, versions
from bsemu.scenario.load import load_scenario
from bsemu.scenario.model import Scenario
from bsemu.scenario.write import resolved_toml
from simclock.errors import InputError


class Budget(Record):
    """The size of a training."""

    runs: int
    seeds: int  # of its learning curve


class Manifest(Record):
    version: Literal[1] = 1
    kind: Literal["manifest"] = "manifest"
    scenario: Scenario
    trace: Path | None  # Paths inside the folder are relative to it, so that it can be moved.
    save_weights: Path | None
    report: bool
    station_rows: int
    drafts: Drafts = Drafts()
    training: Budget | None = None
    versions: dict[str, str] = Field(default_factory=versions)

    @staticmethod
    def of(
        scenario: Scenario, options: RunOptions, folder: Path, drafts: Drafts, training: Budget | None = None
    ) -> "Manifest":
        return Manifest(
            scenario=scenario,
            trace=_stored(options.trace, folder),
            save_weights=_stored(options.save_weights, folder),
            report=options.report,
            station_rows=options.station_rows,
            drafts=drafts,
            training=training,
        )

    def restore(self, options: RunOptions, folder: Path) -> RunOptions:
        """The options, with the outputs that the run began with."""
        return replace(
            options,
            out=folder,
            trace=self.trace and folder / self.trace,
            save_weights=self.save_weights and folder / self.save_weights,
            report=self.report and options.report,
            station_rows=self.station_rows,
        )


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not the --out folder of a run: it has no {MANIFEST}")
    manifest = read_record(folder / MANIFEST, Manifest)
    if (folder / SCENARIO).is_file() and differing(load_scenario(folder / SCENARIO), manifest.scenario):
        raise InputError(f"{folder / SCENARIO} was edited: a run can go on only with the scenario that it began with")
    return manifest


@contextmanager
def begun(
    manifest: Manifest | None, options: RunOptions, place: Path | None, drafts: Drafts, has_started: Callable[[], bool]
) -> Iterator[None]:
    """Record what `resume` needs in `place`. If the run fails and cannot be resumed, remove what it has written."""
    folder = options.out
    new_trace = options.trace if options.trace and not os.path.lexists(options.trace) else None
    try:
        if manifest and folder and place:
            with suppress(InputError):  # An unfinished replacement of the folder's results gives way to this one.
                earlier = read_manifest(folder / out.NEW)
                earlier.drafts.discard(earlier.restore(options, folder))
            out.clear_new(folder)
            write_whole(place / MANIFEST, manifest.model_dump_json(indent=1))
            write_whole(place / SCENARIO, resolved_toml(manifest.scenario))
        yield
    except BaseException:
        if not (place and has_started()):
            drafts.discard(options)
        if not has_started():  # A run that never began must not stand in the way of the next try.
            if new_trace:
                new_trace.unlink(missing_ok=True)
            if folder and place:
                out.remove_results(folder, place)
        raise


def publish(options: RunOptions, place: Path | None, drafts: Drafts) -> None:
    """Replace earlier outputs. Until now the run needed them, if it started from their weights."""
    drafts.publish(options)
    if options.out and place:
        out.commit(options.out, place)


def folder_among(runs: Path, scenario: Scenario) -> Path:
    """The scenario's unfinished folder, or else a new one. Names differ between releases, so they are not searched."""
    for folder in filter(out.is_unfinished, sorted(runs.glob("*/"))):
        if _is_run_of(out.latest(folder), scenario):
            return folder
    key = hashlib.sha256(repr(fingerprint(scenario)).encode()).hexdigest()[:8]
    folders = (runs / f"{key}-{number}" for number in itertools.count(1))
    return next(folder for folder in folders if not (folder / out.RESULTS).exists())


def _is_run_of(folder: Path, scenario: Scenario) -> bool:
    """The manifest has the settings, and the checkpoint knows the contents of the files that they name."""
    try:
        manifest = read_record(folder / MANIFEST, Manifest)
        if manifest.training or differing(scenario, manifest.scenario):
            return False
    except InputError:
        return False
    try:
        if (saved := CheckpointFile(folder / out.CHECKPOINT, scenario)).path.exists():
            saved.read()
    except OtherScenario:
        return False
    return True


def differing(one: Scenario, other: Scenario) -> list[str]:
    """The top-level keys in which two scenarios differ."""
    first, second = one.model_dump(mode="json"), other.model_dump(mode="json")
    return [key for key in first if first[key] != second[key]]


def _stored(path: Path | None, folder: Path) -> Path | None:
    if path is None:
        return None
    path, folder = path.resolve(), folder.resolve()
    return path.relative_to(folder) if path.is_relative_to(folder) else path
