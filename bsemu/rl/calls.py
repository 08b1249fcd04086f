"""What an agent observes of calls. docs/environments.md lays the numbers out."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bs_agent.calls.policies.local_pg.features import FEATURES
from bs_agent.calls.policies.user import COUNT, COUNT_THERE, FREED, CallView, wire_calls
from bs_agent.calls.policy import CallPolicySettings
from bs_agent.calls.spectrum import NO_CHANNEL
from bs_agent.calls.stations import CallStations
from bs_agent.host.partition import Partition
from bs_agent.metrics import Counters
from bs_agent.plugins.view import METHOD, OTHER, RELEASE, ROW, SERVER, STATION, TAKE
from bs_agent.service import Setup
from bsemu.policy import HERE, THERE
from bsemu.rl.models import LARGEST
from bsemu.rl.planes import Planes, planes_for
from bsemu.rl.policy import DecisionSettings
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.jit.kernel import inline, jit_methods
from simclock.jit.maths import lowest_bit

_CANDIDATE, _HELD, _NOMINAL, _FREED, _NEAR, _FAR = _PLANES = range(6)
_DEPARTURE, _HANDOFF = _FLAGS = range(2)
_PLANE_COUNT, _FLAG_COUNT, _FEATURE_COUNT = len(_PLANES), len(_FLAGS), len(FEATURES)
_ROW_SIZE = _FEATURE_COUNT + 4  # a channel's features, and then: candidate, freed, departure, hand-off
_STATE_TAIL = 4


@jit_methods
class CallObserver(NamedTuple):
    planes: Planes
    interferers: Array  # how many each station has; they are its nearest neighbours
    shown: Array  # the whole network's `held` as the observation has it; empty for a local one
    marks: Array  # the two places in it that say where the event is

    def show(self, view: CallView, observation: Array, mask: Array) -> Any:
        context, tables, channels = view.neighbourhood.context, view.tables, view.tables.channels
        for channel in range(np.uint64(channels)):
            observation[channel] = observation[np.uint64(_FREED * channels) + channel] = mask[channel] = 0
        mask[channels] = context[METHOD] == TAKE
        for channel in tables.offered[: context[COUNT]]:
            mask[channel] = observation[_CANDIDATE * channels + channel] = 1
        self.planes.show_set(tables.held, context[ROW], observation, _HELD * channels)
        self.planes.show_set(tables.nominal, context[ROW], observation, _NOMINAL * channels)
        if context[METHOD] == RELEASE:
            observation[_FREED * channels + context[FREED]] = 1
        members, first = view.neighbourhood.members, view.neighbourhood.starts[context[ROW]]
        beyond, end = first + np.int64(self.interferers[context[ROW]]), first + view.neighbourhood.size()
        self.planes.show_shares(tables.held, members, first, beyond, observation, _NEAR * channels)
        self.planes.show_shares(tables.held, members, beyond, end, observation, _FAR * channels)
        flags = _PLANE_COUNT * channels
        observation[flags + _DEPARTURE] = context[METHOD] == RELEASE
        observation[flags + _HANDOFF] = context[OTHER] != context[ROW]
        if len(self.shown):
            self.show_network(view, observation, flags + _FLAG_COUNT)
        return context[FREED]  # At an arrival, that is NO_CHANNEL.

    def show_network(self, view: CallView, observation: Array, start: Any) -> None:
        context, numbers, held = view.neighbourhood.context, view.neighbourhood.numbers, view.tables.held
        width = view.tables.channels + 2
        for row in range(np.uint64(len(self.shown))):
            for word in range(np.uint64(held.shape[1])):
                changed = self.shown[row, word] ^ held[row, word]
                while changed:
                    place = np.uint64(start + numbers[row] * width + 64 * np.int64(word) + lowest_bit(changed))
                    observation[place] = held[row, word] >> lowest_bit(changed) & 1
                    self.shown[row, word] = held[row, word]
                    changed &= changed - 1
        for end in range(2):
            if self.marks[end]:
                observation[self.marks[end]] = 0
            self.marks[end] = start + (numbers[context[OTHER if end else ROW]] + 1) * width - 2 + end
        observation[self.marks[0]], observation[self.marks[1]] = 1, context[OTHER] != context[ROW]

    def show_state(self, stations: CallStations, state: Array) -> None:
        _show_state(self.planes, stations, state)


@jit_methods
class FeatureObserver(NamedTuple):
    planes: Planes

    def show(self, view: CallView, observation: Array, mask: Array) -> Any:
        context, tables, channels = view.neighbourhood.context, view.tables, view.tables.channels
        for channel in range(channels):
            for column in range(_ROW_SIZE if mask[channel] else 0):
                observation[np.uint64(channel * _ROW_SIZE + column)] = 0
            mask[channel] = 0
        mask[channels] = context[METHOD] == TAKE
        for place in range(context[COUNT]):
            channel = int(tables.offered[place])
            start, mask[channel] = channel * _ROW_SIZE, 1
            for column in range(_FEATURE_COUNT):
                observation[np.uint64(start + column)] = tables.features[place, column]
            flags = (True, channel == context[FREED], context[METHOD] == RELEASE, context[OTHER] != context[ROW])
            for column, flag in enumerate(flags):
                observation[np.uint64(start + _FEATURE_COUNT + column)] = flag
        return context[FREED]

    def show_state(self, stations: CallStations, state: Array) -> None:
        _show_state(self.planes, stations, state)


@jit_methods
class ServerObserver(NamedTuple):
    """Adds the choice of a shared call's station to another observer: two actions, and the second station's offer."""

    inner: Any
    place: int  # of the offer in the observation

    def show(self, view: CallView, observation: Array, mask: Array) -> Any:
        context, channels = view.neighbourhood.context, view.tables.channels
        for channel in range(channels if mask[channels + 1] else 0):
            mask[channel] = 1  # The inner observer clears only what the mask says that it showed.
        fallback, is_asked = self.inner.show(view, observation, mask), context[METHOD] == SERVER
        for channel in range(channels if is_asked else 0):
            mask[channel] = 0
        mask[channels + 1] = mask[channels + 2] = is_asked
        observation[self.place] = is_asked * context[COUNT_THERE] / channels
        return HERE if is_asked else fallback

    def show_state(self, stations: CallStations, state: Array) -> None:
        self.inner.show_state(stations, state)


@inline
def _show_state(planes: Planes, stations: Any, state: Array) -> None:
    spectrum, neighbourhood = stations.spectrum, stations.policy.neighbourhood
    channels, departs = spectrum.channels, neighbourhood.context[METHOD] == RELEASE
    for row in range(len(stations.ledger)):
        shown, decides = state[neighbourhood.numbers[row]], neighbourhood.numbers[row] == neighbourhood.context[STATION]
        planes.show_set(spectrum.held, row, shown, 0)
        shown[channels], shown[channels + 1] = stations.ledger[row]["channels_in_use"], spectrum.eligible_at(row)
        shown[channels + 2], shown[channels + 3] = decides and not departs, decides and departs


class CallDecisions(DecisionSettings, CallPolicySettings):
    rings: ClassVar[int] = 2
    knows_sinr: ClassVar[bool] = True
    wire: ClassVar = staticmethod(wire_calls)

    def observer(self, partition: Partition) -> Any:
        inner, (rows, *columns) = self._channel_observer(partition), self.observation_shape(partition)
        return ServerObserver(inner, (rows - 1) * math.prod(columns)) if self.servers else inner

    def _channel_observer(self, partition: Partition) -> CallObserver | FeatureObserver:
        planes = planes_for(partition.channels)
        if self.observation == "features":
            return FeatureObserver(planes)
        shown = np.zeros((partition.stations * self.central, partition.nominal.shape[1]), np.int64)
        return CallObserver(planes, partition.interferers.sizes(), shown, np.zeros(2, np.int64))

    def observation_shape(self, network: CellPlan | Partition) -> tuple[int, ...]:
        channels = network.channels
        if self.observation == "features":
            return channels + self.servers, _ROW_SIZE
        return (
            _PLANE_COUNT * channels + _FLAG_COUNT + self.central * network.stations * (channels + 2) + self.servers,
        )

    def state_shape(self, plan: CellPlan) -> tuple[int, int]:
        return plan.stations, plan.channels + _STATE_TAIL

    def bounds(self) -> tuple[float, float]:
        return (-LARGEST, LARGEST) if self.observation == "features" else (0, 1)

    def choices(self, channels: int) -> list[int]:
        return [*range(channels), NO_CHANNEL, *(HERE, THERE) * self.servers]

    def cost(self, setup: Setup, counters: Counters) -> float:
        """No decision drops a call, so no reward is charged for one."""
        return float(counters["cost"].sum() - setup.objective.handoff * counters["calls_dropped"].sum())
