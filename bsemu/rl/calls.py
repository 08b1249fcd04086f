"""What an agent observes of calls. docs/environments.md lays the numbers out."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from bs_agent.calls.policies.user import COUNT, FREED, TAKE, CallView, UserSettings
from bs_agent.calls.spectrum import NO_CHANNEL
from bs_agent.plugins.view import METHOD, OTHER, ROW
from bsemu.rl.policy import EnvironmentSettings
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.jit.kernel import jit_methods
from simclock.jit.maths import lowest_bit

_CANDIDATE, _HELD, _NOMINAL, _FREED, _NEAR, _FAR = _PLANES = range(6)
_DEPARTURE, _HANDOFF = _FLAGS = range(2)
_LOCAL = (len(_PLANES), len(_FLAGS))


@jit_methods
class CallObserver(NamedTuple):
    observation: Array
    mask: Array
    cost: Array  # one number: the calls blocked so far in the whole network
    numbers: Array  # each station's place in the plan; empty for a local observation
    interferers: Array  # how many each station has; they are its nearest neighbours

    def show(self, view: CallView) -> None:
        context, tables, channels = view.neighbourhood.context, view.tables, view.tables.channels
        for place in range(len(self.observation)):
            self.observation[place] = 0
        for action in range(channels):
            self.mask[action] = 0
        self.mask[channels] = context[METHOD] == TAKE
        for channel in tables.offered[: context[COUNT]]:
            self.mask[channel] = self.observation[_CANDIDATE * channels + channel] = 1
        self.add(tables.held, context[ROW], _HELD * channels)
        self.add(tables.nominal, context[ROW], _NOMINAL * channels)
        if context[METHOD] != TAKE:
            self.observation[_FREED * channels + context[FREED]] = 1
        self.show_neighbours(view)
        flags = _LOCAL[0] * channels
        self.observation[flags + _DEPARTURE] = context[METHOD] != TAKE
        self.observation[flags + _HANDOFF] = context[OTHER] != context[ROW]
        if len(self.numbers):
            self.show_network(view, flags + _LOCAL[1])

    def add(self, sets: Array, row: Any, start: Any) -> None:
        for word in range(sets.shape[1]):
            bits = sets[row, word]
            while bits:
                self.observation[np.uint64(start + 64 * word + lowest_bit(bits))] += 1
                bits &= bits - 1

    def show_neighbours(self, view: CallView) -> None:
        neighbourhood, channels = view.neighbourhood, view.tables.channels
        interferers = self.interferers[neighbourhood.context[ROW]]
        for neighbour in range(neighbourhood.size()):
            interferes = neighbour < interferers
            self.add(view.tables.held, neighbourhood.row_of(neighbour), (_NEAR if interferes else _FAR) * channels)
        for plane, stations in ((_NEAR, interferers), (_FAR, neighbourhood.size() - interferers)):
            for channel in range(channels):
                self.observation[np.uint64(plane * channels + channel)] /= np.float32(max(stations, 1))

    def show_network(self, view: CallView, start: Any) -> None:
        context, channels, blocked = view.neighbourhood.context, view.tables.channels, 0
        for row in range(len(self.numbers)):
            self.add(view.tables.held, row, start + self.numbers[row] * (channels + 2))
            blocked += view.tables.blocked[row >> 6, row & 63]
        self.cost[0] = blocked
        self.observation[start + self.numbers[context[ROW]] * (channels + 2) + channels] = 1
        other = start + self.numbers[context[OTHER]] * (channels + 2) + channels + 1
        self.observation[other] = context[OTHER] != context[ROW]


class EnvironmentPolicy(EnvironmentSettings, UserSettings):
    rings: ClassVar[int] = 2
    observer: ClassVar = CallObserver
    costs: ClassVar = ("new_calls_blocked", "handoffs_blocked")
    highest: ClassVar = 1.0

    def hops_heard(self, plan: CellPlan) -> int:
        return 0

    def observation_size(self, stations: int, channels: int) -> int:
        return len(_PLANES) * channels + len(_FLAGS) + self.whole * stations * (channels + 2)

    def choices(self, channels: int) -> list[int]:
        return [*range(channels), NO_CHANNEL]

    def fallback(self, context: Array) -> int:
        return context[FREED]  # At an arrival, that is NO_CHANNEL.
