"""Searches of a whole graph. They are apart from `graph` because SciPy is slow to import."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from cellplan.graph import Graph, from_sizes
from simclock.arrays import Array


def as_matrix(graph: Graph) -> csr_array:
    count = len(graph.starts) - 1
    indices = (graph.members.astype(np.int32), graph.starts.astype(np.int32))
    return csr_array((np.ones(len(graph.members)), *indices), shape=(count, count))


def regions_of(adjacency: Graph) -> Array:
    """Each station's connected region. Regions are numbered in the order of their first stations."""
    return connected_components(as_matrix(adjacency), directed=False)[1]


def region_by_region(adjacency: Graph) -> Array:
    """All the stations in breadth-first order, one region after another."""
    region = regions_of(adjacency)
    # An extra station leads to the first of each region, so that one search covers them all.
    roots = np.unique(region, return_index=True)[1]
    rooted = from_sizes(np.append(adjacency.sizes(), len(roots)), np.append(adjacency.members, roots))
    order = breadth_first_order(as_matrix(rooted), len(region), return_predecessors=False)[1:]
    return order[np.argsort(region[order], kind="stable")]
