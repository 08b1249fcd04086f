"""The clock: it cuts simulated time into windows, and paces them against the wall clock.

Where a window ends never changes a result, so its length is free to follow the speed of the machine.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from simclock.settings import SECOND_US

WINDOW_S = 0.5  # of wall time: often enough for progress, live metrics and Ctrl-C
FEWEST_EVENTS = 200
TRACED_EVENTS = 250_000  # a window's trace is held in memory
_GROWTH = 4  # a quick window may have been a quiet one, so the next is not much longer

Now = Callable[[], float]


@dataclass(frozen=True)
class Timetable:
    """The simulated times at which a window must end."""

    duration_us: int
    warmup_us: int
    sample_us: int
    others_us: tuple[int, ...] = ()

    def stop_after(self, time_us: int) -> int:
        sample_us = (time_us // self.sample_us + 1) * self.sample_us
        return min(sample_us, self.duration_us, *(each for each in (self.warmup_us, *self.others_us) if each > time_us))

    def stops_at(self, time_us: int) -> bool:
        return time_us == self.stop_after(time_us - 1)


class Clock:
    """Grants one window after another."""

    def __init__(
        self,
        timetable: Timetable,
        stations: int,
        events_per_second: float,
        *,
        speed: float | None = None,
        window_us: int | None = None,
        traced: bool = False,
        now: Now = time.monotonic,
    ) -> None:
        self.timetable = timetable
        self._speed, self._now = speed, now
        event_us = SECOND_US / max(events_per_second, 1e-9)
        # A window costs something for every station, which fewer events than stations would not repay.
        self._shortest_us: float = window_us or max(FEWEST_EVENTS, stations) * event_us
        self._longest_us: float = window_us or min(
            TRACED_EVENTS * event_us if traced else math.inf, speed * WINDOW_S * SECOND_US if speed else math.inf
        )
        self._length_us = self._shortest_us
        self.set(0)

    @property
    def finished(self) -> bool:
        return self.time_us >= self.timetable.duration_us

    def set(self, time_us: int) -> None:
        """Go on from this time, after a start or a rollback."""
        self.time_us = time_us
        self._due_s = self._now()

    @contextmanager
    def window(self) -> Iterator[int]:
        """Give the next window's end. Time moves there once the body has run the window."""
        length_us = max(1, int(min(self._length_us, self._longest_us)))
        until_us = min(self.time_us + length_us, self.timetable.stop_after(self.time_us))
        began_s = self._now()
        yield until_us
        span_us = until_us - self.time_us
        fitting_us = span_us * WINDOW_S / max(self._now() - began_s, 1e-9)
        self._length_us = max(self._shortest_us, min(fitting_us, _GROWTH * length_us))
        self.time_us = until_us
        if self._speed:
            # Time lost to a hold-up is not made good in a burst.
            self._due_s = max(self._due_s, began_s - 2 * WINDOW_S) + span_us / SECOND_US / self._speed

    def ahead_s(self) -> float:
        """How long to wait for the wall clock to catch up."""
        return max(0.0, self._due_s - self._now())


class Throttle:
    """Work between windows that is done regularly, but less often where it would take over a share of the time."""

    def __init__(self, interval_s: float, share: float, expected_s: float = 0, now: Now = time.monotonic) -> None:
        self._interval_s, self._share, self._now = interval_s, share, now
        self._rest_after(expected_s)

    @property
    def due(self) -> bool:
        return self._now() >= self._due_s

    @contextmanager
    def doing(self) -> Iterator[None]:
        began_s = self._now()
        yield
        self._rest_after(self._now() - began_s)

    def _rest_after(self, cost_s: float) -> None:
        self._due_s = self._now() + max(self._interval_s, cost_s / self._share)
