import json

import pytest

from cellplan.names import stations_named
from simclock.errors import InputError
from tests.cellplan.plans import as_csv, assert_proper, city, edges, loads_of, named_edges, plan_of, site_plan, write

TOWN = """radio,net,cell,lng,lat,load
LTE,2,a,9.00,45.00,1
LTE,02,a2,9.00,45.000000000000004,2
GSM,2,b,9.01,45.00,4
LTE,1,c,9.00,45.01,8
LTE,2,d,9.012,45.012,16
"""
AREA = {"west": 8, "south": 44, "east": 9.005, "north": 46}


def test_sectors_at_one_place_are_one_site_and_their_loads_add_up(tmp_path):
    plan = site_plan(tmp_path, TOWN)
    assert plan.ids.tolist() == ["a", "b", "c", "d"]
    assert loads_of(plan).tolist() == [3, 4, 8, 16]
    assert named_edges(plan) == {"a-b", "a-c", "b-c", "b-d", "c-d"}
    assert stations_named(plan, ["d", "a2"], "key").tolist() == [3, 0]
    assert "4 of 5 rows became stations; 1 joined" in plan.notes[0]


@pytest.mark.parametrize(
    ("header", "keys"),
    [
        ("SITE_ID,LONGITUDE,LATITUDE", {}),
        ("tower_id,Lon (deg),Lat (deg)", {}),
        ("code,X,Y", {"columns": {"id": "CODE", "lon": "x", "lat": "y"}}),
    ],
)
def test_columns_by_usual_or_given_names(tmp_path, header, keys):
    plan, usual = site_plan(tmp_path, TOWN.replace("cell,lng,lat", header), **keys), site_plan(tmp_path, TOWN)
    assert plan.ids.tolist() == usual.ids.tolist()
    assert (plan.positions == usual.positions).all()


@pytest.mark.parametrize(
    ("keys", "ids"),
    [
        ({"where": {"Radio": "lte"}}, "a c d"),
        ({"where": {"radio": "LTE", "net": 2}}, "a d"),
        ({"where": {"cell": ["b", "a2"]}}, "a2 b"),
        ({"area": AREA}, "a c"),
        ({"area": AREA | {"west": 9.005, "east": -170}}, "b d"),
        ({"merge_within_m": 800}, "a c d"),
    ],
)
def test_filters(tmp_path, keys, ids):
    assert site_plan(tmp_path, TOWN, **keys).ids.tolist() == ids.split()


def test_a_broken_row_that_is_filtered_out_does_no_harm(tmp_path):
    plan = site_plan(tmp_path, TOWN + "NR,2,e,,,\n", where={"radio": "LTE"})
    with pytest.raises(InputError, match="key: station 'e' is left out"):
        stations_named(plan, ["e"], "key")
    with pytest.raises(InputError, match="key: there is no station 'z'"):
        stations_named(plan, ["z"], "key")


def test_merging_does_not_run_along_a_street(tmp_path):
    plan = site_plan(tmp_path, as_csv([(40 * site, 0) for site in range(6)]), merge_within_m=50)
    assert plan.positions[:, 0].tolist() == [0, 80, 160]
    assert plan.rows.station.tolist() == [0, 0, 1, 1, 2, 2]


def test_ids_stay_text_and_repeats_are_numbered(tmp_path):
    names = ["<b>x</b>", "=1+1", 'a"b', "007", "007", "007#2", ""]
    plan = site_plan(tmp_path, "id,x,y\n" + "".join(f"{name},{100 * at},0\n" for at, name in enumerate(names)))
    assert plan.ids.tolist() == ["007", "007#3", "007#2", "<b>x</b>", "=1+1", 'a"b', "#2"]
    assert "'007#3' is the first of 2" in plan.notes[1]


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        (TOWN.replace("45.01,", "145.01,"), {}, "row 5, column 'lat': '145.01' is not a latitude"),
        (TOWN.replace("9.01,", ","), {}, "row 4, column 'lng': an empty cell"),
        (
            TOWN.replace(",d,", ",b,"),
            {"columns": {"id": "cell"}},
            "row 6.*'b' is also the ID of row 4, at another place",
        ),
        (TOWN.replace(",d,", ",,"), {"columns": {"id": "cell"}}, "row 6.*not an ID"),
        (TOWN.replace(",d,", f",{'d' * 101},"), {}, "row 6.*100 characters"),
        (TOWN.replace("load", "latitude"), {}, "set network.columns.lat to one of"),
        (TOWN.replace("lng", "e"), {}, "needs the columns lat and lon"),
        (TOWN, {"columns": {"lat": "lat", "x": "lng"}}, "only one of"),
        (TOWN, {"where": {"radio": "NR"}}, r"leaves no row.*\['LTE', 'GSM'\]"),
        (TOWN, {"area": AREA | {"north": 44.5}}, "leaves no row.*north = 45.012"),
        ("q,r\n0,0.5\n", {}, "row 2.*whole number"),
    ],
)
def test_a_broken_list_names_the_cause(tmp_path, text, keys, cause):
    with pytest.raises(InputError, match=cause):
        site_plan(tmp_path, text, **keys)


