"""Users of a station that is down go to another."""

from itertools import pairwise

import numpy as np
import pytest

from bs_agent.calls.traffic import ARRIVE, END, LEAVE, MAX_HOPS
from cellplan.radio.coverage import FULL
from simclock.events import ORIGIN_SHIFT
from simclock.settings import MINUTE_US
from tests.hosts import assert_same, events_of, run_hosts, world_of

CENTRE = 24
SECTORS = {"network": {"layout": "hexagon", "radius": 2}, "radio": {"sectors": 3}}


def down(*stations, **times):
    return {"kind": "down", "stations": [*map(str, stations)], **times}


def test_the_neighbours_get_all_the_calls_and_few_fail():
    keys = {"duration": "6h", "traffic": {"erlangs": 3}}
    up, failed = (run_hosts(world_of("fixed", **keys, outage=outages)) for outages in ([], [down(CENTRE)]))
    own, rise = up.counters["new_calls"][CENTRE], failed.counters["new_calls"] - up.counters["new_calls"]
    neighbours = world_of().plan.adjacency.of(CENTRE)
    assert rise[CENTRE] == -own == -rise[neighbours].sum()
    assert rise[neighbours].min() > 0.6 * own / 6
    assert failed.counters["handoffs"][CENTRE] == 0
    assert (
        failed.total("new_calls_blocked", "handoffs_blocked") - up.total("new_calls_blocked", "handoffs_blocked")
        < 0.05 * own
    )
    assert failed.counters["down"].nonzero()[0].tolist() == [CENTRE]


@pytest.mark.parametrize(
    ("reselect", "stations", "is_dropped"), [(True, [24], False), (False, [24], True), (True, range(49), True)]
)
def test_calls_in_progress_are_handed_off_if_they_can_be(reselect, stations, is_dropped):
    keys = {
        "duration": "31min",
        "network": {"channels": 350},
        "traffic": {"handoff_probability": 0, "reselect": reselect},
    }
    world = world_of("fixed", **keys, outage=[down(*stations, start="30min")])
    held = run_hosts(world, ends_us=[30 * MINUTE_US - 2]).counters["channels_in_use"][CENTRE]
    ran = run_hosts(world)
    assert held > 3
    assert (ran.counters["calls_dropped"][CENTRE], ran.total("handoffs")) == ((held, 0) if is_dropped else (0, held))
    assert ran.total("handoffs_blocked") == 0


def rolling(ids):
    """Outages that follow each other, so that calls are moved again and again."""
    chosen = np.random.default_rng(0).random((12, len(ids))) < 0.3
    return [down(*ids[row], start=f"{60 + 40 * k}s", end=f"{130 + 40 * k}s") for k, row in enumerate(chosen)]


@pytest.mark.parametrize(
    ("policy", "keys"),
    [
        ("random", {"network": {"rows": 3, "cols": 16, "reuse_distance": 2}}),
        ("random", SECTORS),
        ("random", {"network": {"rows": 3, "cols": 16}, "backhaul": {"delay": "20ms", "loss": 0.05}}),
        ("shortest-queue", {"service": "flows", "network": {"rows": 3, "cols": 16}}),
        ("best-data-rate", {"service": "flows", **SECTORS}),
    ],
)
def test_placement_and_a_restore_change_nothing(policy, keys):
    ids = world_of(policy, **keys).plan.ids
    world = world_of(policy, **keys, duration="10min", outage=rolling(ids))
    whole = run_hosts(world)
    assert_same(run_hosts(world, np.arange(len(ids))), whole)
    half = run_hosts(world, ends_us=[5 * MINUTE_US])
    assert_same(run_hosts(world, world.owners(3), start=(5 * MINUTE_US, half.state)), whole)
    assert "service" in keys or whole.total("reuse_violations") == 0


def test_a_call_goes_from_station_to_adjacent_station_within_the_limit():
    world = world_of("fixed", duration="3h", outage=rolling(world_of().plan.ids), traffic={"handoff_probability": 0.5})
    events = events_of(world)
    early = events[(events["time_us"] < 10 * MINUTE_US) & (events["kind"] == ARRIVE) & (events["leg"] == 0)]
    hops = []
    for call in early["call"]:
        own = events[(events["call"] == call) & (events["kind"] >= 0)]
        assert own["kind"].tolist() == [ARRIVE, LEAVE] * (len(own) // 2 - 1) + [ARRIVE, END]
        path = [call >> ORIGIN_SHIFT, *own["station"][::2].tolist()]
        steps = [(one, other) for one, other in pairwise(path) if one != other]
        assert all(other in world.plan.adjacency.of(one) for one, other in steps)
        hops.append(len(steps))
    assert max(hops) == MAX_HOPS


def test_under_radio_a_user_goes_to_the_station_that_it_hears_best():
    up, failed = (
        world_of("random", **SECTORS, duration="2h", outage=outages) for outages in ([], [down("0a", "0b", "0c")])
    )
    before, after = (
        events[(events["kind"] == ARRIVE) & (events["leg"] == 0)] for events in map(events_of, (up, failed))
    )
    coverage, moved = up.plan.coverage, before["station"] == 0
    servers = np.isin(coverage.heard[0], up.plan.interferers.of(0)) & (coverage.heard[0] > 2)
    gains = coverage.gains[0, before["size"][moved].astype(int)] * servers
    assert moved.sum() > 200
    chosen = (gains * (coverage.heard[0] == after["station"][moved, None])).sum(axis=1)
    is_usable = gains.max(axis=1) / FULL > 10**0.9 * coverage.points["noise"][0, before["size"][moved].astype(int)]
    assert (chosen == gains.max(axis=1) * is_usable).all()
    assert ((after["station"][moved] == 0) == ~is_usable).all()
    assert not np.isin(after["station"][moved], [0, *up.plan.adjacency.of(0)]).all()
    assert (after["station"] == before["station"])[before["station"] > 2].all()


def test_flows_are_served_by_the_neighbours_at_the_rate_of_the_shared_zone():
    keys = {"service": "flows", "duration": "2h", "traffic": {"sizes": "fixed", "centre_share": 1, "mbps": 49}}
    up, failed = (run_hosts(world_of("shortest-queue", **keys, outage=outages)) for outages in ([], [down(CENTRE)]))
    assert failed.total("flows_blocked") == failed.counters["flows_admitted"][CENTRE] == 0
    assert failed.total("flows_shared") == up.counters["flows_admitted"][CENTRE]
    # A flow of 10 Mb takes 1 s in a centre, and 2 s in a shared zone.
    assert failed.total("airtime_seconds") - up.total("airtime_seconds") == pytest.approx(failed.total("flows_shared"))
