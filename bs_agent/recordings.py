"""A log or users' stays, as the clock has read them and as a host gets them."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from cellplan.graph import OUTSIDE
from simclock.arrays import Array
from simclock.sources.recorded import LEG, LegFile, Recorded
from simclock.sources.stays import STAY

_SENT_UP_TO = 1_000_000  # legs; hosts read a longer log from its file


class Log(NamedTuple):
    path: Path  # of its legs
    legs: int
    longest_us: int
    is_even: bool  # whether the stations' numbers of calls differ by no more than chance

    def for_host(self, stations: Array) -> State:
        """`stations` are the partition's."""
        facts = {"log.facts": np.array([self.legs, self.longest_us])}
        if self.legs > _SENT_UP_TO:
            return State(whole=facts | {"log.path": np.frombuffer(os.fsencode(self.path), np.uint8)})
        legs = np.fromfile(self.path, LEG)
        return State(whole=facts | {"log.legs": legs[np.isin(legs["station"], stations)].view(np.uint8)})


class Stays(NamedTuple):
    stays: Array
    is_even: bool = False

    def for_host(self, stations: Array) -> State:
        return State(whole={"tracks.stays": self.stays.view(np.uint8)})


def recorded_source(settings: Any, seed: int, partition: Partition, traffic: Any) -> Recorded | None:
    """`settings` are the service's [traffic], and `traffic` its compiled form."""
    given = partition.given.whole
    legs: Array | LegFile
    if "tracks.stays" in given:
        legs = settings.calls_in(given["tracks.stays"].copy().view(STAY), seed)
        longest_us = int((legs["end_us"] - legs["start_us"]).max(initial=0))
    elif "log.facts" in given:
        count, longest_us = given["log.facts"].tolist()
        is_sent = "log.legs" in given
        legs = given["log.legs"].view(LEG) if is_sent else LegFile(Path(os.fsdecode(bytes(given["log.path"]))), count)
    else:
        return None
    rows = np.full(partition.stations + 2, OUTSIDE, np.int64)
    rows[partition.index] = np.arange(len(partition.index))
    return Recorded(traffic, seed, rows, legs, longest_us + traffic.waits_us())
