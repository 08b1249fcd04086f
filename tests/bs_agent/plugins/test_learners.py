"""A user's learner is saved, loaded, frozen, trained and compared as a built-in one is."""

import copy
import json
import random
from collections import defaultdict
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import bsemu
from bs_agent.calls.policies.local_pg.features import FEATURES
from bs_agent.plugins import serialization
from bs_agent.plugins.learned import mean_row
from bsemu.backends.checkpoint import fingerprint
from bsemu.policy import load_weights
from bsemu.world import build_host
from tests.bs_agent.calls.plain_local_pg import Network
from tests.bs_agent.plugins.worlds import BACKHAUL, CALLS, FLOWS, POLICIES, world_under
from tests.bsemu.metrics.runs import run_exported
from tests.bsemu.small import command
from tests.hosts import run_hosts

GOSSIP = f"{POLICIES}:Gossip"
STEP = 1


class Model:
    """It stands for a torch module."""

    def __init__(self):
        self.total = 0.0

    def state_dict(self):
        return {"total": self.total}

    def load_state_dict(self, state):
        self.total = state["total"]


class Counting:
    learned, logs, timer_s = ("ticks", "table", "model"), ("ticks",), 60

    def __init__(self, station_id, obeys=True, same=False):
        self.ticks, self.table, self.model = 0, defaultdict(float), Model()
        self.own, self.obeys, self.same_weights = int(station_id), obeys, same

    def on_timer(self, view):
        view.log("ticks", self.ticks)
        self.ticks += STEP
        if not (view.frozen and self.obeys):
            self.table[self.own % 2] += self.own
            self.model.total += self.own

    def choose_take(self, view):
        return view.candidates[int(self.table["never written"])]


def weights_in(file):
    with np.load(file) as saved:
        stations = {name: Counting("0") for name in saved["ids"].tolist()}
    for name, station in stations.items():
        load_weights(station, file, name)
    return stations


def test_weights_are_saved_loaded_by_station_and_frozen(tmp_path):
    first, second = tmp_path / "first.npz", tmp_path / "second.npz"
    assert bsemu.run(CALLS, policy=Counting, save_weights=first).metrics["user_ticks"] == 7
    assert bsemu.run(CALLS, policy=partial(Counting, weights=first), save_weights=second).metrics["user_ticks"] == 22
    fifth = weights_in(second)["5"]
    assert (fifth.ticks, fifth.table[1], fifth.model.total) == (30, 150, 150)
    frozen = partial(Counting, weights=first, frozen=True)
    assert bsemu.run(CALLS, policy=frozen, backend="zmq", hosts=2).metrics["user_ticks"] == 15
    with pytest.raises(bsemu.RunError, match=r"is frozen, but has changed self\.table"):
        bsemu.run(CALLS, policy=partial(frozen, obeys=False))
    faults = [each.name for each in bsemu.check(partial(Counting, obeys=False), CALLS) if each.fault]
    assert faults == ["frozen"]


def test_another_network_gets_the_mean_and_a_key_that_of_the_stations_that_have_it(tmp_path):
    bsemu.run(CALLS, policy=Counting, save_weights=tmp_path / "w.npz")
    policy = partial(Counting, weights=tmp_path / "w.npz", frozen=True)
    bsemu.run(CALLS, policy=policy, overrides={"network.rows": 2}, save_weights=tmp_path / "mean.npz")
    assert {
        (each.table[0], each.table[1], each.model.total) for each in weights_in(tmp_path / "mean.npz").values()
    } == {(15 * 13, 15 * 13, 15 * 13)}


@pytest.mark.parametrize("same", [False, True])
def test_training_goes_on_from_round_to_round(tmp_path, same):
    class Trained(Counting):
        def choose_take(self, view):
            return view.candidates[0] if self.ticks > 15 else -1

    training = bsemu.train(
        CALLS, policy=partial(Trained, same=same), days=6 / 96, seeds=2, save_weights=tmp_path / "w.npz"
    )
    assert (
        training.curve[0].metrics["blocking_total"].mean == 1 > 0.5 > training.curve[-1].metrics["blocking_total"].mean
    )
    fifth = weights_in(tmp_path / "w.npz")["5"]
    assert (fifth.ticks, fifth.model.total) == (45, 45 * (13 if same else 5))


@pytest.mark.parametrize("keys", [CALLS, FLOWS], ids=["calls", "flows"])
def test_compiled_and_plain_share_weights_and_agree_when_frozen_or_central(tmp_path, keys):
    learning = bsemu.run(keys, policy=GOSSIP, save_weights=tmp_path / "w.npz")
    for options in ("", ",frozen=true", ",central=true"):
        policy = f"{GOSSIP},weights={tmp_path / 'w.npz'}{options}"
        compiled, plain = (bsemu.run(keys, policy=f"{policy},plain={each}") for each in ("false", "true"))
        assert compiled.digest == plain.digest != learning.digest
        assert compiled.metrics == pytest.approx(plain.metrics)


