import numpy as np
import pytest
from pydantic import ValidationError

from bs_agent.flows.traffic import ARRIVE, DECIDE
from simclock.errors import InputError
from tests.bs_agent.flows.networks import HOT_SPOT, flows
from tests.hosts import events_of, run_hosts


def test_each_zone_gets_its_traffic_and_has_one_owner():
    events = events_of(flows(traffic=HOT_SPOT, duration="10h"))
    events = events[np.isin(events["kind"], [ARRIVE, DECIDE])]
    zones, counts = np.unique(events[["station", "other"]].tolist(), axis=0, return_counts=True)
    assert len(zones) == 19 + 57
    areas = np.where(zones[:, 0] == zones[:, 1], 1 / 2, 1 / 6) * np.where((zones == 0).any(axis=1), 3, 1)
    expected = 10 * 36_000 * areas / 22
    assert np.all(np.abs(counts - expected) < 4 * np.sqrt(expected))


def test_traffic_follows_the_profile():
    times_us = events_of(flows(traffic={"profile": [1, 0.25, 0], "period": "3h"}, duration="3h"))["time_us"]
    assert np.bincount(times_us // 3_600_000_000) == pytest.approx([72_000, 18_000], rel=0.03)


def test_a_zone_with_no_traffic_gets_none():
    zones = [{"stations": ["0"], "factor": 0}, {"stations": ["0", "*"], "factor": 0}]
    admitted = run_hosts(flows(traffic={"zone": zones}, duration="10min")).counters["flows_admitted"]
    assert admitted[0] == 0
    assert admitted[1:].all()


@pytest.mark.parametrize(
    ("zone", "message"),
    [
        ({"stations": ["99"]}, "traffic.zone: .* no station '99'"),
        ({"stations": ["*"]}, r"no station '\*'"),
        ({"stations": ["0", "18"]}, "'0' and '18' are not adjacent"),
        ({"stations": ["0", "1"], "peak_mbps": [5]}, "one rate for each"),
    ],
)
def test_a_bad_zone_is_named(zone, message):
    with pytest.raises((InputError, ValidationError), match=message):
        flows(traffic={"zone": [zone]})
