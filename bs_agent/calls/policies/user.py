"""A user's own policy for calls, and what it sees. docs/own-policy.md is its manual."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bs_agent.calls.costs import LAST_COST, Costs, costs_of
from bs_agent.calls.policies.local_pg.features import FEATURES
from bs_agent.calls.policies.local_pg.view_features import FEATURE_RINGS, view_features
from bs_agent.calls.policy import CallPolicySettings, call_policy
from bs_agent.calls.spectrum import NO_CHANNEL, Spectrum, near_sets
from bs_agent.calls.traffic import key_of
from bs_agent.host.mailbox import copy_row
from bs_agent.host.model import ASK, Agent, Memory
from bs_agent.host.partition import Partition
from bs_agent.host.sets import StationSets, all_in_one
from bs_agent.plugins.declarations import Requests
from bs_agent.plugins.settings import UserPolicySettings
from bs_agent.plugins.view import (
    FIRST_FREE,
    METHOD,
    NOBODY,
    ON_BLOCK,
    ON_TIMER,
    OTHER,
    RELEASE,
    ROW,
    SERVER,
    TAKE,
    Neighbourhood,
    View,
)
from bs_agent.service import Setup
from cellplan.plan import CellPlan
from simclock.arrays import Array, Record
from simclock.events import Event
from simclock.jit.kernel import jit_methods
from simclock.jit.opaque import first_rows, leading, opaque_view
from simclock.streams import CHOICES, Key, stream

COUNT, FREED, RING_HOPS, COUNT_THERE = range(FIRST_FREE, FIRST_FREE + 4)  # places in the decision's context


@jit_methods
class Channels(NamedTuple):
    channels: int
    held: Array
    nominal: Array
    offered: Array
    levels: Array  # under radio: each candidate's margin by its channel, and last the call's signal
    features: Array  # a row for each candidate; no rows unless the policy asks for them
    everyone: Array  # `held` of the host's rows, which only a centralized agent is shown

    def has(self, sets: Array, row: Any, channel: Any) -> bool:
        if not 0 <= channel < self.channels:
            raise IndexError("no such channel: they are numbered from 0 to view.channels - 1")
        return sets[row, int(channel) >> 6] >> (int(channel) & 63) & 1 == 1

    def allows(self, context: Array, choice: Any) -> bool:
        if context[METHOD] == SERVER:
            return 0 <= choice <= 1
        return (choice == NO_CHANNEL) & (context[METHOD] == TAKE) | self.is_offered(context, choice)

    def is_offered(self, context: Array, choice: Any) -> bool:
        found = False
        for channel in self.offered[: context[COUNT]]:  # Leaving early would cost a mispredicted branch.
            found |= channel == choice
        return found

    def rule(self, context: Array) -> str:
        if context[METHOD] == SERVER:
            return "HERE (0) or THERE (1)"
        blocking = "BLOCK or " if context[METHOD] == TAKE else ""
        return f"{blocking}one of view.candidates, which are {self.offered[: context[COUNT]].tolist()}"

    def copy_station(self, row: Any, copy: "Channels", place: Any) -> None:
        copy_row(self.held, row, copy.held, place)
        copy_row(self.nominal, row, copy.nominal, place)

    def copy_decision(self, context: Array, copy: "Channels") -> None:
        for place in range(context[COUNT]):
            copy.offered[place] = self.offered[place]
            copy.levels[self.offered[place]] = self.levels[self.offered[place]]
        copy.levels[-1] = self.levels[-1]
        for place in range(min(context[COUNT], len(copy.features))):
            copy_row(self.features, place, copy.features, place)
        for row in range(len(copy.everyone)):
            copy_row(self.everyone, row, copy.everyone, row)


@opaque_view
class CallView(View):
    """The reward is minus the cost of the calls blocked and moved at the station and its interferers."""

    __slots__ = ()

    @property
    def channels(self) -> int:
        """How many channels there are, numbered from 0."""
        return self.tables.channels

    @property
    def candidates(self) -> Sequence[int]:
        """The channels to choose from: the eligible ones in rising order, or at a departure those held."""
        return leading(self.tables.offered, self.neighbourhood.context[COUNT])

    @property
    def freed(self) -> int:
        """The channel of the call that is leaving, or -1 at an arrival."""
        return self.neighbourhood.context[FREED]

    @property
    def handoff(self) -> int:
        """The neighbour that the call comes from or goes to, or -1 if it is new or ends here.

        In `choose_server`, it is the call's second station.
        """
        neighbourhood = self.neighbourhood
        if neighbourhood.context[OTHER] != neighbourhood.context[ROW]:
            for neighbour in range(neighbourhood.size()):
                if neighbourhood.row_of(neighbour) == neighbourhood.context[OTHER]:
                    return neighbour
        return NOBODY

    @property
    def eligible_there(self) -> int:
        """In `choose_server`: how many channels the second station could give the call."""
        return self.neighbourhood.context[COUNT_THERE] * (self.neighbourhood.context[METHOD] == SERVER)

    @property
    def neighbours(self) -> int:
        """How many stations it hears. They are numbered from 0, nearest first, in an order that never changes."""
        return self.neighbourhood.size()

    @property
    def interferers(self) -> int:
        """How many of the neighbours may not use a channel while the station does. They are the first."""
        neighbourhood, count = self.neighbourhood, 0
        for neighbour in range(neighbourhood.size()):
            count += neighbourhood.distances[neighbourhood.entry_of(neighbour)] <= neighbourhood.context[RING_HOPS]
        return count

    @property
    def reuse_distance(self) -> int:
        """The fewest hops between two stations that may use the same channel."""
        return self.neighbourhood.context[RING_HOPS] + 1

    @property
    def features(self) -> Array:
        """What `local-pg` sees of each candidate: a row of 16 numbers for each."""
        if len(self.tables.features) == 0:
            raise LookupError("view.features needs uses_features = True in the class")
        return first_rows(self.tables.features, self.neighbourhood.context[COUNT])

    @property
    def signal_dbm(self) -> float:
        """The signal of the call that is arriving or leaving; NaN without radio."""
        return float(self.tables.levels[-1])

    def margin_db(self, channel: int) -> float:
        """How far over the SINR threshold the call would be on a candidate; NaN without radio.

        At a departure, this is for the call that is on the candidate, were it moved to the freed channel.
        """
        if not self.tables.is_offered(self.neighbourhood.context, channel):
            raise IndexError("only the channels in view.candidates have a margin")
        return float(self.tables.levels[channel])

    def holds(self, channel: int) -> bool:
        return self.tables.has(self.tables.held, self.neighbourhood.context[ROW], channel)

    def is_nominal(self, channel: int) -> bool:
        return self.tables.has(self.tables.nominal, self.neighbourhood.context[ROW], channel)

    def hops(self, neighbour: int) -> int:
        """How far away a neighbour is."""
        return int(self.neighbourhood.distances[self.neighbourhood.entry_of(neighbour)])

    def neighbour_holds(self, neighbour: int, channel: int) -> bool:
        return self.tables.has(self.tables.held, self.neighbourhood.row_of(neighbour), channel)

    def is_nominal_at(self, neighbour: int, channel: int) -> bool:
        return self.tables.has(self.tables.nominal, self.neighbourhood.row_of(neighbour), channel)

    def station_of(self, neighbour: int) -> int:
        """A neighbour's place in the cell plan."""
        return self.neighbourhood.numbers[self.neighbourhood.row_of(neighbour)]

    def holds_at(self, station: int, channel: int) -> bool:
        """For a centralized agent: whether any station holds the channel."""
        return self.tables.has(self.tables.everyone, self.neighbourhood.row_at(station), channel)

    def reported(self, neighbour: int, slot: int) -> float:
        """One of the numbers in the last report heard from a neighbour."""
        return self.neighbourhood.reported(self.neighbourhood.row_of(neighbour), slot)


