"""Plans for tests, and plain versions of what they should hold."""

import numpy as np

from cellplan.build import plan_space
from cellplan.channels.deal import with_channels
from cellplan.settings import NetworkSettings


def build_plan(settings):
    return with_channels(plan_space(settings), settings)


def plan_of(**keys):
    return build_plan(NetworkSettings(**keys))


def write(folder, text, name="table.csv"):
    path = folder / name
    path.write_bytes(text.encode())
    return path


def site_plan(folder, text, name="sites.csv", **keys):
    return build_plan(NetworkSettings(layout="sites", file=write(folder, text, name), **keys))


def as_csv(points, header="x,y"):
    return "\n".join([header, *(f"{east!r},{north!r}" for east, north in np.asarray(points).tolist())])


def city(count, seed=1):
    """Sites in metres, dense in the middle."""
    return np.random.default_rng(seed).laplace(0, 2000, (count, 2)).round(2)


def edges(graph):
    return {
        (station, int(other))
        for station in range(len(graph.starts) - 1)
        for other in graph.of(station)
        if station < other
    }


def named_edges(plan):
    return {"-".join(sorted(plan.ids[list(edge)])) for edge in edges(plan.adjacency)}


def interferers(plan, station):
    reached = {station}
    for _ in range(plan.topology.ring_hops):
        reached |= {int(other) for member in reached for other in plan.adjacency.of(member)}
    return reached - {station}


def nominal_sets(plan):
    bits = np.unpackbits(plan.nominal.view(np.uint8), axis=1, bitorder="little")
    return [set(np.flatnonzero(row).tolist()) for row in bits]


def assert_proper(plan):
    nominal = nominal_sets(plan)
    for station in range(plan.stations):
        assert nominal[station] <= set(range(plan.channels))
        for other in interferers(plan, station):
            assert plan.colours[station] != plan.colours[other]
            assert not nominal[station] & nominal[other]


def loads_of(plan):
    """Each station's sum of the site list's column "load"."""
    from cellplan.tables.numbers import amounts  # One test needs this module without Polars.

    table = plan.rows.table
    return np.bincount(plan.rows.station, amounts(table, table.column("load")))
