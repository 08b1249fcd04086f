"""The baseline for speed: Algorithm 3 of Sørnes (2018) with dense vectors, compiled, on the thesis benchmark.

It is what a careful researcher would write in an afternoon. Drawing the calls is not timed.

    python -m benchmarks.baseline
"""

import time
from typing import NamedTuple

import numpy as np
from numba import njit

from bs_agent.calls.traffic import ARRIVE, LEAVE
from cellplan.graph import within
from tests.hosts import events_of, world_of

CHANNELS = 70
FREE = -1
plain = njit(fastmath=True, inline="always")


class Grid(NamedTuple):
    near: np.ndarray  # each station and its interferers, padded with -1
    far: np.ndarray  # the others within four hops, likewise
    call_on: np.ndarray
    users: np.ndarray  # of each channel, among `near`


def padded(rows):
    table = np.full((len(rows), max(map(len, rows)) + 1), -1)
    for station, row in enumerate(rows):
        table[station, : len(row)] = row
    return table


@plain
def gain(near, far, users, weights, station, channel, holding):
    """How the value changes by the station holding the channel (equation 5.16)."""
    value = np.float32(0)
    for other in far[station]:
        if other < 0:
            break
        value += weights[other, channel]
    for other in near[station]:
        if other < 0:
            break
        value -= weights[other, CHANNELS] * (users[other, channel] == holding)
    return value


@plain
def change_use(near, users, station, channel, change):
    for other in near[station]:
        if other < 0:
            break
        users[other, channel] += change


@plain
def best_arrival(near, far, users, weights, station):
    best, best_gain = FREE, np.float32(-1e30)
    for channel in range(CHANNELS):
        if users[station, channel] == 0:
            value = gain(near, far, users, weights, station, channel, 0)
            if value > best_gain:
                best, best_gain = channel, value
    return best, best_gain


@plain
def best_release(near, far, users, weights, call_on, station, target):
    """Algorithms 2 and 4. `target` is where the call is handed to, or -1."""
    best, best_rank = FREE, (False, np.float32(-1e30))
    for channel in range(CHANNELS):
        if call_on[station, channel] != FREE:
            rank = (False, -gain(near, far, users, weights, station, channel, 1))
            if target >= 0:
                change_use(near, users, station, channel, -1)
                taken, value = best_arrival(near, far, users, weights, target)
                change_use(near, users, station, channel, 1)
                rank = rank if taken == FREE else (True, rank[1] + value)
            if rank > best_rank:
                best, best_rank = channel, rank
    return best


@plain
def move_features(near, far, users, features, station, channel, change):
    for other in far[station]:
        if other < 0:
            break
        features[other, channel] += change
    for other in near[station]:
        if other < 0:
            break
        features[other, CHANNELS] -= change * (users[other, channel] == (change < 0))


@njit(fastmath=True)
def learn(weights, correction, before, after, reward, average, step, correction_step):
    """Equations 5.2, 5.8 and 5.9, on flat vectors. Returns the error."""
    difference = expected = np.float32(0)
    for place in range(len(weights)):
        difference += weights[place] * (after[place] - before[place])
        expected += correction[place] * before[place]
    error = reward - average + difference
    along, everywhere, against = (np.float32(step * error), np.float32(step * average), np.float32(step * expected))
    corrected = np.float32(correction_step * (error - expected))
    for place in range(len(weights)):
        weights[place] += along * before[place] + everywhere - against * after[place]
        correction[place] += corrected * before[place]
        before[place] = after[place]
    return error


@njit(fastmath=True)
def simulate(events, grid):
    near, far, call_on, users = grid
    weights = np.zeros((len(near), CHANNELS + 1), np.float32)
    features = np.zeros_like(weights)
    features[:, CHANNELS] = CHANNELS
    vectors = weights.ravel(), np.zeros(weights.size, np.float32), features.flatten(), features.ravel()
    step, average_step, correction_step, average = 2 * 2.52e-6, 0.06, 5e-6, 0.0
    happened = offered = blocked = carried = 0
    last_left = FREE
    for event in events:
        station, call = np.int64(event.station), event.call
        if event.kind == ARRIVE and (event.leg == 0 or call == last_left):
            channel = best_arrival(near, far, users, weights, station)[0]
            offered, blocked, change = offered + 1, blocked + (channel == FREE), int(channel != FREE)
            if change:
                call_on[station, channel] = call
        else:
            freed = FREE
            for each in range(CHANNELS):
                freed = each if call_on[station, each] == call else freed
            if freed == FREE:
                continue
            target = np.int64(event.other) if event.kind == LEAVE else -1
            channel, change, last_left = (best_release(near, far, users, weights, call_on, station, target), -1, call)
            call_on[station, freed] = call_on[station, channel]
            call_on[station, channel] = FREE
        if change:
            move_features(near, far, users, features, station, channel, change)
            change_use(near, users, station, channel, change)
        carried, happened = carried + change, happened + 1
        average += average_step * learn(*vectors, carried, average, step, correction_step)
        step, average_step = step * 0.78**1e-4, average_step * (1 - 4.75e-5)
        correction_step = max(correction_step * (1 - 9e-4), 1e-20)
    return happened, blocked / offered


def measure(repeats=3):
    """The best events per second of a few days, and the blocking."""
    world = world_of("fixed")
    events, stations = events_of(world), range(world.plan.stations)
    two, four = (within(world.plan.adjacency, hops).graph for hops in (2, 4))
    near, far = (padded([[each, *two.of(each)] for each in stations]), padded([four.of(each) for each in stations]))
    rates = []
    for _ in range(1 + repeats):  # The first compiles.
        grid = Grid(near, far, np.full((len(near), CHANNELS), FREE), np.zeros((len(near), CHANNELS), np.int8))
        began = time.perf_counter()
        happened, blocking = simulate(events, grid)
        rates.append(happened / (time.perf_counter() - began))
    return max(rates[1:]), blocking


if __name__ == "__main__":
    print("{:,.0f} events/s, blocking {:.2%}".format(*measure()))
