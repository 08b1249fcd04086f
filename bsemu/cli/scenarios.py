"""`bsemu plan`, `bsemu init` and `bsemu schema`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bsemu.cli import options as shared
from bsemu.cli.show import show_json, show_tables
from simclock.errors import InputError

log = logging.getLogger("bsemu")


def plan(
    scenario: shared.ScenarioArgument = "thesis",
    overrides: shared.SetOption = None,
    out: Annotated[Path, Option(metavar="FILE.svg", help="Where to draw it.")] = Path("plan.svg"),
    overwrite: shared.OverwriteOption = False,
    as_json: shared.JsonOption = False,
) -> None:
    """Draw the cell plan, and say what was understood."""
    from bsemu.api.outputs import check_spared, named_files, scenario_file
    from bsemu.idle import build_world
    from bsemu.pages.network import is_plan_figure, network_facts, network_table, plan_figure
    from bsemu.results.files import check_writable, write_whole
    from bsemu.scenario.load import load_scenario

    if out.suffix.lower() != ".svg":
        raise InputError(f"--out {out}: the plan is drawn as SVG, so name a file that ends in .svg")
    check_writable(out, overwrite or is_plan_figure(out))
    loaded = load_scenario(scenario, overrides=overrides or ())
    check_spared([*scenario_file(scenario), *named_files(loaded)], {out: None})
    world = build_world(loaded)
    facts = network_facts(world)
    write_whole(out, plan_figure(world).svg)
    if as_json:
        show_json({**facts, "notes": world.notes})
    else:
        show_tables(network_table(facts))
    log.info("drew the plan in %s", out)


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
