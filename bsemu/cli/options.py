"""The arguments and options that commands share."""

import inspect
from collections.abc import Callable, Container, Iterable
from dataclasses import fields
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bsemu.api.options import BackendName, RunOptions

_PARAMETERS = "Parameters follow after commas"

ScenarioArgument = Annotated[
    str, Argument(metavar="SCENARIO", help="A TOML file, or a built-in name such as thesis or association.")
]
PolicyOption = Annotated[
    str | None, Option("--policy", metavar="P", help=f"See `bsemu policies`. {_PARAMETERS}: local-pg,init=zero.")
]
PoliciesOption = Annotated[
    list[str] | None, Option("--policy", metavar="P", help=f"Repeat it for each. {_PARAMETERS}: local-pg,init=zero.")
]
SeedsOption = Annotated[int, Option(metavar="N", help="How many seeds, from the scenario's seed up.")]
ControllerOption = Annotated[
    str | None,
    Option("--controller", metavar="AGENT", help=f"A centralized agent beside the stations, or none. {_PARAMETERS}."),
]
SeedOption = Annotated[int | None, Option("--seed", metavar="N", help="Replaces the scenario's seed.")]
SetOption = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Replace any key, such as traffic.erlangs=8. May be repeated."),
]
PoolOption = Annotated[
    BackendName, Option(help="Spread whole runs over this machine's cores or, with ray, over a cluster.")
]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else, on standard output.")]

_RUN_OPTIONS = {each.name: each for each in fields(RunOptions) if each.metadata}


def _flag(name: str) -> Any:
    flag, described = name.replace("_", "-"), _RUN_OPTIONS[name]
    return Option(f"--{flag}/--no-{flag}" if described.default is True else f"--{flag}", **described.metadata)


OutOption = Annotated[Path | None, _flag("out")]
OverwriteOption = Annotated[bool, _flag("overwrite")]
ReportOption = Annotated[bool, _flag("report")]


def with_run_options(names: Iterable[str] = _RUN_OPTIONS, without: Container[str] = ()) -> Callable[[Any], Any]:
    """Give a command these fields of `RunOptions` as options, which reach it in its `**options`."""

    def decorate(command: Any) -> Any:
        *own, _ = inspect.signature(command).parameters.values()
        for each in (_RUN_OPTIONS[name] for name in names if name not in without):
            kind = Annotated[each.type, _flag(each.name)]  # type: ignore[name-defined]
            own.append(Parameter(each.name, Parameter.KEYWORD_ONLY, default=each.default, annotation=kind))
        return with_parameters(command, own)

    return decorate


def with_parameters(command: Any, parameters: Iterable[Parameter]) -> Any:
    """Make Typer see these parameters. It reads both the signature and the annotations."""
    command.__signature__ = inspect.Signature(list(parameters))
    command.__annotations__ = {name: each.annotation for name, each in command.__signature__.parameters.items()}
    return command
