import numpy as np
import pytest

from bs_agent.flows.metrics import METRICS, TIME_BOUNDS_S, time_bin
from bs_agent.flows.traffic import ARRIVE, DECIDE
from bs_agent.metrics import Span
from tests.bs_agent.flows.networks import flows, metrics_of
from tests.bs_agent.flows.plain import Flow, PlainStation
from tests.hosts import events_of, run_hosts

RULES = {
    "best-peak-rate": lambda station, peak_mbps: -peak_mbps,
    "best-data-rate": lambda station, peak_mbps: -peak_mbps / (len(station.flows) + 1),
    "shortest-queue": lambda station, peak_mbps: len(station.flows),
    "smallest-workload": lambda station, peak_mbps: station.workload_s(),
}
# By station and the zone's other station.
PEAKS_MBPS = {(0, 0): 20, (0, 1): 8, (1, 0): 2, (1, 2): 3, (2, 1): 5}
ZONES = [
    {"stations": ["0"], "peak_mbps": [20]},
    {"stations": ["1", "0"], "peak_mbps": [2, 8]},
    {"stations": ["1", "2"], "peak_mbps": [3, 5]},
]


@pytest.mark.parametrize("policy", RULES)
def test_stations_and_rules_agree_with_plain_processor_sharing(policy):
    world = flows(policy, {"rows": 2, "cols": 2}, traffic={"mbps": 24, "zone": ZONES}, duration="15min")
    ran, stations = run_hosts(world, trace=True), [PlainStation(1.0) for _ in range(4)]
    servers = dict(zip(ran.trace["call"].tolist(), ran.trace["station"].tolist(), strict=True))
    events = events_of(world)
    for time_us, call, one, other, *_, size_mb in events[np.isin(events["kind"], [ARRIVE, DECIDE])].tolist():
        peaks = {pair[0]: PEAKS_MBPS.get(pair, 10 if one == other else 5) for pair in ((one, other), (other, one))}
        for station in peaks:
            stations[station].serve_until(time_us / 1e6)
        costs = {station: RULES[policy](stations[station], peak) for station, peak in peaks.items()}
        server = servers.pop(call)
        assert costs[server] <= min(costs.values()) + 1e-9
        stations[server].flows.append(Flow(size_mb, peaks[server], time_us / 1e6))
    assert not servers
    for number, station in enumerate(stations):
        station.serve_until(900)
        expected = dict(station.sums) | {
            "flows_finished": len(station.times_s),
            "transfer_time_seconds_sum": sum(station.times_s),
            "users": len(station.flows),
            "backlog_seconds": station.workload_s(),
        }
        assert {name: ran.counters[name][number] for name in expected} == pytest.approx(expected)
        bins = np.bincount(np.searchsorted(TIME_BOUNDS_S, station.times_s), minlength=len(TIME_BOUNDS_S))
        assert ran.counters["transfer_time_seconds"][number].tolist() == bins.tolist()


@pytest.mark.parametrize("median_s", [0.02, 3, 70])
def test_percentiles_come_from_the_histogram(median_s):
    times_s = median_s * np.random.default_rng(1).lognormal(size=200_000)
    counts = np.bincount(np.searchsorted(TIME_BOUNDS_S, times_s), minlength=len(TIME_BOUNDS_S))
    span = Span({"transfer_time_seconds": counts[None]}, 1)
    measured = [metric.compute(span) for metric in METRICS if metric.name.startswith("transfer_time_p")]
    assert measured == pytest.approx(np.percentile(times_s, [50, 95, 99]), rel=0.025)


@pytest.mark.parametrize("sizes", ["exponential", "fixed", "pareto"])
def test_best_peak_rate_meets_the_closed_form_whatever_the_sizes(sizes):
    metrics = metrics_of(flows("best-peak-rate", traffic={"sizes": sizes}, duration="48h"))
    assert metrics["transfer_time_s"] == pytest.approx(7.125, rel=0.03)
    assert metrics["outage"] == pytest.approx(0.591, rel=0.03)
    assert metrics["load"] == pytest.approx(15 / 19, rel=0.005)


def test_sizes_have_their_distributions():
    def sizes_mb(**traffic):
        events = events_of(flows(traffic=traffic, duration="2h"))
        return events["size"][events["kind"] == ARRIVE]

    assert set(sizes_mb(sizes="fixed", file_mb=4)) == {4}
    assert np.mean(sizes_mb() > 20) == pytest.approx(np.exp(-2), rel=0.05)
    assert np.mean(sizes_mb(sizes="pareto", pareto_index=2) > 20) == pytest.approx((5 / 20) ** 2, rel=0.07)


def test_shortest_queue_gives_the_slides_figures():
    metrics = metrics_of(flows(duration="48h"))
    assert metrics["transfer_time_s"] == pytest.approx(3.69, abs=0.05)
    assert metrics["outage"] == pytest.approx(0.105, abs=0.007)


def test_a_lone_station_is_a_queue_at_the_centre_rate():
    metrics = metrics_of(flows("local-pg", {"rows": 1, "cols": 1}, traffic={"mbps": 7}, duration="200h"))
    assert metrics["transfer_time_s"] == pytest.approx(1 / (1 - 0.7), rel=0.03)
    assert metrics["station_outage"] == pytest.approx(0.7**10, rel=0.15)


def test_a_time_on_a_bound_belongs_to_the_bin_below():
    times_s = [0, 1e-9, *TIME_BOUNDS_S[:-1], *np.nextafter(TIME_BOUNDS_S[:-1], np.inf), 1e12]
    assert [time_bin(time_s) for time_s in times_s] == np.searchsorted(TIME_BOUNDS_S, times_s).tolist()
