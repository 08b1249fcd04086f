"""The service of flows: how a host's stations are built, and how their counters are read."""

from copy import deepcopy

import numpy as np

from bs_agent.flows.backhaul import over_backhaul
from bs_agent.flows.heaps import load_heaps, save_heaps, with_larger_pool
from bs_agent.flows.metrics import METRICS, OUTAGE_COSTS, READINGS
from bs_agent.flows.overload import OVERLOADED_FROM, is_falling_behind, known_overload, max_flows
from bs_agent.flows.queues import LEDGER, Queues, empty_queues
from bs_agent.flows.rates import MOST_EFFICIENCY, rates_of
from bs_agent.flows.stations import TRACE_ACTIONS, FlowStations
from bs_agent.flows.traffic import FlowTraffic
from bs_agent.flows.zones import Zones, ZoneTable, heard_zones
from bs_agent.host.model import Agent, Layer, Memory, Model
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.metrics import Counters
from bs_agent.service import Outlook, Service, Setup
from cellplan.plan import CellPlan
from simclock.errors import InputError, OverloadedRun
from simclock.jit.kernel import kernel
from simclock.settings import SECOND_US

_COUNTERS = [name for name in LEDGER.names or () if name not in ("virtual_s", "spell_squares")]


def build_model(setup: Setup, partition: Partition) -> Model:
    agent, table = setup.policy.build(setup, partition), ZoneTable.of(partition)
    flows = _FlowsLayer(setup, partition, table, agent)
    traffic = setup.traffic.flows(partition, table, setup.reselection(partition, partition.adjacency))
    wrappers: list[Layer] = []
    if setup.imperfect:
        wrappers, traffic = over_backhaul(setup, partition, traffic, flows.memory() | agent.memory)
    return Model(agent, [flows, *wrappers], setup.sources(partition, traffic))


class _FlowsLayer(Layer):
    def __init__(self, setup: Setup, partition: Partition, table: ZoneTable, agent: Agent) -> None:
        rates = rates_of(setup, partition)
        self.stations = FlowStations(
            queues=empty_queues(setup.traffic, table, partition),
            zones=Zones(
                partition.adjacency, table.peak_mbps, table.far_mbps, float(setup.traffic.shared_mbps), np.zeros(1)
            ),
            rates=rates,
            policy=agent.policy,
            verdict=np.zeros(partition.with_halo, np.int32),
            outages=np.zeros(partition.with_halo, np.int32),
            is_full=np.zeros(1, bool),
            waited_s=np.zeros(1),
        )
        self._partition = partition
        self._catch_up = _catch_up.bind(self.stations.queues, 0.0)

    def wrap(self, inner: None) -> FlowStations:
        return self.stations

    def memory(self) -> Memory:
        stations, queues = self.stations, self.stations.queues
        return Memory(
            reported={"load": queues.loads.view(np.float64).reshape(len(queues.loads), -1), "verdict": stations.verdict}
            | ({"recent_load": stations.rates.recent} if stations.rates.is_on() else {}),
            private={"outages": stations.outages, "counts": queues.counts, "transfer_times": queues.transfer_times},
        ) | Memory.of_fields(queues.ledger)

    def count(self, counters: Counters, time_us: int) -> None:
        # Catching up at a window's end would change the rounding of all that follows, so a copy does it.
        pool = self.stations.queues.heaps.pool
        queues, time_s = deepcopy(self.stations.queues, {id(pool): pool}), time_us / SECOND_US
        self._catch_up(queues, time_s)
        ledger, loads = queues.ledger, queues.loads[: len(queues.ledger)]
        backlog_s = np.maximum(loads["idle_at_s"] - time_s, 0)
        overloaded = is_falling_behind(backlog_s, ledger["spell_squares"], queues.alarm_level)
        overloaded |= time_s >= self._partition.given.rows[OVERLOADED_FROM][: len(ledger)]
        counters |= {
            **{name: ledger[name].copy() for name in _COUNTERS},
            **{name: loads[name].copy() for name in ("user_seconds", "slow_user_seconds")},
            "events": np.sum([ledger[f"flows_{what}"] for what in ("admitted", "blocked", "finished", "dropped")], 0),
            "down_seconds": ledger["down_seconds"] + time_s * (self.stations.outages[: len(ledger)] > 0),
            "transfer_time_seconds": queues.transfer_times,
            "users": loads["users"].astype(np.int64),
            "backlog_seconds": backlog_s,
            "down": (self.stations.outages[: len(ledger)] > 0).astype(np.int64),
            "overloaded": overloaded.astype(np.int64),
        }

    def is_full(self) -> bool:
        return self.stations.is_full[0]

    def grow(self, state: State | None = None) -> None:
        """A saved state's flows are loaded here too, since their heaps are laid out anew."""
        self.stations.is_full[0] = False
        self._stop_if_swamped()
        queues = self.stations.queues
        heaps = load_heaps(state, self._partition.owned) if state else with_larger_pool(queues.heaps)
        self.stations = self.stations._replace(queues=queues._replace(heaps=heaps))

    def save(self, owned: int) -> State:
        return super().save(owned) | save_heaps(self.stations.queues.heaps)

    def _stop_if_swamped(self) -> None:
        counts = self.stations.queues.heaps.heaps["count"]
        if counts.sum() > max_flows(len(counts)):
            time_s = self.stations.queues.loads["time_s"].max()
            raise OverloadedRun(
                f"the network is overloaded: after {time_s:,.0f} s, {counts.sum():,} flows are in progress, "
                f"{counts.max():,} of them at station {str(self._partition.ids[counts.argmax()])!r}. "
                "Lower the traffic or shorten the run."
            )


@kernel
def _catch_up(queues: Queues, time_s: float) -> None:
    """The pool of flows, which overload makes too large to copy, is left as it was found."""
    for station in range(len(queues.ledger)):
        count = queues.heaps.heaps[station]["count"]
        queues.catch_up(station, time_s)
        while queues.heaps.heaps[station]["count"] < count:
            queues.heaps.unpop(station)


def _inputs(setup: Setup, plan: CellPlan, outlook: Outlook) -> State:
    if plan.coverage and not setup.policy.knows_radio():
        raise InputError(
            f'policy: as set, {setup.policy.name} knows nothing of signals, and needs radio.model = "none"'
        )
    most_mbps = setup.radio.bandwidth_mhz * MOST_EFFICIENCY
    zones = heard_zones(plan, most_mbps) if plan.coverage else setup.traffic.zones(plan)
    return zones.to_state() | known_overload(zones, plan, outlook, setup.traffic.file_mb) | setup.policy.inputs(plan)


FLOWS = Service(
    name="flows",
    traffic=FlowTraffic,
    compared=("local-pg", "shortest-queue", "smallest-workload", "best-peak-rate"),
    readings=READINGS,
    metrics=METRICS,
    outage_costs=OUTAGE_COSTS,
    trace_actions=TRACE_ACTIONS,
    events_per_arrival=lambda setup: 3 - 2 * setup.traffic.centre_share,
    build=build_model,
    inputs=_inputs,
    compared_under=dict.fromkeys(("pairs", "sinr", "hops"), ("local-pg", "best-data-rate", "best-peak-rate")),
)
