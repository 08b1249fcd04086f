import pytest

from tests.bs_agent.flows.networks import HOT_SPOT, flows, metrics_of

OVERLOADED = {
    "everywhere": ("best-peak-rate", {"mbps": 200}, "10min"),
    "by 2%, spread thinly": ("shortest-queue", {"mbps": 129}, "6h"),
    "at one station, by the policy's fault": ("best-peak-rate", HOT_SPOT, "1h"),
    "at one station, by 10%": ("shortest-queue", {"mbps": 19, "zone": [{"stations": ["3"], "factor": 22}]}, "6h"),
    "in the last hour only": ("shortest-queue", {"profile": [0.5] * 11 + [1.6], "period": "12h"}, "12h"),
    "with a very heavy tail": ("shortest-queue", {"mbps": 150, "sizes": "pareto", "pareto_index": 1.5}, "6h"),
}
STABLE = {
    "at 95%, for a short time": ("best-peak-rate", {"mbps": 120}, "10min"),
    "at 95%": ("best-peak-rate", {"mbps": 120, "sizes": "fixed"}, "6h"),
    "at 99%": ("shortest-queue", {"mbps": 125.4}, "6h"),
    "with a very heavy tail": ("shortest-queue", {"mbps": 120, "sizes": "pareto", "pareto_index": 1.3}, "3h"),
    "after an overload has drained": ("shortest-queue", {"profile": [1.5, 0.5, 0.5], "period": "3h"}, "3h"),
}


@pytest.mark.parametrize(("policy", "traffic", "duration"), OVERLOADED.values(), ids=OVERLOADED)
def test_overload_leaves_no_mean(policy, traffic, duration):
    metrics = metrics_of(flows(policy, traffic=traffic, duration=duration))
    assert metrics["unstable"]
    assert metrics["transfer_time_s"] is metrics["transfer_time_p95_s"] is metrics["mean_users"] is None


@pytest.mark.parametrize(("policy", "traffic", "duration"), STABLE.values(), ids=STABLE)
def test_heavy_load_is_no_overload(policy, traffic, duration):
    for seed in range(1, 5):
        assert metrics_of(flows(policy, traffic=traffic, duration=duration, seed=seed))["transfer_time_s"] > 0


def test_many_stations_raise_no_false_alarm():
    world = flows("best-peak-rate", {"rows": 50, "cols": 50}, traffic={"mbps": 2500 * 6}, duration="10min")
    assert not metrics_of(world)["unstable"]


def test_no_traffic_has_no_transfer_time():
    metrics = metrics_of(flows(traffic={"mbps": 0}, duration="1min"))
    assert metrics["transfer_time_s"] is metrics["transfer_time_p50_s"] is None
    assert not metrics["unstable"]
