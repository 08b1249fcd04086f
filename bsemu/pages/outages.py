"""The report on a ranking of failures."""

from bsemu.pages.charts import worth_drawing
from bsemu.pages.frame import Frame
from bsemu.pages.maps import map_figure
from bsemu.pages.page import Page, Section, provenance
from bsemu.results.outages import OutageRanking
from bsemu.results.saving import costs_by_station
from bsemu.results.tables import policy_text
from bsemu.world import World

_LISTED = 25
_METHOD = (
    "Each is down for a whole run, and is charged with the change around it from a run on the same traffic without "
    "the failure. Intervals are 95% ones over the seeds. stations.csv has all stations."
)


def outages_page(ranking: OutageRanking, world: World) -> Page:
    policy, frame, columns = policy_text(ranking.scenario.policy), Frame(world.plan), costs_by_station(ranking, world)
    maps = [
        map_figure(
            f"map-{cost.name}",
            f"{cost.label}: what the failure of each {'site' if ranking.by_site else 'station'} adds.",
            frame,
            {policy: columns[cost.name]},
            label=cost.label,
            unit=cost.unit,
        )
        for cost in ranking.costs()
        if worth_drawing(columns[cost.name])
    ]
    return Page(
        f"Failures under {policy}",
        f"A bsemu ranking of {world.plan.stations:,} stations, on {len(ranking.seeds)} seeds.",
        [ranking.answer()],
        [
            Section("Results", [_METHOD], [ranking.table(_LISTED)], maps),
            provenance(ranking.scenario, ranking.versions, world.notes),
        ],
    )
