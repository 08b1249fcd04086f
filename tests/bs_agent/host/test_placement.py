"""One result, however the stations are spread over hosts and the time over windows."""

import os
import subprocess
import sys

import numpy as np
import pytest

from tests.hosts import SlowLink, assert_same, run_hosts, world_of
from tests.networks import random_backhaul, random_network, random_outages, random_owners, random_traffic, violations_in


def random_world(rng, folder, policy, imperfect):
    network, adjacent = random_network(rng, folder, most_stations=20 if imperfect else 150)
    traffic = random_traffic(rng, network)
    per_second = len(adjacent) * traffic["erlangs"] / int(traffic["call_duration"][:-1])
    duration_s = min(int(600 / per_second) + 5, 5000)
    keys = {"backhaul": random_backhaul(rng)} if imperfect else {}
    outages = random_outages(rng, adjacent, duration_s, ("down", "cut", "split") if imperfect else ("down",))
    seed = int(rng.integers(2**62))
    keys |= {"network": network, "traffic": traffic, "outage": outages, "seed": seed, "duration": f"{duration_s}s"}
    return world_of(policy, **keys), adjacent


@pytest.mark.parametrize(("policy", "imperfect"), [("local-pg", False), ("random", False), ("local-pg", True)])
@pytest.mark.parametrize("seed", range(8))
def test_random_graphs_splits_windows_and_restarts(policy, imperfect, seed, tmp_path):
    rng = np.random.default_rng(seed)
    world, adjacent = random_world(rng, tmp_path, policy, imperfect)
    alone = run_hosts(world, trace=True)
    assert alone.total("events") > 100
    assert violations_in(world, adjacent, alone.trace) == alone.total("reuse_violations") == 0

    ends_us = np.sort(rng.integers(1, world.scenario.duration, 5)).tolist()
    before = run_hosts(world, random_owners(rng, len(adjacent)), ends_us, trace=True)
    after = run_hosts(world, random_owners(rng, len(adjacent)), start=(ends_us[-1], before.state), trace=True)
    assert_same(after, alone)
    np.testing.assert_array_equal(np.concatenate([before.trace, after.trace]), alone.trace)


@pytest.mark.parametrize("hosts", [2, 7, 49])
def test_the_benchmark_on_compact_splits(hosts):
    world = world_of(duration="5min")
    assert_same(run_hosts(world, world.owners(hosts)), run_hosts(world))


def test_the_digest_tells_seeds_and_policies_apart():
    runs = [world_of(policy, duration="5min", seed=seed) for policy in ("local-pg", "random") for seed in (1, 2)]
    assert len({run_hosts(world).digest for world in runs}) == 4


class NoisyLink(SlowLink):
    """Sends each message among truncated, blank, scrambled and repeated ones."""

    def send(self, peer, reports):
        scrambled = reports[:4] + self.rng.randbytes(len(reports) - 4) if len(reports) < 120 else b""
        for message in (
            reports[:-1],
            bytes(len(reports)),
            scrambled,
            self.rng.randbytes(len(reports)),
            reports,
            reports,
        ):
            super().send(peer, message)


def test_malformed_reports_change_nothing():
    world = world_of(duration="5min")
    assert_same(run_hosts(world, world.owners(3), link=NoisyLink), run_hosts(world))


@pytest.mark.parametrize("setting", ["NUMBA_CPU_NAME=generic", "NUMBA_DISABLE_JIT=1"])
@pytest.mark.parametrize("policy", ["local-pg", "aa-vnet"])
def test_another_processor_and_no_compiler_at_all_give_the_same_digest(policy, setting):
    duration = "6h" if "CPU" in setting else "8min"
    script = f"from tests.hosts import *; print(run_hosts(world_of({policy!r}, duration={duration!r})).digest)"
    environment = os.environ | dict([setting.split("=")])
    other = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert other.stdout.strip() == run_hosts(world_of(policy, duration=duration)).digest, other.stderr