@pytest.mark.parametrize(
    ("policy", "overrides", "cause"),
    [
        (GOSSIP, {"network.channels": 22}, r"its uses has the shape \(21,\), where Gossip now has \(22,\)"),
        (Counting, {}, "for a class that learns mood, uses, not a class that learns model, table, ticks"),
        ("local-pg", {}, "for a class that learns mood, uses, not local-pg"),
        (f"{POLICIES}:Tabular", {}, "lists no attribute in `learned`"),
    ],
)
def test_weights_that_do_not_fit_are_refused(tmp_path, policy, overrides, cause):
    bsemu.run(CALLS, policy=f"{GOSSIP},plain=true", overrides={"duration": "1min"}, save_weights=tmp_path / "w.npz")
    with pytest.raises(bsemu.InputError, match=cause):
        bsemu.run(CALLS, policy=policy, overrides=overrides | {"policy.weights": str(tmp_path / "w.npz")})


def test_a_scenario_finds_its_weights_beside_it_and_another_class_keeps_that_key(tmp_path):
    (tmp_path / "s.toml").write_text(f'[policy]\nname = "{GOSSIP}"\nweights = "w.npz"\n')
    assert bsemu.load_scenario(tmp_path / "s.toml").policy.weights == str(tmp_path / "w.npz")

    class Own:
        def __init__(self, weights, frozen):
            assert (weights, frozen) == ([1, 2], "very")

        def choose_take(self, view):
            return view.candidates[0]

    assert bsemu.run(CALLS, policy=partial(Own, weights=[1, 2], frozen="very")).events


def test_a_class_is_taken_as_it_is_now_and_is_left_as_it_was(monkeypatch):
    method = Counting.on_timer
    assert bsemu.run(CALLS, policy=Counting).metrics["user_ticks"] == 7
    monkeypatch.setitem(globals(), "STEP", 2)
    assert bsemu.run(CALLS, policy=Counting).metrics["user_ticks"] == 14
    assert Counting.on_timer is method
    with pytest.raises(bsemu.InputError, match="a policy is a name, a class"):
        bsemu.run(CALLS, policy=Counting("0"))


def test_a_run_outlives_an_edit_and_a_resume_notices_other_weights(tmp_path):
    file, weights = tmp_path / "mine.py", tmp_path / "w.npz"
    file.write_text(
        "class Mine:\n"
        "    learned = ('w',)\n"
        "    def __init__(self, size=2):\n"
        "        self.w = [0.0] * size\n"
        "    def choose_take(self, view):\n"
        "        open(__file__, 'w').write('class Mine(')\n"
        "        return -1\n"
    )
    text, short = file.read_text(), {"duration": "5s"}
    bsemu.run(CALLS | short, policy=str(file), save_weights=weights, out=tmp_path / "out", report=False)
    file.write_text(text)
    with pytest.raises(bsemu.InputError, match=r"shape \(2,\), where Mine now has \(3,\)"):
        bsemu.run(CALLS, policy=f"{file},size=3,weights={weights}")
    scenario = bsemu.load_scenario(policy=f"{file},weights={weights}")
    before = fingerprint(scenario)
    weights.write_bytes(b"other")
    assert fingerprint(scenario) != before


def test_a_learner_that_diverges_is_neither_trained_nor_loaded(tmp_path, caplog):
    class Diverging(Counting):
        def on_timer(self, view):
            if not view.frozen:
                self.table[0] = float("nan")

    with pytest.raises(bsemu.RunError, match=r"diverged in round 1: self\.table"):
        bsemu.train(CALLS, policy=Diverging, days=2 / 96, seeds=2, save_weights=tmp_path / "w.npz")
    caplog.clear()
    bsemu.run(CALLS, policy=Diverging, save_weights=tmp_path / "w.npz")
    assert "Diverging has diverged" in caplog.text
    with pytest.raises(bsemu.InputError, match="its table holds a weight that is not a number"):
        bsemu.run(CALLS, policy=partial(Diverging, weights=tmp_path / "w.npz"))


def test_logged_numbers_reach_every_output(tmp_path, capsys):
    comparison = bsemu.compare(CALLS, policies=["fixed", Counting], seeds=2, jobs=2, out=tmp_path / "both")
    assert comparison.policies == ["fixed", "Counting"]
    assert [case.metrics["user_ticks"].mean for case in bsemu.load_results(tmp_path / "both").cases] == [None, 7]
    assert (tmp_path / "both/figures/time-user_ticks.svg").exists()
    options = f"run --set duration=3min --policy fixed --controller {GOSSIP},plain=true --out"
    assert "user_mood" in command(capsys, options, tmp_path / "one").out
    assert "user_mood_so_far" in (tmp_path / "one/series.csv").read_text()
    assert json.loads((tmp_path / "one/results.json").read_text())["metrics"]["user_mood"] is None
    result, page = run_exported(bsemu.load_scenario(CALLS, policy=Counting), speed=1e9)
    assert page.value("bsemu_result_user_ticks", side="stations") == result.metrics["user_ticks"]


