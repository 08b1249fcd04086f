"""`bsemu run`, `bsemu train` and `bsemu resume`."""

import logging
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import bsemu
from bsemu.api.options import RESUME_OPTIONS, SEEDS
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


@shared.with_run_options(("save_weights", "out", "report", "overwrite"))
def train(
    scenario: shared.ScenarioArgument = "thesis",
    policy: shared.PolicyOption = None,
    days: Annotated[
        float | None,
        Option(metavar="N", help="Simulated days, summed over all workers. By default, a few minutes' work."),
    ] = None,
    seeds: Annotated[int, Option(metavar="N", help="How many held-out seeds measure the learning curve.")] = SEEDS,
    seed: shared.SeedOption = None,
    overrides: shared.SetOption = None,
    backend: shared.PoolOption = "local",
    as_json: shared.JsonOption = False,
    **options: Any,
) -> None:
    """Improve a policy's weights over many runs, and save them."""
    with _pointing_to(options["out"]):
        options |= {"policy": policy, "days": days, "seeds": seeds, "seed": seed, "overrides": overrides or ()}
        show_run(bsemu.train(scenario, backend=backend, progress=True, **options), as_json)


@shared.with_run_options(RESUME_OPTIONS)
def resume(
    folder: Annotated[Path, Argument(metavar="DIR", help="The --out folder of the run.")],
    as_json: shared.JsonOption = False,
    **options: Any,
) -> None:
    """Go on with an interrupted run or training, on any backend."""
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
