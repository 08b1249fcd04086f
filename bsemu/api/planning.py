"""`bsemu.plan`: what was understood of a network, drawn, and in tables that bsemu and other tools can read."""

from bsemu.api.options import Pathlike, optional_path
from bsemu.api.outputs import check_folder, check_spared, named_files, scenario_file
from bsemu.idle import build_world
from bsemu.pages.figure import is_figure
from bsemu.pages.network import PLAN_FIGURE, plan_figure, plan_page
from bsemu.pages.page import write_page
from bsemu.results import folder
from bsemu.results.files import check_writable, write_whole
from bsemu.results.plan import Plan
from bsemu.results.plan_tables import write_plan_tables
from bsemu.results.saving import save_record
from bsemu.scenario.load import Source, load_scenario
from bsemu.scenario.overrides import Overrides
from simclock.errors import InputError

_OTHER_PICTURES = ".png", ".pdf", ".jpg", ".jpeg", ".eps", ".html"


def plan(
    scenario: Source = "thesis",
    *,
    overrides: Overrides = (),
    out: Pathlike | None = None,
    overwrite: bool = False,
    report: bool = True,
) -> Plan:
    """Build the cell plan. `out` is a folder for its tables and a report, or a name that ends in .svg for a drawing."""
    loaded, out = load_scenario(scenario, overrides=overrides), optional_path(out)
    if out and out.suffix.lower() in _OTHER_PICTURES:
        raise InputError(f"--out {out}: the plan is drawn as SVG, so name a file that ends in .svg, or a folder")
    drawing, out = (out, None) if out and out.suffix.lower() == ".svg" else (None, out)
    check_folder(out, overwrite, scenario, [loaded])
    if drawing:
        check_writable(drawing, overwrite or is_figure(drawing, PLAN_FIGURE))
    outputs = [out / name for name in folder.PLAN_NAMES] if out else [drawing] if drawing else []
    check_spared([*scenario_file(scenario), *named_files(loaded)], dict.fromkeys(outputs))
    world = build_world(loaded, foreseen={"network.first_channel"} if out else ())
    facts = Plan.of(world)
    if drawing:
        write_whole(drawing, plan_figure(world).svg())
    if out:
        with folder.reserved(out, overwrite), folder.renewing(out, for_plan=True) as place:
            write_plan_tables(place, world)
            if report:
                write_page(place, plan_page(facts, world))
            save_record(place, facts, loaded)
    return facts
