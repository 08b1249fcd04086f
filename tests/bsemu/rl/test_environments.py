"""The environments pass their libraries' tests, and give what `bsemu run` gives for the same decisions."""

import copy
import pickle
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

import bsemu
from bsemu.rl import CentralEnv, CentralVectorEnv, StationsEnv, as_policy

CHANNELS = 21
OUTAGE = [{"kind": "down", "stations": ["1"], "start": "3min", "end": "4min"}]
CALLS = {
    "duration": "20min",
    "warmup": "2min",
    "network": {"rows": 4, "cols": 4, "channels": CHANNELS},
    "traffic": {"erlangs": 4},
    "policy": {"name": "nominal-first", "guard": 1},
    "outage": OUTAGE,
}
# With these rates, two stations never offer a flow the same one, so the built-in policy tosses no coin.
ZONES = [{"stations": ["1", "*"], "peak_mbps": [5, 4.13]}]
FLOWS = {
    "service": "flows",
    "duration": "10min",
    "warmup": "2min",
    "network": {"rows": 1, "cols": 3},
    "traffic": {"mbps": 12, "zone": ZONES},
    "policy": {"name": "best-data-rate"},
    "outage": OUTAGE,
}
BACKHAUL = {"backhaul": {"delay": "200ms", "loss": 0.1}}


def nominal_first(observation):
    candidates, _, nominal = observation[: 3 * CHANNELS].reshape(3, -1) > 0
    if observation[6 * CHANNELS]:
        return np.flatnonzero(candidates & ~nominal if any(candidates & ~nominal) else candidates)[-1]
    return np.argmax(candidates & nominal) if any(candidates & nominal) else np.flatnonzero(candidates)[-1]


def best_data_rate(observation):
    users, _, _, peak_mbps = observation[:8].reshape(2, 4).T
    return np.argmax(peak_mbps / (users + 1))


PLAYED = pytest.mark.parametrize(
    ("scenario", "play"), [(CALLS, nominal_first), (FLOWS, best_data_rate)], ids=["calls", "flows"]
)
BOTH = pytest.mark.parametrize("scenario", [CALLS, FLOWS], ids=["calls", "flows"])


def steps_of(env, play, seed):
    """Each step's observation and reward, and the last info."""
    (observation, info), ended, steps = env.reset(seed=seed), False, []
    while not ended:
        assert env.action_masks()[play(observation)]
        observation, reward, _, ended, info = env.step(play(observation))
        steps.append((observation, reward))
    return steps, info


@BOTH
def test_gymnasiums_checker(scenario):
    check_env(gymnasium.make("bsemu/Central-v0", scenario=scenario).unwrapped)


@BOTH
@pytest.mark.filterwarnings("ignore::UserWarning")  # advice, such as not to use a Dict space for the mask
def test_pettingzoos_tests(scenario):
    short = scenario | {"duration": "5min"}
    api_test(StationsEnv(short), num_cycles=300)
    seed_test(lambda: StationsEnv(short), num_cycles=100)


@PLAYED
def test_the_central_environment_replays_a_built_in_policy(scenario, play):
    steps, info = steps_of(CentralEnv(scenario, strict=True), play, seed=7)
    result = bsemu.run(scenario, seed=7)
    assert (info["digest"], info["events"]) == (result.digest, result.events)
    differing = {name for name, value in result.metrics.items() if info["metrics"][name] != value}
    assert differing <= {"messages_per_call", "bytes_per_call"}  # A controller's messages are not a station's.
    whole = bsemu.run(scenario | {"warmup": "0s"}, seed=7).metrics
    cost = whole["blocking_total"] * whole["calls_offered"] if scenario is CALLS else whole["mean_users"] * 3 * 600
    assert sum(reward for _, reward in steps) == pytest.approx(-cost)


@PLAYED
@pytest.mark.parametrize("backhaul", [{}, BACKHAUL], ids=["perfect", "imperfect"])
def test_the_stations_replay_a_built_in_policy(scenario, play, backhaul):
    env, rewards = StationsEnv(scenario | backhaul, strict=True), []
    env.reset(seed=7)
    for agent in env.agent_iter():
        seen, reward, _, ended, info = env.last()
        assert ended or agent == env.possible_agents[info["station"]]
        rewards.append(reward)
        env.step(None if ended else play(seen["observation"]))
    assert info["digest"] == bsemu.run(scenario | backhaul, seed=7).digest
    assert max(rewards) <= 0 < -sum(rewards)


