"""Which sites are adjacent: Delaunay neighbours that are not too far apart."""

from itertools import pairwise

import numpy as np
from scipy.spatial import Delaunay, KDTree

from cellplan.graph import Graph, from_pairs
from cellplan.sites.sphere import flatten, lengths
from simclock.arrays import Array

_NEAREST = 6  # As many as a hexagonal cell has.
_STRETCH = 2 + 1e-9  # A regular grid has edges of exactly twice the spacing: rounding must not decide them.
_FRAME = np.array([(-5.1, -4.7), (4.9, -5.3), (5.2, 4.8), (-4.6, 5.0)])


def triangulate(points: Array, max_edge_m: float) -> Graph:
    """Join distinct points, in a plane or on the globe.

    An edge may be twice as long as the distance to the sixth-nearest site, at the end where that is less.
    """
    if len(points) == 1:
        return from_pairs(1, np.empty(0), np.empty(0))
    distances, nearest = KDTree(points).query(points, [2, min(_NEAREST + 1, len(points))])
    # The triangulation omits a point that all but coincides with another.
    edges = [np.column_stack([np.arange(len(points)), nearest[:, 0]])]
    nudges = 1e-6 * distances[:, :1] * _fixed_jitter(len(points))
    edges += [part[_delaunay(flatten(points[part]), nudges[part])] for part in _distant_groups(points, max_edge_m)]
    first, second = np.concatenate(edges).T
    limits = np.minimum(_STRETCH * np.minimum(distances[first, 1], distances[second, 1]), max_edge_m)
    short = lengths(points[first] - points[second]) <= limits
    return from_pairs(len(points), first[short], second[short])


def _fixed_jitter(count: int) -> Array:
    """Fixed pairs of numbers from 0 to 1, with no pattern that a map could share."""
    index, prime = np.arange(count)[:, None], 1_000_003
    return (index * index % prime * [618_033, 414_213] + index * [271_828, 141_421]) % prime / prime


def _distant_groups(points: Array, gap_m: float) -> list[Array]:
    """Groups of three or more points that no edge can leave. Triangulating each alone keeps its precision."""
    labels = np.zeros(len(points), np.int64)
    for values in points.T:
        order = np.lexsort((values, labels))
        breaks = (np.diff(values[order]) > gap_m) | (np.diff(labels[order]) != 0)
        labels[order] = np.concatenate([[0], np.cumsum(breaks)])
    ends = np.cumsum(np.bincount(labels)).tolist()
    return [order[first:end] for first, end in pairwise([0, *ends]) if end - first > 2]


def _delaunay(positions: Array, nudges: Array) -> Array:
    """The edges, as rows of two points."""
    count = len(positions)
    positions = positions - (positions.min(axis=0) + positions.max(axis=0)) / 2
    # Four points on a circle are a tie, which rounding would settle differently on each processor. A slight
    # shear settles a square grid's ties all one way, and slighter nudges settle the rest.
    positions = positions + 1e-4 * positions[:, ::-1] * [1, 0.3] + nudges
    # Four distant points make collinear sites an ordinary case, and prevent thin triangles along a straight border.
    framed = np.vstack([positions / np.abs(positions).max(), _FRAME])
    triangles = Delaunay(framed).simplices
    edges = np.column_stack([triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()])
    return edges[(edges < count).all(axis=1)]
