"""Calls that either of two stations can serve."""

import numpy as np
import pytest

import bsemu
from bs_agent.calls.traffic import DECIDE
from bsemu.policy import HERE, THERE
from cellplan.channels.by_load import erlang_b
from tests.hosts import assert_same, events_of, run_hosts, world_of
from tests.networks import random_backhaul, random_network, random_outages, violations_in

SHARED = {"shared_share": 0.5, "erlangs": 9, "handoff_probability": 0}


def test_two_stations_that_share_every_call_are_one_erlang_b_system():
    keys = {"network": {"rows": 1, "cols": 2, "channels": 10}, "traffic": SHARED | {"shared_share": 1, "erlangs": 4}}
    for rule, expected in (("best", erlang_b(4, 5)), ("retry", erlang_b(8, 10)), ("eligible", erlang_b(8, 10))):
        ran = run_hosts(world_of({"name": "fixed", "server_rule": rule}, duration="1000h", **keys))
        assert ran.blocking == pytest.approx(expected, rel=0.04)
        assert ran.total("new_calls") == pytest.approx(2 * 4 * 20 * 1000, rel=0.01)


def test_with_the_best_server_only_nothing_changes():
    alone = {"duration": "1h", "traffic": {"dwell": "1min"}}
    shared = alone | {"traffic": {"dwell": "1min", "shared_share": 0.5}}
    assert run_hosts(world_of({"name": "fixed", "server_rule": "best"}, **shared)).digest == (
        run_hosts(world_of("fixed", **alone)).digest
    )


def test_the_learner_beats_the_station_with_more_channels_and_reversed_weights_do_not(monkeypatch):
    def blocking(rule):
        return run_hosts(world_of({"name": "local-pg", "server_rule": rule}, traffic=SHARED)).blocking

    assert blocking("own") < 0.9 * blocking("eligible") < 0.9 * blocking("retry")
    monkeypatch.setattr("bs_agent.calls.policies.local_pg.policy.SERVER_WEIGHTS", (-20, -10, 0))
    assert blocking("own") > blocking("retry")


class Fuller:
    def __init__(self, side=None):
        self.side = side

    def choose_take(self, view):
        return view.candidates[0]

    def choose_server(self, view):
        assert view.hops(view.handoff) == 1
        return self.side if self.side is not None else THERE if view.eligible_there > len(view.candidates) else HERE


def test_a_users_policy_chooses_the_station():
    def digest(**keys):
        overrides = {f"policy.{key}": value for key, value in keys.items()}
        return bsemu.run({"duration": "20min", "traffic": SHARED}, policy=Fuller, overrides=overrides).digest

    assert digest() == digest(server_rule="eligible") != digest(side=HERE) == digest(server_rule="retry")
    with pytest.raises(bsemu.RunError, match="returned 2, but must return HERE"):
        digest(side=2)


def test_under_radio_only_users_who_hear_a_second_station_well_are_shared():
    def share(margin_db):
        traffic = {"shared_share": 1, "shared_margin_db": margin_db}
        events = events_of(world_of("fixed", duration="30min", radio={"points": 32}, traffic=traffic))
        return np.count_nonzero(events["kind"] == DECIDE) / len(set(events["call"]))

    assert 0.05 < share(3) < share(6) < share(30) < 1


@pytest.mark.parametrize("seed", range(5))
def test_placement_and_a_restore_change_nothing_and_no_rule_is_broken(seed, tmp_path):
    rng = np.random.default_rng(seed)
    network, adjacent = random_network(rng, tmp_path, stations=40, shortcuts=2)
    traffic = {"erlangs": 3, "call_duration": "4s", "shared_share": 0.6} | ({"dwell": "2s"} if seed % 2 else {})
    keys = {"outage": random_outages(rng, adjacent, 20, ("down", "cut") if seed else ("down",))}
    keys |= {"backhaul": random_backhaul(rng)} if seed else {}
    network["channels"] = min(network["channels"], 20)
    world = world_of("nominal-first" if seed else "local-pg", network=network, traffic=traffic, duration="20s", **keys)
    whole = run_hosts(world, trace=True)
    assert (
        violations_in(world, adjacent, whole.trace)
        == whole.total("reuse_violations")
        == 0
        < whole.total("calls_passed")
    )
    half = run_hosts(world, np.arange(40) if seed % 2 else world.owners(3), [10**7])
    assert_same(run_hosts(world, world.owners(2), start=(10**7, half.state)), whole)