def test_the_local_planes_follow_from_the_whole_network():
    steps, _ = steps_of(CentralEnv(CALLS), nominal_first, seed=1)
    row, col = np.divmod(np.arange(16), 4)
    rows, cols = row[:, None] - row, col[:, None] - col
    hops = (abs(rows) + abs(cols) + abs(rows + cols)) // 2
    for observation, _ in steps[::5]:
        planes, (departure, handoff) = (observation[: 6 * CHANNELS].reshape(6, -1), observation[6 * CHANNELS :][:2])
        stations = observation[6 * CHANNELS + 2 :].reshape(16, -1)
        held, (here,), other = (stations[:, :-2], np.flatnonzero(stations[:, -2]), np.flatnonzero(stations[:, -1]))
        assert planes[1].tolist() == held[here].tolist()
        assert planes[3] @ held[here] == planes[3].sum() == departure
        assert planes[4] == pytest.approx(held[np.isin(hops[here], (1, 2))].mean(axis=0))
        assert planes[5] == pytest.approx(held[np.isin(hops[here], (3, 4))].mean(axis=0))
        assert hops[here, other].tolist() == [1] * int(handoff)


@PLAYED
def test_each_copy_in_a_vector_plays_as_it_would_alone(scenario, play):
    short = scenario | {"duration": "5min"}
    vector = gymnasium.make_vec("bsemu/Central-v0", 2, scenario=short)
    assert isinstance(vector, CentralVectorEnv)
    (observations, _), played, results = vector.reset(seed=3), [], []
    while len(results) < 2:
        observations, rewards, _, ended, info = vector.step([play(each) for each in observations])
        assert observations in vector.observation_space
        played.append(rewards[1])
        results += [info["results"][1]["digest"]] if ended[1] else []
    alone = CentralEnv(short)
    (first, one), (second, other) = steps_of(alone, play, 4), steps_of(alone, play, None)
    assert results == [one["digest"], other["digest"]] and len(set(results)) == 2
    assert played == [reward for _, reward in [*first, (None, 0), *second]]


def test_a_masked_action_blocks_or_moves_nothing_and_is_counted(caplog):
    def always_channel_zero(env):
        (_, info), ended = env.reset(), False
        while not ended:
            *_, ended, info = env.step(0)
        return info

    info = always_channel_zero(CentralEnv(CALLS))
    assert info["illegal_actions"] > 100 and info["metrics"]["reuse_violations"] == 0
    assert caplog.text.count("is masked out") == 1
    with pytest.raises(bsemu.RunError, match=r"station \d+ at .* action 0 is masked out"):
        always_channel_zero(CentralEnv(CALLS, strict=True))


def test_without_releases_only_arrivals_are_decided():
    steps, info = steps_of(CentralEnv(CALLS, releases=False), nominal_first, seed=1)
    assert info["metrics"]["moves_per_call"] == 0
    assert not any(observation[6 * CHANNELS] for observation, _ in steps)


def test_an_episode_without_traffic_ends_at_once():
    env = CentralEnv(CALLS, overrides={"traffic.erlangs": 0})
    env.reset()
    assert env.step(0)[1:4] == (0, False, True)


def test_refusals():
    with pytest.raises(bsemu.InputError, match="needs a perfect backhaul"):
        CentralEnv(CALLS | BACKHAUL)
    env = CentralEnv(CALLS)
    env.reset()
    with pytest.raises(bsemu.InputError, match="action -1 is not from 0 to 21"):
        env.step(-1)


def test_a_made_environment_has_its_masks():
    env = gymnasium.make("bsemu/Central-v0", scenario=CALLS)
    assert env.reset()[1]["action_mask"].tolist() == env.action_masks().tolist()


def test_a_vector_resets_only_the_masked_copies_and_takes_none_for_a_seed():
    vector = CentralVectorEnv(3, CALLS)
    first, info = vector.reset(seed=[5, None, 7])
    assert first[1].tolist() == CentralEnv(CALLS).reset(seed=2)[0].tolist()
    for _ in range(30):
        later, *_, info = vector.step(info["action_mask"].argmax(axis=1))
    after, _ = vector.reset(seed=[5, 0, 0], options={"reset_mask": np.array([True, False, False])})
    assert after.tolist() == [first[0].tolist(), *later[1:].tolist()] != later.tolist()


@pytest.mark.parametrize(
    ("make", "scenario", "play"),
    [
        (CentralEnv, CALLS, nominal_first),
        (CentralEnv, FLOWS, best_data_rate),
        (StationsEnv, CALLS | BACKHAUL, nominal_first),
    ],
)
def test_a_copy_made_at_any_decision_goes_on_alone_to_the_same_end(make, scenario, play):
    def go_on(env, observation, steps):
        for _ in range(steps):
            answer = env.step(play(observation))
            observation, _, _, ended, info = answer or env.last()
            observation = observation if answer else observation["observation"]
            if ended:
                return info["digest"]
        return observation

    env = make(scenario)
    assert pickle.loads(pickle.dumps(env)).state_space == env.state_space
    first = env.reset(seed=7)
    observation = go_on(env, first[0] if first else env.last()[0]["observation"], 100)
    envs = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env]
    assert {go_on(each, observation, 10**6) for each in envs} == {bsemu.run(scenario, seed=7).digest}


