"""`bsemu plan`, `bsemu traffic`, `bsemu size` and `bsemu outages`."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import bsemu
from bsemu.api.options import OUTAGE_SEEDS, SEEDS
from bsemu.cli import options as shared
from bsemu.cli.run import point_to_results
from bsemu.cli.show import show_json, show_tables, show_text

_FAILURES_SHOWN = 15

log = logging.getLogger("bsemu")


@shared.with_run_options(("report", "overwrite"))
def plan(
    scenario: shared.ScenarioArgument = "thesis",
    overrides: shared.SetOption = None,
    out: Annotated[
        Path, Option(metavar="DIR", help="A folder for its tables and a report, or FILE.svg for a drawing alone.")
    ] = Path("plan.svg"),
    as_json: shared.JsonOption = False,
    **options: Any,
) -> None:
    """Say what was understood of the network, and draw or export its plan."""
    facts = bsemu.plan(scenario, overrides=overrides or (), out=out, **options)
    if as_json:
        show_json(facts.summary())
    else:
        show_tables(facts.table())
    if out.is_dir():
        point_to_results(out)
    else:
        log.info("drew the plan in %s", out)


def traffic(
    out: Annotated[Path, Option(metavar="FILE.csv", help="The log to write.")],
    scenario: shared.ScenarioArgument = "thesis",
    seed: shared.SeedOption = None,
    overrides: shared.SetOption = None,
    overwrite: shared.OverwriteOption = False,
) -> None:
    """Write the calls or flows that a run is offered, as a log that traffic.log_file replays."""
    rows = bsemu.traffic(scenario, out=out, seed=seed, overrides=overrides or (), overwrite=overwrite)
    show_text(f"Wrote {rows:,} rows to {out}.")


@shared.with_run_options(("out", "report", "overwrite"))
def size(
    find: Annotated[str, Option(metavar="KEY", help="network.channels, traffic.erlangs or traffic.mbps.")],
    target: Annotated[str, Option(metavar="METRIC=VALUE", help="Such as blocking_busy_hour=2% or transfer_time_s=3.")],
    scenario: shared.ScenarioArgument = "thesis",
    policies: shared.PoliciesOption = None,
    worst_station: Annotated[bool, Option("--worst-station", help="Every station must meet the target.")] = False,
    seeds: shared.SeedsOption = SEEDS,
    seed: shared.SeedOption = None,
    overrides: shared.SetOption = None,
    backend: shared.PoolOption = "local",
    as_json: shared.JsonOption = False,
    **options: Any,
) -> None:
    """Find the fewest channels, or the most load, that meets a target."""
    options |= {"find": find, "target": target, "policies": policies or (), "worst_station": worst_station}
    options |= {"seeds": seeds, "seed": seed, "overrides": overrides or (), "backend": backend}
    sizing = bsemu.size(scenario, progress=True, **options)
    if as_json:
        show_json(sizing.summary())
    else:
        show_tables(sizing.table())
        show_text(sizing.answer())
    point_to_results(options["out"])


@shared.with_run_options(("out", "report", "overwrite"))
def outages(
    scenario: shared.ScenarioArgument = "thesis",
    policy: shared.PolicyOption = None,
    sites: Annotated[bool, Option("--sites", help="Let all the sectors of a site fail together.")] = False,
    seeds: shared.SeedsOption = OUTAGE_SEEDS,
    seed: shared.SeedOption = None,
    overrides: shared.SetOption = None,
    backend: shared.PoolOption = "local",
    as_json: shared.JsonOption = False,
    **options: Any,
) -> None:
    """Rank the stations by what their failure would cost."""
    options |= {"policy": policy, "sites": sites, "seeds": seeds, "seed": seed, "overrides": overrides or ()}
    ranking = bsemu.outages(scenario, backend=backend, progress=True, **options)
    if as_json:
        show_json(ranking.summary())
    else:
        show_tables(ranking.table(_FAILURES_SHOWN))
        show_text(ranking.answer())
    point_to_results(options["out"])
