"""How much traffic each station is offered, and when."""

from typing import NamedTuple

import numpy as np

from simclock.arrays import Array
from simclock.settings import DAY_US


class Demand(NamedTuple):
    """Station s is offered `load[s] * levels[curve[s], i]` from `starts_us[i]` on; the curves repeat."""

    load: Array  # float64 per station, in the service's unit: Erlangs or Mbps
    curve: Array  # int32 per station: its row of `levels`
    levels: Array  # float64 (curves, steps), from 0 to 1
    starts_us: Array  # int64 per step, rising from 0
    period_us: int

    def take(self, stations: Array) -> "Demand":
        """The demand at some stations only, in the order given."""
        used, curve = np.unique(self.curve[stations], return_inverse=True)
        return self._replace(load=self.load[stations], curve=curve.astype(np.int32), levels=self.levels[used])

    def totals(self) -> Array:
        """The whole network's load at each step."""
        return np.bincount(self.curve, self.load, len(self.levels)) @ self.levels

    def mean_load(self, start_us: int, end_us: int) -> Array:
        """Each station's mean between two times."""
        lengths_us = np.diff(self.starts_us, append=self.period_us)
        before, until = (
            time_us // self.period_us * lengths_us + np.clip(time_us % self.period_us - self.starts_us, 0, lengths_us)
            for time_us in (start_us, end_us)
        )
        return self.load * (self.levels @ ((until - before) / (end_us - start_us)))[self.curve]


def steady(load: Array) -> Demand:
    """Demand that does not change with time."""
    curve = np.zeros(len(load), np.int32)
    return Demand(np.asarray(load, np.float64), curve, np.ones((1, 1)), np.zeros(1, np.int64), DAY_US)
