"""Moments: a time since the run's start, a time of day, or a date and time."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from simclock.errors import InputError
from simclock.settings import DAY_US, format_duration, parse_duration

ClockTime = time | datetime
MIDNIGHT = time()

_MICROSECOND = timedelta(microseconds=1)
_ANY_DAY = datetime(2000, 1, 1)


def parse_moment(given: object) -> int | ClockTime:
    """Read "90min" as microseconds, "18:00" as a time, and "2024-03-04 18:00" as a date and time."""
    text = re.sub(r"(^|[ T])(\d:)", r"\g<1>0\2", " ".join(str(given).upper().split()))
    if not re.search(r"\d[:/-]\d|\.\d+\.", text):
        return parse_duration(given)
    text, days = re.subn(r"(?<![:+-])24:00(:00)?$", "00:00", text)
    with suppress(ValueError, OverflowError):
        if re.fullmatch(r"\d\d:[\d:.]+", text):
            return time.fromisoformat(text)
        return datetime.fromisoformat(text) + timedelta(days)
    raise ValueError(f'{given!r} is not a time such as "18:00", "2024-03-04 18:00" or "90min"')


def format_moment(moment: int | ClockTime) -> str:
    if isinstance(moment, int):
        return format_duration(moment)
    return moment.isoformat(timespec="auto" if moment.second or moment.microsecond else "minutes").replace("T", " ")


# Written as text. A time since the run's start is held as whole microseconds.
Moment = Annotated[
    int | ClockTime,
    PlainValidator(parse_moment),
    PlainSerializer(format_moment, return_type=str),
    WithJsonSchema({"type": "string", "examples": ["90min", "18:00", "2024-03-04 18:00"]}),
]


def elapsed_us(moment: int | ClockTime, start: ClockTime, key: str, earliest_us: int = 0) -> int:
    """How long after `start` the setting `key` is. A time of day is the first such from `earliest_us` on."""
    if isinstance(moment, int):
        return moment
    if isinstance(moment, time):
        return earliest_us + (time_of_day_us(moment) - time_of_day_us(start) - earliest_us) % DAY_US
    if not isinstance(start, datetime):
        raise InputError(
            f"{key}: a date needs a traffic.series_file with dates, and traffic.series_day_first if they can be read "
            f'two ways. Or give a time of day, such as "{moment:%H:%M}".'
        )
    if moment.tzinfo and not start.tzinfo:
        raise InputError(f"{key}: the series has no time zone, so leave it out of {format_moment(moment)}")
    return (moment.replace(tzinfo=moment.tzinfo or start.tzinfo) - start) // _MICROSECOND


def time_of_day_us(clock: ClockTime) -> int:
    return timedelta(hours=clock.hour, minutes=clock.minute, seconds=clock.second) // _MICROSECOND + clock.microsecond


def clock_after(start: ClockTime, time_us: int) -> ClockTime:
    if isinstance(start, datetime):
        return start + time_us * _MICROSECOND
    return (datetime.combine(_ANY_DAY, start, UTC) + time_us * _MICROSECOND).time()


def describe_time(start: ClockTime, time_us: int) -> str:
    """The clock's time for a message. Without dates, the days after the first are counted."""
    day = 0 if isinstance(start, datetime) else (time_of_day_us(start) + time_us) // DAY_US
    return format_moment(clock_after(start, time_us).replace(microsecond=0)) + f" on day {day + 1}" * (day > 0)
