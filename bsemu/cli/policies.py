"""`bsemu policies` and `bsemu check`."""

import inspect
import textwrap
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from bsemu.cli import options as shared
from bsemu.cli.show import show_json, show_tables
from bsemu.results.text import TextTable, printable
from bsemu.scenario.names import choices
from simclock.errors import InputError, RunError

if TYPE_CHECKING:
    from bs_agent.service import PolicySettings


def policies(
    name: Annotated[str | None, Argument(metavar="POLICY", help="Show this policy's parameters.")] = None,
    as_json: shared.JsonOption = False,
) -> None:
    """List the policies, or the parameters of one."""
    from bsemu.scenario.services import SERVICES, USERS_LABEL, USERS_POLICY, policies_of

    known = [
        _described(service, USERS_LABEL if each == USERS_POLICY else each, settings)
        for service in SERVICES
        for each, settings in policies_of(service).items()
    ]
    chosen = [policy for policy in known if name in (None, policy["name"])]
    if name and not chosen:
        raise InputError(f"unknown policy {name!r}; {choices(name, dict.fromkeys(each['name'] for each in known))}")
    if as_json:
        show_json({"policies": chosen})
    elif name:
        show_tables(*map(_parameters_table, chosen))
    else:
        show_tables(*(_service_table(service, known) for service in SERVICES))
        print("`bsemu policies POLICY` shows a policy's parameters.")


def _described(service: str, name: str, settings: type["PolicySettings"]) -> dict[str, Any]:
    from bsemu.scenario.write import default_toml

    return {
        "service": service,
        "name": name,
        "centralized": settings.centralized is True,  # A user's class may be either.
        "summary": (inspect.getdoc(settings) or "").partition("\n")[0],
        "parameters": {
            key: {"default": default_toml(field), "meaning": " ".join((field.description or "").split())}
            for key, field in settings.model_fields.items()
            if key != "name"
        },
    }


def _service_table(service: str, known: list[dict[str, Any]]) -> TextTable:
    rows = [
        [policy["name"], "controller" if policy["centralized"] else "station", policy["summary"]]
        for policy in known
        if policy["service"] == service
    ]
    return TextTable(f"Policies for {service}", ["Name", "Decided by", ""], rows, keys=3)


def _parameters_table(policy: dict[str, Any]) -> TextTable:
    rows = [[key, each["default"] or "", each["meaning"]] for key, each in policy["parameters"].items()]
    title = f"{policy['name']}, for {policy['service']}: {policy['summary']}"
    return TextTable(title, ["Parameter", "Default", ""], rows or [["none", "", ""]], keys=3)


def check(
    policy: Annotated[str, Argument(metavar="FILE.py:CLASS", help="Parameters may follow after commas.")],
    scenario: Annotated[
        str | None, Argument(metavar="SCENARIO", help="By default thesis, or association for flows.")
    ] = None,
    overrides: shared.SetOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Test a station policy of your own."""
    from bsemu.api.checking import findings

    found = []
    for finding in findings(policy, scenario, overrides or ()):
        found.append(finding)
        if not as_json:
            print(f"{'FAILED' if finding.fault else 'passed'}  {finding.claim}", flush=True)
            if finding.fault:
                print(textwrap.indent(printable(finding.fault), " " * 8), flush=True)
    if as_json:
        show_json({"checks": [asdict(finding) for finding in found]})
    if failed := [finding.name for finding in found if finding.fault]:
        raise RunError(f"{policy} did not pass these checks: {', '.join(failed)}")
