import pytest

from simclock.errors import InputError
from tests.bsemu.inputs.offered import InTotal, PerStation, offered
from tests.cellplan.plans import write


@pytest.mark.parametrize(
    ("keys", "loads"),
    [
        ({}, [10, 10, 10]),
        ({"kind": InTotal}, [30, 30, 30]),
        ({"load_column": "Busy"}, [3, 6, 0]),
        ({"load_column": "busy", "kind": InTotal}, [3, 6, 0]),
        ({"load_column": "busy", "load_relative": True, "erlangs": 6}, [6, 12, 0]),
        ({"load_column": "busy", "load_relative": True, "kind": InTotal}, [30, 60, 0]),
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
        ("site,load\na,1\nb,1\nc,1\nTotal,3\n", "row 5, column 'site': 'Total' is not a station"),
        ("site,load\na,1\nb,1\nc,1\nb,3\n", "row 5.*repeats row 3"),
        ("site,load\na,1\nb,-1\nc,1\n", "row 3.*negative"),
        ("site,load\na,1\nb,\nc,1\n", "row 3.*an empty cell"),
        ("site,load\na,1\n", "lacks station 'b' and 1 more"),
        ("site,up,down\na,1,2\n", r"set traffic.load_column.*\['up', 'down'\]"),
        ("who,load\na,1\n", "needs a column of IDs"),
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
        ({"load_column": "busy", "erlangs": 5}, "would have no effect.*load_relative"),
        ({"series_file": "a", "series_relative": False, "erlangs": 5}, "would have no effect.*series_relative"),
        ({"load_relative": True}, "needs traffic.load_column"),
        ({"series_column": "x"}, "needs traffic.series_file"),
        ({"series_file": "a", "profile": [1]}, "cannot be combined"),
        ({"period": "1h"}, "period needs"),
        ({"hotspot": [{"stations": [24], "factor": 2}]}, "there is no station '24'"),
        ({"hotspot": [{"stations": ["b"], "factor": 2, "end": "25h"}]}, "within 24h"),
        ({"load_column": "idle"}, "no column 'idle'"),
    ],
)
def test_keys_that_cannot_take_effect_are_refused(tmp_path, keys, cause):
    with pytest.raises(ValueError, match=cause):
        offered(tmp_path, kind=PerStation, **keys)
