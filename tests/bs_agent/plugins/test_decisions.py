"""A user's policy sees what it should, and decides the same wherever and however it runs."""

from dataclasses import replace

import numpy as np
import pytest

from bs_agent.calls.stations import BLOCK, RELEASE, TAKE
from bs_agent.host.state import State
from bs_agent.plugins.agents import SOURCE
from bsemu.world import build_host
from simclock.errors import InputError
from simclock.events import ORIGIN_SHIFT
from tests.bs_agent.plugins.worlds import BACKHAUL, CALLS, FLOWS, OUTAGE, TWINS, world_under
from tests.hosts import PLAIN_FIELDS, run_hosts, world_of


def finished_host(world, partition=None):
    host = build_host(world.scenario, partition or world.partition(world.owners(1), 0), trace=True)
    host.run(world.scenario.duration)
    return host


@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize(
    ("built_in", "twin", "keys"),
    [("nominal-first", "NominalFirst", CALLS), ("random", "Random", CALLS), ("shortest-queue", "ShortestQueue", FLOWS)],
)
def test_a_built_in_policy_written_by_a_user_gives_its_digest(built_in, twin, keys, plain):
    expected = run_hosts(world_of(built_in, **keys | OUTAGE))
    assert run_hosts(world_under(twin, keys | OUTAGE, TWINS, plain=plain)).digest == expected.digest


@pytest.mark.parametrize("backhaul", [{}, BACKHAUL], ids=["perfect", "imperfect"])
@pytest.mark.parametrize("service", [CALLS, FLOWS], ids=["calls", "flows"])
def test_compiling_placement_and_checkpoints_change_nothing(service, backhaul):
    keys = service | OUTAGE | backhaul
    expected = run_hosts(world_under("Gossip", keys)).digest
    assert run_hosts(world_under("Gossip", keys, spice=0.2)).digest != expected
    for plain in (False, True):
        world = world_under("Gossip", keys, plain=plain)
        half_us = world.scenario.duration // 2
        first = run_hosts(world, world.owners(2), [half_us])
        assert run_hosts(world, world.owners(5), start=(half_us, first.state)).digest == expected


def test_a_table_that_grows_survives_a_checkpoint():
    world = world_under("Tabular")
    first = run_hosts(world, world.owners(3), [400_000_000])
    assert run_hosts(world, start=(400_000_000, first.state)).digest == run_hosts(world).digest


def test_the_view_of_calls_agrees_with_the_trace():
    world = world_under("Diarist")
    host = finished_host(world)
    row, col = np.divmod(np.arange(27), 9)
    rows, cols = row[:, None] - row, col[:, None] - col
    hops = (abs(rows) + abs(cols) + abs(rows + cols)) // 2
    diaries = {policy.diary[0][1]: iter(policy.diary) for policy in host.model.agent.stations}
    held, unpaid = [set() for _ in hops], np.zeros(len(hops))
    for time_us, call, leg, _, _, station, action, channel in host.take_trace()[PLAIN_FIELDS].tolist():
        if action == TAKE:
            time_s, _, reward, candidates, own, theirs, distances, handoff = next(diaries[station])
            near = np.flatnonzero((hops[station] > 0) & (hops[station] <= 3))
            used = set().union(*(held[other] for other in np.flatnonzero(hops[station] < 3)))
            assert (time_s, reward, own) == (time_us / 1e6, -unpaid[station], held[station])
            assert candidates == sorted(set(range(21)) - used)
            assert distances == sorted(distances)
            seen = sorted(zip(distances, map(sorted, theirs), strict=True))
            assert seen == sorted((hops[station, other], sorted(held[other])) for other in near)
            assert (handoff >= 0) == (leg == 1)
            assert handoff < 0 or theirs[handoff] == held[call >> ORIGIN_SHIFT]
            unpaid[station] = 0
            held[station].add(channel)
        elif action == RELEASE:
            held[station].remove(channel)
        else:
            assert action == BLOCK
            unpaid += hops[station] < 3
    assert host.counters()["new_calls_blocked"].sum() > 20


def test_a_zone_is_paid_the_user_seconds_of_its_two_stations():
    zone = {"stations": ["0", "1"], "peak_mbps": [8, 2]}
    world = world_under("Diarist", FLOWS | {"network": {"rows": 1, "cols": 2}, "traffic": {"mbps": 2, "zone": [zone]}})
    agent = finished_host(world).model.agent
    ((owner, diary),) = [(row, each.diary) for row, each in enumerate(agent.stations) if each.diary]
    assert {entry[3:] for entry in diary} == {(8, 2) if agent.partition.ids[owner] == "0" else (2, 8)}
    until_last = run_hosts(world, ends_us=[round(diary[-1][0] * 1e6)])
    assert sum(entry[2] for entry in diary) == pytest.approx(-until_last.total("user_seconds"))


def test_a_plain_view_holds_no_more_than_a_neighbourhood():
    world = world_under("Diarist", {"duration": "1s", "network": {"rows": 30, "cols": 30}})
    arrays = [getattr(each, "obj", each) for part in finished_host(world).model.agent.view for each in part]
    owners = [each if each.base is None else each.base for each in arrays if isinstance(each, np.ndarray)]
    assert max(each.size for each in owners) < 200


def test_a_host_runs_the_text_that_it_was_sent_and_never_stale_code():
    def first_channel(place):
        world = world_under("Random", file=TWINS)
        text = TWINS.read_text().replace("int(view.random() * len(view.candidates))", "PLACE")
        sent = State(whole={SOURCE: np.frombuffer(f"{text}\nPLACE = {place}".encode(), np.uint8)})
        scenario = world.scenario.model_copy(
            update={"policy": world.scenario.policy.model_copy(update={"name": "/nowhere/sent.py:Random"})}
        )
        partition = world.partition(world.owners(1), 0)
        host = build_host(scenario, replace(partition, given=partition.given | sent), trace=True)
        host.run(60_000_000)
        return host.take_trace()["channel"][0]

    assert [first_channel(0), first_channel(-1), first_channel(0)] == [0, 20, 0]


def test_a_checkpoint_is_refused_after_an_edit(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(TWINS.read_text())
    first = run_hosts(world_under("Random", file=file, plain=True), ends_us=[1_000_000])
    file.write_text(TWINS.read_text().replace("view.random()", "0"))
    with pytest.raises(InputError, match=r"mine\.py has been changed"):
        run_hosts(world_under("Random", file=file, plain=True), start=(1_000_000, first.state))


@pytest.mark.parametrize("plain", [True, False])
def test_hops_and_report_size_may_be_set_in_init(tmp_path, plain):
    (tmp_path / "wide.py").write_text(
        "from bsemu.policy import compiled\n"
        "@compiled\n"
        "class Wide:\n"
        "    def __init__(self, hops=2, size=1):\n"
        "        self.hops, self.report_size = hops, size\n"
        "    def choose_take(self, view):\n"
        "        assert view.hops(view.neighbours - 1) == self.hops\n"
        "        assert len(view.report) == self.report_size\n"
        "        return view.candidates[0]\n"
    )
    worlds = (world_under("Wide", file=tmp_path / "wide.py", plain=plain, hops=hops, size=hops) for hops in (2, 4))
    near, far = map(run_hosts, worlds)
    assert near.total("reports") < far.total("reports")
