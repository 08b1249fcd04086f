"""The `--out` folder: what is in it, who may write to it, and reading it back."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from bsemu.results.comparison import Comparison
from bsemu.results.files import PARTIAL, holding, writing
from bsemu.results.outages import OutageRanking
from bsemu.results.plan import Plan
from bsemu.results.reproduction import Reproduction
from bsemu.results.run import Record, RunResult
from bsemu.results.sizing import Sizing
from bsemu.results.training import Training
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
GEOJSON, PAIRS = "stations.geojson", "policy-pairs.csv"
WEIGHTS = {"stations": "weights.npz", "controller": "controller-weights.npz"}
CHECKPOINT = "checkpoint"
REPORT = "report.html"
FIGURES = "figures"
LOCK = ".lock"
# New results grow in the first of these while the folder holds old ones. It is renamed at each step of taking their
# place, so that whoever next locks the folder can finish a change that was cut short.
NEW, COMPLETE, MOVING = ".new", ".complete", ".moving"

OWN_NAMES = [RESULTS, CHECKPOINT, SERIES, STATIONS, STATION_SERIES, RUNS, SUMMARY, PAIRS, *WEIGHTS.values()]
OWN_NAMES += [REPORT, FIGURES, SCENARIO, MANIFEST]
PLAN_NAMES = PLAN, NEIGHBOURS, INTERFERERS, ROWS = "plan.csv", "neighbours.csv", "interferers.csv", "rows.csv"
RESERVED_NAMES = [*OWN_NAMES, LOCK, NEW, COMPLETE, MOVING]

# Of the JSON files. The scenario inside one has its own version, and a new metric needs no migration.
MIGRATIONS: tuple[Callable[[dict[str, Any]], dict[str, Any]], ...] = ()

Stored = TypeVar("Stored", bound=Record)


def own_names(folder: Path, for_plan: bool = False) -> list[str]:
    """What new results replace or remove. Users keep GeoJSON files of their own, and edit the tables of a plan."""
    names = list(OWN_NAMES)
    with suppress(OSError), (folder / STATIONS).open("rb") as stations:
        names += [GEOJSON] * (b",lat,lon," in stations.readline())
    with suppress(InputError):
        names += PLAN_NAMES if for_plan and read_record(folder / RESULTS, Plan) else ()
    return names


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
        advice = f", go on with `bsemu resume {folder}`," if is_unfinished(folder) else ""
        raise InputError(f"{folder} exists already: choose another --out folder{advice} or add --overwrite")


def latest(folder: Path) -> Path:
    """Where the files of the folder's latest run are."""
    return folder / NEW if (folder / NEW / MANIFEST).exists() else folder


def is_unfinished(folder: Path) -> bool:
    """Whether `resume` has work to do."""
    stopped = (folder / MANIFEST).exists() and not (folder / RESULTS).exists()
    return stopped or any(path.exists() for path in (folder / NEW / MANIFEST, folder / COMPLETE, folder / MOVING))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and keep other runs out of it."""
    with holding(folder / LOCK, folder):
        _move_in(folder)
        yield


@contextmanager
def reserved(folder: Path | None, overwrite: bool) -> Iterator[None]:
    """Lock the folder for new results, if there is one and it is free."""
    if folder is None:
        yield
        return
    check_free(folder, overwrite)
    with locked(folder):
        check_free(folder, overwrite)  # Another run may have come and gone before the lock was taken.
        yield


def place_for_new(folder: Path) -> Path:
    """The place to write new results: the folder itself, unless it holds earlier ones. Those stay until `commit`."""
    return folder / NEW if any(os.path.lexists(folder / name) for name in OWN_NAMES) else folder


def clear_new(folder: Path) -> None:
    with writing(folder):
        _remove(folder / NEW)


@contextmanager
def renewing(folder: Path, for_plan: bool = False) -> Iterator[Path]:
    """Give the place for results that are written all at once, and commit them."""
    if taken := [
        name for name in PLAN_NAMES * for_plan if os.path.lexists(folder / name) and name not in own_names(folder, True)
    ]:
        raise InputError(f"{folder / taken[0]} was not written by bsemu, and would be replaced: choose another folder")
    clear_new(folder)
    yield (place := place_for_new(folder))
    commit(folder, place)


def commit(folder: Path, place: Path) -> None:
    """Let the complete results in `place` replace the folder's earlier ones."""
    if place != folder:
        with writing(folder):
            place.rename(folder / COMPLETE)
        _move_in(folder)


def _move_in(folder: Path) -> None:
    with writing(folder):
        if (folder / COMPLETE).exists():
            for name in own_names(folder, for_plan=(folder / COMPLETE / NEIGHBOURS).exists()):
                _remove(folder / name)
            (folder / COMPLETE).rename(folder / MOVING)
        if (folder / MOVING).exists():
            for name in reversed([*OWN_NAMES, GEOJSON, *PLAN_NAMES]):  # The results file goes last.
                if (folder / MOVING / name).exists():
                    (folder / MOVING / name).rename(folder / name)
            _remove(folder / MOVING)


def remove_results(folder: Path, place: Path) -> None:
    """Remove what a run has written in `place`, and none of the user's own files."""
    for path in [folder / name for name in own_names(folder)] if place == folder else [place]:
        _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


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


def load_results(folder: str | os.PathLike[str]) -> Any:
    """Read back what a command wrote to its `out` folder, as the kind of result that it returned."""
    from bsemu.results.sheets import read_sheet

    folder = Path(folder).absolute()
    result = read_record(folder / RESULTS, RunResult, Comparison, Training, Reproduction, Sizing, OutageRanking, Plan)
    if isinstance(result, RunResult):
        result._station_table = partial(read_sheet, folder / STATIONS, ("side", "station", "site", "site_name"))
    return result
