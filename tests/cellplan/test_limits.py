"""Networks with too many pairs of interferers are refused before the pairs are stored."""

import tracemalloc

import numpy as np
import pytest

from cellplan.graph import from_pairs, within
from cellplan.hexagonal import pairs_in_hexagon, pairs_in_rhombus
from simclock.errors import InputError
from tests.cellplan.plans import plan_of


def bytes_to_refuse(build):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"lower network\.reuse_distance"):
            build()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("hops", [0, 1, 3, 5, 20])
def test_the_formulas_count_the_pairs(hops):
    def counted(**keys):
        return len(within(plan_of(**keys).adjacency, hops).graph.members)

    assert pairs_in_rhombus(4, 9, hops) == counted(rows=4, cols=9)
    for wrap in (False, True):
        assert pairs_in_hexagon(4, wrap, hops) == counted(layout="hexagon", radius=4, wrap=wrap)


@pytest.mark.parametrize("keys", [{"rows": 1400, "cols": 1400}, {"layout": "hexagon", "radius": 800}])
def test_a_lattice_is_refused_before_it_is_built(keys):
    assert bytes_to_refuse(lambda: plan_of(reuse_distance=10, **keys)) < 1e6


def test_any_graph_is_refused_from_a_sample():
    graph = from_pairs(30_000, *np.random.default_rng(1).integers(0, 30_000, (2, 90_000)))
    within(graph, 1)  # Loads the kernels.
    assert bytes_to_refuse(lambda: within(graph, 9)) < 1e6
