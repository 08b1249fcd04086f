"""A numbering of the stations that follows the graph, whatever order the user's file had."""

import numpy as np

from cellplan.graph import Graph, from_sizes
from simclock.arrays import Array
from simclock.jit.kernel import kernel


def swept(adjacency: Graph) -> tuple[Graph, Array]:
    """The same graph numbered breadth first, and each station's number in it."""
    count = len(adjacency.starts) - 1
    order, number = np.empty(count, np.int64), np.full(count, -1)
    _visit(adjacency, order, number)
    return from_sizes(adjacency.sizes()[order], number[adjacency.members[adjacency.entries(order)]]), number


@kernel
def _visit(adjacency: Graph, order: Array, number: Array) -> None:
    root = found = 0
    for head in range(len(order)):
        if head == found:
            while number[root] >= 0:
                root += 1
            order[found], number[root] = root, found
            found += 1
        for entry in range(adjacency.starts[order[head]], adjacency.starts[order[head] + 1]):
            other = adjacency.members[entry]
            if number[other] < 0:
                order[found], number[other] = other, found
                found += 1
