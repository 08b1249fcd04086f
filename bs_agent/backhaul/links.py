"""Which messages get through.

A message's fate follows from the seed, its two ends and the time that it was sent, so any host can work it out at
any later time. Besides its reports, every station sends its latest report again at each *tick*.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.backhaul.outages import CONTROLLER_CUT, SPLIT, STATION_DOWN
from bs_agent.backhaul.settings import BackhaulSettings
from bs_agent.host.partition import Partition
from bs_agent.service import Setup
from cellplan.graph import Graph, from_sizes
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.jit.kernel import jit_methods
from simclock.streams import LOSSES, Key, derive, stream

NEVER = -1
_CONTROLLER_NUMBER = 2**31
_ANSWER = 2**32  # The number of no receiver.


@jit_methods
class Links(NamedTuple):
    key: Key
    delay_us: int
    lost_of_2_32: int
    refresh_us: int
    controller: int  # it has a row of its own, after those of the stations
    numbers: Array
    outages: Array
    struck: Array
    ever_struck: Array
    outages_of: Graph

    def message(self, sender: Any, sent_us: Any) -> Key:
        """The key of what a station sends to all at one time."""
        return derive(derive(self.key, sent_us), self.numbers[sender])

    def passes(self, message: Key, sender: Any, receiver: Any, sent_us: Any) -> bool:
        return self.survives(message, receiver) and self.cut_around(sender, receiver, sent_us)[1] == sent_us

    def survives(self, message: Key, receiver: Any) -> Any:
        return np.int64(derive(message, self.numbers[receiver]) >> np.uint64(32)) >= self.lost_of_2_32

    def surely_passes(self, message: Key, sender: Any, receiver: Any) -> bool:
        """A quick look that settles most messages: this one is not lost, and no outage ever strikes either end."""
        return self.survives(message, receiver) & ~(self.ever_struck[sender] | self.ever_struck[receiver])

    def is_answered(self, asker: Any, other: Any, sent_us: Any) -> tuple[bool, bool]:
        """Whether a question arrives, and whether its answer comes back too."""
        question = self.message(asker, sent_us)
        arrives = self.passes(question, asker, other, sent_us)
        return arrives, arrives and self.passes(derive(question, _ANSWER), other, asker, sent_us + self.delay_us)

    def is_reported(self, asker: Any, other: Any, sent_us: Any) -> tuple[bool, bool]:
        """The same, where the answer is a report that the other station makes when the question arrives."""
        arrives, report_us = self.passes(self.message(asker, sent_us), asker, other, sent_us), sent_us + self.delay_us
        return arrives, arrives and self.passes(self.message(other, report_us), other, asker, report_us)

    def cut_around(self, first: Any, second: Any, time_us: Any) -> tuple[Any, Any]:
        """The start and end of an outage that has this link cut at this time; both are this time if there is none."""
        if len(self.outages):
            for end in (np.int64(first), np.int64(second)):
                for entry in range(self.outages_of.starts[end], self.outages_of.starts[end + 1]):
                    column = self.outages_of.members[entry]
                    outage = self.outages[column]
                    same_side = self.struck[first, column] == self.struck[second, column]
                    if outage["start_us"] <= time_us < outage["end_us"] and not (outage["kind"] == SPLIT and same_side):
                        return outage["start_us"], outage["end_us"]
        return time_us, time_us

    def last_down_us(self, station: Any, time_us: Any) -> Any:
        """The last moment up to this one at which the station was down, or NEVER. Outages are known to all."""
        latest_us = NEVER
        for entry in range(self.outages_of.starts[station], self.outages_of.starts[np.int64(station) + 1]):
            outage = self.outages[self.outages_of.members[entry]]
            if outage["kind"] == STATION_DOWN and outage["start_us"] < time_us:
                latest_us = max(latest_us, min(outage["end_us"] - 1, time_us))
        return latest_us

    def is_down(self, station: Any, time_us: Any) -> bool:
        return self.last_down_us(station, time_us) == time_us

    def any_tick_passes(self, sender: Any, receiver: Any, from_us: Any, before_us: Any) -> bool:
        tick_us = self.tick_from(from_us)
        while tick_us < before_us and self.lost_of_2_32 < 2**32:
            if self.passes(self.message(sender, tick_us), sender, receiver, tick_us):
                return True
            tick_us = self.tick_from(max(tick_us + 1, self.cut_around(sender, receiver, tick_us)[1]))
        return False

    def last_tick_heard(self, sender: Any, receiver: Any, since_us: Any, now_us: Any) -> Any:
        """When the last tick that has arrived by now was sent, or NEVER if not since `since_us`."""
        tick_us = self.last_tick_due(now_us)
        while tick_us >= max(since_us, 0) and self.lost_of_2_32 < 2**32:
            if self.passes(self.message(sender, tick_us), sender, receiver, tick_us):
                return tick_us
            tick_us = self.tick_from(self.cut_around(sender, receiver, tick_us)[0]) - self.refresh_us
        return NEVER

    def last_tick_due(self, now_us: Any) -> Any:
        return (now_us - self.delay_us) // self.refresh_us * self.refresh_us

    def tick_from(self, time_us: Any) -> Any:
        return (time_us + self.refresh_us - 1) // self.refresh_us * self.refresh_us


def links_of(setup: Setup, partition: Partition) -> Links:
    struck = np.vstack([partition.struck, partition.outages["kind"] == CONTROLLER_CUT])
    return Links(
        key=stream(setup.seed, LOSSES),
        delay_us=setup.backhaul.one_way_us,
        lost_of_2_32=round(setup.backhaul.loss * 2**32),
        refresh_us=setup.backhaul.refresh,
        controller=len(partition.index),
        numbers=np.append(partition.index, _CONTROLLER_NUMBER).astype(np.uint32),
        outages=partition.outages,
        struck=struck,
        ever_struck=struck.sum(axis=1) > 0,
        outages_of=from_sizes(struck.sum(axis=1), np.nonzero(struck)[1]),
    )


MAX_ROUNDS = 200


@jit_methods
class Rounds(NamedTuple):
    """Round 0 is the first question. Each later one reads the answers that are in, and asks again."""

    last: int = 0
    trip_us: int = 0
    period_us: int = 0

    def after_us(self, number: Any) -> Any:
        """How long after the arrival a round comes."""
        return self.trip_us + (number - 1) * self.period_us if number else 0


def rounds_of(backhaul: BackhaulSettings) -> Rounds:
    trip_us = 2 * backhaul.one_way_us
    period_us = max(backhaul.retry, trip_us)
    most = (backhaul.setup_limit - trip_us) // period_us + 1
    if most > MAX_ROUNDS:
        raise InputError(
            f"backhaul: setup_limit over retry gives {most:,} rounds for each call; the limit is {MAX_ROUNDS}"
        )
    return Rounds(max(most, 0), trip_us, period_us)
