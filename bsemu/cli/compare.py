"""`bsemu compare` and `bsemu reproduce`."""

from typing import Annotated, Any

from typer import Option

import bsemu
from bsemu.api.options import SEEDS, optional_path
from bsemu.cli import options as shared
from bsemu.cli.run import point_to_results
from bsemu.cli.show import show_json, show_tables, show_text
from simclock.errors import InputError


def compare(
    scenario: shared.ScenarioArgument = "thesis",
    policies: shared.PoliciesOption = None,
    seeds: shared.SeedsOption = SEEDS,
    seed: shared.SeedOption = None,
    sweeps: Annotated[
        list[str] | None,
        Option("--sweep", metavar="KEY=V1,V2,...", help="Repeat for each value. Several give every combination."),
    ] = None,
    overrides: shared.SetOption = None,
    backend: shared.PoolOption = "local",
    jobs: Annotated[
        int | None, Option(metavar="N", help="How many runs go on at once; by default one per core.")
    ] = None,
    out: shared.OutOption = None,
    report: shared.ReportOption = True,
    overwrite: shared.OverwriteOption = False,
    as_json: shared.JsonOption = False,
) -> None:
    """Compare policies on the same traffic, over many seeds. Differences are from the first."""
    from bsemu.results.answers import comparison_answer
    from bsemu.results.tables import cases_table, headline_tables, with_values

    comparison = bsemu.compare(
        scenario,
        policies=policies or (),
        seeds=seeds,
        seed=seed,
        sweep=_sweep(sweeps or []),
        overrides=overrides or (),
        backend=backend,
        jobs=jobs,
        out=out,
        overwrite=overwrite,
        report=report,
        progress=True,
    )
    if as_json:
        show_json(comparison.summary())
    else:
        others = [metric for metric in with_values(comparison, zeros_count=False) if not metric.headline]
        show_tables(*headline_tables(comparison), cases_table("Other metrics", comparison, others))
        show_text(*comparison_answer(comparison))
    point_to_results(out)


def _sweep(texts: list[str]) -> dict[str, list[Any]]:
    from bsemu.scenario.overrides import parse_value, split_assignment, split_list

    sweep = {}
    for key, values in map(split_assignment, texts):
        if key in sweep:
            raise InputError(f"--sweep names {key} twice: give all its values at once, as {key}=V1,V2")
        sweep[key] = [parse_value(value) for value in split_list(values)]
    return sweep


def reproduce(
    quick: Annotated[bool, Option("--quick", help="Fewer seeds, loads and estimates, for a first look.")] = False,
    out: shared.OutOption = None,
    overwrite: shared.OverwriteOption = False,
    as_json: shared.JsonOption = False,
) -> None:
    """Rerun the published experiments, and say where the results differ."""
    from bsemu.reproduce import whole
    from bsemu.reproduce.study import FULL, QUICK

    result = whole.reproduce(QUICK if quick else FULL, optional_path(out), overwrite, progress=True)
    if as_json:
        show_json(result.model_dump(mode="json"))
    else:
        show_tables(*(experiment.table() for experiment in result.experiments))
        print(result.score_text())
    point_to_results(out)
