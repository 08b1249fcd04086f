"""Random networks, backhauls and outages, for the property tests and the soak benchmark."""

import numpy as np

from bs_agent.calls.stations import TRACE_ACTIONS
from tests.checker import count_violations


def random_network(rng, folder, most_stations=30, stations=None, shortcuts=None):
    """The [network] table of a random graph, from a chain to a tangle; and its adjacency by ID."""
    stations = stations or int(rng.integers(2, most_stations + 1))
    pairs = {(station, int(rng.integers(max(station - 3, 0), station))) for station in range(1, stations)}
    extra = rng.integers(0, stations, (shortcuts or rng.integers(0, stations), 2)).tolist()
    pairs |= {(first, second) for first, second in extra if first > second}
    file = folder / f"pairs-{rng.integers(2**60)}.csv"
    file.write_text("from,to\n" + "".join(f"s{first},s{second}\n" for first, second in sorted(pairs)))
    adjacent = {f"s{station}": set() for station in range(stations)}
    for first, second in pairs:
        adjacent[f"s{first}"].add(f"s{second}")
        adjacent[f"s{second}"].add(f"s{first}")
    channels = int(rng.choice([3, 8, 20, 64, 70, 130]))
    network = {"layout": "sites", "adjacent_file": str(file), "channels": channels}
    return network | {"reuse_distance": int(rng.integers(1, 5))}, adjacent


def random_traffic(rng, network):
    return {
        "erlangs": network["channels"] / network["reuse_distance"] ** 2 * rng.uniform(0.3, 1.5),
        "call_duration": f"{rng.choice([5, 30, 180])}s",
        "handoff_probability": rng.uniform(0, 0.6),
        "handoff_duration": f"{rng.choice([2, 60])}s",
    }


def random_backhaul(rng):
    delay_ms = int(rng.choice([0, 1, 20, 200, 2000, 10_000]) * rng.uniform(0.3, 1))
    retry_ms, refresh_ms = int(rng.choice([50, 500])), int(rng.choice([500, 2000]))
    limit_ms = int(max(retry_ms, 2 * delay_ms) * rng.uniform(0.8, 8)) + 1
    lease_ms = int(max(10 * (delay_ms + refresh_ms), 3 * limit_ms) * rng.uniform(1, 4)) + 1
    times_ms = {"delay": delay_ms, "retry": retry_ms, "refresh": refresh_ms, "setup_limit": limit_ms, "lease": lease_ms}
    loss = float(rng.choice([0.001, 0.05, 0.2, 0.5]))
    return {key: f"{value}ms" for key, value in times_ms.items()} | {"loss": loss}


def random_outages(rng, ids, duration_s, kinds=("down", "cut", "split")):
    outages = []
    for kind in rng.choice(kinds, rng.integers(0, 12)):
        start_ms = int(rng.uniform(0, duration_s * 1000))
        end_ms = start_ms + 1 + int(10 ** rng.uniform(1, np.log10(duration_s * 300)))
        outages.append(
            {
                "kind": "down" if kind == "down" else "cut",
                "split": bool(kind == "split"),
                "stations": rng.choice(list(ids), rng.integers(1, len(ids) // 2 + 1), replace=False).tolist(),
                "start": f"{start_ms}ms",
                "end": f"{end_ms}ms",
            }
        )
    return outages


def random_owners(rng, stations):
    """A split with no regard for geography; now and then a host for each station."""
    hosts = stations if rng.random() < 0.25 else int(rng.integers(2, min(stations, 6) + 1))
    return rng.permutation(np.arange(stations) % hosts)


def violations_in(world, adjacent, trace):
    ids = world.plan.ids.tolist()
    stations, actions = map(ids.__getitem__, trace["station"].tolist()), trace["action"].tolist()
    rows = zip(stations, map(TRACE_ACTIONS.__getitem__, actions), trace["channel"].tolist(), strict=True)
    return count_violations(adjacent, world.scenario.network.reuse_distance, rows)
