"""What `local-pg` sees of a network, as docs/policies.md tells it, in plain Python on sets."""

import math
from collections import Counter

import numpy as np

from bs_agent.calls.policies.local_pg.features import FEATURES

POTENTIAL = (1, 0.6, 0.38, 0.24, 0.15, 0.09, 0.05, 0.03, 0.015)


def distances_from(adjacency, station):
    """The hops to each station that can be reached, and the number of shortest paths there."""
    hops, paths, frontier = {station: 0}, Counter({station: 1}), [station]
    for current in frontier:
        for other in adjacency.members[adjacency.starts[current] : adjacency.starts[current + 1]].tolist():
            if other not in hops:
                hops[other] = hops[current] + 1
                frontier.append(other)
            paths[other] += paths[current] * (hops[other] == hops[current] + 1)
    return hops, paths


class Network:
    """What every station holds at one moment. Stations are the host's rows."""

    def __init__(self, partition, held):
        self.partition, self.held = partition, held
        self.hops, self.paths = zip(
            *(distances_from(partition.adjacency, station) for station in range(partition.owned)), strict=True
        )
        self.interferers = [
            [other for other, count in hops.items() if 0 < count <= partition.topology.ring_hops] for hops in self.hops
        ]

    def users(self, station, channel):
        return sum(channel in self.held[other] for other in [station, *self.interferers[station]])

    def eligible(self, station):
        busy = set().union(*(self.held[other] for other in [station, *self.interferers[station]]))
        return sorted(set(range(self.partition.channels)) - busy)

    def potential(self, station):
        counts = [len(self.eligible(other)) for other in [station, *self.interferers[station]]]
        return -sum(POTENTIAL[count] for count in counts if count < len(POTENTIAL))

    def features(self, station, channel, traffic, contention):
        really_held, self.held[station] = self.held[station], self.held[station] - {channel}
        partition, hops, near = self.partition, self.hops[station], self.interferers[station]
        losers, once, twice = ([other for other in near if self.users(other, channel) == n] for n in range(3))
        spare = [len(self.eligible(other)) for other in losers]
        self.held[station] = really_held
        reuse = partition.topology.ring_hops + 1
        users = [other for other in hops if reuse <= hops[other] <= 2 * reuse - 2 and channel in self.held[other]]
        nearest = [other for other in users if hops[other] == reuse]
        alike = [other for other in nearest if partition.colours[other] == partition.colours[station]]
        values = {
            "losers": len(losers),
            "losers_root": math.sqrt(len(losers)),
            "losers_adjacent": sum(hops[other] == 1 for other in losers),
            "losers_sheltered": sum(len(self.interferers[other]) < len(near) for other in losers),
            "losers_busier": sum(traffic[other] > 1.25 * traffic[station] for other in losers),
            **{f"losers_with_{most}": sum(count <= most for count in spare) for most in (1, 2, 5)},
            "barred_once": len(once),
            "barred_once_adjacent": sum(hops[other] == 1 for other in once),
            "barred_twice": len(twice),
            "users": len(users),
            "users_in_line": sum(self.paths[station][other] == 1 for other in nearest if other not in alike),
            "users_same_colour": len(alike),
            "nominal": int(partition.nominal[station, channel // 64]) >> channel % 64 & 1,
            "contention": contention[channel],
        }
        return np.array([values[name] for name in FEATURES], float)
