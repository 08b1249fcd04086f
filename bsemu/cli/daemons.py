"""The clock, a station and the controller as services, which may be started in any order on any machines."""

import logging
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from typer import Option

from bsemu.api.options import LOOPBACK, RunOptions, run_keywords
from bsemu.cli import options
from simclock.errors import InputError

if TYPE_CHECKING:
    from bsemu.backends.job import Side

CLOCK = f"{LOOPBACK}:5570"
DEADLINE = "5min"

ClockOption = Annotated[
    str, Option("--clock", metavar="HOST:PORT", help="The clock's name or address, on which it listens.")
]
RunsOption = Annotated[
    Path | None,
    Option(
        "--runs", metavar="DIR", help="In place of --out: use this scenario's unfinished folder in DIR, or a new one."
    ),
]
KeyOption = Annotated[
    Path, Option("--key-file", metavar="FILE", help="The run's key. The clock makes it if it is missing.")
]
DeadlineOption = Annotated[
    str, Option("--deadline", metavar="DURATION", help="How long to wait for a missing clock or host.")
]
HealthOption = Annotated[
    Path | None, Option("--health-file", metavar="FILE", help="Touched every second while all is well.")
]
AddressOption = Annotated[
    str | None,
    Option(
        "--address",
        metavar="HOST[:PORT]",
        help="Where to take reports. By default, any free port on the route to the clock.",
    ),
]
HostsOption = Annotated[
    int | None,
    Option("--hosts", metavar="N", help="How many `bsemu station` to wait for; up to 64 stations, one each."),
]


def from_environment(command: Any) -> Any:
    """Let a variable stand in for each parameter: BSEMU_KEY_FILE for --key-file."""
    for name, annotation in command.__annotations__.items():
        if name != "return":
            kind, shared = get_args(annotation)
            parameter = copy(shared)
            flag = parameter.default if isinstance(parameter.default, str) else name
            parameter.envvar = "BSEMU_" + flag.split("/")[0].lstrip("-").replace("-", "_").upper()
            command.__annotations__[name] = Annotated[kind, parameter]
    return command


@from_environment
def clock(
    key_file: KeyOption,
    scenario: options.ScenarioArgument = "thesis",
    clock: ClockOption = CLOCK,
    hosts: HostsOption = None,
    policy: options.PolicyOption = None,
    controller: options.ControllerOption = None,
    seed: options.SeedOption = None,
    overrides: options.SetOption = None,
    speed: options.SpeedOption = None,
    window: options.WindowOption = None,
    trace: options.TraceOption = None,
    out: options.OutOption = None,
    runs: RunsOption = None,
    report: options.ReportOption = True,
    overwrite: options.OverwriteOption = False,
    metrics_port: options.MetricsPortOption = None,
    metrics_address: options.MetricsAddressOption = LOOPBACK,
    deadline: DeadlineOption = DEADLINE,
    health_file: HealthOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Run a scenario on stations that are started by hand. Started again on its --out folder, it resumes."""
    from dataclasses import replace

    from bsemu.api.inputs import scenario_file
    from bsemu.api.manifest import folder_among
    from bsemu.api.session import run_session
    from bsemu.backends.execute import execute
    from bsemu.backends.job import Rendezvous
    from bsemu.cli.show import show_run
    from bsemu.scenario.load import load_scenario

    rendezvous = Rendezvous(clock, key_file, _seconds(deadline), health_file)
    if out and runs:
        raise InputError("give --out or --runs, not both")
    loaded = load_scenario(scenario, policy=policy, seed=seed, controller=controller, overrides=overrides or [])
    if runs:
        out = folder_among(runs, loaded)
        logging.getLogger("bsemu").info("the run's folder is %s", out)
    result = run_session(
        loaded,
        RunOptions.of(run_keywords(locals()) | {"backend": "zmq", "progress": True}),
        inputs=[*scenario_file(scenario), ("--key-file", key_file)],
        execute=lambda job, observers: execute(replace(job, rendezvous=rendezvous), observers),
        rejoin=True,
    )
    show_run(result, as_json)


@from_environment
def station(
    key_file: KeyOption,
    clock: ClockOption = CLOCK,
    address: AddressOption = None,
    deadline: DeadlineOption = DEADLINE,
    health_file: HealthOption = None,
) -> None:
    """Be a host for a clock, which hands it its stations."""
    _join("stations", key_file, clock, address, deadline, health_file)


@from_environment
def controller(
    key_file: KeyOption,
    clock: ClockOption = CLOCK,
    deadline: DeadlineOption = DEADLINE,
    health_file: HealthOption = None,
) -> None:
    """Run the centralized agent for a clock that was given --controller."""
    _join("controller", key_file, clock, LOOPBACK, deadline, health_file)


def _join(side: "Side", key_file: Path, clock: str, address: str | None, deadline: str, health: Path | None) -> None:
    from bsemu.backends.daemon import join

    join(side, key_file, clock, address, _seconds(deadline), health)


def _seconds(deadline: str) -> float:
    from simclock.settings import SECOND_US, parse_duration

    try:
        return parse_duration(deadline) / SECOND_US
    except ValueError as error:
        raise InputError(f"--deadline: {error}") from None
