"""The event loop.

Hosts know each other's event times, so they need no locks, null messages or rollback. A host runs its batch in
event order. An owned station's event is run, and a halo station's applies its report. An event whose report has not
arrived is deferred, and holds back every later event within its reach, while the loop goes on elsewhere.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from bs_agent.host.mailbox import Columns, Inbox, Outbox
from bs_agent.host.model import Stations
from bs_agent.host.sets import StationSets, block_of
from bs_agent.host.trace import Trace
from simclock.arrays import Array, Record
from simclock.jit.kernel import inline, kernel
from simclock.jit.maths import bit
from simclock.jit.prefetch import Prefetcher
from simclock.settings import SECOND_US

# Further than this past the oldest deferred event, most events are held back and going on is wasted.
_LOOK_AHEAD_US = 2 * SECOND_US
# How many new events a host with peers runs before it looks at its mailbox again.
_STRIDE = 2048


class Status(IntEnum):
    DONE = 0
    BUSY = 1  # there is more to do at once
    WAITING = 2  # for reports
    PAUSED = 3  # the stations left the loop, for a decision or for more room


PLACE = np.dtype(
    [
        ("next", np.int64),  # the first event of the batch not yet looked at
        ("deferred", np.int64),  # how many have been deferred in this pass
        ("retried", np.int64),  # how many of the last pass's have been tried again,
        ("to_retry", np.int64),  # and how many it left
        ("news", np.int64),  # whether reports have come since this pass began
        ("asked", np.int64),  # whether an event left the loop unfinished, and so must be the next to run
    ]
)


class LoopState(NamedTuple):
    owned: int
    reach: StationSets
    held_back: Array  # a mask per block
    waiting: Array  # the deferred events' positions in the batch, in order
    place: Array  # one PLACE
    prefetcher: Prefetcher


@kernel
def run_events(
    stations: Stations, columns: Columns, events: Array, state: LoopState, inbox: Inbox, outbox: Outbox, trace: Trace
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
            state.prefetcher.prepare(events, position)
        event = events[np.uint64(position)]
        station, full, asking = event["station"], False, False
        if place["deferred"] and state.held_back[block_of(station)] & bit(station):
            _defer(state, place, position, station)
        elif station < state.owned:
            if not stations.act(event, trace):
                place["asked"] = True
                return Status.PAUSED.value
            if not alone and outbox.is_heard(station):
                full = outbox.publish(events, position, columns)
                stop = 0 if retrying and state.owned > 1 else stop
        elif inbox.apply(event, columns):
            outbox.keep(events, position, columns)
            asking = bool(stations.hear(event))
        else:
            _defer(state, place, position, station)
        place["retried"] += retrying
        place["next"] += not retrying
        if asking:
            return Status.PAUSED.value
        if full:
            break
    return Status.BUSY.value


@inline
def _begin_pass(state: LoopState, place: Record) -> None:
    place["to_retry"] = place["deferred"]
    place["retried"] = place["deferred"] = place["news"] = 0
    for block in range(len(state.held_back)):
        state.held_back[block] = 0


@inline
def _defer(state: LoopState, place: Record, position: Any, station: Any) -> None:
    state.waiting[place["deferred"]] = position
    place["deferred"] += 1
    for part in state.reach.parts_of(station):
        state.held_back[state.reach.blocks[part]] |= state.reach.masks[part, 0]


@inline
def _is_far_ahead(state: LoopState, place: Record, events: Array, position: Any) -> bool:
    if place["deferred"] == 0:
        return False
    return events[position]["time_us"] > events[state.waiting[0]]["time_us"] + _LOOK_AHEAD_US


@inline
def _finish(place: Record) -> int:
    if place["deferred"] == 0:
        return Status.DONE.value
    return Status.BUSY.value if place["news"] else Status.WAITING.value
