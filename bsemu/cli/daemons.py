"""The clock, a station and the controller as daemons, which may be started in any order on any machines."""

import inspect
import logging
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Option

from bsemu.api.options import RunOptions, duration_us
from bsemu.cli import options as shared
from bsemu.cli.show import show_run
from bsemu.transport.addresses import CLOCK_PORT, LOOPBACK
from simclock.errors import InputError

CLOCK = f"{LOOPBACK}:{CLOCK_PORT}"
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
    parameters = []
    for each in inspect.signature(command).parameters.values():
        kind, option = get_args(each.annotation)
        option = copy(option)  # Other commands share it.
        flag = option.default if isinstance(option.default, str) else each.name
        option.envvar = "BSEMU_" + flag.split("/")[0].lstrip("-").replace("-", "_").upper()
        parameters.append(each.replace(annotation=Annotated[kind, option]))
    return shared.with_parameters(command, parameters)


@from_environment
@shared.with_run_options(without=("backend", "hosts", "station_rows", "save_weights"))
def clock(
    key_file: KeyOption,
    scenario: shared.ScenarioArgument = "thesis",
    clock: ClockOption = CLOCK,
    hosts: HostsOption = None,
    policy: shared.PolicyOption = None,
    controller: shared.ControllerOption = None,
    seed: shared.SeedOption = None,
    overrides: shared.SetOption = None,
    runs: RunsOption = None,
    deadline: DeadlineOption = DEADLINE,
    health_file: HealthOption = None,
    as_json: shared.JsonOption = False,
    **options: Any,
) -> None:
    """Run a scenario on stations that are started by hand. Started again on its --out folder, it resumes."""
    from bsemu.api.manifest import folder_among
    from bsemu.api.outputs import scenario_file
    from bsemu.api.session import run_session
    from bsemu.backends.execute import execute
    from bsemu.backends.job import Rendezvous
    from bsemu.scenario.load import load_scenario
    from simclock.settings import SECOND_US

    rendezvous = Rendezvous(clock, key_file, duration_us("--deadline", deadline) / SECOND_US, health_file)
    checked = RunOptions(backend="zmq", hosts=hosts, progress=True, **options)
    if checked.out and runs:
        raise InputError("give --out or --runs, not both")
    loaded = load_scenario(scenario, policy=policy, seed=seed, controller=controller, overrides=overrides or [])
    if runs:
        checked.out = folder_among(runs, loaded)
        logging.getLogger("bsemu").info("the run's folder is %s", checked.out)
    result = run_session(
        loaded,
        checked,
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
    from bsemu.backends.worker import join

    join("stations", key_file, clock, address, duration_us("--deadline", deadline), health_file)


@from_environment
def controller(
    key_file: KeyOption,
    clock: ClockOption = CLOCK,
    deadline: DeadlineOption = DEADLINE,
    health_file: HealthOption = None,
) -> None:
    """Run the centralized agent for a clock that was given --controller."""
    from bsemu.backends.worker import join

    join("controller", key_file, clock, LOOPBACK, duration_us("--deadline", deadline), health_file)
