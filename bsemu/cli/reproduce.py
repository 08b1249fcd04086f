"""`bsemu reproduce`."""

from typing import Annotated

from typer import Option

from bsemu.api.options import optional_path
from bsemu.cli import options as shared
from bsemu.cli.run import point_to_results
from bsemu.cli.show import show_json, show_tables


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
