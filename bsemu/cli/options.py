"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bsemu.api.options import BackendName

_PARAMETERS = "Parameters follow after commas"

ScenarioArgument = Annotated[
    str, Argument(metavar="SCENARIO", help="A TOML file, or a built-in name such as thesis or association.")
]
PolicyOption = Annotated[
    str | None, Option("--policy", metavar="P", help=f"See `bsemu policies`. {_PARAMETERS}: local-pg,init=zero.")
]
ControllerOption = Annotated[
    str | None,
    Option("--controller", metavar="AGENT", help=f"A centralized agent beside the stations, or none. {_PARAMETERS}."),
]
SeedOption = Annotated[int | None, Option("--seed", metavar="N", help="Replaces the scenario's seed.")]
SetOption = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Replace any key, such as traffic.erlangs=8. May be repeated."),
]
BackendOption = Annotated[
    BackendName, Option("--backend", help="Run in this process, in ZeroMQ processes, or in Ray actors.")
]
HostsOption = Annotated[
    int | None,
    Option("--hosts", metavar="N", help="With zmq or ray; by default one per station up to 64, else one per core."),
]
SpeedOption = Annotated[float | None, Option("--speed", metavar="X", help="Pace the run at X times real time.")]
WindowOption = Annotated[
    str | None, Option("--window", metavar="DURATION", help="The clock's window, such as 10s. Results do not change.")
]
TraceOption = Annotated[Path | None, Option("--trace", metavar="FILE.csv", help="Write every action to a file.")]
OutOption = Annotated[
    Path | None, Option("--out", metavar="DIR", help="Keep the results and a report in a new folder.")
]
OverwriteOption = Annotated[bool, Option("--overwrite", help="Replace earlier output of the same name.")]
ReportOption = Annotated[bool, Option("--report/--no-report", help="Whether --out gets a report and figures.")]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else, on standard output.")]
MetricsPortOption = Annotated[
    int | None, Option("--metrics-port", metavar="N", help="Serve Prometheus metrics on this port.")
]
MetricsAddressOption = Annotated[
    str, Option("--metrics-address", metavar="ADDRESS", help="Where the metrics are served, without authentication.")
]