def test_outliers_and_regions_are_pointed_out(tmp_path):
    plan = site_plan(tmp_path, TOWN + "LTE,2,null,0,0,1\nLTE,2,e,9,46.012,1\nLTE,2,f,9,46.02,1\n")
    assert "2 separate regions" in plan.notes[1]
    assert "'e' with 1 more, 111 km" in plan.notes[1]
    assert "(1): 'null', 4,9" in plan.notes[2]


def test_the_longest_edge_can_be_set(tmp_path):
    assert named_edges(site_plan(tmp_path, TOWN, max_edge_m=1000)) == {"a-b", "c-d"}


def test_axial_cells_give_the_rhombus_itself(tmp_path):
    plan = site_plan(tmp_path, as_csv([(q - 3, r - 9) for r in range(7) for q in range(7)], "q,r"))
    assert edges(plan.adjacency) == edges(plan_of().adjacency)
    assert plan.colours.max() == 6
    assert_proper(plan)


def test_geojson_gives_the_same_plan_as_a_table(tmp_path):
    rows = [line.split(",") for line in TOWN.splitlines()[1:]]
    features = [
        {
            "id": cell,
            "geometry": {"type": "Point", "coordinates": [float(east), float(north), 30]},
            "properties": {"load": int(load), "lat": None},
        }
        for _, _, cell, east, north, load in rows
    ]
    plan, usual = (site_plan(tmp_path, json.dumps({"features": features}), "a.geojson"), site_plan(tmp_path, TOWN))
    assert (plan.positions == usual.positions).all()
    assert dict(zip(plan.ids, loads_of(plan), strict=True)) == {"a": 3, "b": 4, "c": 8, "d": 16}
    features[1]["geometry"] = {"type": "LineString", "coordinates": [[0, 0], [1, 1]]}
    with pytest.raises(InputError, match="feature 2: the geometry is not a point"):
        site_plan(tmp_path, json.dumps({"features": features}), name="a.geojson")


@pytest.mark.parametrize("header", ["from,to", "Cell,Neighbour", "site_a,site_b"])
def test_pairs_replace_the_triangulation(tmp_path, header):
    pairs = write(tmp_path, f"{header}\na2,d\nd,a\nb,d\nc,d\na,a2\n")
    assert named_edges(site_plan(tmp_path, TOWN, adjacent_file=pairs, where={"radio": "LTE"})) == {"a-d", "c-d"}


def test_a_first_pair_is_not_lost_as_a_header(tmp_path):
    with pytest.raises(InputError, match='put the header "from,to"'):
        plan_of(layout="sites", adjacent_file=write(tmp_path, "1,2\n3,4\n"))


def test_pairs_need_no_coordinates(tmp_path):
    pairs = write(tmp_path, "source,target,weight\nn,e,1\ne,s,1\nu,v,1\n")
    assert named_edges(plan_of(layout="sites", adjacent_file=pairs)) == {"e-n", "e-s", "u-v"}
    plan = site_plan(tmp_path, "site,load\nv,1\nu,2\ns,3\ne,4\nn,5\nw,6", adjacent_file=pairs)
    assert plan.ids.tolist() == list("ensuvw")
    assert loads_of(plan).tolist() == [4, 5, 3, 2, 1, 6]
    assert plan.adjacency.sizes().tolist() == [2, 1, 1, 1, 1, 0]
    with pytest.raises(InputError, match="row 2, column 'source': 'n' is not a station"):
        site_plan(tmp_path, TOWN, adjacent_file=pairs)


def test_too_many_adjacent_stations_are_refused(tmp_path):
    pairs = write(tmp_path, "from,to\n" + "".join(f"hub,{leaf}\n" for leaf in range(251)))
    with pytest.raises(InputError, match="'hub' is adjacent to 251"):
        plan_of(layout="sites", adjacent_file=pairs)


def test_a_list_longer_than_one_batch_is_read_whole(tmp_path):
    plan = site_plan(tmp_path, as_csv(city(1500)), order="file", merge_within_m=0)
    assert (plan.positions == city(1500)).all()


def test_letter_case_counts_only_between_rival_ids(tmp_path):
    plan = site_plan(tmp_path, "id,q,r\nab,0,0\nAB,1,0\nc,2,0\n")
    assert stations_named(plan, ["AB", "ab", "C"], "key").tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="no station 'Ab'"):
        stations_named(plan, ["Ab"], "key")
