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


def site_list(settings: NetworkSettings) -> Layout:
    pairs = read_pairs(settings.adjacent_file) if settings.adjacent_file else None
    stations = _stations(settings, pairs)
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
    idle = _idle_keys(settings, stations)
    return Layout(stations.ids, positions, adjacency, lattice, stations.rows, stations.aliases, tuple(notes), idle)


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


def _idle_keys(settings: NetworkSettings, stations: Stations) -> dict[str, str]:
    """The keys that this kind of list cannot honour."""
    needs = {
        "columns": (settings.file is not None, "network.file"),
        "where": (settings.file is not None, "network.file"),
        "area": (stations.system is not None, "coordinates"),
        "merge_within_m": (_in_metres(stations) or not settings.merge_within_m, "coordinates in degrees or metres"),
        "max_edge_m": (_in_metres(stations) and not settings.adjacent_file, "degrees or metres, and no list of pairs"),
    }
    return {key: f"here, because it needs {need}" for key, (is_met, need) in needs.items() if not is_met}
