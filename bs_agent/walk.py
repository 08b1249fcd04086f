"""The event loop.

Hosts know each other's event times, so they need no locks, null messages or rollback. A host walks its page in
event order. Its own events run, and a foreign one applies that station's report. An event whose report has not
arrived is deferred, and holds back every later event within its reach, while the walk goes on elsewhere.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from bs_agent.foresight import Foresight
from bs_agent.model import Stations
from bs_agent.post import Columns, Inbox, Outbox
from bs_agent.sets import StationSets, block_of
from bs_agent.trace import Trace
from simclock.arrays import Array, Record
from simclock.kernel import inline, kernel
from simclock.maths import bit
from simclock.settings import SECOND_US

# Further than this past the oldest deferred event, most events are held back and walking on is wasted.
_LOOK_AHEAD_US = 2 * SECOND_US
# How many new events a host with peers walks before it looks at its post again.
_STRIDE = 2048


class Status(IntEnum):
    DONE = 0
    BUSY = 1  # there is more to do at once
    WAITING = 2  # for reports
    ASKING = 3  # the stations left the loop for a decision


PLACE = np.dtype(
    [
        ("next", np.int64),  # the first event of the page not yet looked at
        ("deferred", np.int64),  # how many have been deferred in this pass
        ("retried", np.int64),  # how many of the last pass's have been tried again,
        ("to_retry", np.int64),  # and how many it left
        ("news", np.int64),  # whether reports have come since this pass began
        ("asked", np.int64),  # whether an event left the loop unfinished, and so must be the next to run
    ]
)


class Walk(NamedTuple):
    own: int
    reach: StationSets
    held_back: Array  # a mask per block
    waiting: Array  # the deferred events' positions on the page, in order
    place: Array  # one PLACE
    foresight: Foresight


@kernel
def walk(
    stations: Stations, columns: Columns, events: Array, state: Walk, inbox: Inbox, outbox: Outbox, trace: Trace
) -> int:
    """Go as far as can be gone; return a Status."""
    place = state.place[0]
    alone = len(outbox.used) == 0
    place["news"] |= inbox.file_new()
    if place["news"] and not place["asked"] and place["retried"] == place["to_retry"]:
        _begin_pass(state, place)
    place["asked"] = False
    # What a retry reports is what the peers wait for. Were it sent after the interior, hosts would take turns.
    stop = len(events) if alone else place["next"] + _STRIDE
    while not trace.is_full():
        retrying = place["retried"] < place["to_retry"]
        position = state.waiting[place["retried"]] if retrying else place["next"]
        if not retrying:
            if position == len(events) or _is_far_ahead(state, place, events, position):
                return _finish(place)
            if position >= stop:
                break
            state.foresight.prepare(events, position)
        event = events[np.uint64(position)]
        station, full, asking = event["station"], False, False
        if place["deferred"] and state.held_back[block_of(station)] & bit(station):
            _defer(state, place, position, station)
        elif station < state.own:
            if not stations.act(event, trace):
                place["asked"] = True
                return Status.ASKING.value
            if not alone and outbox.is_heard(station):
                full = outbox.publish(events, position, columns)
                stop = 0 if retrying and state.own > 1 else stop
        elif inbox.apply(event, columns):
            outbox.keep(events, position, columns)
            asking = bool(stations.hear(event))
        else:
            _defer(state, place, position, station)
        place["retried"] += retrying
        place["next"] += not retrying
        if asking:
            return Status.ASKING.value
        if full:
            break
    return Status.BUSY.value


@inline
def _begin_pass(state: Walk, place: Record) -> None:
    place["to_retry"] = place["deferred"]
    place["retried"] = place["deferred"] = place["news"] = 0
    for block in range(len(state.held_back)):
        state.held_back[block] = 0


@inline
def _defer(state: Walk, place: Record, position: Any, station: Any) -> None:
    state.waiting[place["deferred"]] = position
    place["deferred"] += 1
    for part in state.reach.parts_of(station):
        state.held_back[state.reach.blocks[part]] |= state.reach.masks[part, 0]


@inline
def _is_far_ahead(state: Walk, place: Record, events: Array, position: Any) -> bool:
    if place["deferred"] == 0:
        return False
    return events[position]["time_us"] > events[state.waiting[0]]["time_us"] + _LOOK_AHEAD_US


@inline
def _finish(place: Record) -> int:
    if place["deferred"] == 0:
        return Status.DONE.value
    return Status.BUSY.value if place["news"] else Status.WAITING.value
