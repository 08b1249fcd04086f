"""The parts of `local-pg` against plain versions, on networks stopped in mid-run."""

import numpy as np
import pytest

from bs_agent.calls.policies.local_pg.contention import UNIT
from bs_agent.calls.policies.local_pg.features import FEATURES
from bs_agent.calls.spectrum import as_flags
from bs_agent.calls.traffic import ARRIVE, END, LEAVE
from bsemu.world import build_host
from simclock.events import EVENT
from simclock.jit.kernel import kernel
from simclock.settings import MINUTE_US, SECOND_US
from tests.bs_agent.calls.plain_local_pg import Network
from tests.hosts import world_of
from tests.networks import random_network

STOP_US = 40 * MINUTE_US


@kernel
def observe(policy, spectrum, events):
    policy.observe(spectrum, events[0])


@kernel
def choose(policy, spectrum, events, count, holding):
    if holding:
        return np.int64(policy.choose_release(spectrum, events[0], count, 0))
    return np.int64(policy.choose_take(spectrum, events[0], count))


def event_at(station, kind, time_us=STOP_US, call=1, other=0):
    return np.array([(time_us, call, station, other, 0, kind, 0, 0)], EVENT)


class Stopped:
    def __init__(self, network, erlangs=10, policy=(), hot="0"):
        traffic = {"erlangs": erlangs, "hotspot": [{"stations": [hot], "hops": 1, "factor": 2}]}
        world = world_of({"name": "local-pg", **dict(policy)}, network=network, traffic=traffic)
        host = build_host(world.scenario, world.partition(world.owners(1), 0), False)
        host.run(STOP_US)
        self.policy, self.spectrum = host.model.agent.policy, host.model.core.spectrum
        self.estimate, self.gradient = self.policy.features.estimate, self.policy.gradient
        flags = as_flags(self.spectrum.held, host.partition.channels)
        self.plain = Network(host.partition, [set(np.flatnonzero(row).tolist()) for row in flags])
        self.stations = range(host.partition.owned)

    def candidates(self, station, holding):
        return sorted(self.plain.held[station]) if holding else self.plain.eligible(station)

    def choose(self, events, candidates, holding):
        self.spectrum.candidates[: len(candidates)] = candidates
        return choose(self.policy, self.spectrum, events, len(candidates), holding)

    def plain_features(self, station, candidates):
        traffic, contention = self.estimate.traffic.reshape(-1), self.estimate.contention[station] / UNIT
        return np.array([self.plain.features(station, each, traffic, contention) for each in candidates])

    def check_features(self, stations):
        """Return the names of the features that were ever other than zero."""
        seen = set()
        for station, holding in ((station, holding) for station in stations for holding in (0, 1)):
            candidates = self.candidates(station, holding)[:6]
            if len(candidates) > 1:
                self.choose(event_at(station, END if holding else ARRIVE), candidates, holding)
                expected = self.plain_features(station, candidates)
                np.testing.assert_allclose(self.policy.features.values[: len(candidates)], expected, rtol=1e-6)
                seen |= set(np.compress(expected.any(axis=0), FEATURES))
        return seen


def test_features_on_a_grid_of_several_blocks():
    stopped = Stopped({"rows": 12, "cols": 12}, erlangs=8, hot="70")
    assert stopped.check_features(stopped.stations[::2]) == set(FEATURES)


@pytest.mark.parametrize("seed", range(6))
def test_features_on_random_graphs(seed, tmp_path):
    network, _ = random_network(np.random.default_rng(seed), tmp_path, most_stations=100)
    network["channels"] += 30
    stopped = Stopped(network, network["channels"] / network["reuse_distance"] ** 2 / 2, hot="s0")
    assert stopped.check_features(stopped.stations[::4])


