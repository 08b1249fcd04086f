"""What the front needs to know of a service and its policies."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from bs_agent.backhaul.outages import STATION_DOWN, OutageSettings, timers
from bs_agent.backhaul.settings import BackhaulSettings
from bs_agent.host.model import Agent, Model
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.metrics import Metric, Reading
from bs_agent.objective import ObjectiveSettings
from bs_agent.recordings import recorded_source
from bs_agent.reselection import Reselection, reselection_in
from cellplan.channels.by_load import StationLoads
from cellplan.graph import Graph
from cellplan.plan import CellPlan
from cellplan.radio.settings import RadioSettings
from cellplan.settings import NetworkSettings
from simclock.arrays import Array
from simclock.events import REVIEW, TIMER
from simclock.schedule import EventSource
from simclock.settings import Settings
from simclock.sources.poisson import PoissonArrivals, Traffic
from simclock.sources.timers import Timers
from simclock.streams import CHOICES, stream
from simclock.traffic import TrafficSettings

# Keys with spaces between them, whether they have no effect in this run, and the words that end "KEY has no effect".
# A key of another table is written in full, such as "backhaul.lease".
IdleRule = tuple[str, bool, str]


class PolicySettings(Settings):
    """A policy's name and parameters. The first line of a subclass's docstring is shown by `bsemu policies`."""

    centralized: ClassVar[bool] = False  # whether it sees the whole network, and so runs on one host
    rings: ClassVar[int] = 0  # of interferers whose reports it reads; it always hears the adjacent stations
    rule: ClassVar[Any]  # the compiled class, if its one field is `key: Key`, for any random draws
    readings: ClassVar[tuple[Reading, ...]] = ()  # what its agent adds to the service's readings

    name: str

    def hops_heard(self, plan: CellPlan) -> int:
        """From how many hops away it reads reports besides."""
        return 0

    def rings_heard(self, plan: CellPlan) -> int:
        return self.rings

    def needs_one_host(self) -> bool:
        return self.centralized

    def learns(self) -> bool:
        """Whether it is a `bs_agent.learning.weights.Learner` with weights to save."""
        return False

    def readings_on(self, plan: CellPlan) -> tuple[Reading, ...]:
        return self.readings

    def own_metrics(self) -> tuple[Metric, ...]:
        return ()

    def timer_us(self, given: State) -> int:
        """How often each station calls the policy's `on_timer`; never, if this is 0. `given` is from `inputs`."""
        return 0

    def idle_rules(self, setup: "Setup", plan: CellPlan) -> Iterator[IdleRule]:
        """When its keys have no effect. A new run that sets such a key is refused."""
        yield from ()

    def build(self, setup: "Setup", partition: Partition) -> Agent:
        """The policy for one host. A policy with parameters or state overrides this."""
        return Agent(self.rule(key=stream(setup.seed, CHOICES)))

    def inputs(self, plan: CellPlan) -> State:
        """Read the user's files. This runs beside the clock; hosts find the result in `Partition.given`."""
        return State()


class ServiceTraffic(TrafficSettings):
    """A service's [traffic]."""

    adjacent_share: ClassVar[float] = 0.0  # of a station's points, at which an adjacent one is second best

    @abstractmethod
    def arrivals_per_second(self) -> float:
        """For each unit of load."""

    def margin_hops(self, setup: "Setup") -> int:
        """From how far around a station a host must know the network, to work out the events there."""
        return 1 + setup.reselects

    def channel_loads(self, plan: CellPlan, load: Array) -> StationLoads | None:
        """What nominal channels are dealt by, if the service has channels."""
        return None

    def in_progress(self, load: float) -> float:
        """How many arrivals have events still to come at any one time, under this load."""
        return 0.0

    def idle_rules(self, setup: "Setup", plan: CellPlan) -> Iterator[IdleRule]:
        """When its keys, or those of other tables, have no effect on this service."""
        yield from ()

    def radio_reach(self, setup: "Setup", plan: CellPlan) -> tuple[int, bool]:
        """Under radio: on how many rings of heard stations an event depends, and whether it needs their reports."""
        return 1, True

    def load_factors(self, plan: CellPlan) -> Array | float:
        """What the service's own keys multiply each station's load by."""
        return 1.0


@dataclass(frozen=True)
class Setup:
    """The settings that a host runs by. `traffic` and `policy` are of the service's own classes."""

    seed: int
    traffic: Any
    policy: Any
    backhaul: BackhaulSettings
    outages: tuple[OutageSettings, ...] = ()
    trace: bool = False
    objective: ObjectiveSettings = field(default_factory=ObjectiveSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    radio: RadioSettings = field(default_factory=lambda: RadioSettings(model="none"))

    def sources(self, partition: Partition, traffic: Traffic, review_us: int = 0) -> list[EventSource]:
        """The sources of a host's events. `traffic` turns an arrival into the service's events."""
        per_second, rows = partition.demand.load * self.traffic.arrivals_per_second(), slice(partition.with_halo)
        intervals_us = {TIMER: self.policy.timer_us(partition.given), REVIEW: review_us}
        return [
            Timers(timers(partition.outages, partition.struck[rows]), intervals_us, partition.index[rows]),
            recorded_source(self.traffic, self.seed, partition, traffic)
            or PoissonArrivals(traffic, self.seed, partition.index, per_second, partition.demand),
        ]

    def reselection(self, partition: Partition, servers: Graph) -> Reselection:
        return reselection_in(partition, servers, self.radio.threshold_db, self.reselects)

    @property
    def reselects(self) -> bool:
        is_drawn = not self.traffic.is_recorded
        return is_drawn and self.traffic.reselect and any(outage.code() == STATION_DOWN for outage in self.outages)

    @property
    def imperfect(self) -> bool:
        """Whether any message can be late or lost."""
        cuts = [outage for outage in self.outages if outage.kind == "cut" or outage.controller]
        felt = any(self.policy.centralized or not outage.controller for outage in cuts)
        return felt or self.backhaul.delay > 0 or self.backhaul.loss > 0


class Outlook(NamedTuple):
    """What is known before a run of the time that it measures."""

    load: Array  # each station's mean
    is_steady: bool
    is_down: Array  # per station: whether it is down throughout
    end_us: int


@dataclass(frozen=True)
class Service:
    """Calls or flows."""

    name: str
    traffic: type[ServiceTraffic]
    compared: tuple[str, ...]  # the policies that `compare` takes by default
    readings: tuple[Reading, ...]  # always with the counter "events"
    metrics: tuple[Metric, ...]
    outage_costs: tuple[Metric, ...]  # They add up over stations. Failures are ranked by their rise, in this order.
    trace_actions: tuple[str, ...]  # the names of a trace row's action codes
    events_per_arrival: Callable[[Setup], float]  # potential events, on average
    build: Callable[[Setup, Partition], Model]
    inputs: Callable[[Setup, CellPlan, Outlook], State]  # checks the settings against the plan, and reads files
    backhaul_readings: tuple[Reading, ...] = ()  # taken only where the backhaul is imperfect
    radio_readings: tuple[Reading, ...] = ()  # and only under radio
    compared_under: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # in place of `compared`, by radio rule


# A policy's name, and its settings class as "module:Class", so that only the one in use is imported.
Registry = Mapping[str, str]
