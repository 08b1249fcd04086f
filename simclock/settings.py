"""The base of every settings model, and durations with units."""

import re
from decimal import Decimal
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, WithJsonSchema

SECOND_US = 1_000_000
MINUTE_US = 60 * SECOND_US
HOUR_US = 60 * MINUTE_US
DAY_US = 24 * HOUR_US
LONGEST_US = 3650 * DAY_US

_UNITS_US = {"d": DAY_US, "h": HOUR_US, "min": MINUTE_US, "s": SECOND_US, "ms": 1000, "us": 1}
_SPELLINGS = {"day": "d", "days": "d", "hr": "h", "hour": "h", "hours": "h", "m": "min", "mins": "min"}
_SPELLINGS |= {"minute": "min", "minutes": "min", "sec": "s", "second": "s", "seconds": "s"}
_TERM = r"(\d+\.?\d*|\.\d+)\s*([a-z]+)\s*"


class Settings(BaseModel):
    """Settings are immutable, and refuse unknown keys and numbers that are not finite."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


def parse_duration(text: object) -> int:
    """Turn text such as "90s" or "1h30min" into microseconds."""
    spelled = str(text).strip().lower()
    if spelled == "0":
        return 0
    if clock := re.fullmatch(r"(\d{1,2}):(\d\d)(?::(\d\d))?", spelled):
        since_midnight = format_duration(parse_duration("{}h{}min{}s".format(*clock.groups("0"))))
        raise ValueError(
            f'{text!r} is not a duration: write "{since_midnight}" for the time from 00:00 until then, '
            "less the time of day at which the run starts if it follows a series"
        )
    terms = [(number, _SPELLINGS.get(unit, unit)) for number, unit in re.findall(_TERM, spelled)]
    if not re.fullmatch(f"({_TERM})+", spelled) or any(unit not in _UNITS_US for _, unit in terms):
        raise ValueError(
            f"{text!r} is not a duration: give a number, zero or more, with a unit ({', '.join(_UNITS_US)}), "
            'such as "3min"'
        )
    time_us = round(sum(Decimal(number) * _UNITS_US[unit] for number, unit in terms))
    if time_us > LONGEST_US:
        raise ValueError(f"{text!r} is longer than the limit of {format_duration(LONGEST_US)}")
    return time_us


def format_duration(time_us: int) -> str:
    """Write microseconds in the largest unit that loses nothing."""
    if time_us == 0:
        return "0s"
    unit = next(unit for unit, size in _UNITS_US.items() if time_us % size == 0 and time_us != DAY_US * (unit == "d"))
    return f"{time_us // _UNITS_US[unit]}{unit}"


# Written as text with a unit, held as whole microseconds.
Duration = Annotated[
    int,
    BeforeValidator(parse_duration),
    PlainSerializer(format_duration, return_type=str),
    WithJsonSchema({"type": "string", "examples": ["20ms", "3min", "24h"]}),
]
PositiveDuration = Annotated[Duration, Field(gt=0)]


def duration(text: str) -> int:
    """Declare the default of a `Duration` field, as users would write it."""
    return Field(default=text)  # type: ignore[return-value]
