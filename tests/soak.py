"""One random run over a hostile backhaul, checked independently. The soak benchmark repeats it."""

import numpy as np

from tests.hosts import run_hosts, world_of
from tests.networks import random_backhaul, random_network, random_outages, random_traffic, violations_in


def soak(seed, folder, calls, protocol="claims", policy="local-pg"):
    """Return the run, and how many violations the checker finds in its trace."""
    rng = np.random.default_rng(seed)
    network, adjacent = random_network(rng, folder)
    network["reuse_distance"] = max(network["reuse_distance"], 2)
    traffic = random_traffic(rng, network)
    duration_s = 10 + int(calls / len(adjacent) / traffic["erlangs"] * int(traffic["call_duration"][:-1]))
    world = world_of(
        policy,
        seed=seed,
        duration=f"{duration_s}s",
        network=network,
        traffic=traffic,
        backhaul=random_backhaul(rng) | {"protocol": protocol},
        outage=random_outages(rng, adjacent, duration_s),
    )
    ran = run_hosts(world, trace=True)
    return ran, violations_in(world, adjacent, ran.trace)
