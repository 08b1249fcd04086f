import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simclock.settings import LONGEST_US, format_duration, parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"), [("3min", 180), ("1h 30 MIN", 5400), (".5s", 0.5), ("2 days", 172800), (0, 0)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds * 10**6


@pytest.mark.parametrize("text", [180, "-1s", "1,5h", "3 weeks", "h", "", "99999d"])
def test_what_is_no_duration_is_quoted_back(text):
    with pytest.raises(ValueError, match=repr(text)):
        parse_duration(text)


@settings(derandomize=True)
@given(st.integers(0, LONGEST_US))
def test_writing_loses_nothing(time_us):
    assert parse_duration(format_duration(time_us)) == time_us
