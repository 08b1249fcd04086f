"""Files in the shapes that operators' reporting tools and spreadsheets give them."""

import pytest

from tests.bsemu.inputs.offered import offered
from tests.cellplan.plans import write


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