@call_policy
class UsersCalls(NamedTuple):
    key: Key
    releases: bool  # whether departures are decided too
    hears_blocks: bool
    chooses_servers: bool
    neighbourhood: Neighbourhood
    costs: Costs
    payers: StationSets  # whose costs are in each agent's reward
    last_cost: Array
    levels: Array
    features: Any
    decider: Any

    def observe(self, spectrum: Spectrum, event: Event) -> None:
        if not self.decider.has_answer(event["station"]):
            self.features.observe(spectrum, event)

    def choose_take(self, spectrum: Spectrum, event: Event, count: int) -> Any:
        return self.ask(spectrum, event, TAKE, count, NO_CHANNEL)

    def choose_release(self, spectrum: Spectrum, event: Event, count: int, freed: Any) -> Any:
        channel = self.ask(spectrum, event, RELEASE, count, freed) if self.releases else freed
        self.costs.pay(event, False, channel != freed and channel != ASK)
        return channel

    def choose_server(self, spectrum: Spectrum, event: Event, count: int, here: Record, there: Record) -> Any:
        if not self.chooses_servers:
            return np.int64(there["channels"] > here["channels"])
        self.neighbourhood.context[COUNT_THERE] = there["channels"]
        return self.ask(spectrum, event, SERVER, count, NO_CHANNEL)

    def learn(self, spectrum: Spectrum, event: Event, channel: Any, change: int) -> None:
        self.costs.pay(event, change == 0, False)

    def track(self, spectrum: Spectrum, event: Event, channel: Any, change: int) -> None:
        self.learn(spectrum, event, channel, change)

    def on_block(self, spectrum: Spectrum, event: Event) -> bool:
        return self.hears_blocks and self.ask(spectrum, event, ON_BLOCK, 0, NO_CHANNEL) == ASK

    def on_timer(self, spectrum: Spectrum, event: Event) -> bool:
        return self.ask(spectrum, event, ON_TIMER, 0, NO_CHANNEL) == ASK

    def ask(self, spectrum: Spectrum, event: Event, method: int, count: int, freed: Any) -> Any:
        neighbourhood = self.neighbourhood
        answer = self.decider.take_answer(event["station"])
        if answer != ASK:
            return answer
        neighbourhood.begin(event, method, key_of(event, self.key))
        neighbourhood.context[COUNT], neighbourhood.context[FREED] = count, freed
        own = neighbourhood.own_row(event["station"])
        neighbourhood.reward[0] = self.costs.reward(spectrum, self.payers, own, self.last_cost[own])
        if method == ON_TIMER:
            self.levels[-1] = np.nan
        else:
            spectrum.meter.margins(spectrum.held, event, spectrum.candidates, count, freed, self.levels)
            self.features.fill(spectrum, event, count, freed)
        return self.decider.decide(self.view_on(spectrum))

    def view_on(self, spectrum: Spectrum) -> CallView:
        held, features = spectrum.held, self.features.values
        tables = Channels(spectrum.channels, held, spectrum.nominal, spectrum.candidates, self.levels, features, held)
        return CallView(self.neighbourhood, tables)


