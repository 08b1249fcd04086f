"""`bsemu.run` and `bsemu.resume`."""

from pathlib import Path

from bsemu.api.options import LOOPBACK, STATION_ROWS, BackendName, Pathlike, RunOptions, optional_path
from bsemu.api.session import resume_session, run_session
from bsemu.results.run import RunResult
from bsemu.scenario.load import Source, load_scenario
from bsemu.scenario.overrides import Overrides


def run(
    scenario: Source = "thesis",
    *,
    policy: str | None = None,
    seed: int | None = None,
    overrides: Overrides = (),
    controller: str | None = None,
    backend: BackendName = "local",
    hosts: int | None = None,
    speed: float | None = None,
    window: str | None = None,
    trace: Pathlike | None = None,
    out: Pathlike | None = None,
    save_weights: Pathlike | None = None,
    overwrite: bool = False,
    report: bool = True,
    station_rows: int = STATION_ROWS,
    metrics_port: int | None = None,
    metrics_address: str = LOOPBACK,
    progress: bool = False,
) -> RunResult:
    """Run one scenario: a built-in name, a TOML file, a dictionary or a `Scenario`.

    The arguments are the options of `bsemu run`; `overrides` is `--set`, as in `{"traffic.erlangs": 8}`.
    Raises `InputError` for bad input, and `RunError` for a run that failed.
    """
    options = RunOptions(
        backend=backend,
        hosts=hosts,
        speed=speed,
        window=window,
        trace=optional_path(trace),
        out=optional_path(out),
        save_weights=optional_path(save_weights),
        overwrite=overwrite,
        report=report,
        station_rows=station_rows,
        metrics_port=metrics_port,
        metrics_address=metrics_address,
        progress=progress,
    )
    loaded = load_scenario(scenario, policy=policy, controller=controller, seed=seed, overrides=overrides)
    return run_session(loaded, options)


def resume(
    folder: Pathlike,
    *,
    backend: BackendName = "local",
    hosts: int | None = None,
    speed: float | None = None,
    window: str | None = None,
    metrics_port: int | None = None,
    metrics_address: str = LOOPBACK,
    progress: bool = False,
) -> RunResult:
    """Go on with the run that was writing to `folder`, on any backend and number of hosts."""
    options = RunOptions(
        backend, hosts, speed, window, metrics_port=metrics_port, metrics_address=metrics_address, progress=progress
    )
    return resume_session(Path(folder).expanduser(), options)
