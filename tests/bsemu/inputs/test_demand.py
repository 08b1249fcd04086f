from datetime import time

import pytest

from bs_agent.calls.traffic import CallTraffic
from bs_agent.flows.traffic import FlowTraffic
from bsemu.inputs.demand import read_traffic
from simclock.errors import InputError
from tests.bsemu.inputs.offered import SITES, offered
from tests.cellplan.plans import site_plan, write


@pytest.mark.parametrize(
    ("keys", "loads"),
    [
        ({}, [10, 10, 10]),
        ({"kind": FlowTraffic, "mbps": 90}, [30, 30, 30]),
        ({"load_column": "Busy"}, [3, 6, 0]),
        ({"load_column": "busy", "kind": FlowTraffic}, [3, 6, 0]),
        ({"load_column": "busy", "erlangs": 6}, [6, 12, 0]),
        ({"load_column": "busy", "load_relative": False, "erlangs": 10}, [3, 6, 0]),
        ({"load_column": "busy", "load_relative": True, "erlangs": 6}, [6, 12, 0]),
        ({"load_column": "busy", "load_relative": True, "kind": FlowTraffic, "mbps": 90}, [30, 60, 0]),
        ({"hotspot": [{"stations": ["a2", "a"], "factor": 3}]}, [30, 10, 10]),
        (
            {"hotspot": [{"stations": ["a"], "hops": 1, "factor": 3}, {"stations": ["c"], "hops": 10**9, "factor": 2}]},
            [60, 60, 20],
        ),
    ],
)
def test_steady_loads(tmp_path, keys, loads):
    assert offered(tmp_path, **keys) == [loads]


def test_a_load_file_adds_sectors_and_passes_over_filtered_rows(tmp_path):
    path = write(tmp_path, "Note;Erlangs;Station\nx;0,5;c\n;1;a\n;2;a2\n;n/a;z\n;4;b\n")
    assert offered(tmp_path, load_file=path) == [[3, 4, 0.5]]


def test_gaps_in_a_load_file_can_mean_zero(tmp_path):
    assert offered(tmp_path, load_file=write(tmp_path, "id,a\nb,2\nc,\n"), missing="zero") == [[0, 2, 0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("site,load\na,1\nb,1\nc,1\nOther,3\n", "row 5, column 'site': 'Other' is not a station"),
        ("site,load\na,1\nb,1\nc,1\nb,3\n", "row 5.*repeats row 3"),
        ("site,load\na,1\nb,1\nc,1\nB,3\n", "row 5.*repeats row 3"),
        ("site,mbps\na,1\nb,1\nc,1\n", "is a load in Mbps, not Erlangs"),
        ("site,weight,erl\na,1,1\nb,1,1\nc,1,1\n", "set traffic.load_column"),
        ("site,load\na,1\nb,-1\nc,1\n", "row 3.*negative"),
        ("site,load\na,1\nb,\nc,1\n", "row 3.*an empty cell"),
        ("site,load\na,1\n", "lacks station 'b' and 1 more"),
        ("site,up,down\na,1,2\n", r"set traffic.load_column.*\['up', 'down'\]"),
        ("who,load\nnobody,1\n", "needs a column of IDs"),
    ],
)
def test_a_broken_load_file_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        offered(tmp_path, load_file=write(tmp_path, text))


def test_a_profile_multiplies_the_load_and_repeats(tmp_path):
    loads = offered(tmp_path, [0, 7.9, 8, 16, 24], load_column="busy", profile=[0.5, 2, 0])
    assert loads == [[1.5, 3, 0], [1.5, 3, 0], [6, 12, 0], [0, 0, 0], [1.5, 3, 0]]


def test_timed_hot_spots_overlap_and_cross_midnight(tmp_path):
    spots = [
        {"stations": ["a", "a2", "b"], "factor": 2, "start": "22h", "end": "2h"},
        {"stations": ["b"], "factor": 3, "start": "13h"},
    ]
    loads = offered(tmp_path, [1, 2, 12, 13, 22, 25], profile=[0.5, 1], hotspot=spots)
    assert loads == [[10, 10, 5], [5, 5, 5], [10, 10, 10], [10, 30, 10], [20, 60, 10], [10, 10, 5]]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"load_column": "busy", "load_relative": False, "erlangs": 5}, "would have no effect.*load_relative"),
        ({"series_file": "a", "series_relative": False, "erlangs": 5}, "would have no effect.*series_relative"),
        ({"series_file": "a", "profile": [1]}, "cannot be combined"),
        ({"hotspot": [{"stations": [24], "factor": 2}]}, "there is no station '24'"),
        ({"hotspot": [{"stations": ["b"], "factor": 2, "end": "25h"}]}, "within 24h"),
        ({"load_column": "idle"}, "no column 'idle'"),
    ],
)
def test_keys_that_cannot_take_effect_are_refused(tmp_path, keys, cause):
    with pytest.raises(ValueError, match=cause):
        offered(tmp_path, **keys)


