"""From the [traffic] table to the demand at each station."""

import numpy as np

from cellplan.plan import CellPlan
from simclock.demand import Demand, steady
from simclock.traffic import TrafficSettings


def site_columns(traffic: TrafficSettings) -> tuple[str, ...]:
    """The columns of the site list that `build_demand` needs in the plan."""
    return ()


def build_demand(traffic: TrafficSettings, plan: CellPlan) -> Demand:
    return steady(np.full(plan.stations, traffic.even_load(plan.stations)))
