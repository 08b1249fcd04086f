"""A scenario made concrete: its cell plan, demand and outages, and the partition of them that each host gets."""

import math
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from bs_agent.backhaul import outages
from bs_agent.host.host import Host, Loop
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.metrics import STALE_VIEW_READINGS
from bs_agent.service import Outlook, Setup
from bsemu.inputs.demand import Offered, read_traffic
from bsemu.inputs.steps import busiest, busy_hour_us, peak_loads
from bsemu.scenario.model import Scenario, round_interval_us
from bsemu.scenario.services import service_named
from cellplan.build import plan_space
from cellplan.channels.by_load import StationLoads
from cellplan.channels.deal import CHANNEL_KEYS, with_channels
from cellplan.plan import CellPlan
from cellplan.radio.settings import RadioSettings
from cellplan.split import locality_order, split
from simclock.arrays import Array
from simclock.demand import Demand
from simclock.errors import InputError
from simclock.moments import MIDNIGHT, ClockTime, describe_time, time_of_day_us
from simclock.settings import HOUR_US, MINUTE_US, SECOND_US, format_duration
from simclock.sources.poisson import EPOCH_US, MAX_ARRIVALS_PER_SECOND

MAX_STATION_CHANNELS = 300_000_000
MAX_OUTAGES_NOTED = 5
# A batch of about this many events stays in the processor's cache.
_BATCH_EVENTS = 4096
# But each batch passes over every station and every call in progress, so it should bring enough events to pay.
_EVENTS_PER_STATION, _PENDING_PER_EVENT = 3, 10


