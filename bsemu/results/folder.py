"""The `--out` folder: what is in it, who may write to it, and reading it back."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from pydantic import ValidationError

from bsemu.results.comparison import Comparison
from bsemu.results.files import PARTIAL, write_whole
from bsemu.results.reproduction import Reproduction
from bsemu.results.run import Record, RunResult
from bsemu.scenario.write import resolved_toml
from simclock.errors import InputError
from simclock.formats import migrated

SCENARIO = "scenario.toml"
MANIFEST = "run.json"
RESULTS = "results.json"  # Written after the other data, so it also says that the work is finished.
SERIES = "series.csv"
STATIONS = "stations.csv"
STATION_SERIES = "station-series.csv"
RUNS = "runs.csv"
SUMMARY = "summary.csv"
WEIGHTS = {"stations": "weights.npz", "controller": "controller-weights.npz"}
CHECKPOINT = "checkpoint"
REPORT = "report.html"
FIGURES = "figures"
LOCK = ".lock"

OWN_NAMES = [RESULTS, CHECKPOINT, SERIES, STATIONS, STATION_SERIES, RUNS, SUMMARY, *WEIGHTS.values()]
OWN_NAMES += [REPORT, FIGURES, SCENARIO, MANIFEST]

# Of the JSON files. The scenario inside one has its own version, and a new metric needs no migration.
MIGRATIONS: tuple[Callable[[dict[str, Any]], dict[str, Any]], ...] = ()

Stored = TypeVar("Stored", bound=Record)


def check_free(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that holds anything, unless it is an earlier result that the user wants replaced."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file: --out names a folder")
    names = {entry.name for entry in folder.iterdir()} if folder.exists() else set()
    if not names - {LOCK, "lost+found", MANIFEST + PARTIAL}:
        return
    if LOCK not in names:
        raise InputError(f"{folder} is not empty, and holds no results of bsemu: choose another --out folder")
    if not overwrite:
        unfinished = MANIFEST in names and RESULTS not in names
        advice = f", go on with `bsemu resume {folder}`," if unfinished else ""
        raise InputError(f"{folder} exists already: choose another --out folder{advice} or add --overwrite")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and keep other runs out of it."""
    lock = FileLock(folder / LOCK, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder} is in use by another run") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def clear(folder: Path) -> None:
    """Remove what a run writes, and nothing else."""
    for path in (folder / name for name in OWN_NAMES):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def save_run(folder: Path, result: RunResult) -> None:
    from bsemu.results.frames import series_frame
    from bsemu.results.sheets import write_sheet

    write_sheet(folder / SERIES, series_frame(result))
    write_sheet(folder / STATIONS, result.station_table())
    write_whole(folder / RESULTS, result.model_dump_json(indent=1))


def save_comparison(folder: Path, comparison: Comparison) -> None:
    from bsemu.results.frames import runs_frame, summary_frame
    from bsemu.results.sheets import write_sheet

    write_whole(folder / SCENARIO, resolved_toml(comparison.cases[0].scenario))
    write_sheet(folder / RUNS, runs_frame(comparison))
    write_sheet(folder / SUMMARY, summary_frame(comparison))
    write_whole(folder / RESULTS, comparison.model_dump_json())


def read_record(path: Path, *kinds: type[Stored]) -> Stored:
    """Read a versioned JSON file as the model whose `kind` it names."""
    models = {model.model_fields["kind"].default: model for model in kinds}
    try:
        content = json.loads(path.read_bytes())
        model = models[content["kind"]]
        return model.model_validate(migrated(content, content["version"], MIGRATIONS))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"cannot read {path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    except (ValueError, KeyError, TypeError) as error:
        reason = error if isinstance(error, InputError) else "it is damaged, or was not written by bsemu"
        raise InputError(f"cannot read {path}: {reason}") from None


def load_results(folder: str | os.PathLike[str]) -> RunResult | Comparison | Reproduction:
    """Read back what `run`, `compare` or `reproduce` wrote to its `out` folder."""
    from bsemu.results.sheets import read_sheet

    folder = Path(folder).absolute()
    result: Any = read_record(folder / RESULTS, RunResult, Comparison, Reproduction)
    if isinstance(result, RunResult):
        result._station_table = partial(read_sheet, folder / STATIONS, ("side", "station"))
    return result