def wire_calls(setup: Setup, partition: Partition, around: Neighbourhood, decider: Any, requests: Requests) -> Agent:
    """The policy that puts a station's decisions to this decider."""
    around.context[RING_HOPS] = partition.topology.ring_hops
    last_cost, levels = np.zeros(partition.owned, LAST_COST), np.full(partition.channels + 1, np.nan)
    (costs, of_costs), (features, of_features) = (
        costs_of(partition, setup.objective),
        view_features(setup, partition, requests.features),
    )
    payers = all_in_one(partition.owned) if around.is_central() else near_sets(partition)
    key = stream(setup.seed, CHOICES)
    policy = UsersCalls(
        key,
        requests.releases,
        requests.blocks,
        requests.servers,
        around,
        costs,
        payers,
        last_cost,
        levels,
        features,
        decider,
    )
    memory = Memory(private={"user.last_cost": last_cost["blocked"], "user.last_surcharge": last_cost["surcharge"]})
    return Agent(policy, memory | of_costs | of_features)


class UserSettings(UserPolicySettings, CallPolicySettings):
    """Your own class, in plain Python or compiled. Other keys go to its __init__."""

    model_config = UserPolicySettings.model_config  # The last base's would refuse those keys.
    knows_sinr: ClassVar[bool] = True
    methods: ClassVar = ("choose_take", "choose_release", "choose_server", "on_block", "on_timer")
    wire: ClassVar = staticmethod(wire_calls)

    def hops_heard(self, plan: CellPlan) -> int:
        return self.users_class(plan).hops

    def rings_heard(self, plan: CellPlan) -> int:
        return FEATURE_RINGS if self.users_class(plan).requests.features else self.rings

    def small_view(self, around: Neighbourhood, partition: Partition, requests: Requests) -> CallView:
        channels, words = partition.channels, partition.nominal.shape[1]
        held, nominal = np.zeros((2, len(around.reports), words), np.int64)
        offered, levels = np.zeros(channels, np.uint16), np.zeros(channels + 1)
        features = np.zeros((channels * requests.features, len(FEATURES)), np.float32)
        everyone = np.zeros((len(around.rows), words), np.int64)
        return CallView(around, Channels(channels, held, nominal, offered, levels, features, everyone))

    def live_view(self, model: Any) -> CallView:
        return model.agent.policy.view_on(model.core.spectrum)
