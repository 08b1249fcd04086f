import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest

from cellplan.channels.even import is_proper
from cellplan.graph import within
from simclock.errors import InputError
from tests.cellplan.plans import assert_proper, edges, interferers, nominal_sets, plan_of


def test_the_benchmark_has_seven_colours_of_ten_channels():
    plan = plan_of()
    assert plan.adjacency.of(24).tolist() == [17, 18, 23, 25, 30, 31]
    assert len(interferers(plan, 24)) == 18
    assert {frozenset(own) for own in nominal_sets(plan)} == {frozenset(range(k, k + 10)) for k in range(0, 70, 10)}


@pytest.mark.parametrize("keys", [{"rows": 3, "cols": 5}, {"rows": 1, "cols": 4}, {"layout": "hexagon", "radius": 3}])
def test_cells_one_unit_apart_are_adjacent(keys):
    plan = plan_of(**keys)
    pairs = combinations(range(plan.stations), 2)
    assert edges(plan.adjacency) == {(a, b) for a, b in pairs if np.hypot(*plan.positions[a] - plan.positions[b]) < 1.1}
    assert plan.ids.tolist() == [str(station) for station in range(plan.stations)]


@pytest.mark.parametrize(("distance", "cluster"), [(1, 1), (2, 3), (3, 7), (4, 12), (5, 19), (6, 27)])
def test_the_lattice_has_the_classic_cluster_size(distance, cluster):
    plan = plan_of(rows=10, cols=11, reuse_distance=distance, channels=1024)
    assert_proper(plan)
    assert plan.colours.max() + 1 == cluster
    assert {len(own) for own in nominal_sets(plan)} <= {1024 // cluster, 1024 // cluster + 1}


@pytest.mark.parametrize("radius", range(1, 6))
def test_a_wrapped_hexagon_looks_the_same_from_every_cell(radius):
    plan = plan_of(layout="hexagon", radius=radius, wrap=True)
    assert plan.stations == 3 * radius * (radius + 1) + 1
    assert set(plan.adjacency.sizes()) == {6}
    assert set(within(plan.adjacency, radius).graph.sizes()) == {plan.stations - 1}
    assert_proper(plan)


@pytest.mark.parametrize("keys", [{"rows": 1, "cols": 1}, {"layout": "hexagon", "radius": 0, "wrap": True}])
def test_a_single_station_has_every_channel(keys):
    assert nominal_sets(plan_of(**keys)) == [set(range(70))]


def test_fewer_channels_than_colours():
    plan = plan_of(channels=3)
    assert_proper(plan)
    assert sum(map(len, nominal_sets(plan))) == 21


def test_the_check_sees_a_clash_at_the_last_station():
    plan = plan_of(rows=70, cols=70)
    colours = plan.colours.copy()
    colours[-1] = colours[-2]
    assert not is_proper(colours, within(plan.adjacency, 2).graph)


@pytest.mark.parametrize("keys", [{"rows": 10**9, "cols": 10**9}, {"layout": "hexagon", "radius": 900}])
def test_too_many_stations_are_refused(keys):
    with pytest.raises(InputError, match="limit of 2,000,000"):
        plan_of(**keys)


def test_hexagonal_layouts_need_neither_polars_nor_scipy_geometry():
    code = (
        "import sys, bsemu.inputs.demand; from tests.cellplan.plans import plan_of; plan_of(); "
        "sys.exit(any(name in sys.modules for name in ('polars', 'scipy.spatial', 'scipy.sparse')))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
