from datetime import date, datetime, time

import pytest

from simclock.moments import elapsed_us, format_moment, parse_moment
from simclock.settings import HOUR_US


@pytest.mark.parametrize(
    ("given", "hours"),
    [
        ("90min", 1.5),
        ("1.5h", 1.5),
        ("18:00", 1),
        (" 18:30:00", 1.5),
        ("8:00", 15),
        ("24:00", 7),
        (time(17), 0),
        ("2024-03-05 8:00", 15),
        ("2024-03-04T18:00", 1),
        ("2024-03-04 24:00", 7),
        ("2024-03-04 18:00Z", 2),
        ("2024-03-04 16:00", -1),
        (date(2024, 3, 5), 7),
        (datetime(2024, 3, 4, 18), 1),
    ],
)
def test_moments_count_from_the_start(given, hours):
    moment = parse_moment(given)
    assert elapsed_us(moment, datetime.fromisoformat("2024-03-04 17:00+01:00"), "key") == hours * HOUR_US
    assert parse_moment(format_moment(moment)) == moment


@pytest.mark.parametrize("given", ["18", 1800, "25:00", "01/02/2024 18:00", "04.03.2024", "2024-13-01", "soon"])
def test_other_text_is_refused(given):
    with pytest.raises(ValueError, match="is not a"):
        parse_moment(given)
