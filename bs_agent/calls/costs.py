"""The local reward: minus the objective's cost of the calls that are blocked and moved around a station."""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.spectrum import Spectrum
from bs_agent.calls.traffic import is_handoff
from bs_agent.host.model import Memory
from bs_agent.host.partition import Partition
from bs_agent.host.sets import BLOCK, StationSets, block_of, blocks_for, lane_of
from bs_agent.objective import ObjectiveSettings
from simclock.arrays import Array, Record, aligned_zeros
from simclock.events import Event
from simclock.jit.kernel import jit_methods

COST_UNIT = 1000  # Surcharges are whole numbers of so many parts of a blocked call.
LAST_COST = np.dtype([("blocked", np.int64), ("surcharge", np.int64)])  # what a station's rewards have told of so far


@jit_methods
class Costs(NamedTuple):
    handoff_surcharge: int  # what a blocked hand-off costs beyond a blocked call
    move_cost: int
    surcharges: Array  # reported, (blocks, 64): each station's so far; empty under the default objective

    def pay(self, event: Event, blocked: bool, moved: bool) -> None:
        """The station counts its blocked calls itself. This adds what the objective charges besides."""
        if len(self.surcharges):
            cost = (blocked and is_handoff(event)) * self.handoff_surcharge + moved * self.move_cost
            self.surcharges[block_of(event["station"]), lane_of(event["station"])] += np.uint32(cost)

    def reward(self, spectrum: Spectrum, around: StationSets, station: Any, last_cost: Record) -> Any:
        """For a station's set, since the last call with this record, which has the fields of LAST_COST."""
        blocked = around.sum_of(spectrum.blocked, station)
        surcharge = around.sum_of(self.surcharges, station) if len(self.surcharges) else 0
        reward = np.int32(last_cost["blocked"] - blocked) + np.int32(last_cost["surcharge"] - surcharge) * (
            1 / COST_UNIT
        )
        last_cost["blocked"], last_cost["surcharge"] = blocked, surcharge
        return reward


def costs_of(partition: Partition, objective: ObjectiveSettings) -> tuple[Costs, Memory]:
    is_priced = objective != ObjectiveSettings()
    surcharges = aligned_zeros((blocks_for(partition.with_halo) * is_priced, BLOCK), np.uint32)
    costs = Costs(round((objective.handoff - 1) * COST_UNIT), round(objective.move * COST_UNIT), surcharges)
    return costs, Memory({"surcharges": surcharges.reshape(-1)[: partition.with_halo]} if is_priced else {})
