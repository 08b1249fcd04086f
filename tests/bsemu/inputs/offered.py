"""Traffic settings for tests, and the load that a demand offers."""

import numpy as np

from bsemu.inputs.demand import build_demand
from simclock.settings import HOUR_US
from simclock.traffic import TrafficSettings
from tests.cellplan.plans import site_plan

SITES = "site,x,y,kind,busy\na,0,0,macro,1\na2,0,0,macro,2\nb,100,0,macro,6\nc,200,0,macro,0\nz,300,0,indoor,9\n"


class PerStation(TrafficSettings):
    erlangs: float = 10

    def even_load(self, stations):
        return self.erlangs


class InTotal(TrafficSettings):
    mbps: float = 90

    def even_load(self, stations):
        return self.mbps / stations


def offered(folder, hours=(0,), kind=PerStation, **keys):
    """The load at the stations a, b and c, in a row for each of the hours."""
    traffic = kind(**keys)
    assert kind.model_validate_json(traffic.model_dump_json()) == traffic
    demand = build_demand(traffic, site_plan(folder, SITES, where={"kind": "macro"}))
    assert 0 <= demand.levels.min() <= demand.levels.max() <= 1
    assert demand.starts_us[0] == 0
    assert (np.diff(demand.starts_us, append=demand.period_us) > 0).all()
    steps = np.searchsorted(demand.starts_us, np.array(hours) * HOUR_US % demand.period_us, side="right") - 1
    return (demand.load * demand.levels[demand.curve][:, steps].T).round(9).tolist()
