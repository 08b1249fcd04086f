"""The service of calls: how a host's stations are built, and how their counters are read."""

import numpy as np

from bs_agent.calls.backhaul.layers import backhaul_layers, check_backhaul, review_us, rounds_for
from bs_agent.calls.metrics import BACKHAUL_READINGS, METRICS, OUTAGE_COSTS, RADIO_READINGS, READINGS
from bs_agent.calls.moves import MovesLayer
from bs_agent.calls.sharing import SharingLayer
from bs_agent.calls.spectrum import Spectrum, empty_spectrum
from bs_agent.calls.stations import LEDGER, TRACE_ACTIONS, CallStations
from bs_agent.calls.traffic import CallTraffic
from bs_agent.host.model import Agent, Layer, Memory, Model
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.metrics import Counters
from bs_agent.service import Outlook, Service, Setup
from cellplan.plan import CellPlan
from simclock.arrays import aligned_zeros
from simclock.errors import InputError
from simclock.jit.kernel import kernel


def build_model(setup: Setup, partition: Partition) -> Model:
    agent = setup.policy.build(setup, partition)
    layers: list[Layer] = [_CallsLayer(setup, partition, agent)]
    if setup.policy.max_moves():
        layers.append(MovesLayer(setup, partition))
    if setup.imperfect:
        layers += backhaul_layers(setup, partition, layers[0].memory() | agent.memory)
    if setup.traffic.shared_share:
        layers.append(SharingLayer(setup, partition, layers[0].wrap(None)))  # type: ignore[arg-type]
    # Under radio, a call may go to any interferer that it hears; whole sites fail, and then few adjacent ones are up.
    servers = partition.topology.links if len(partition.coverage.counts) else partition.adjacency
    traffic = setup.traffic.calls(setup.reselection(partition, servers), rounds_for(setup))
    return Model(agent, layers, setup.sources(partition, traffic, review_us(setup)))


class _CallsLayer(Layer):
    def __init__(self, setup: Setup, partition: Partition, agent: Agent) -> None:
        self.calls = CallStations(
            spectrum=empty_spectrum(setup, partition),
            policy=agent.policy,
            guard=setup.policy.guard,
            nominal_only=setup.policy.nominal_only,
            live=np.zeros(partition.with_halo, np.uint32),
            ledger=aligned_zeros((partition.owned,), LEDGER),
            ping_pongs=np.zeros(partition.owned, np.int64),
            slot_calls=np.zeros((partition.owned, partition.channels), np.int64),
            slot_channels=np.zeros((partition.owned, partition.channels), np.uint16),
        )
        self._reports_points = setup.radio.rule == "sinr" or setup.policy.max_moves() > 0
        self._objective = setup.objective
        self._timer_us = setup.policy.timer_us(partition.given)
        # After an event or a timer a station reports to all within reach, or asks the controller and is answered.
        self._listeners = 2 if setup.policy.centralized else partition.neighbours.graph.sizes()[: partition.owned]

    def wrap(self, inner: None) -> CallStations:
        return self.calls

    def memory(self) -> Memory:
        calls = self.calls
        blocked = calls.spectrum.blocked.reshape(-1)[: len(calls.live)]
        meter, radio = calls.spectrum.meter, Memory()
        if meter.is_on():
            radio = Memory(private={"sinr_db": meter.histogram, "calls_below_threshold": meter.below})
            (radio.reported if self._reports_points else radio.private)["points"] = meter.point_on
        return (
            Memory(
                reported={"held": calls.spectrum.held, "blocked": blocked, "live": calls.live},
                private={"slot_calls": calls.slot_calls, "slot_channels": calls.slot_channels},
            )
            | Memory.of_fields(calls.ledger)
            | Memory(private={"ping_pongs": calls.ping_pongs})
            | radio
        )

    def count(self, counters: Counters, time_us: int) -> None:
        ledger = self.calls.ledger
        counters |= {name: ledger[name].astype(np.int64) for name in LEDGER.names or () if name != "outages"}
        counters["ping_pongs"], counters["calls_passed"] = self.calls.ping_pongs.copy(), np.zeros(len(ledger), np.int64)
        cut_off = counters["handoffs_blocked"] + counters["calls_dropped"]
        counters["cost"] = (
            counters["new_calls_blocked"] + cut_off * self._objective.handoff + counters["moves"] * self._objective.move
        ).astype(float)
        counters["digest"], counters["down"] = ledger["digest"].copy(), (ledger["outages"] > 0).astype(np.int64)
        counters["channels_eligible"] = self.calls.spectrum.eligible.reshape(-1)[: len(ledger)].astype(np.int64)
        if (meter := self.calls.spectrum.meter).is_on():
            counters |= {"sinr_db": meter.histogram.copy(), "calls_below_threshold": meter.below.copy()}
        counters["reports"] = (
            counters["events"] + (self._timer_us and -(-time_us // self._timer_us))
        ) * self._listeners

    def save(self, owned: int) -> State:
        """Few of a station's slots are ever in use, and they would be half of a checkpoint."""
        state, used = super().save(owned), max(int(self.calls.ledger["channels_in_use"].max()), 1)
        return state | State({name: state.rows[name][:, :used] for name in ("slot_calls", "slot_channels")})

    def load(self, state: State) -> None:
        super().load(state)
        _catch_up(self.calls.spectrum)


@kernel
def _catch_up(spectrum: Spectrum) -> None:
    for station in range(len(spectrum.held)):
        spectrum.catch_up(station)


def _events_per_arrival(setup: Setup) -> float:
    return (2 + rounds_for(setup).last) * (1 + setup.traffic.handoffs_per_call()) * (1 + 2 * setup.traffic.shared_share)


def _inputs(setup: Setup, plan: CellPlan, outlook: Outlook) -> State:
    if setup.imperfect:
        check_backhaul(setup)
    _check_policy(setup, plan)
    return setup.policy.inputs(plan) | State({"site": plan.site} if setup.network.has_separations else {})


def _check_policy(setup: Setup, plan: CellPlan) -> None:
    policy = setup.policy
    if policy.max_moves() and (plan.by_sinr or setup.network.has_separations):
        rule = 'radio.rule = "sinr"' if plan.by_sinr else "a separation between channels"
        raise InputError(f"policy: as set, {policy.name} moves calls at other stations, and cannot honour {rule}")
    if policy.max_moves() and setup.traffic.shared_share:
        raise InputError(f"policy: as set, {policy.name} moves calls at other stations, and cannot take shared calls")
    if plan.by_sinr and not policy.knows_sinr:
        raise InputError(f'policy: {policy.name} counts interferers, and so cannot work under radio.rule = "sinr"')
    if policy.needs_radio and not plan.coverage:
        raise InputError(f"policy: {policy.name} needs radio: use a site list with coordinates, or set radio.model")


CALLS = Service(
    name="calls",
    traffic=CallTraffic,
    compared=("local-pg", "aa-vnet", "fixed", "random"),
    readings=READINGS,
    metrics=METRICS,
    outage_costs=OUTAGE_COSTS,
    trace_actions=TRACE_ACTIONS,
    events_per_arrival=_events_per_arrival,
    build=build_model,
    inputs=_inputs,
    backhaul_readings=BACKHAUL_READINGS,
    radio_readings=RADIO_READINGS,
    compared_under={"sinr": ("local-pg", "lowest-channel", "least-interference", "random")},
)