@pytest.mark.parametrize(
    ("name", "keys", "loads"),
    [
        *((name, {}, [3, 6, 0]) for name in ("erl", "Erlangs", "Traffic (Erl)", "BH_Erlang", "busyHourErl", "TCHErl")),
        ("mErl", {}, [0.003, 0.006, 0]),
        ("erl", {"erlangs": 10}, [10, 20, 0]),
        ("load", {"erlangs": 10}, [10, 20, 0]),
        ("load", {"load_relative": False}, [3, 6, 0]),
        ("erl", {"load_from_sites": False}, [10, 10, 10]),
        *((name, {}, [10, 10, 10]) for name in ("mbps", "capacity_erl", "Berlin", "overlap")),
        *((name, {"kind": FlowTraffic}, [3, 6, 0]) for name in ("Mbps", "DL traffic [Mbit/s]", "load_mbit_s")),
        ("traffic_kbps", {"kind": FlowTraffic}, [0.003, 0.006, 0]),
        ("Gb/s", {"kind": FlowTraffic}, [3000, 6000, 0]),
        ("Traffic (MB/s)", {"kind": FlowTraffic}, [24, 48, 0]),
        *((name, {"kind": FlowTraffic, "mbps": 90}, [30, 30, 30]) for name in ("erl", "backhaul_mbps", "peak_mbps")),
    ],
)
def test_the_site_lists_own_column_of_loads(tmp_path, name, keys, loads):
    assert offered(tmp_path, sites=SITES.replace("busy", name), **keys) == [loads]


@pytest.mark.parametrize(
    ("sites", "keys", "cause"),
    [
        (SITES.replace("busy", "load"), {}, "'load' names no unit: set traffic.erlangs"),
        (SITES.replace("busy", "mbps"), {"load_column": "mbps"}, "in Mbps, not Erlangs"),
        (SITES.replace("busy", "kbps"), {"kind": FlowTraffic, "load_relative": False}, "is not in Mbps"),
        (SITES.replace("busy", "erl").replace(",6", ","), {}, "row 4.*an empty cell.*traffic.missing"),
        ("site,x,y,kind,erl_2g,erl_3g\na,0,0,macro,1,2\n", {}, "set traffic.load_column to one of"),
    ],
)
def test_a_doubtful_column_of_the_site_list_is_asked_about(tmp_path, sites, keys, cause):
    with pytest.raises(InputError, match=cause):
        offered(tmp_path, sites=sites, **keys)


def test_traffic_files_may_use_the_site_lists_header_for_ids(tmp_path):
    sites = "Mast,x,y,kind\n101,0,0,macro\n102,500,0,macro\n"
    plan = site_plan(tmp_path, sites, columns={"id": "Mast"})
    loads = write(tmp_path, "Mast,erl\n102,6\n101,4\n")
    series = write(tmp_path, "time,Mast,erl\n0:00,102,6\n0:00,101,4\n", "series.csv")
    for traffic in (CallTraffic(load_file=loads), CallTraffic(series_file=series)):
        assert dict(zip(plan.ids, read_traffic(traffic, plan).demand.load, strict=True)) == {"101": 4, "102": 6}


@pytest.mark.parametrize(("start", "end"), [("22:00", "2:00"), ("22h", "02:00"), (time(22), time(2))])
def test_a_hot_spot_by_the_clock_is_on_every_day(tmp_path, start, end):
    spot = {"stations": ["a"], "factor": 2, "start": start, "end": end}
    loads = offered(tmp_path, [1, 2, 21.9, 22, 25, 26, 47], period="24h", hotspot=[spot])
    assert [row[0] for row in loads] == [20, 10, 10, 20, 20, 10, 20]
