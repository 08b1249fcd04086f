from datetime import date, time

import pytest
import xlsxwriter

from bs_agent.calls.traffic import CallTraffic
from bs_agent.flows.traffic import FlowTraffic
from bsemu.inputs.demand import read_traffic
from simclock.errors import InputError
from simclock.moments import format_moment
from tests.bsemu.inputs.offered import SITES, offered
from tests.cellplan.plans import plan_of, write

WHOLE = "time,users\n2024-03-01 01:00,40\n2024-02-29 23:00,10\n2024-03-01 00:00,20\n"
WIDE = "hour,C,a,a2,b,z,remark\n0,1,1,1,0,50,calm\n1,0,2,2,2,\n"
LONG = "site,date,time,load\n" + "".join(
    f"{site},{when},{load}\n"
    for when, loads in (("28/02/2023,23:00", "1 1 1 0 50"), ("01/03/2023,00:00", "0 2 2 2"))
    for site, load in zip(["c", "a", "a2", "b", "z"], loads.split(), strict=False)
)


def series(folder, text, hours=(0, 1, 2), **keys):
    return offered(folder, hours, series_file=write(folder, text), **keys)


def at_first_station(loads):
    return [row[0] for row in loads]


def test_the_peak_is_the_chosen_load_and_the_series_repeats(tmp_path):
    assert at_first_station(series(tmp_path, WHOLE, [0, 0.99, 1, 2, 2.99, 3], erlangs=8)) == [2, 2, 4, 8, 8, 2]


def test_a_run_can_start_within_a_step(tmp_path):
    loads = series(tmp_path, WHOLE, [0, 0.5, 1.5, 2.5, 3], erlangs=8, series_start="90min")
    assert at_first_station(loads) == [4, 8, 2, 4, 4]


def test_one_series_shapes_the_stations_own_loads(tmp_path):
    assert series(tmp_path, WHOLE, [1, 2], load_column="busy") == [[1.5, 3, 0], [3, 6, 0]]


def test_an_unscaled_series_stands_for_the_services_own_key(tmp_path):
    assert series(tmp_path, WHOLE, [2], series_relative=False) == [[40, 40, 40]]
    assert sum(series(tmp_path, WHOLE, [2], series_relative=False, kind=FlowTraffic)[0]) == pytest.approx(40)


@pytest.mark.parametrize("text", [WIDE, LONG], ids=["wide", "long"])
def test_a_series_per_station(tmp_path, text):
    assert series(tmp_path, text, series_relative=False) == [[2, 0, 1], [4, 2, 0], [2, 0, 1]]
    assert series(tmp_path, text, [0, 1], erlangs=4) == [[4, 0, 2], [8, 4, 0]]
    assert series(tmp_path, text, [0, 1], kind=FlowTraffic, mbps=90) == [[30, 0, 15], [60, 30, 0]]


@pytest.mark.parametrize(("missing", "second"), [("zero", [0, 3, 0]), ("hold", [1, 3, 0])])
def test_gaps(tmp_path, missing, second):
    text = "hour,site,load\n0,a,1\n0,b,2\n1,b,3\n0,c,NaN\n"
    assert series(tmp_path, text, [0, 1], missing=missing, series_relative=False) == [[1, 2, 0], second]


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        (WHOLE + "2024-03-01T00:00,5\n", {}, "row 5.*repeats row 4"),
        (WHOLE + "2024-03-01 02:00,\n", {}, "row 5.*an empty cell.*traffic.missing"),
        (WHOLE + "03:00,1\n", {}, "row 5.*from the first row"),
        (WHOLE, {"series_start": "3h"}, "past the series' end, at 3h"),
        ("hour,up,down\n0,1,2\n", {}, r"set traffic.series_column.*\['up', 'down'\]"),
        ("date,time\n2024-03-01,0:00\n", {}, "has no column for the traffic"),
        ("when,load\n0:00,1\n", {}, "set traffic.series_time_column"),
        ("month,day,hour,load\n1,31,23,1\n2,1,0,1\n", {}, "give whole dates"),
        ("hour,load\n0,0\n", {}, "every value is zero"),
        (WIDE.replace(",z", ",y"), {}, "'y' is not a station"),
        (WIDE.replace(",z", ",b"), {}, "'b' appears twice"),
        (WIDE.replace(",z", ",B"), {}, "'b' appears twice"),
        (LONG + "B,01/03/2023,00:00,1\n", {}, "row 11.*repeats row 10"),
        (WHOLE, {}, "'users' names no unit: set traffic.erlangs"),
        (WIDE, {}, "names no unit.*series_relative = false"),
        (WHOLE.replace("users", "kbps"), {}, "in Mbps, not Erlangs"),
        (WHOLE, {"series_start": "2024-02-29"}, "before the series' start"),
        (WHOLE, {"series_start": "2024-03-01 00:00Z"}, "has no time zone"),
        ("hour,erl\n0,1\n", {"series_start": "2024-03-01"}, "a date needs a traffic.series_file with dates"),
        ("time,erl\n23:00,1\n00:00,2\n01:00,3\n", {}, "seems to run past midnight"),
        (WIDE, {"load_column": "busy"}, "has a series per station"),
        (LONG.replace("z,", "y,"), {}, "row 6.*'y' is not a station"),
        (LONG.replace("c,01/03/2023,00:00,0\n", ""), {}, "no row for station 'c'"),
        ("hour,a,b\n0,1,1\n", {}, "lacks station 'c'"),
    ],
)
def test_a_broken_series_names_the_cause(tmp_path, text, keys, cause):
    with pytest.raises(InputError, match=cause):
        series(tmp_path, text, **keys)


