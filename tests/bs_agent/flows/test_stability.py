import pytest

from bs_agent.flows import overload
from simclock.errors import InputError, RunError
from simclock.settings import parse_duration
from tests.bs_agent.flows.networks import HEXAGON, HOT_SPOT, PAIR, flows, metrics_of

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


def lone_station(mbps, **keys):
    return flows(network={"rows": 1, "cols": 1}, traffic={"mbps": mbps} | keys.pop("traffic", {}), **keys)


@pytest.mark.parametrize("duration", ["1min", "1h"])
def test_overload_that_follows_from_the_inputs_is_known_however_short_the_run(duration, caplog):
    overload._warn.cache_clear()
    metrics = metrics_of(lone_station(10.5, duration=duration))
    assert (metrics["unstable"], metrics["transfer_time_s"]) == (True, None)
    assert "station '0' is overloaded under any policy, at a load of 105%" in caplog.text


def test_varying_traffic_is_judged_by_the_time_that_is_measured():
    traffic = {"profile": [0.2, 1.0], "period": "2h"}
    assert metrics_of(lone_station(10.2, traffic=traffic, duration="1h"))["unstable"] is False
    assert metrics_of(lone_station(10.2, traffic=traffic, duration="2h", warmup="1h"), after="1h")["unstable"]


@pytest.mark.parametrize(
    ("network", "traffic", "limit"),
    [
        (HEXAGON, {}, 19 / 0.15),
        ({"layout": "hexagon", "radius": 30, "wrap": True}, {}, 2791 / 0.15),
        # Station 1 takes all of the zone, and station 0 is left with its centre.
        (PAIR, {"zone": [{"stations": ["0"], "factor": 8}]}, 5),
        # The zone's m/2 Mbps is split so that m/40 + x/8 = m/40 + (m/2 − x)/2 = 1.
        (PAIR, {"zone": [{"stations": ["0", "1"], "peak_mbps": [8, 2]}]}, 40 / 3),
    ],
)
def test_the_known_overload_begins_at_the_networks_capacity(network, traffic, limit):
    def is_known(mbps):
        world = flows(network=network, traffic=traffic | {"mbps": mbps})
        return (world.partition(world.owners(1), 0).given.rows[overload.OVERLOADED_FROM] == 0).any()

    assert (is_known(0.99 * limit), is_known(1.01 * limit)) == (False, True)


def test_a_run_that_is_too_short_says_so_and_a_long_one_says_no():
    def verdicts(policy, traffic, duration):
        worlds = (flows(policy, traffic=traffic, duration=duration, seed=seed) for seed in range(1, 5))
        return {metrics_of(world)["unstable"] for world in worlds}

    slightly_over = {"mbps": 100, "zone": [{"stations": ["0"], "factor": 2}]}  # a load of 1.05 under this policy
    assert False not in verdicts("best-peak-rate", slightly_over, "10min")
    assert None in verdicts("best-peak-rate", slightly_over, "10min")
    assert verdicts("shortest-queue", {}, "20min") == verdicts("shortest-queue", HOT_SPOT, "6h") == {False}
    assert verdicts("shortest-queue", {"profile": [1.5, 0.5, 0.5], "period": "3h"}, "3h") == {False}


@pytest.mark.parametrize("case", ["at one station, by the policy's fault", "in the last hour only"])
@pytest.mark.parametrize("before_end_s", [1, 600])
def test_a_late_outage_hides_no_overload(case, before_end_s):
    policy, traffic, duration = OVERLOADED[case]
    outage = {"kind": "down", "stations": "all", "start": f"{parse_duration(duration) // 10**6 - before_end_s}s"}
    metrics = metrics_of(flows(policy, traffic=traffic, duration=duration, outage=[outage]))
    assert (metrics["unstable"], metrics["transfer_time_s"]) == (True, None)
    assert metrics["failed_total"] == metrics["flows_lost"] / metrics["flows_offered"] > 0


def test_a_station_that_is_down_throughout_is_not_overloaded():
    metrics = metrics_of(lone_station(20, duration="10min", outage=[{"kind": "down", "stations": "all"}]))
    assert (metrics["unstable"], metrics["failed_total"]) == (False, 1)


def test_an_outage_that_empties_a_long_queue_is_no_sign_of_stability():
    keys = {"traffic": {"profile": [0.5, 1], "period": "2h"}, "duration": "2h"}
    outage = [{"kind": "down", "stations": "all", "start": "119min"}]
    assert metrics_of(lone_station(10.5, **keys))["unstable"] is not False
    assert metrics_of(lone_station(10.5, outage=outage, **keys))["unstable"] is not False


def test_a_gross_overload_is_refused_or_stopped_before_it_fills_the_memory(monkeypatch):
    with pytest.raises(InputError, match=r"overloaded under any policy, at a load of 78,947%, and about 862,"):
        flows(traffic={"mbps": 100_000})
    monkeypatch.setattr(overload, "MAX_FLOWS", 1000)
    with pytest.raises(RunError, match=r"the network is overloaded: after [\d,]+ s, [\d,]+ flows are in progress"):
        metrics_of(flows("best-peak-rate", traffic=HOT_SPOT))
