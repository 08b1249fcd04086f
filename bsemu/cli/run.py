"""`bsemu run` and `bsemu resume`."""

import logging
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import bsemu
from bsemu.api.options import RESUME_OPTIONS
from bsemu.cli import options as shared
from bsemu.cli.show import show_run
from simclock.errors import RunError

log = logging.getLogger("bsemu")


@shared.with_run_options()
def run(
    scenario: shared.ScenarioArgument = "thesis",
    policy: shared.PolicyOption = None,
    seed: shared.SeedOption = None,
    overrides: shared.SetOption = None,
    controller: shared.ControllerOption = None,
    as_json: shared.JsonOption = False,
    **options: Any,
) -> None:
    """Run one scenario and print its metrics."""
    with _pointing_to(options["out"]):
        changes = overrides or ()
        result = bsemu.run(
            scenario, policy=policy, seed=seed, overrides=changes, controller=controller, progress=True, **options
        )
        show_run(result, as_json)


@shared.with_run_options(RESUME_OPTIONS)
def resume(
    folder: Annotated[Path, Argument(metavar="DIR", help="The --out folder of the run.")],
    as_json: shared.JsonOption = False,
    **options: Any,
) -> None:
    """Go on with an interrupted run, on any backend."""
    with _pointing_to(folder):
        show_run(bsemu.resume(folder, progress=True, **options), as_json)


@contextmanager
def _pointing_to(folder: Path | None) -> Iterator[None]:
    """Say where the results are, or how to go on."""
    from bsemu.results.folder import MANIFEST, is_unfinished

    def manifest() -> bytes | None:
        return (folder / MANIFEST).read_bytes() if folder and (folder / MANIFEST).is_file() else None

    earlier = manifest()
    try:
        yield
    except (KeyboardInterrupt, RunError) as error:
        if folder and (is_unfinished(folder) or manifest() != earlier):
            error.args = (f"{str(error) or 'Interrupted.'}\nTo go on: bsemu resume {shlex.quote(str(folder))}",)
        raise
    point_to_results(folder)


def point_to_results(folder: Path | None) -> None:
    from bsemu.results.folder import REPORT

    if folder:
        log.info("results are in %s", f"{folder}; open {folder / REPORT}" if (folder / REPORT).exists() else folder)
