"""A host's stations for flows: building them, and reading their counters."""

from copy import deepcopy

import numpy as np

from bs_agent.flows.capacity import OVERLOADED_FROM
from bs_agent.flows.heaps import Heaps, load_heaps, save_heaps, with_larger_pool
from bs_agent.flows.queues import LEDGER, Queues, empty_queues
from bs_agent.flows.stability import is_falling_behind
from bs_agent.flows.stations import FlowStations
from bs_agent.flows.traffic import Flows
from bs_agent.flows.zones import Zones, ZoneTable
from bs_agent.host.model import Memory, Model
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.metrics import Counters
from bs_agent.service import Setup
from simclock.errors import RunError
from simclock.jit.kernel import kernel
from simclock.settings import SECOND_US

_COUNTERS = [name for name in LEDGER.names or () if name not in ("virtual_s", "spell_squares")]

# On one host. Only an overload brings so many, and it would go on until the memory was full.
MAX_FLOWS, MAX_FLOWS_PER_STATION = 10_000_000, 100


class FlowModel(Model):
    """Flows over a perfect backhaul."""

    stations: FlowStations
    traffic: Flows

    def __init__(self, setup: Setup, partition: Partition) -> None:
        table = ZoneTable.of(partition)
        self.agent = setup.policy.build(setup, partition)
        self.traffic = setup.traffic.flows(partition, table)
        queues = empty_queues(setup.traffic, table, partition)
        self.stations = stations = FlowStations(
            queues=queues,
            zones=Zones(partition.adjacency, table.peak_mbps, table.far_mbps, float(setup.traffic.shared_mbps)),
            policy=self.agent.policy,
            verdict=np.zeros(partition.with_halo, np.int32),
            outages=np.zeros(partition.with_halo, np.int32),
            is_full=np.zeros(1, bool),
            waited_s=np.zeros(1),
        )
        self.memory = Memory(
            reported={
                "load": queues.loads.view(np.float64).reshape(partition.with_halo, -1),
                "verdict": stations.verdict,
            },
            private={"outages": stations.outages, "counts": queues.counts, "transfer_times": queues.transfer_times},
        ) | Memory.of_fields(queues.ledger)
        self._partition = partition
        self._catch_up = _catch_up.bind(queues, 0.0)
        self._report_bytes = 4 * (self.memory | self.agent.memory).report_words()

    def resolve(self) -> bool:
        if not self.stations.is_full[0]:
            return self.agent.answer()
        self.stations.is_full[0] = False
        self._stop_if_swamped()
        self._use(with_larger_pool(self.stations.queues.heaps))
        return True

    def counters(self, time_us: int) -> Counters:
        # Catching up at a window's end would change the rounding of all that follows, so a copy does it.
        pool = self.stations.queues.heaps.pool
        queues, time_s = deepcopy(self.stations.queues, {id(pool): pool}), time_us / SECOND_US
        self._catch_up(queues, time_s)
        ledger, loads = queues.ledger, queues.loads[: len(queues.ledger)]
        backlog_s = np.maximum(loads["idle_at_s"] - time_s, 0)
        overloaded = is_falling_behind(backlog_s, ledger["spell_squares"], queues.alarm_level)
        overloaded |= time_s >= self._partition.given.rows[OVERLOADED_FROM][: len(ledger)]
        return {
            **{name: ledger[name].copy() for name in _COUNTERS},
            **{name: loads[name].copy() for name in ("user_seconds", "slow_user_seconds")},
            **self.agent.readings(),
            "events": sum(ledger[f"flows_{what}"] for what in ("admitted", "blocked", "finished", "dropped")),
            "down_seconds": ledger["down_seconds"] + time_s * (self.stations.outages[: len(ledger)] > 0),
            "report_bytes": ledger["reports"] * self._report_bytes,
            "transfer_time_seconds": queues.transfer_times,
            "users": loads["users"].astype(np.int64),
            "backlog_seconds": backlog_s,
            "overloaded": overloaded.astype(np.int64),
        }

    def save(self, owned: int) -> State:
        return super().save(owned) | save_heaps(self.stations.queues.heaps)

    def load(self, state: State) -> None:
        super().load(state)
        self._use(load_heaps(state, self._partition.owned))

    def _stop_if_swamped(self) -> None:
        counts = self.stations.queues.heaps.heaps["count"]
        if counts.sum() > MAX_FLOWS + MAX_FLOWS_PER_STATION * len(counts):
            time_s = self.stations.queues.loads["time_s"].max()
            raise RunError(
                f"the network is overloaded: after {time_s:,.0f} s, {counts.sum():,} flows are in progress, "
                f"{counts.max():,} of them at station {str(self._partition.ids[counts.argmax()])!r}. "
                "Lower the traffic or shorten the run."
            )

    def _use(self, heaps: Heaps) -> None:
        self.stations = self.stations._replace(queues=self.stations.queues._replace(heaps=heaps))


@kernel
def _catch_up(queues: Queues, time_s: float) -> None:
    """The pool of flows, which overload makes too large to copy, is left as it was found."""
    for station in range(len(queues.ledger)):
        count = queues.heaps.heaps[station]["count"]
        queues.catch_up(station, time_s)
        while queues.heaps.heaps[station]["count"] < count:
            queues.heaps.unpop(station)
