"""The least blocking that any policy can reach in the steady state, without hand-offs.

Stations that all interfere with each other share the channels, so together they carry no more than one Erlang B
system would with their whole load. The bound is the most traffic that meets every such limit: a linear program.
"""

from collections.abc import Iterator

import numpy as np

from cellplan.channels.by_load import erlang_b
from cellplan.plan import CellPlan


def least_blocking(plan: CellPlan, erlangs: float) -> float:
    """With this load at every station."""
    from scipy.optimize import linprog

    graph = plan.interferers
    interferers = [set(graph.of(station).tolist()) for station in range(plan.stations)]
    cliques = list(_maximal_cliques(interferers, set(), set(range(plan.stations)), set()))
    members = np.array([[station in clique for station in range(plan.stations)] for clique in cliques], float)
    # In shares of a station's load, and as what is lost, so that a tiny bound is not the difference of two sums.
    lost = [len(clique) * erlang_b(erlangs * len(clique), plan.channels) for clique in cliques]
    return linprog(np.ones(plan.stations), -members, np.negative(lost), bounds=(0, 1)).fun / plan.stations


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
