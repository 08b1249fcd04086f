"""A host's stations for calls: building them, and reading their counters."""

import numpy as np

from bs_agent.backhaul.rounds import Rounds
from bs_agent.calls.moves import MovingStations
from bs_agent.calls.spectrum import Spectrum, empty_spectrum
from bs_agent.calls.stations import LEDGER, CallStations
from bs_agent.host.model import Memory, Model
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.metrics import Counters
from bs_agent.service import Setup
from simclock.arrays import aligned_zeros
from simclock.jit.kernel import kernel


class CallModel(Model):
    """Calls over a perfect backhaul."""

    def __init__(self, setup: Setup, partition: Partition) -> None:
        self.agent = setup.policy.build(setup, partition)
        self.traffic = setup.traffic.calls(partition.adjacency, Rounds(), 0)
        self.stations = self.calls = calls = CallStations(
            spectrum=empty_spectrum(partition),
            policy=self.agent.policy,
            guard=setup.policy.guard,
            nominal_only=setup.policy.nominal_only,
            live=np.zeros(partition.with_halo, np.uint32),
            ledger=aligned_zeros((partition.owned,), LEDGER),
            slot_calls=np.zeros((partition.owned, partition.channels), np.int64),
            slot_channels=np.zeros((partition.owned, partition.channels), np.uint16),
        )
        blocked = calls.spectrum.blocked.reshape(-1)[: partition.with_halo]
        self.memory = Memory(
            reported={"held": calls.spectrum.held, "blocked": blocked, "live": calls.live},
            private={"slot_calls": calls.slot_calls, "slot_channels": calls.slot_channels},
        ) | Memory.of_fields(calls.ledger)
        self._asked = np.zeros(partition.owned, np.int64)
        if setup.policy.max_moves():
            self._let_policy_move_calls(setup, partition)
        # A station reports to all within reach; under a controller it sends an event and gets an answer.
        self._listeners = 2 if setup.policy.centralized else partition.neighbours.graph.sizes()[: partition.owned]
        self.report_bytes = 4 * (self.memory | self.agent.memory).report_words()

    def _let_policy_move_calls(self, setup: Setup, partition: Partition) -> None:
        most = setup.policy.max_moves()
        last_moves = np.zeros((partition.with_halo, 0 if setup.policy.centralized else most, 3), np.uint32)
        interferers = partition.interferers
        self.stations = MovingStations(
            self.calls, self.agent.policy, most, last_moves, interferers, partition.index, self._asked
        )
        self.memory |= Memory(reported={"moves_listed": last_moves}, private={"moves_asked": self._asked})

    def counters(self, time_us: int) -> Counters:
        ledger = self.calls.ledger
        counters = {
            name: ledger[name].astype(np.int64) for name in LEDGER.names or () if name not in ("digest", "outages")
        }
        reports = counters["events"] * self._listeners + 2 * self._asked  # A move elsewhere is asked for and confirmed.
        return (
            counters
            | self.agent.readings()
            | {
                "digest": ledger["digest"].copy(),
                "channels_eligible": self.calls.spectrum.eligible.reshape(-1)[: len(ledger)].astype(np.int64),
                "reports": reports,
                "report_bytes": reports * self.report_bytes,
            }
        )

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
