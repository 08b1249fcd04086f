"""Choosing how a plan gets its nominal channels."""

from dataclasses import replace

from cellplan.channels.by_load import StationLoads, improved
from cellplan.channels.even import assign_spare_channels, share_by_colour
from cellplan.channels.separation import conflict_gaps, separated_channels
from cellplan.graph import renumbered
from cellplan.plan import CellPlan
from cellplan.settings import NetworkSettings
from simclock.arrays import Array
from simclock.errors import InputError

# The keys of [network] that say nothing of where stations are or who interferes.
CHANNEL_KEYS = {"channels", "plan_file", "first_channel", "deal"}
CHANNEL_KEYS |= {"station_separation", "site_separation", "adjacent_separation"}


def with_channels(plan: CellPlan, settings: NetworkSettings, loads: StationLoads | None = None) -> CellPlan:
    """The plan with the user's own nominal channels, or else with channels dealt by the loads, or else evenly."""
    if plan.topology.ring_hops == 0 and max(settings.site_separation, settings.adjacent_separation) > 1:
        raise InputError("a separation between stations needs a network.reuse_distance of 2 or more")
    if settings.plan_file:
        from cellplan.channels.file import read_plan

        nominal, note = read_plan(settings.plan_file, plan, settings)
        return replace(plan, channels=settings.channels, nominal=nominal, channel_notes=(note,))
    return replace(plan, channels=settings.channels, nominal=_nominal(plan, settings, loads), channel_notes=())


def _nominal(plan: CellPlan, settings: NetworkSettings, loads: StationLoads | None) -> Array:
    if settings.has_separations:
        nominal = separated_channels(plan.topology, plan.site, plan.colours, settings)
    else:
        nominal = share_by_colour(plan.colours, settings.channels)
    if loads:
        gaps = conflict_gaps(plan, settings)
        loads = loads.for_the_worst() if settings.deal == "worst" else loads
        return improved(nominal, settings.channels, plan.interferers, gaps, settings.station_separation, loads)
    if settings.has_separations or plan.has_reuse_pattern:
        return nominal
    links, number = renumbered(plan.topology.links, plan.order)
    assign_spare_channels(
        near := nominal[plan.order], plan.topology._replace(links=links).interferers(), settings.channels
    )
    return near[number]
