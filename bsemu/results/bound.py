"""The least blocking that any policy can reach in the steady state, without hand-offs.

Stations that all interfere with each other share the channels, so together they carry no more than one Erlang B
system would with their whole load. The bound is the most traffic that meets every such limit: a linear program.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from bsemu.world import World
from cellplan.channels.by_load import erlang_b
from cellplan.plan import CellPlan
from simclock.arrays import Array

_MAX_STATIONS, _MAX_CLIQUES = 2000, 5000  # Any of the cliques give a bound. These limits keep it to about a second.
_SETTLED_CALLS, _LONG_CALLS = 5, 400  # call durations: a warm-up that fills the network, or a run that hides its start


def bound_for(world: World) -> float | None:
    """The bound for a scenario, if it holds there: for steady calls under a rule between pairs of stations."""
    scenario, plan, traffic = world.scenario, world.plan, world.setup.traffic
    if not traffic.has_channels or plan.by_sinr or plan.stations > _MAX_STATIONS or not world.demand.load.any():
        return None
    is_steady = not (scenario.traffic_varies or scenario.outage or world.setup.imperfect or traffic.has_handoffs(plan))
    is_steady &= not scenario.shares_calls
    is_settled = max(scenario.warmup / _SETTLED_CALLS, scenario.duration / _LONG_CALLS) >= traffic.call_duration
    return least_blocking(plan, world.peak_load) if is_steady and is_settled else None


def least_blocking(plan: CellPlan, erlangs: float | Array) -> float:
    """With this load at every station, or at each."""
    from scipy.optimize import linprog
    from scipy.sparse import csr_array

    graph, loads = plan.interferers, np.broadcast_to(np.asarray(erlangs, float), plan.stations)
    interferers = [set(graph.of(station).tolist()) for station in range(plan.stations)]
    cliques = list(islice(_maximal_cliques(interferers, set(), set(range(plan.stations)), set()), _MAX_CLIQUES))
    entries = np.array([(row, station) for row, clique in enumerate(cliques) for station in clique]).T
    shares = loads / loads.mean()
    members = csr_array((shares[entries[1]], tuple(entries)), (len(cliques), plan.stations))
    # The unknowns are what each station loses, so that a tiny bound is not the difference of two sums.
    offered = members.sum(axis=1)
    lost = offered * erlang_b(offered * loads.mean(), plan.channels)
    return linprog(shares, -members, -lost, bounds=(0, 1)).fun / plan.stations


def _maximal_cliques(
    neighbours: list[set[int]], chosen: set[int], possible: set[int], tried: set[int]
) -> Iterator[set[int]]:
    """Bron and Kerbosch's search, with a pivot."""
    if not possible | tried:
        yield chosen
        return
    for station in possible - neighbours[min(possible | tried)]:
        near = neighbours[station]
        yield from _maximal_cliques(neighbours, chosen | {station}, possible & near, tried & near)
        possible, tried = possible - {station}, tried | {station}
