"""The layout of a site list, of a list of adjacent pairs, or of both."""

import numpy as np

from cellplan.hexagonal import centres, grid_adjacency
from cellplan.layout import Layout, check_size
from cellplan.settings import NetworkSettings
from cellplan.sites.coordinates import AXIAL, DEGREES, METRES
from cellplan.sites.pairs import ids_in, join_pairs, read_pairs, refuse_doubtful_ids, sketch
from cellplan.sites.regions import describe_regions
from cellplan.sites.sphere import flatten
from cellplan.sites.stations import Stations, read_stations
from cellplan.sites.triangulation import triangulate
from cellplan.tables.table import Table
from simclock.errors import InputError


def site_list(settings: NetworkSettings) -> Layout:
    pairs = read_pairs(settings.adjacent_file) if settings.adjacent_file else None
    stations = _stations(settings, pairs)
    _refuse_idle_keys(settings, stations)
    points = stations.points
    axial = points.astype(np.int64) if stations.system is AXIAL else None
    if pairs is not None:
        adjacency = join_pairs(pairs, stations.ids, stations.aliases)
    else:
        adjacency = triangulate(points, settings.max_edge_m) if axial is None else grid_adjacency(axial)

    if axial is not None:
        positions = centres(axial)
    else:
        positions = sketch(adjacency) if stations.system is None else flatten(points)
    notes = stations.notes + describe_regions(adjacency, stations.ids, points if _in_metres(stations) else None)
    lattice = axial if pairs is None else None
    return Layout(stations.ids, positions, adjacency, stations.rows, stations.aliases, lattice, tuple(notes))


def _stations(settings: NetworkSettings, pairs: Table | None) -> Stations:
    if settings.file is not None:
        return read_stations(settings.file, settings)
    assert pairs is not None
    ids = ids_in(pairs, settings.order)
    check_size(len(ids), pairs.source)
    if not settings.read_as_version_1:
        refuse_doubtful_ids(pairs, ids)
    return Stations(ids, None, np.empty(0), None, {}, [])


def _in_metres(stations: Stations) -> bool:
    return stations.system in (DEGREES, METRES)


def _refuse_idle_keys(settings: NetworkSettings, stations: Stations) -> None:
    """A key that this kind of list cannot honour must not look as if it had worked."""
    needs = {
        "columns": (settings.file is not None, "network.file"),
        "where": (settings.file is not None, "network.file"),
        "area": (stations.system is not None, "coordinates"),
        "merge_within_m": (_in_metres(stations) or not settings.merge_within_m, "coordinates in degrees or metres"),
        "max_edge_m": (_in_metres(stations) and not settings.adjacent_file, "degrees or metres, and no list of pairs"),
    }
    defaults = NetworkSettings()
    for key, (is_met, need) in needs.items():
        if not is_met and getattr(settings, key) != getattr(defaults, key):
            raise InputError(f"network.{key} has no effect here: it needs {need}")
