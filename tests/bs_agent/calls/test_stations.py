"""The compiled stations against theory, and against a plain simulator."""

import numpy as np
import pytest
from scipy import stats

from bs_agent.calls.stations import TRACE_ACTIONS
from bs_agent.calls.traffic import ARRIVE
from simclock.events import DOWN, UP
from tests.checker import hops_from
from tests.hosts import events_of, run_hosts, world_of
from tests.networks import random_network, random_outages, random_traffic


def erlang_b(erlangs, channels):
    return stats.poisson.pmf(channels, erlangs) / stats.poisson.cdf(channels, erlangs)


@pytest.mark.parametrize(("erlangs", "channels"), [(10, 70), (4, 35), (140, 1022)])
def test_fixed_allocation_blocks_what_erlang_b_says(erlangs, channels):
    keys = {"network": {"channels": channels}, "traffic": {"erlangs": erlangs, "handoff_probability": 0}}
    world = world_of("fixed", duration=f"{500 // erlangs}h", **keys)
    warm, end = run_hosts(world, ends_us=[1800 * 10**6]).counters, run_hosts(world).counters
    blocking = (end["new_calls_blocked"] - warm["new_calls_blocked"]) / (end["new_calls"] - warm["new_calls"])
    assert abs(blocking.mean() - erlang_b(erlangs, channels // 7)) < 4 * stats.sem(blocking) < 0.01


def plain_nominal_first(world, adjacent, guard):
    """The rows (station, action, channel) of `nominal-first`, from sets and dictionaries."""
    plan, ids = world.plan, world.plan.ids.tolist()
    near = {
        at: [other for other, hops in hops_from(adjacent, at).items() if hops <= plan.topology.ring_hops] for at in ids
    }
    nominal = {
        at: {channel for channel in range(plan.channels) if int(words[channel // 64]) >> channel % 64 & 1}
        for at, words in zip(ids, plan.nominal, strict=True)
    }
    calls, down, left, rows = {at: {} for at in ids}, dict.fromkeys(ids, 0), set(), []
    for event in events_of(world):
        at, call, kind = ids[event["station"]], event["call"], event["kind"]
        if kind in (DOWN, UP):
            down[at] += 1 if kind == DOWN else -1
            rows += [(at, "release", "any") for _ in calls[at]]
            calls[at] = {}
        elif kind == ARRIVE and (event["leg"] == 0 or call in left):
            free = set(range(plan.channels)) - {channel for other in near[at] for channel in calls[other].values()}
            if down[at] or len(free) <= (guard if event["leg"] == 0 else 0):
                rows.append((at, "block", -1))
            else:
                calls[at][call] = min(free & nominal[at]) if free & nominal[at] else max(free)
                rows.append((at, "take", calls[at][call]))
        elif call in calls[at]:
            given_up = max(calls[at].values(), key=lambda channel: (channel not in nominal[at], channel))
            freed = calls[at].pop(call)
            left.add(call)
            rows.append((at, "release", freed))
            if given_up != freed:
                calls[at] = {each: freed if channel == given_up else channel for each, channel in calls[at].items()}
                rows += [(at, "release", given_up), (at, "take", freed)]
    return rows


@pytest.mark.parametrize("seed", range(10))
def test_the_kernels_agree_with_a_plain_simulator(seed, tmp_path):
    rng = np.random.default_rng(seed)
    network, adjacent = random_network(rng, tmp_path, most_stations=100)
    traffic = random_traffic(rng, network) | {"call_duration": "60s", "reselect": False}
    duration_s = 30 + int(60_000 / traffic["erlangs"] / len(adjacent))
    outages, guard = random_outages(rng, adjacent, duration_s, ["down"]), seed % 3
    policy = {"name": "nominal-first", "guard": guard}
    world = world_of(policy, network=network, traffic=traffic, outage=outages, duration=f"{duration_s}s", seed=seed)
    rows = [
        (world.plan.ids[row["station"]], TRACE_ACTIONS[row["action"]], "any" if row["kind"] == DOWN else row["channel"])
        for row in run_hosts(world, trace=True).trace
    ]
    assert len(rows) > 500
    assert rows == plain_nominal_first(world, adjacent, guard)


def test_every_policy_meets_the_same_calls():
    offered = [
        run_hosts(world_of(policy, duration="1h")).counters["new_calls"] for policy in ("fixed", "random", "local-pg")
    ]
    np.testing.assert_array_equal(offered, [offered[0]] * 3)


def test_without_reselection_a_station_that_is_down_drops_its_calls_and_serves_none():
    outage = {"kind": "down", "stations": [24], "start": "1h", "end": "2h"}
    world = world_of("fixed", duration="3h", outage=[outage], traffic={"reselect": False})
    before, during, after = (run_hosts(world, ends_us=[hours * 3600 * 10**6]).counters for hours in (1, 2, 3))
    assert during["calls_dropped"].sum() == during["calls_dropped"][24] == before["channels_in_use"][24] > 0
    offered, blocked = (during[name][24] - before[name][24] for name in ("new_calls", "new_calls_blocked"))
    assert offered == blocked > 100
    assert after["channels_in_use"][24] > 0
