"""Replays a trace and looks for interferers on one channel. It shares no code with the product."""

from collections import defaultdict


def hops_from(adjacent, station):
    """How many hops away each reachable station is. `adjacent` maps a station to its neighbours."""
    hops, frontier = {station: 0}, [station]
    for current in frontier:
        for other in adjacent[current]:
            if other not in hops:
                hops[other] = hops[current] + 1
                frontier.append(other)
    return hops


def count_violations(adjacent, reuse_distance, rows):
    """How many of the rows (station, action, channel) take a channel that an interferer holds."""
    flag = {station: 1 << place for place, station in enumerate(adjacent)}
    interferers = {
        station: sum(flag[other] for other, hops in hops_from(adjacent, station).items() if 0 < hops < reuse_distance)
        for station in adjacent
    }
    holders, violations = defaultdict(int), 0
    for station, action, channel in rows:
        if action == "take":
            assert not holders[channel] & flag[station], f"{station} takes {channel} twice"
            violations += holders[channel] & interferers[station] != 0
            holders[channel] |= flag[station]
        elif action == "release":
            assert holders[channel] & flag[station], f"{station} releases {channel}, which it does not hold"
            holders[channel] ^= flag[station]
    return violations
