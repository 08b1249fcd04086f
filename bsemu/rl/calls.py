"""What an agent observes of calls. docs/environments.md lays the numbers out."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from bs_agent.calls.policies.user import COUNT, FREED, TAKE, CallView, UserSettings
from bs_agent.calls.spectrum import NO_CHANNEL
from bs_agent.user.view import METHOD, OTHER, ROW
from bsemu.rl.asking import AskingSettings
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.kernel import compiled
from simclock.maths import lowest_bit

_CANDIDATE, _HELD, _NOMINAL, _FREED, _NEAR, _FAR = _PLANES = range(6)
_DEPARTURE, _HANDOFF = _FLAGS = range(2)
_LOCAL = (len(_PLANES), len(_FLAGS))


@compiled
class CallObserver(NamedTuple):
    observation: Array
    mask: Array
    cost: Array  # one number: the calls blocked so far in the whole network
    numbers: Array  # each station's place in the plan; empty for a local observation
    reuse_distance: int

    def show(self, view: CallView) -> None:
        moment, tables, channels = view.circle.moment, view.tables, view.tables.channels
        for place in range(len(self.observation)):
            self.observation[place] = 0
        for action in range(channels):
            self.mask[action] = 0
        self.mask[channels] = moment[METHOD] == TAKE
        for channel in tables.offered[: moment[COUNT]]:
            self.mask[channel] = self.observation[_CANDIDATE * channels + channel] = 1
        self.add(tables.held, moment[ROW], _HELD * channels)
        self.add(tables.nominal, moment[ROW], _NOMINAL * channels)
        if moment[METHOD] != TAKE:
            self.observation[_FREED * channels + moment[FREED]] = 1
        self.show_neighbours(view)
        flags = _LOCAL[0] * channels
        self.observation[flags + _DEPARTURE] = moment[METHOD] != TAKE
        self.observation[flags + _HANDOFF] = moment[OTHER] != moment[ROW]
        if len(self.numbers):
            self.show_network(view, flags + _LOCAL[1])

    def add(self, sets: Array, row: Any, start: Any) -> None:
        for word in range(sets.shape[1]):
            bits = sets[row, word]
            while bits:
                self.observation[np.uint64(start + 64 * word + lowest_bit(bits))] += 1
                bits &= bits - 1

    def show_neighbours(self, view: CallView) -> None:
        circle, channels, interferers = view.circle, view.tables.channels, 0
        for neighbour in range(circle.size()):
            interferes = circle.distances[circle.entry_of(neighbour)] < self.reuse_distance
            interferers += interferes
            self.add(view.tables.held, circle.row_of(neighbour), (_NEAR if interferes else _FAR) * channels)
        for plane, stations in ((_NEAR, interferers), (_FAR, circle.size() - interferers)):
            for channel in range(channels):
                self.observation[np.uint64(plane * channels + channel)] /= np.float32(max(stations, 1))

    def show_network(self, view: CallView, start: Any) -> None:
        moment, channels, blocked = view.circle.moment, view.tables.channels, 0
        for row in range(len(self.numbers)):
            self.add(view.tables.held, row, start + self.numbers[row] * (channels + 2))
            blocked += view.tables.blocked[row >> 6, row & 63]
        self.cost[0] = blocked
        self.observation[start + self.numbers[moment[ROW]] * (channels + 2) + channels] = 1
        other = start + self.numbers[moment[OTHER]] * (channels + 2) + channels + 1
        self.observation[other] = moment[OTHER] != moment[ROW]


class Asking(AskingSettings, UserSettings):
    observer: ClassVar = CallObserver
    costs: ClassVar = ("new_calls_blocked", "handoffs_blocked")
    highest: ClassVar = 1.0

    def reach(self, reuse_distance: int) -> int:
        return 2 * (reuse_distance - 1)

    def hops_heard(self, plan: CellPlan) -> int:
        return 0

    def observation_size(self, stations: int, channels: int) -> int:
        return len(_PLANES) * channels + len(_FLAGS) + self.whole * stations * (channels + 2)

    def choices(self, channels: int) -> list[int]:
        return [*range(channels), NO_CHANNEL]

    def fallback(self, moment: Array) -> int:
        return moment[FREED]  # At an arrival, that is NO_CHANNEL.
