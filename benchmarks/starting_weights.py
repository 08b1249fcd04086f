"""Search for the starting weights of `local-pg`, and print them as features.py lists them.

This is an evolution strategy: pairs of opposite changes to the weights meet the same calls, and the weights move
toward the better of each pair. It starts from the present weights, and uses only seeds from 1000 up.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np

from bs_agent.calls.policies.local_pg.features import FEATURES, STARTING_WEIGHTS
from bs_agent.host.host import Host
from bsemu.scenario.model import Scenario
from bsemu.world import World, build_host
from simclock.arrays import Array
from simclock.settings import MINUTE_US

PAIRS = 8
SPREAD = 0.07  # of a change in each direction, as a share of the weights' length
SEEDS = itertools.count(1000)


def training_worlds(folder: Path, policy: dict[str, object]) -> list[World]:
    """Small and large grids, and sites that are scattered around a centre, at light and heavy loads."""
    sites = folder / "sites.csv"
    points = np.random.default_rng(1000).normal(scale=3000, size=(200, 2))
    np.savetxt(sites, points, delimiter=",", header="x,y", comments="")
    cases = [
        ({}, 10, 0, "12h"),
        ({}, 8, 0.15, "12h"),
        ({"rows": 13, "cols": 13}, 9, 0, "5h"),
        ({"layout": "sites", "file": sites}, 9, 0, "5h"),
    ]
    return [
        World(
            Scenario.model_validate(
                {
                    "network": network,
                    "duration": duration,
                    "traffic": {"erlangs": erlangs, "handoff_probability": handoffs},
                    "policy": {"name": "local-pg", **policy},
                }
            )
        )
        for network, erlangs, handoffs, duration in cases
    ]


def host_with(weights: Array, world: World, seed: int) -> Host:
    host = build_host(world.scenario.model_copy(update={"seed": seed}), world.partition(world.owners(1), 0), False)
    host.model.agent.policy.scorer.weights[:] = weights
    return host


def blocking(weights: Array, world: World, seed: int) -> float:
    host = host_with(weights, world, seed)
    host.run(world.scenario.duration)
    calls = {name: counts.sum() for name, counts in host.counters().items() if name != "digest"}
    return (calls["new_calls_blocked"] + calls["handoffs_blocked"]) / (calls["new_calls"] + calls["handoffs"])


def covariance(weights: Array, world: World) -> Array:
    """How the features vary together among the better candidates, from the traces of a wavering policy."""
    host, traces = host_with(weights / 8, world, next(SEEDS)), []
    for minute in range(30, 180):
        host.run(minute * MINUTE_US)
        traces.append(host.model.agent.policy.gradient.traces[:, 0].copy())
    return np.cov(np.concatenate(traces).T)


def search(worlds: list[World], metric: Array, rounds: int) -> Array:
    """Features overlap, so changes are drawn in coordinates where they do not. The weights keep their length."""
    rng, weights, path = np.random.default_rng(1000), np.array(STARTING_WEIGHTS), []
    variances, directions = np.linalg.eigh(metric)
    length = np.sqrt(weights @ metric @ weights)
    whitening = directions / np.sqrt(variances + variances.mean() / 200) * SPREAD * length
    for done in range(rounds):
        changes, losses = rng.normal(size=(PAIRS, len(weights))) @ whitening.T, np.zeros(PAIRS)
        for (pair, change), world in itertools.product(enumerate(changes), worlds):
            seed = next(SEEDS)
            losses[pair] += blocking(weights + change, world, seed) - blocking(weights - change, world, seed)
        weights = weights - (1.5 - done / rounds) * losses @ changes / np.sqrt(PAIRS * losses @ losses)
        weights *= length / np.sqrt(weights @ metric @ weights)
        path.append(weights)
    return np.mean(path[2 * rounds // 3 :], axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30, help="each takes a few seconds")
    parser.add_argument("--frozen", action="store_true", help="search for stations that learn no contention")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        probes = training_worlds(Path(folder), {"step": 1e-9})
        worlds = training_worlds(Path(folder), {"step": 0, "frozen": arguments.frozen})
    metric = np.mean([covariance(np.array(STARTING_WEIGHTS), world) for world in probes], axis=0)
    for name, weight in zip(FEATURES, search(worlds, metric, arguments.rounds), strict=True):
        print(f'    "{name}": {weight:.1f},')


if __name__ == "__main__":
    main()