class World:
    def __init__(self, scenario: Scenario, like: "World | None" = None) -> None:
        """Read the user's files, except those that `like` has read under the same settings."""
        self.scenario = scenario
        self.setup = _setup_of(scenario, trace=False)
        service = service_named(scenario.service)
        views = () if scenario.policy.centralized else STALE_VIEW_READINGS
        extra = (*service.backhaul_readings, *views) if self.setup.imperfect else ()
        like = like if like and _space_of(like.scenario) == _space_of(scenario) else None
        self.plan: CellPlan = (
            like.plan if like else plan_space(scenario.network, scenario.radio, self.setup.traffic.adjacent_share)
        )
        extra += service.radio_readings if self.plan.coverage else ()
        readings = (*service.readings, *scenario.policy.readings_on(self.plan), *extra)
        self.service = replace(service, readings=readings, metrics=(*service.metrics, *scenario.policy.own_metrics()))
        same_traffic = like is not None and like.scenario.traffic == scenario.traffic
        self.offered: Offered = like.offered if like and same_traffic else self._read_traffic()
        self.demand: Demand = self.offered.demand
        self._arrivals = self.demand.load * self.setup.traffic.arrivals_per_second()
        self._check_size()
        if not (like and same_traffic and like.scenario.network == scenario.network):
            self.plan = with_channels(self.plan, scenario.network, self._channel_loads())
        self.sample_us = scenario.sample or round_interval_us(scenario.duration, self.plan.stations)
        self._outages, self._struck = outages.tabulate(scenario.outage, self.plan, self.offered.start)
        self._given = service.inputs(self.setup, self.plan, self._outlook())
        self._given |= State(self.plan.coverage.arrays() if self.plan.coverage else {})

    def under(self, scenario: Scenario) -> "World":
        return World(scenario, like=self)

    def starting_from(self, weights: Array, **changes: Any) -> "World":
        """This world with other starting weights. The changes may be to the seed, or to how the policy learns."""
        world = copy(self)
        world.scenario = self.scenario.model_copy(update=changes)
        world.setup = _setup_of(world.scenario, trace=False)
        world._given = self._given | world.setup.policy.given_weights(weights)
        return world

    @property
    def start(self) -> ClockTime | None:
        """When the run starts by the clock, if the scenario has a series or gives any clock time."""
        scenario = self.scenario
        spans = [(each.start, each.end) for each in scenario.outage]
        spans += [(each.start, each.end) for each in scenario.traffic.hotspot]
        has_clock = any(isinstance(moment, ClockTime) for span in spans for moment in span)
        return (
            self.offered.start if has_clock or scenario.traffic.series_file or self.offered.start != MIDNIGHT else None
        )

    @property
    def notes(self) -> list[str]:
        """What the user should know about how the input was understood."""
        notes, duration_us = (
            [*self.plan.notes, *self.plan.channel_notes, *self.offered.remarks.notes],
            self.scenario.duration,
        )
        if self.offered.recording and self.demand.starts_us[-2] > duration_us:
            needed = format_duration(math.ceil(self.demand.starts_us[-1] / MINUTE_US) * MINUTE_US)
            notes.append(f"The run ends before its traffic does: a duration of {needed} would take in all of it.")
        elif self.scenario.traffic.series_file and self.misses_the_peak:
            notes.append(
                "The run leaves out the series' busiest hour: change duration or traffic.series_start to take it in."
            )
        for place, (start_us, end_us, _) in enumerate(self._outages[:MAX_OUTAGES_NOTED].tolist()):
            if self.start is not None and start_us < duration_us:
                end = describe_time(self.start, end_us) if end_us < duration_us else "the run's end"
                notes.append(f"outage.{place} lasts from {describe_time(self.start, start_us)} to {end}.")
        return notes

    @cached_property
    def peak_load(self) -> Array:
        """Each station's mean in its own busiest hour, in Erlangs or Mbps."""
        return peak_loads(self.demand)

    @cached_property
    def busy_hour_us(self) -> tuple[int, int]:
        """The measured hour with the most offered traffic. Where the traffic is steady, it is all the measured time."""
        start_us, end_us = self.scenario.warmup, self.scenario.duration
        return busy_hour_us(self.demand, start_us, end_us) if self.scenario.traffic_varies else (start_us, end_us)

    @property
    def misses_the_peak(self) -> bool:
        """Whether the traffic has a busier hour than any that is measured."""
        demand, (start_us, end_us) = self.demand, self.busy_hour_us
        peak = busiest(demand.totals(), demand.starts_us, demand.period_us, HOUR_US)[0]
        return bool(demand.mean_load(start_us, end_us).sum() < 0.99 * peak)

    @property
    def busy_hour(self) -> str | None:
        """The same by the clock, if the traffic varies."""
        start_us, end_us = self.busy_hour_us
        clock = f"{describe_time(self.offered.start, start_us)} to {describe_time(self.offered.start, end_us)}"
        return clock if self.scenario.traffic_varies else None

    @cached_property
    def events_per_second(self) -> float:
        """Potential events per simulated second in the whole network, at the peak."""
        return float(self._arrivals.sum()) * self.service.events_per_arrival(self.setup)

    def owners(self, hosts: int) -> Array:
        """The host of each station."""
        return split(self.plan, self.demand.load, hosts) if hosts > 1 else np.zeros(self.plan.stations, np.int32)

    def partition(self, owners: Array, host: int) -> Partition:
        plan, policy, sizes = self.plan, self.setup.policy, np.bincount(owners)
        reach = plan.topology.reach(policy.rings_heard(plan), policy.hops_heard(plan))
        owned = np.flatnonzero(owners == host)
        rings, decides = self.setup.traffic.radio_reach(self.setup, plan) if plan.coverage else (0, False)
        topology = plan.topology._replace(heard_rings=rings, decides_by_heard=decides)
        index, with_halo, topology = topology.around(
            owned, reach, self.setup.traffic.margin_hops(self.setup), self._rank
        )
        calls = self.setup.traffic.in_progress(float(self.demand.load.sum()))
        pending = calls * self.service.events_per_arrival(self.setup)
        events = max(_BATCH_EVENTS * len(sizes), _EVENTS_PER_STATION * plan.stations, pending / _PENDING_PER_EVENT)
        timer_us, recording = policy.timer_us(self._given), self.offered.recording
        per_second = self.events_per_second + (timer_us and plan.stations * SECOND_US / timer_us)
        return Partition(
            host=host,
            owned=len(owned),
            with_halo=with_halo,
            reach=reach,
            stations=plan.stations,
            batch_us=int(np.clip(1e6 * events / max(per_second, 1e-9), 1000, 1000 * EPOCH_US)),
            start_of_day_us=time_of_day_us(self.offered.start),
            channels=plan.channels,
            index=index,
            ids=plan.ids[index],
            owner=owners[index].astype(np.int32),
            host_sizes=sizes,
            topology=topology,
            colours=plan.colours[index],
            nominal=plan.nominal[index],
            demand=self.demand.take(index),
            outages=self._outages,
            struck=self._struck[index],
            given=self._given.take(index) | (recording.for_host(index) if recording else State()),
        )

    @cached_property
    def _rank(self) -> Array:
        return np.argsort(locality_order(self.plan))

    def _read_traffic(self) -> Offered:
        offered = read_traffic(self.setup.traffic, self.plan, self.setup.radio)
        if offered.recording:
            return offered
        load = offered.demand.load * self.setup.traffic.load_factors(self.plan) * self._has_users()
        return offered._replace(demand=offered.demand._replace(load=load))

    def _has_users(self) -> Array | bool:
        return self.plan.coverage.counts > 0 if self.plan.coverage else True

    def _channel_loads(self) -> StationLoads | None:
        """Each station's peak. An evenly loaded lattice keeps its classic pattern, under an even log too."""
        network, load, traffic, recording = (
            self.scenario.network,
            self.peak_load,
            self.setup.traffic,
            self.offered.recording,
        )
        if recording and not recording.is_even:  # Its load is that of every leg already.
            return StationLoads(load, load) if traffic.has_channels and network.deal != "even" else None
        if recording:
            load = np.full(len(load), traffic.even_load(len(load))) * self._has_users()
        is_classic = self.plan.has_reuse_pattern and not network.has_separations and not np.ptp(load)
        return None if is_classic or network.deal == "even" else traffic.channel_loads(self.plan, load)

    def _outlook(self) -> Outlook:
        start_us, end_us, failures = self.scenario.warmup, self.scenario.duration, self._outages
        lasting = (failures["kind"] == outages.STATION_DOWN) & (failures["start_us"] <= start_us)
        is_down = self._struck[:, lasting & (failures["end_us"] >= end_us)].sum(axis=1) > 0
        is_steady = not np.ptp(self.demand.levels, axis=1).any()
        # A log's flows need not keep to the zones' shares, so no overload follows from its load.
        load = self.demand.mean_load(start_us, end_us) * (self.offered.recording is None)
        return Outlook(load, is_steady, is_down, end_us)

    def _check_size(self) -> None:
        if self.plan.stations * self.scenario.network.channels > MAX_STATION_CHANNELS:
            raise InputError(f"network: stations times channels may be {MAX_STATION_CHANNELS:,} at most")
        if self._arrivals.max() > MAX_ARRIVALS_PER_SECOND:
            raise InputError(
                f"traffic: station {self.plan.ids[self._arrivals.argmax()]} would get {self._arrivals.max():,.0f} "
                f"arrivals a second; the limit is {MAX_ARRIVALS_PER_SECOND:,}"
            )


def build_host(scenario: Scenario, partition: Partition, trace: bool, loop: Loop | None = None) -> Host:
    return Host(service_named(scenario.service), _setup_of(scenario, trace), partition, loop)


def _space_of(scenario: Scenario) -> tuple[Any, ...]:
    return scenario.service, scenario.radio, scenario.network.model_dump(exclude=CHANNEL_KEYS)


def _setup_of(scenario: Scenario, trace: bool) -> Setup:
    radio, backhaul = scenario.radio or RadioSettings(model="none"), scenario.backhaul
    if radio.rule == "sinr":  # Interference adds up, so no pair of stations can agree on a channel.
        backhaul = backhaul.model_copy(update={"protocol": "optimistic"})
    tables = scenario.objective, scenario.network, radio
    return Setup(scenario.seed, scenario.traffic, scenario.policy, backhaul, scenario.outage, trace, *tables)
