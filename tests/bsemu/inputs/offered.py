"""Traffic settings for tests, and the load that a demand offers."""

import numpy as np

from bs_agent.calls.traffic import CallTraffic
from bsemu.inputs.demand import read_traffic
from simclock.errors import InputError
from simclock.settings import HOUR_US
from tests.cellplan.plans import site_plan

SITES = "site,x,y,kind,busy\na,0,0,macro,1\na2,0,0,macro,2\nb,100,0,macro,6\nc,200,0,macro,0\nz,300,0,indoor,9\n"


def offered(folder, hours=(0,), kind=CallTraffic, sites=SITES, **keys):
    """The load at the stations a, b and c, in a row for each of the hours."""
    traffic = kind(**keys)
    assert kind.model_validate_json(traffic.model_dump_json()) == traffic
    read = read_traffic(traffic, site_plan(folder, sites, where={"kind": "macro"}))
    demand, remarks = read.demand, read.remarks
    if remarks.questions:
        raise InputError(remarks.questions[0])
    assert 0 <= demand.levels.min() <= demand.levels.max() <= 1
    assert demand.starts_us[0] == 0
    assert (np.diff(demand.starts_us, append=demand.period_us) > 0).all()
    steps = np.searchsorted(demand.starts_us, np.array(hours) * HOUR_US % demand.period_us, side="right") - 1
    return (demand.load * demand.levels[demand.curve][:, steps].T).round(9).tolist()
