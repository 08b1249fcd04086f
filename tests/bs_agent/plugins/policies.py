"""Users' policies for the tests, good and bad."""

import random
import sys
from collections import defaultdict

import numpy as np

from bsemu.policy import BLOCK, HERE, THERE, compiled

TABLE = np.arange(5)


def stirred(mood, number):
    return (mood * 1.7 + number) % 1.0


@compiled
class Gossip:
    """Every decision depends on all that a view shows, and on all that went before."""

    hops, report_size, timer_s = 3, 2, 7
    learned, logs = ("uses", "mood"), ("mood", "blocked")
    mood = 0.5  # As with a dataclass's default, the station's own value hides this.

    def __init__(self, channels, station_seed, spice=0.1):
        self.mood, self.uses, self.decisions = spice + station_seed % 100 / 1000, np.zeros(channels), 0
        self._table = np.linspace(0, spice, 2000)[None].T

    def on_timer(self, view):
        view.report[0] = self.mood = stirred(
            self.mood, view.reward + view.random() + self._table.copy()[view.station, 0]
        )
        view.log("mood", self.mood)

    def on_block(self, view):
        self.mood = stirred(self.mood, view.reward + view.handoff + len(view.candidates))
        view.log("blocked", 1)

    def choose_take(self, view):
        return BLOCK if view.random() < 0.02 else self.pick(view)

    def choose_release(self, view):
        return self.pick(view)

    def pick(self, view):
        channel = self.decisions % view.channels
        mood = self.mood + view.reward / 7 + view.time_s + (view.station + view.handoff + view.freed) / 11
        for neighbour in range(view.neighbours):
            flags = view.neighbour_holds(neighbour, channel) + 2 * view.is_nominal_at(neighbour, channel)
            mood = stirred(mood, view.reported(neighbour, 1) + (flags + view.hops(neighbour)) / 13)
        mood = stirred(mood, (view.interferers + view.reuse_distance + view.station_of(0) + view.frozen) / 17)
        if view.stations:
            mood = stirred(mood, view.holds_at(self.decisions % view.stations, channel) / 3)
        mood = stirred(mood, self.uses[channel] + (view.holds(channel) + view.is_nominal(channel)) / 3)
        view.report[1] = self.mood = stirred(mood, view.random() + view.report[1])
        self.uses = self.uses / 2
        self.uses[channel] += mood
        self.decisions += 1
        return view.candidates[int(self.mood * len(view.candidates))]

    def choose_station(self, view):
        mood = self.mood + view.reward + view.zone / 7
        for side in (HERE, THERE):
            load = view.users(side) / 3 + view.centre_users(side) / 7 + view.workload_s(side)
            mood = stirred(mood, load + view.peak_mbps(side) + view.reported(side, 0))
        if view.stations:
            mood = stirred(mood, view.users_at(view.station_of(THERE)) + view.workload_at(0))
        view.report[0] = self.mood = mood
        return mood < 0.5


class Diarist:
    hops = 3

    def __init__(self):
        self.diary = []

    def choose_take(self, view):
        channels, neighbours = range(view.channels), range(view.neighbours)
        held = [{each for each in channels if view.neighbour_holds(other, each)} for other in neighbours]
        own = {each for each in channels if view.holds(each)}
        hops = [view.hops(other) for other in neighbours]
        self.diary.append((view.time_s, view.station, view.reward, view.candidates, own, held, hops, view.handoff))
        return view.candidates[0]

    def choose_station(self, view):
        self.diary.append((view.time_s, view.zone, view.reward, view.peak_mbps(HERE), view.peak_mbps(THERE)))
        return HERE


@compiled
class Faulty:
    """Each station's fifth arrival goes wrong."""

    def __init__(self, fault=0):
        self.fault, self.count, self.table = fault, 0, np.zeros(3)

    def choose_take(self, view):
        self.count += 1
        if self.fault == 0 and self.count == 5:
            raise ValueError("out of ideas")
        if self.count < 5:
            return view.candidates[0]
        if self.fault == 1 and self.count == 5:
            self.table[self.count] = 1
        if self.fault == 2:
            view.hops(view.neighbours)
        if self.fault == 3:
            return view.candidates[0] // (self.fault - 3)
        if self.fault == 4:
            view.is_nominal(-1)
        if self.fault == 5:
            return TABLE[self.count]
        if self.fault == 8:
            self.table = np.zeros(2)
        return -2 if self.fault == 6 else view.candidates[-1] + 1

    def choose_release(self, view):
        return view.freed

    def choose_station(self, view):
        return view.users(2) if self.fault else 2


class Returning:
    def __init__(self, value=None):
        self.value = value

    def choose_take(self, view):
        return view.candidates[0]

    def choose_release(self, view):
        return sys.exit(0) if self.value == "exit" else self.value


@compiled
class Prying:
    def choose_take(self, view):
        return view.tables.held[40, 0]


@compiled
class Forgetful:
    def choose_take(self, view):
        return self.never_set


@compiled
class Fractional:
    def choose_take(self, view):
        return view.candidates[0] / 1


@compiled
class Retyping:
    def __init__(self):
        self.weights = np.zeros(2, np.float32)

    def choose_take(self, view):
        self.weights = np.ones(2)
        return BLOCK


@compiled
class Wordy:
    def __init__(self):
        self.table = {}

    def choose_take(self, view):
        return BLOCK


class Hoarder:
    def __init__(self):
        self.seen = set()

    def choose_take(self, view):
        return BLOCK


class Misspelt:
    def choose_take(self, view):
        return BLOCK

    def choose_relase(self, view):
        return view.freed


class Demanding:
    def __init__(self, depth: int):
        self.width = 1 / depth

    def choose_take(self, view):
        return BLOCK


class Tabular:
    def __init__(self, channels):
        self.visits = defaultdict(lambda: np.zeros(channels))

    def choose_take(self, view):
        visits = self.visits[len(view.candidates), view.handoff >= 0]
        channel = min(view.candidates, key=visits.__getitem__)
        visits[channel] += view.random()
        return channel


class Sharing:
    turns = [0]  # noqa: RUF012

    def choose_take(self, view):
        self.turns[0] += 1
        return view.candidates[self.turns[0] % len(view.candidates)]


class Gambling:
    def choose_take(self, view):
        return random.choice(view.candidates)


class Hiding:
    def __init__(self):
        self._turns = 0

    def choose_take(self, view):
        self._turns += 1
        return view.candidates[self._turns % len(view.candidates)]


@compiled
class Truncating:
    def __init__(self):
        self.share = 0

    def choose_take(self, view):
        self.share = view.random()
        return view.candidates[int(self.share * len(view.candidates))]
