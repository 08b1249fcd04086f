"""The largest demand that is accepted."""

from simclock.errors import InputError

MAX_LEVELS = 50_000_000


def check_levels(curves: int, steps: int, source: str) -> None:
    if curves * steps > MAX_LEVELS:
        raise InputError(f"{source}: {curves:,} curves of {steps:,} steps pass the limit of {MAX_LEVELS:,} values")
