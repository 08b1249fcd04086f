"""`bsemu run` and `bsemu resume`."""

import logging
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import bsemu
from bsemu.api.options import LOOPBACK, STATION_ROWS, run_keywords
from bsemu.cli import options as shared
from bsemu.cli.show import show_run
from simclock.errors import RunError

log = logging.getLogger("bsemu")


def run(
    scenario: shared.ScenarioArgument = "thesis",
    policy: shared.PolicyOption = None,
    seed: shared.SeedOption = None,
    overrides: shared.SetOption = None,
    controller: shared.ControllerOption = None,
    backend: shared.BackendOption = "local",
    hosts: shared.HostsOption = None,
    speed: shared.SpeedOption = None,
    window: shared.WindowOption = None,
    out: shared.OutOption = None,
    report: shared.ReportOption = True,
    station_rows: Annotated[
        int, Option(metavar="N", help="Thin the time series per station to this many rows.")
    ] = STATION_ROWS,
    trace: shared.TraceOption = None,
    save_weights: Annotated[Path | None, Option(metavar="FILE", help="Write the learned weights to a file.")] = None,
    overwrite: shared.OverwriteOption = False,
    metrics_port: shared.MetricsPortOption = None,
    metrics_address: shared.MetricsAddressOption = LOOPBACK,
    as_json: shared.JsonOption = False,
) -> None:
    """Run one scenario and print its metrics."""
    options = run_keywords(locals())
    with _pointing_to(out):
        result = bsemu.run(
            scenario,
            policy=policy,
            seed=seed,
            overrides=overrides or (),
            controller=controller,
            progress=True,
            **options,
        )
        show_run(result, as_json)


def resume(
    folder: Annotated[Path, Argument(metavar="DIR", help="The --out folder of the run.")],
    backend: shared.BackendOption = "local",
    hosts: shared.HostsOption = None,
    speed: shared.SpeedOption = None,
    window: shared.WindowOption = None,
    metrics_port: shared.MetricsPortOption = None,
    metrics_address: shared.MetricsAddressOption = LOOPBACK,
    as_json: shared.JsonOption = False,
) -> None:
    """Go on with an interrupted run, on any backend."""
    options = run_keywords(locals())
    with _pointing_to(folder):
        result = bsemu.resume(folder, progress=True, **options)
        show_run(result, as_json)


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