@pytest.mark.parametrize("backhaul", [{}, BACKHAUL], ids=["perfect", "imperfect"])
@pytest.mark.parametrize("keys", [CALLS, FLOWS], ids=["calls", "flows"])
def test_a_centralized_agent_is_one_instance_and_is_restored(keys, backhaul):
    world = world_under("Gossip", keys | backhaul, plain=True, central=True)
    half_us = world.scenario.duration // 2
    first = run_hosts(world, ends_us=[half_us])
    assert len(first.state.whole["user.attributes"]) == 1
    assert run_hosts(world, start=(half_us, first.state)).digest == run_hosts(world).digest


class Watching:
    uses_features, timer_s, logs = True, 1, ("reward", "blocks")

    def __init__(self):
        self.seen = []

    def choose_take(self, view):
        held = {each: {c for c in range(view.channels) if view.holds_at(each, c)} for each in range(view.stations)}
        interferers = {view.station_of(each) for each in range(view.interferers)}
        self.seen.append((view.station, held, interferers, view.candidates, view.features))
        view.log("reward", view.reward)
        return view.candidates[int(view.random() * len(view.candidates))]

    def choose_release(self, view):
        view.log("reward", view.reward)
        return view.candidates[0]

    def on_block(self, view):
        view.log("reward", view.reward)
        view.log("blocks", 1)

    def on_timer(self, view):
        view.log("reward", view.reward)


def test_the_view_has_the_features_the_blocked_calls_and_the_objective():
    keys = CALLS | {"objective": {"handoff": 3, "move": 0.05}, "traffic": {"erlangs": 4}}
    world = world_under("Watching", keys, file=__file__, central=True)
    host = build_host(world.scenario, partition := world.partition(world.owners(1), 0), trace=False)
    host.run(world.scenario.duration)
    cost = host.counters()["cost"].sum()
    blocked = sum(host.counters()[name].sum() for name in ("new_calls_blocked", "handoffs_blocked"))
    assert host.counters()["user_blocks_count"].sum() == blocked > 50
    host.run(world.scenario.duration + 1)
    assert host.counters()["user_reward_sum"].sum() == pytest.approx(-cost)
    row_of, counted = np.argsort(partition.index), ~np.isin(FEATURES, ["losers_busier", "contention"])
    for station, held, interferers, candidates, features in host.model.agent.stations[0].seen[::20]:
        network = Network(partition, [held[number] for number in partition.index])
        assert {partition.index[row] for row in network.interferers[row_of[station]]} == interferers
        for channel, shown in zip(candidates, features, strict=True):
            expected = network.features(row_of[station], channel, np.zeros(27), np.zeros(21))
            assert shown[counted] == pytest.approx(expected[counted])


@pytest.mark.parametrize("plain", [True, False])
def test_a_large_constant_is_shared_and_not_saved(plain):
    world = world_under("Gossip", plain=plain)
    host = build_host(world.scenario, world.partition(world.owners(1), 0), trace=False)
    assert sum(rows.nbytes for rows in host.snapshot().rows.values()) < 27 * 2000
    if plain:
        assert len({id(each._table) for each in host.model.agent.stations}) == 1
    else:
        assert host.model.agent.records.itemsize < 2000


def test_generators_and_modules_come_back_from_a_checkpoint():
    def fresh():
        return SimpleNamespace(numpy=np.random.default_rng(1), python=random.Random(1), models=[Model(), Model()])

    used = fresh()
    used.models[1].total = used.numpy.random() + used.python.gauss()
    serialization.load(restored := fresh(), serialization.save([copy.deepcopy(used)], fresh())[0])
    after = [(each.numpy.random(), each.python.gauss(), each.models[1].total) for each in (used, restored)]
    assert after[0] == after[1]


def test_means_keep_their_types():
    stations = [
        SimpleNamespace(count=1, mixed=0, whole=np.array([1, 4]), part=np.float32([1]), pair=(1.0, "a"), text="a"),
        SimpleNamespace(count=3, mixed=0.5, whole=np.array([3, 8]), part=np.float32([2]), pair=(2.0, "a"), text="b"),
    ]
    row = serialization.as_rows([mean_row(serialization.save(stations, SimpleNamespace()))])[0]
    serialization.load(mean := SimpleNamespace(), row)
    expected = {"count": 2, "mixed": 0.25, "whole": np.array([2, 6]), "part": np.float32([1.5]), "pair": (1.5, "a")}
    assert repr(vars(mean)) == repr(expected | {"text": "a"})