def test_a_workbook_with_dates_and_times_apart(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["Date", "Time", "Users"])
        sheet.write_column(
            1, 0, [date(2024, 2, 29), date(2024, 3, 1), date(2024, 3, 1)], workbook.add_format({"num_format": "d/m/yy"})
        )
        sheet.write_column(1, 1, [time(23), time(0), time(1)], workbook.add_format({"num_format": "hh:mm"}))
        sheet.write_column(1, 2, [10, 20, 40])
    assert offered(tmp_path, range(4), series_file=tmp_path / "a.xlsx", erlangs=8, series_start="2024-03-01") == series(
        tmp_path, WHOLE, range(1, 5), erlangs=8
    )


def test_a_series_that_names_its_unit_is_taken_as_it_is_unless_a_peak_is_set(tmp_path):
    text = WHOLE.replace("users", "Traffic (Erl)")
    assert at_first_station(series(tmp_path, text)) == [10, 20, 40]
    assert at_first_station(series(tmp_path, text, erlangs=10)) == [2.5, 5, 10]
    in_kbps = series(tmp_path, "hour,users,kbps\n0,1,3000\n1,1,6000\n", [0, 1], kind=FlowTraffic)
    assert in_kbps == [[1, 1, 1], [2, 2, 2]]


def test_the_site_lists_loads_take_the_shape_of_one_series_and_give_way_to_a_series_per_station(tmp_path):
    sites = SITES.replace("busy", "erl")
    assert series(tmp_path, WHOLE, [1, 2], sites=sites) == [[1.5, 3, 0], [3, 6, 0]]
    assert series(tmp_path, LONG.replace("load", "erl"), [0], sites=sites) == [[2, 0, 1]]


def test_a_series_is_scaled_to_its_busiest_hour_and_not_to_a_spike(tmp_path):
    text = "minute,users\n0,1\n10,100\n12,1\n70,10\n100,30\n130,0\n"
    assert at_first_station(series(tmp_path, text, [0.18, 1.5, 2], erlangs=10)) == [50, 5, 15]
    assert at_first_station(series(tmp_path, text, [0.18, 1.5, 2], erlangs=10, series_peak_span="0s")) == [10, 1, 3]


@pytest.mark.parametrize("missing", ["refuse", "hold", "zero"])
def test_an_id_in_two_letter_cases_is_one_station(tmp_path, missing):
    text = "hour,site,erl\n0,A,1\n0,a2,2\n0,b,4\n0,c,5\n1,a,1\n1,A2,2\n1,B,4\n1,c,5\n"
    assert series(tmp_path, text, [0, 1], missing=missing) == [[3, 4, 5]] * 2


@pytest.mark.parametrize(
    ("column", "start"),
    [
        ("time|2024-03-04 17:00|2024-03-04 18:00", "2024-03-04 17:00"),
        ("time|2024-03-04T17:00-05:00|2024-03-04T18:00-05:00", "2024-03-04 17:00-05:00"),
        ("time|04.03.2024 17:00|04.03.2024 18:00", "2024-03-04 17:00"),
        ("time|202403041700|202403041800", "2024-03-04 17:00"),
        ("time|45355.708333|45355.75", "2024-03-04 17:00"),
        ("time|1709571600|1709575200", "2024-03-04 17:00+00:00"),
        ("date,hour|2024-03-04,17|2024-03-04,18", "2024-03-04 17:00"),
        ("time|03/04/2024 17:00|03/04/2024 18:00", "17:00"),
        ("time|03/14/2024 17:00|03/14/2024 18:00", "2024-03-14 17:00"),
        ("time|14/03/2024 17:00|14/03/2024 18:00", "2024-03-14 17:00"),
        ("time|5:00 PM|6:00 PM", "17:00"),
        ("hour|17|18", "17:00"),
    ],
)
def test_a_series_keeps_its_own_time(tmp_path, column, start):
    path = write(tmp_path, "{},erl\n{},1\n{},2\n".format(*column.split("|")))
    assert format_moment(read_traffic(CallTraffic(series_file=path), plan_of()).start) == start
    assert offered(tmp_path, series_file=path, series_start="18:00") == [[2, 2, 2]]


@pytest.mark.parametrize(
    ("times", "hours"),
    [
        ({"start": "18:00", "end": "20:00"}, [0, 23, 24]),
        ({"start": "23:00", "end": "1:00"}, [4, 5, 28, 29]),
        ({"start": "2024-03-05 18:00", "end": "19:00"}, [23]),
        ({"start": "2024-03-06 15:00"}, [44, 45]),
        ({"start": "3h", "end": "4h"}, [3]),
    ],
)
def test_a_hot_spot_in_a_series_own_time(tmp_path, times, hours):
    """The series has two days from 17:00, and the run starts at 19:00."""
    text, spot = "time,erl\n2024-03-04 17:00,1\n2024-03-05 17:00,1\n", {"stations": ["a"], "factor": 2, **times}
    loads = at_first_station(series(tmp_path, text, range(46), series_start="19:00", hotspot=[spot]))
    assert [hour for hour, load in enumerate(loads) if load == 2] == hours
