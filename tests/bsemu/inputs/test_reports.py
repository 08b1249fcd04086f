"""Files in the shapes that operators' reporting tools and spreadsheets give them."""

from itertools import permutations

import pytest

from bs_agent.calls.traffic import CallTraffic
from bsemu.inputs.demand import read_traffic
from simclock.errors import InputError
from tests.bsemu.inputs.offered import offered
from tests.cellplan.plans import site_plan, write


def series(folder, text, hours=(0, 1), **keys):
    return offered(folder, hours, series_file=write(folder, text), **keys)


@pytest.mark.parametrize(
    "cell",
    [
        "{:02}:00-{:02}:00",
        "{}:00 - {}:00",
        "{:02}:00:00-{:02}:00:00",
        "14.03.2024 {:02}:00-{:02}:00",
        "2024-03-14 {}:00 to 2024-03-14 {}:00",
        "{}:00 AM - {}:00 AM",
        "2024-03-14 {:02}:00-09:00",
    ],
)
def test_an_interval_is_read_as_its_start_and_a_time_zone_is_not_an_interval(tmp_path, cell):
    text = "time,erl\n" + "".join(f"{cell.format(hour, hour + 1)},{hour}\n" for hour in (8, 9, 10))
    assert series(tmp_path, text, (0, 1, 2), series_start="09:00") == [[9] * 3, [10] * 3, [8] * 3]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",a2,,,macro,5", "row 3.*neither an ID nor coordinates.*merged"),
        (",a2,,,,5", "row 3.*neither an ID nor coordinates"),
        (",,,,macro,", "row 3.*neither an ID nor coordinates"),
        ("a,a2,,,macro,5", "row 3.*has coordinates in another row"),
        ("new,n1,,,macro,5", "row 3.*load of a row without coordinates"),
    ],
)
def test_a_row_without_a_place_cannot_take_its_load_away(tmp_path, row, cause):
    sites = "site,cell,x,y,kind,erl\na,a1,0,0,macro,4\n{}\nb,b1,500,0,macro,6\n"
    with pytest.raises(InputError, match=cause):
        offered(tmp_path, sites=sites.format(row))
    assert offered(tmp_path, sites=sites.format("new,n1,,,macro,0")) == [[4, 6]]


SECTORS = "Site ID,Cell Name,x,y,kind\na,a1,0,0,macro\na,a2,0,0,macro\nb,b1,500,0,macro\n"


@pytest.mark.parametrize(
    "text",
    [
        "Site ID,Cell Name,erl\na,a1,3\na,a2,4\nb,b1,5",
        "Site ID,Sector,Traffic\na,1,3\na,2,4\na,Total,7\nb,1,5",
        "site,erl\n,-\na,7\nb,5",
        "BTS,erl\na,7\nb,5\nTotal,12",
        "Region,Site,erl\nnorth,a,7\nnorth,b,5\nTotal,,12",
        "site,Traffic\n,mErl\na,7000\nb,5000",
    ],
)
def test_loads_as_reports_give_them(tmp_path, text):
    assert offered(tmp_path, sites=SECTORS, load_file=write(tmp_path, text)) == [[7, 5]]


@pytest.mark.parametrize(
    "text",
    [
        "time,Site ID,Cell Name,erl\n0:00,a,a1,3\n0:00,a,a2,4\n0:00,b,b1,5\nTotal,,,12",
        "time,eNodeB Name,erl\n0:00,a,7\n0:00,b,5\n0:00,Total,12",
        "time,site,Traffic\nhh:mm,,[Erl]\n0:00,a,7\n0:00,b,5",
        "time,a,b,Total\n,Erl,Erl,Erl\n0:00,7,5,12\nSum,7,5,12",
    ],
)
def test_series_as_reports_give_them(tmp_path, text):
    assert series(tmp_path, text, (0,), sites=SECTORS) == [[7, 5]]


def test_numbers_are_taken_for_stations_only_where_times_repeat(tmp_path):
    sites = "site,x,y,kind\n1,0,0,macro\n2,500,0,macro\n"
    assert series(tmp_path, "time,BTS,erl\n0:00,1,7\n0:00,2,5", (0,), sites=sites) == [[7, 5]]
    assert series(tmp_path, "time,alarms,erl\n0:00,1,7\n1:00,2,5", sites=sites) == [[7, 7], [5, 5]]


def test_the_total_of_the_network_is_shared_between_its_stations(tmp_path):
    assert series(tmp_path, "time,Total Traffic (Erl)\n17:00,30\n18:00,60") == [[10] * 3, [20] * 3]


def test_the_hour_that_summer_time_repeats(tmp_path):
    text = "time,erl\n27.10.2024 02:00{},4\n27.10.2024 02:00{},2"
    with pytest.raises(InputError, match=r"repeats row 2\. If summer time ends"):
        series(tmp_path, text.format("", ""))
    assert series(tmp_path, text.format("+02:00", "+01:00")) == [[4] * 3, [2] * 3]


def test_the_sum_of_sectors_does_not_depend_on_their_order(tmp_path):
    plan, sums = site_plan(tmp_path, "site,x,y\na,0,0"), set()
    for rows in permutations(["a,1,0.1", "a,2,0.2", "a,3,0.3"]):
        file = write(tmp_path, "\n".join(["site,sector,erl", *rows]))
        sums.add(read_traffic(CallTraffic(load_file=file), plan).demand.load[0])
    assert len(sums) == 1


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("load_file", "site,erl\na,7\nb,5\nnew,{}"),
        ("series_file", "time,site,erl\n0:00,a,7\n0:00,b,5\n0:00,new,{}"),
        ("series_file", "time,a,b,new\n,Erl,Erl,Erl\n0:00,7,5,{}"),
    ],
)
def test_a_site_without_a_place_cannot_have_traffic_in_another_file(tmp_path, key, text):
    sites = SECTORS + "new,n1,,,macro"
    assert offered(tmp_path, sites=sites, **{key: write(tmp_path, text.format(0))}) == [[7, 5]]
    with pytest.raises(InputError, match="load of a row without coordinates"):
        offered(tmp_path, sites=sites, **{key: write(tmp_path, text.format(2))})


def test_a_total_may_be_said_to_be_each_stations_load(tmp_path):
    assert series(tmp_path, "time,Total Traffic (Erl)\n17:00,30", [0], series_is_total=False) == [[30] * 3]
