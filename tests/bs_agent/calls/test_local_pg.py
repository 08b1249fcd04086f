"""The parts of `local-pg` against plain versions, on networks stopped in mid-run."""

import numpy as np
import pytest

from bs_agent.calls.policies.local_pg.contention import UNIT
from bs_agent.calls.policies.local_pg.features import FEATURES
from bs_agent.calls.traffic import ARRIVE, END, LEAVE
from bsemu.world import build_host
from cellplan.channels.sets import as_flags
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
        self.estimate, self.gradient = self.policy.features.estimate, self.policy.learner.gradient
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
    weights = stopped.policy.scorer.weights[station] = np.random.default_rng(1).normal(0, 1.5, len(FEATURES))
    features = sign * stopped.plain_features(station, candidates)
    chances = np.exp(features @ weights) / np.exp(features @ weights).sum()
    counts, draws = np.zeros(len(candidates)), 1500
    for call in range(draws):
        stopped.gradient.traces[station, 0], stopped.gradient.fisher[station] = 1, 0
        place = candidates.index(stopped.choose(event_at(station, END, call=call), candidates, holding))
        counts[place] += 1
        expected = 1 + features[place] - chances @ features
        np.testing.assert_allclose(stopped.gradient.traces[station, 0], expected, atol=1e-3)
        np.testing.assert_allclose(stopped.gradient.fisher[station, :, 0], np.outer(*[expected - 1] * 2), atol=1e-2)
    assert chances.max() > 1.5 / len(candidates)
    assert (np.abs(counts - draws * chances) < 4 * np.sqrt(draws * chances) + 1).all()


def test_an_event_adds_to_the_gradient_and_averages_the_estimate():
    stopped = Stopped({"rows": 9, "cols": 9}, policy={"init": "zero", "memory": "20s", "averaging": 0.25})
    gradient, learner, now_us = stopped.gradient, stopped.policy.learner, STOP_US + SECOND_US
    for station in stopped.stations:
        gradient.history[station]["steps"] = 1
        history, fit = gradient.history[station].copy(), learner.statistics[station].copy()
        trace, summed, estimates = gradient.traces[station].copy(), gradient.sums[station].copy(), learner.estimates + 0
        around, elapsed_us = stopped.plain.interferers[station], now_us - history["last_us"]
        blocked = int(stopped.spectrum.blocked.reshape(-1)[[station, *around]].sum())
        surprise = history["blocked"] - blocked - history["reward_per_us"] * elapsed_us
        usual = history["reward_per_us"] + surprise / (30 * MINUTE_US + elapsed_us + 1)
        advantage = surprise + stopped.plain.potential(station) + history["scarcity"] / 1000
        load = blocked + sum(len(stopped.plain.held[each]) for each in (station, *around))
        luck = (load - fit["load"] + usual * elapsed_us) * fit["covariance"] / fit["variance"]

        observe(stopped.policy, stopped.spectrum, event_at(station, END, now_us))
        tamed = np.clip(advantage - luck, *np.array([-1, 1]) * (1 + 8 * np.sqrt(fit["mean_square"])))
        np.testing.assert_allclose(gradient.sums[station], summed + trace * tamed, rtol=1e-3, atol=1e-4)
        kept = np.exp(-elapsed_us / (20 * SECOND_US))
        np.testing.assert_allclose(gradient.traces[station], trace * kept, rtol=1e-4, atol=1e-9)
        assert gradient.history[station]["reward_per_us"] == pytest.approx(usual, rel=1e-9)
        averaged = 0.75 * estimates[station] + 0.25 * estimates[around]
        assert np.abs(averaged - learner.estimates[station]).max(axis=1).min() < 1e-5
    assert (learner.statistics["covariance"] < 0).all()  # More calls are bad luck.


@pytest.mark.parametrize("steps", [3, 5000])
def test_a_step_follows_the_natural_gradient_and_the_weights_follow_the_evidence(steps):
    stopped = Stopped({}, policy={"step": 0.3, "evidence": 2, "averaging": 0})
    gradient, learner, rng = stopped.gradient, stopped.policy.learner, np.random.default_rng(steps)
    for station in stopped.stations:
        start, noise = learner.anchors[station].astype(float)
        estimate = learner.estimates[station] = start + rng.normal(0, 4, 16)
        gradient.history[station]["steps"], gradient.traces[station] = 64 * steps - 1, 0
        fisher = gradient.fisher[station, :, 0] / (0.75 * learner.statistics[station]["fisher_events"] + 64)
        damped = fisher + (0.06 * np.diag(fisher).mean() + 0.001) * np.eye(16)
        gain = np.linalg.solve(damped, gradient.sums[station, 0] / 64) / 0.003
        share = 0.3 / 60 * max(1 / (1 + steps / 7), 0.1)

        observe(stopped.policy, stopped.spectrum, event_at(station, END))
        beyond = np.sign(estimate - start) * np.maximum(np.abs(estimate - start) - 2 * np.sqrt(noise + 1), 0)
        np.testing.assert_allclose(learner.weights[station], start + beyond, atol=1e-4)
        np.testing.assert_allclose(learner.estimates[station], estimate + share * (start + gain - estimate), atol=1e-3)
        expected = noise * (1 - share) ** 2 + (share * gain) ** 2
        np.testing.assert_allclose(learner.anchors[station, 1], expected, rtol=1e-2, atol=1e-6)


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
