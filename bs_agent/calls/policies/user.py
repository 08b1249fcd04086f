"""A user's own policy for calls, and what it sees. docs/own-policy.md is its manual."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bs_agent.calls.policy import ASK, CallPolicySettings, call_policy
from bs_agent.calls.spectrum import NO_CHANNEL, Spectrum
from bs_agent.model import Agent, Memory
from bs_agent.piece import Piece
from bs_agent.service import Setup
from bs_agent.user.sealing import leading, sealed
from bs_agent.user.settings import UserPolicySettings
from bs_agent.user.source import Source
from bs_agent.user.view import FIRST_FREE, METHOD, NOBODY, OTHER, ROW, Circle, View, copy_row
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.events import Event
from simclock.kernel import compiled
from simclock.lanes import row64, total, where
from simclock.streams import CHOICES, Key, stream

TAKE, RELEASE = range(2)  # the methods
COUNT, FREED = range(FIRST_FREE, FIRST_FREE + 2)  # places in the moment


@compiled
class Channels(NamedTuple):
    channels: int
    held: Array
    nominal: Array
    offered: Array
    blocked: Array  # not in the view

    def has(self, sets: Array, row: Any, channel: Any) -> bool:
        if not 0 <= channel < self.channels:
            raise IndexError("no such channel: they are numbered from 0 to view.channels - 1")
        return sets[row, int(channel) >> 6] >> (int(channel) & 63) & 1 == 1

    def allows(self, moment: Array, choice: Any) -> bool:
        allowed = (choice == NO_CHANNEL) & (moment[METHOD] == TAKE)
        for channel in self.offered[: moment[COUNT]]:  # Leaving early would cost a mispredicted branch.
            allowed |= channel == choice
        return allowed

    def rule(self, moment: Array) -> str:
        blocking = "BLOCK or " if moment[METHOD] == TAKE else ""
        return f"{blocking}one of view.candidates, which are {self.offered[: moment[COUNT]].tolist()}"

    def copy_station(self, row: Any, copy: "Channels", place: Any) -> None:
        copy_row(self.held, row, copy.held, place)
        copy_row(self.nominal, row, copy.nominal, place)

    def copy_decision(self, moment: Array, copy: "Channels") -> None:
        for place in range(moment[COUNT]):
            copy.offered[place] = self.offered[place]


@sealed
class CallView(View):
    """The reward is minus the calls blocked at the station and its interferers."""

    __slots__ = ()

    @property
    def channels(self) -> int:
        """How many channels there are, numbered from 0."""
        return self.tables.channels

    @property
    def candidates(self) -> Sequence[int]:
        """The channels to choose from: the eligible ones in rising order, or at a departure those held."""
        return leading(self.tables.offered, self.circle.moment[COUNT])

    @property
    def freed(self) -> int:
        """The channel of the call that is leaving, or -1 at an arrival."""
        return self.circle.moment[FREED]

    @property
    def handoff(self) -> int:
        """The neighbour that the call comes from or goes to, or -1 if it is new or ends here."""
        circle = self.circle
        if circle.moment[OTHER] != circle.moment[ROW]:
            for neighbour in range(circle.size()):
                if circle.row_of(neighbour) == circle.moment[OTHER]:
                    return neighbour
        return NOBODY

    @property
    def neighbours(self) -> int:
        """How many stations it hears. They are numbered from 0, nearest first, in an order that never changes."""
        return self.circle.size()

    def holds(self, channel: int) -> bool:
        return self.tables.has(self.tables.held, self.circle.moment[ROW], channel)

    def is_nominal(self, channel: int) -> bool:
        return self.tables.has(self.tables.nominal, self.circle.moment[ROW], channel)

    def hops(self, neighbour: int) -> int:
        """How far away a neighbour is."""
        return int(self.circle.distances[self.circle.entry_of(neighbour)])

    def neighbour_holds(self, neighbour: int, channel: int) -> bool:
        return self.tables.has(self.tables.held, self.circle.row_of(neighbour), channel)

    def is_nominal_at(self, neighbour: int, channel: int) -> bool:
        return self.tables.has(self.tables.nominal, self.circle.row_of(neighbour), channel)

    def reported(self, neighbour: int, slot: int) -> float:
        """One of the numbers in the last report heard from a neighbour."""
        return self.circle.reported(self.circle.row_of(neighbour), slot)


@call_policy
class UsersCalls(NamedTuple):
    key: Key
    releases: bool  # whether departures are decided too
    circle: Circle
    numbers: Array
    paid: Array  # per own station: the blocked calls around it that its rewards have told of
    decider: Any

    def choose_take(self, spectrum: Spectrum, event: Event, count: int) -> Any:
        return self.choose(spectrum, event, TAKE, count, NO_CHANNEL)

    def choose_release(self, spectrum: Spectrum, event: Event, count: int, freed: Any) -> Any:
        return self.choose(spectrum, event, RELEASE, count, freed) if self.releases else freed

    def choose(self, spectrum: Spectrum, event: Event, method: int, count: int, freed: Any) -> Any:
        station, circle = event["station"], self.circle
        answer = self.decider.take_answer(station)
        if answer != ASK:
            return answer
        circle.begin(event, method, self.numbers[station], self.key)
        circle.moment[COUNT], circle.moment[FREED] = count, freed
        blocked = np.int64(0)
        for part in spectrum.near.parts_of(station):
            lanes = row64(spectrum.blocked, spectrum.near.blocks[part])
            blocked += np.int64(total(where(spectrum.near.masks[part, 0], lanes, 0)))
        circle.reward[0], self.paid[station] = np.int32(self.paid[station] - blocked), blocked
        return self.decider.decide(self.view_on(spectrum))

    def view_on(self, spectrum: Spectrum) -> CallView:
        tables = Channels(spectrum.channels, spectrum.held, spectrum.nominal, spectrum.candidates, spectrum.blocked)
        return CallView(self.circle, tables)


class UserSettings(UserPolicySettings, CallPolicySettings):
    """Your own class, in plain Python or compiled. Other keys go to its __init__."""

    model_config = UserPolicySettings.model_config  # The last base's would refuse those keys.
    methods: ClassVar = ("choose_take", "choose_release")

    def hops_heard(self, plan: CellPlan) -> int:
        return self.users_class(Source.named(self.name), plan.channels).hops

    def wire(self, setup: Setup, piece: Piece, circle: Circle, decider: Any, methods: int) -> Agent:
        paid = np.zeros(piece.own, np.int64)
        policy = UsersCalls(stream(setup.seed, CHOICES), methods > RELEASE, circle, piece.index, paid, decider)
        return Agent(policy, Memory(private={"user.paid": paid}))

    def small_view(self, circle: Circle, piece: Piece) -> CallView:
        held, nominal = np.zeros((2, len(circle.reports), piece.nominal.shape[1]), np.int64)
        offered = np.zeros(piece.channels, np.uint16)
        return CallView(circle, Channels(piece.channels, held, nominal, offered, np.zeros(0)))

    def live_view(self, model: Any) -> CallView:
        return model.agent.policy.view_on(model.calls.spectrum)
