"""No part of a plan depends on the order of the rows."""

import numpy as np
import pytest

from tests.cellplan.plans import city, loads_of, named_edges, plan_of, site_plan, write

RANDOM = np.random.default_rng(3)
POINTS = np.repeat(city(150) / 8, 3, axis=0) + RANDOM.integers(0, 2, (450, 2)) * 20
LOADS = RANDOM.uniform(0, 9, 450).tolist()
LISTS = {
    "sectors": ("cell,x,y,load", [f"c{at},{x},{y},{LOADS[at]}" for at, (x, y) in enumerate(POINTS)]),
    "repeated IDs": ("cell,x,y,load", [f"{at % 40 or ''},{x},{y},{LOADS[at]}" for at, (x, y) in enumerate(POINTS)]),
    "no IDs": ("x,y,load", [f"{x},{y},{LOADS[at]}" for at, (x, y) in enumerate(POINTS)]),
    "a square grid": ("lat,lon,load", [f"48.{at // 9}1,11.{at % 9}1,1" for at in range(81)]),
    "axial": ("q,r,load", [f"{at % 7},{at // 7 % 7},{LOADS[at]}" for at in range(147)]),
}


def contents(plan):
    arrays = [plan.ids, plan.positions, *plan.adjacency, plan.colours, plan.nominal]
    loads = plan.rows and loads_of(plan).tolist()
    return [array.tolist() for array in arrays], plan.aliases, loads


@pytest.mark.parametrize("kind", LISTS)
def test_a_shuffled_site_list_gives_the_same_plan(tmp_path, kind):
    header, rows = LISTS[kind]
    shuffled = np.random.default_rng(1).permutation(rows)
    first, second = (site_plan(tmp_path, "\n".join([header, *each])) for each in (rows, shuffled))
    assert contents(first) == contents(second)


def test_shuffled_and_turned_pairs_give_the_same_plan(tmp_path):
    pairs = np.random.default_rng(1).integers(0, 40, (90, 2))
    files = [
        write(tmp_path, "from,to\n" + "".join(f"n{a},n{b}\n" for a, b in each), f"{at}.csv")
        for at, each in enumerate([pairs, pairs[::-1, ::-1]])
    ]
    first, second = (plan_of(layout="sites", adjacent_file=file) for file in files)
    assert contents(first) == contents(second)


def test_ids_are_in_natural_order_unless_the_file_s_is_asked_for(tmp_path):
    text = "id,q,r\nS10,0,0\ns9,1,0\n12,2,0\nS2b,3,0\n003,4,0"
    assert site_plan(tmp_path, text).ids.tolist() == ["003", "12", "S2b", "s9", "S10"]
    plan = site_plan(tmp_path, text, order="file", merge_within_m=0)
    assert plan.ids.tolist() == ["S10", "s9", "12", "S2b", "003"]
    plan = plan_of(layout="sites", adjacent_file=write(tmp_path, "from,to\nc,a\nb,c"), order="file", merge_within_m=0)
    assert (plan.ids.tolist(), named_edges(plan)) == (["c", "a", "b"], {"a-c", "b-c"})


def test_stations_without_ids_count_from_the_south(tmp_path):
    plan = site_plan(tmp_path, "x,y\n0,500\n0,501\n900,0\n0,0")
    assert dict(zip(plan.ids, plan.positions.tolist(), strict=True)) == {"1": [0, 0], "2": [900, 0], "3": [0, 500]}