@pytest.mark.parametrize("holding", [0, 1])
def test_a_choice_follows_the_softmax_and_credits_its_gradient(holding):
    stopped = Stopped({}, erlangs=6)
    station = max(stopped.stations, key=lambda each: min(len(stopped.candidates(each, side)) for side in (0, 1)))
    candidates, sign = stopped.candidates(station, holding), 1 - 2 * holding
    weights = stopped.gradient.weights[station] = np.random.default_rng(1).normal(0, 0.8, len(FEATURES))
    features = sign * stopped.plain_features(station, candidates)
    chances = np.exp(features @ weights) / np.exp(features @ weights).sum()
    counts, draws = np.zeros(len(candidates)), 1500
    for call in range(draws):
        stopped.gradient.traces[station, 0] = 1
        place = candidates.index(stopped.choose(event_at(station, END, call=call), candidates, holding))
        counts[place] += 1
        expected = 1 + features[place] - chances @ features
        np.testing.assert_allclose(stopped.gradient.traces[station, 0], expected, atol=1e-3)
    assert chances.max() > 1.5 / len(candidates)
    assert (np.abs(counts - draws * chances) < 4 * np.sqrt(draws * chances) + 1).all()


def test_a_learning_step():
    stopped = Stopped({"rows": 9, "cols": 9}, policy={"init": "zero", "step": 0.3, "memory": "20s", "averaging": 0.25})
    gradient, now_us = stopped.gradient, STOP_US + SECOND_US
    for station in stopped.stations:
        history, weights = gradient.history[station].copy(), gradient.weights.astype(float)
        trace, square = gradient.traces[station].astype(float)
        around, elapsed_us = stopped.plain.interferers[station], now_us - history["last_us"]
        reward = history["blocked"] - int(stopped.spectrum.blocked.reshape(-1)[[station, *around]].sum())
        surprise = reward - history["reward_per_us"] * elapsed_us
        advantage = surprise + stopped.plain.potential(station) + history["scarcity"] / 1000
        steps = history["steps"] + 1
        square += ((advantage * trace) ** 2 - square) * max(0.002, 1 / steps)
        stepped = weights[station] + 0.3 / (1 + steps / 1500) * advantage * trace / np.sqrt(square + 1e-12)

        observe(stopped.policy, stopped.spectrum, event_at(station, END, now_us))
        averaged = 0.75 * stepped + 0.25 * weights[around]
        assert np.abs(averaged - gradient.weights[station]).max(axis=1).min() < 1e-5
        expected = [trace * np.exp(-elapsed_us / (20 * SECOND_US)), square]
        np.testing.assert_allclose(gradient.traces[station], expected, rtol=1e-4, atol=1e-9)
        usual = history["reward_per_us"] + surprise / (30 * MINUTE_US + elapsed_us)
        assert gradient.history[station]["reward_per_us"] == pytest.approx(usual, rel=1e-9)


def test_a_review_of_traffic_and_contention():
    stopped = Stopped({"channels": 130}, erlangs=18, policy={"span": "30min"})
    estimate, now_us = stopped.estimate, STOP_US + 3 * MINUTE_US
    for station in stopped.stations:
        history = stopped.gradient.history[station].copy()
        elapsed_us = now_us - history["reviewed_us"]
        share = elapsed_us / (elapsed_us + 30 * MINUTE_US)
        held = [stopped.plain.held[other] for other in stopped.plain.interferers[station]]
        users = np.array([sum(channel in each for each in held) for channel in range(130)])
        contention = (1 - share) * estimate.contention[station] + share * users * UNIT
        erlangs = (history["arrivals"] + 1) * 3 * MINUTE_US / elapsed_us
        traffic = (1 - share) * estimate.traffic[0, station] + share * erlangs * UNIT

        observe(stopped.policy, stopped.spectrum, event_at(station, ARRIVE, now_us))
        np.testing.assert_allclose(estimate.contention[station], contention, atol=0.501)
        assert estimate.traffic[0, station] == pytest.approx(traffic, abs=0.501)


def test_a_hand_off_to_a_full_station_frees_a_channel_for_it():
    stopped, helped = Stopped({"rows": 9, "cols": 9}, erlangs=12), 0
    plain = stopped.plain
    for target in (station for station in stopped.stations if not plain.eligible(station)):
        for station in (other for other in plain.interferers[target] if plain.hops[target][other] == 1):
            helpful = [channel for channel in plain.held[station] if plain.users(target, channel) == 1]
            if helpful:
                events = event_at(station, LEAVE, other=target)
                assert stopped.choose(events, stopped.candidates(station, 1), 1) in helpful
                helped += 1
    assert helped > 20
