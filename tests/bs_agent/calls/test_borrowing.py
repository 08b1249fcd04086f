import numpy as np
import pytest

from bs_agent.calls.policies.local_pg.borrowing import MAX_HOLDERS
from bs_agent.calls.stations import BLOCK, RELEASE, TAKE
from bs_agent.calls.traffic import ARRIVE
from bs_agent.host.mailbox import _HEADER
from bsemu.world import build_host
from simclock.settings import MINUTE_US
from tests.bs_agent.calls.plain_local_pg import Network
from tests.bs_agent.host.test_placement import assert_same, random_world
from tests.hosts import SlowLink, run_hosts, world_of
from tests.networks import violations_in


def borrowing(borrow="all", guard=0, **keys):
    return world_of({"name": "local-pg", "borrow": borrow, "guard": guard}, **{"duration": "1h", **keys})


def moves_asked(ran):
    return ran.state.rows["moves_asked"].sum()


@pytest.mark.parametrize("borrow", ["all", "handoffs"])
def test_a_network_longer_than_the_reach_gives_one_result_on_any_split(borrow):
    world = borrowing(borrow, network={"rows": 5, "cols": 30})
    whole = run_hosts(world)
    assert moves_asked(whole) > 100
    assert_same(run_hosts(world, world.owners(2)), whole)
    half = run_hosts(world, world.owners(7), [25 * MINUTE_US])
    assert_same(run_hosts(world, world.owners(5), start=(25 * MINUTE_US, half.state)), whole)


def test_random_graphs_with_outages_splits_and_restarts(tmp_path):
    asked = 0
    for rng in map(np.random.default_rng, range(12)):
        world, adjacent = random_world(rng, tmp_path, {"name": "local-pg", "borrow": "all"}, imperfect=False)
        alone = run_hosts(world, trace=True)
        assert violations_in(world, adjacent, alone.trace) == alone.total("reuse_violations") == 0
        stop_us = int(rng.integers(1, world.scenario.duration))
        before = run_hosts(world, rng.permutation(len(adjacent)) % 4, [stop_us], trace=True)
        after = run_hosts(world, rng.permutation(len(adjacent)) % 3, start=(stop_us, before.state), trace=True)
        assert_same(after, alone)
        np.testing.assert_array_equal(np.concatenate([before.trace, after.trace]), alone.trace)
        asked += moves_asked(alone)
    assert asked > 100


def test_a_call_is_blocked_only_if_no_channel_can_be_cleared():
    world = borrowing(network={"rows": 5, "cols": 5, "channels": 21}, traffic={"erlangs": 4})
    partition, ran = world.partition(world.owners(1), 0), run_hosts(world, trace=True)
    plain, blocked = Network(partition, [set() for _ in range(partition.owned)]), 0
    rows = np.argsort(partition.index)[ran.trace["station"]]
    for station, (action, channel) in zip(rows, ran.trace[["action", "channel"]].tolist(), strict=True):
        if action != BLOCK:
            plain.held[station] ^= {channel}
            continue
        blocked += 1
        for wanted in set(range(21)) - plain.held[station]:
            holders = [other for other in plain.interferers[station] if wanted in plain.held[other]]
            assert len(holders) > MAX_HOLDERS or not all(map(plain.eligible, holders))
    assert blocked > 100


def test_every_move_and_its_messages_are_counted():
    world = borrowing()
    ran = run_hosts(world, trace=True)
    arriving = ran.trace["kind"] == ARRIVE
    assert moves_asked(ran) == (arriving & (ran.trace["action"] == RELEASE)).sum() > 100
    accepted = ran.total("new_calls", "handoffs") - ran.total("new_calls_blocked", "handoffs_blocked")
    assert ran.total("moves") == (ran.trace["action"] == TAKE).sum() - accepted
    partition = world.partition(world.owners(1), 0)
    listeners = partition.neighbours.graph.sizes()[np.argsort(partition.index)]
    assert ran.total("reports") == ran.counters["events"] @ listeners + 2 * moves_asked(ran)


@pytest.mark.parametrize(("borrow", "guard"), [("handoffs", 0), ("all", 1)])
def test_only_hand_offs_borrow(borrow, guard):
    trace = run_hosts(borrowing(borrow, guard, traffic={"erlangs": 14}), trace=True).trace
    assert set(trace["leg"][(trace["action"] == RELEASE) & (trace["kind"] == ARRIVE)]) == {1}


def test_a_station_that_is_down_asks_for_nothing():
    outage = {"kind": "down", "stations": ["24"], "start": "0s", "end": "2h"}
    ran = run_hosts(borrowing(outage=[outage], traffic={"erlangs": 14}))
    assert ran.state.rows["moves_asked"][24] == 0 < ran.state.rows["moves_asked"][23]


def test_borrowing_lowers_blocking():
    none, handoffs, every = (run_hosts(borrowing(borrow, duration="24h")) for borrow in ("none", "handoffs", "all"))
    assert every.blocking < none.blocking - 0.004
    assert handoffs.total("handoffs_blocked") < none.total("handoffs_blocked") / 2


def test_moves_to_channels_that_do_not_exist_are_ignored():
    world = borrowing(duration="20min")
    model = build_host(world.scenario, world.partition(world.owners(1), 0), False).model
    starts = np.cumsum([_HEADER, *(column.shape[1] for column in model.report_columns)])
    first, words = (
        starts[[name for layer in model.layers for name in layer.memory().reported].index("moves_listed")],
        starts[-1],
    )

    class Garbling(SlowLink):
        def send(self, peer, reports):
            rows = np.frombuffer(reports, np.uint32).reshape(-1, words).copy()
            unused = rows[:, first] == 0
            rows[unused, first : first + 3] = 25, 0, 2**31
            super().send(peer, rows.tobytes())

    assert run_hosts(world, world.owners(2), link=Garbling).digest == run_hosts(world).digest
