"""`bsemu init` and `bsemu schema`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bsemu.cli import options as shared
from bsemu.cli.show import show_json

log = logging.getLogger("bsemu")


def init(
    file: Annotated[Path, Argument(metavar="FILE", help="Where to write it; - for standard output.")] = Path(
        "scenario.toml"
    ),
    source: Annotated[str, Option("--from", metavar="SCENARIO", help="The scenario to start from.")] = "thesis",
    policy: shared.PolicyOption = None,
    overrides: shared.SetOption = None,
    overwrite: shared.OverwriteOption = False,
) -> None:
    """Write a scenario file with every key and its meaning."""
    from bsemu.api.outputs import check_spared, named_files
    from bsemu.results.files import check_writable, write_whole
    from bsemu.scenario.load import load_scenario
    from bsemu.scenario.write import commented_toml

    scenario = load_scenario(source, policy=policy, overrides=overrides or ())
    text = commented_toml(scenario)
    if file == Path("-"):
        print(text, end="")
        return
    check_spared(named_files(scenario), {file: None})
    check_writable(file, overwrite)
    write_whole(file, text)
    log.info("wrote %s", file)


def schema() -> None:
    """Print the JSON Schema of scenario files, for editors."""
    from bsemu.scenario.schema import scenario_schema

    show_json(scenario_schema())
