"""`bsemu check`."""

import textwrap
from dataclasses import asdict
from typing import Annotated

from typer import Argument

from bsemu.cli import options as shared
from bsemu.cli.show import show_json
from bsemu.results.text import printable
from simclock.errors import RunError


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
