from datetime import date, time

import pytest
import xlsxwriter

from simclock.errors import InputError
from tests.bsemu.inputs.offered import InTotal, offered
from tests.cellplan.plans import write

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
    assert sum(series(tmp_path, WHOLE, [2], series_relative=False, kind=InTotal)[0]) == pytest.approx(40)


@pytest.mark.parametrize("text", [WIDE, LONG], ids=["wide", "long"])
def test_a_series_per_station(tmp_path, text):
    assert series(tmp_path, text, series_relative=False) == [[2, 0, 1], [4, 2, 0], [2, 0, 1]]
    assert series(tmp_path, text, [0, 1], erlangs=4) == [[4, 0, 2], [8, 4, 0]]
    assert series(tmp_path, text, [0, 1], kind=InTotal) == [[30, 0, 15], [60, 30, 0]]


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
        ("when,load\n0:00,1\n", {}, "set traffic.series_time_column"),
        ("month,day,hour,load\n1,31,23,1\n2,1,0,1\n", {}, "give whole dates"),
        ("hour,load\n0,0\n", {}, "every value is zero"),
        (WIDE.replace(",z", ",y"), {}, "'y' is not a station"),
        (WIDE.replace(",z", ",b"), {}, "'b' appears twice"),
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
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Date", "Time", "Users"])
        sheet.write_column(
            1, 0, [date(2024, 2, 29), date(2024, 3, 1), date(2024, 3, 1)], book.add_format({"num_format": "d/m/yy"})
        )
        sheet.write_column(1, 1, [time(23), time(0), time(1)], book.add_format({"num_format": "hh:mm"}))
        sheet.write_column(1, 2, [10, 20, 40])
    assert offered(tmp_path, range(4), series_file=tmp_path / "a.xlsx") == series(tmp_path, WHOLE, range(4))
