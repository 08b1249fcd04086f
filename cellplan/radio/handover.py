"""The server of a user who moves. It changes once another has been stronger by the hysteresis for the time to trigger.

This is 3GPP's event A3. Shadowing belongs to the place: it is the same for every user in one square of the ground.
"""

from typing import Any, NamedTuple

import numpy as np

from cellplan.plan import CellPlan
from cellplan.radio.settings import RadioSettings
from cellplan.radio.survey import SERVING, Field, Scratch, field_of
from simclock.arrays import Array
from simclock.jit.kernel import inline, kernel
from simclock.streams import Key, derive

NO_SERVER = -1
_SQUARE_M = 50.0  # about the distance over which shadowing stays alike in a city

_STATE = np.dtype([(name, np.int64) for name in ("server", "rival", "rival_since_us")])


class _Rule(NamedTuple):
    hysteresis_db: float
    trigger_us: int
    serves: Array  # per station: whether it has any users' points


class Follower:
    def __init__(self, plan: CellPlan, settings: RadioSettings, hysteresis_db: float, trigger_us: int) -> None:
        assert plan.masts is not None and plan.coverage is not None
        self._field, self._scratch = field_of(plan.masts, settings, points=1)
        self._rule, self._state = _Rule(float(hysteresis_db), trigger_us, plan.coverage.counts > 0), np.zeros(1, _STATE)

    def follow(
        self, is_first: Array, starts_us: Array, ends_us: Array, points: Array, nearest: Array
    ) -> tuple[Array, Array]:
        """Users are at these points from each start to its end, one after another, and on from the last call.

        `nearest` is one of `cellplan.radio.survey.places_of`, or NO_SERVER. Returns each end's server, and its start.
        """
        servers, since_us = nearest.astype(np.int64), starts_us.copy()
        _follow(self._field, self._scratch, self._rule, self._state, is_first, ends_us, points, servers, since_us)
        return servers, since_us


@kernel
def _follow(
    field: Field,
    scratch: Scratch,
    rule: _Rule,
    states: Array,
    is_first: Array,
    ends_us: Array,
    points: Array,
    servers: Array,
    since_us: Array,
) -> None:
    state = states[0]
    for look in range(len(points)):
        if is_first[look] or servers[look] == NO_SERVER:
            state["server"] = state["rival"] = NO_SERVER
        if servers[look] == NO_SERVER:
            continue
        best, lead_db = _best_and_lead(field, scratch, rule, servers[look], points[look], state["server"])
        if lead_db == np.inf:  # It has no server, or has left it far behind.
            state["server"], state["rival"] = best, NO_SERVER
        elif lead_db <= rule.hysteresis_db:
            state["rival"] = NO_SERVER
        else:
            if state["rival"] != best:
                state["rival"], state["rival_since_us"] = best, since_us[look]
            if state["rival_since_us"] + rule.trigger_us < ends_us[look]:
                state["server"], state["rival"] = best, NO_SERVER
                since_us[look] = state["rival_since_us"] + rule.trigger_us
        servers[look] = state["server"]


@inline
def _best_and_lead(
    field: Field, scratch: Scratch, rule: _Rule, place: Any, point: Array, server: Any
) -> tuple[Any, Any]:
    site, east_m, north_m = place % len(field.keys), 0.0, 0.0
    key: Key = np.uint64(0)
    for axis in range(3):
        gap_m = point[axis] - field.places[place, axis]
        east_m, north_m = east_m + gap_m * field.axes[site, 0, axis], north_m + gap_m * field.axes[site, 1, axis]
        key = derive(key, np.int64(np.floor(point[axis] / _SQUARE_M)))
    best, best_dbm, own_dbm = NO_SERVER, -np.inf, -np.inf
    for entry in range(
        field.listen(site, field.near[site, :SERVING], key, east_m, north_m, scratch.who, scratch.strongest)
    ):
        station, level_dbm = scratch.who[entry], scratch.strongest[entry]
        own_dbm = max(own_dbm, level_dbm) if station == server else own_dbm
        if level_dbm > best_dbm and rule.serves[station]:
            best, best_dbm = station, level_dbm
    return best, best_dbm - own_dbm if own_dbm > -np.inf else np.inf