def by_features(observation, mask):
    """Take the channel that the fewest interferers lose, and give up the one that most regain."""
    sign = -1 if observation[:, 18].any() else 1
    return np.where(mask[:-1], sign * observation[:, 0], np.inf).argmin()


@pytest.mark.parametrize(
    ("scenario", "options", "model"),
    [
        (CALLS, {}, lambda observation, mask: int(observation.sum() * 7) % len(mask)),
        (CALLS | {"objective": {"handoff": 4, "move": 0.1}}, {"observation": "features"}, by_features),
        (FLOWS, {}, lambda observation, mask: int(observation.sum() * 7) % 2),
    ],
    ids=["calls", "features", "flows"],
)
def test_a_model_decides_in_a_comparison_as_in_its_environment(scenario, options, model):
    env = CentralEnv(scenario, **options)
    observation, info = env.reset(seed=3)
    rewards = []
    while "digest" not in info:
        observation, reward, _, _, info = env.step(model(observation, env.action_masks()))
        rewards.append(reward)
    (case,) = bsemu.compare(scenario, policies=[as_policy(env, model, name="mine")], seeds=2, seed=2).cases
    assert (case.policy, case.digests[1]) == ("mine", info["digest"])
    if options:
        table = bsemu.run(scenario | {"warmup": "0s"}, policy=as_policy(env, model), seed=3).station_table().sum()
        cost = table["new_calls_blocked"] + 4 * table["handoffs_blocked"] + 0.1 * table["moves"]
        assert sum(rewards) == pytest.approx(-cost.item())
        assert np.count_nonzero(np.isclose(rewards, -0.1)) > 50


def test_a_stations_model_runs_from_its_file_on_any_hosts(tmp_path):
    env = StationsEnv(CALLS, observation="features")
    env.reset(seed=1)
    for _ in env.agent_iter():
        seen, _, _, ended, info = env.last()
        env.step(None if ended else by_features(seen["observation"], seen["action_mask"]))
    policy = str(as_policy(env, partial(by_features), file=tmp_path / "a, b.pkl"))
    assert bsemu.run(CALLS, policy=policy, backend="zmq", hosts=2).digest == info["digest"]
    with pytest.raises(bsemu.InputError, match=r"shape \(21, 20\), but those of this network have \(70, 20\)"):
        bsemu.run(policy=policy)
    with pytest.raises(bsemu.RunError, match=r"(?s)station \d+ at .* the model failed.*ZeroDivisionError"):
        bsemu.run(CALLS, policy=as_policy(env, lambda *_: 1 / 0))


@PLAYED
def test_the_state_agrees_with_the_central_observation(scenario, play):
    vector = CentralVectorEnv(2, scenario)
    observations, _ = vector.reset()
    for _ in range(150):
        observations, *_ = vector.step([play(each) for each in observations])
    for observation, state in zip(observations, vector.state(), strict=True):
        assert state in vector.single_state_space
        if scenario is FLOWS:
            assert state.ravel().tolist() == observation[8:].tolist()
            continue
        rows = observation[6 * CHANNELS + 2 :].reshape(16, -1)
        held, (in_use, eligible, arrives, departs) = state[:, :CHANNELS], state[:, CHANNELS:].T
        assert held.tolist() == rows[:, :-2].tolist() and in_use.tolist() == held.sum(axis=1).tolist()
        assert (arrives + departs).tolist() == rows[:, -2].tolist()
        assert departs.any() or eligible @ arrives == observation[:CHANNELS].sum()


def test_an_agent_chooses_the_station_of_a_shared_call():
    scenario = {"network": {"channels": 21}, "traffic": {"shared_share": 0.5, "erlangs": 3}, "duration": "10min"}

    def emptier(observation, mask):
        candidates = observation[:21, 16]
        if not mask[22]:
            assert observation[21, 0] == 0 and (candidates == mask[:21]).all()
            return mask.argmax()
        assert mask.nonzero()[0].tolist() == [22, 23] and not observation[:, 18].any()
        return 22 + (round(21 * observation[21, 0]) > candidates.sum())

    def digest(model, rule="own"):
        env = CentralEnv(
            scenario | {"policy": {"server_rule": rule}}, observation="features", strict=True, servers=True
        )
        observation, info = env.reset(seed=1)
        while "digest" not in info:
            observation, *_, info = env.step(model(observation, info["action_mask"]))
        return info["digest"]

    def first(_, mask):
        return mask.argmax()

    assert digest(emptier) == digest(first, "eligible") != digest(first) == digest(first, "retry")
