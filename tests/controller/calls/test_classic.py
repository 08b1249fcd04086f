"""MAXAVAIL and BDCL against their rules, stated plainly."""

import numpy as np
import pytest

from tests.controller.calls.replay import Grid, assert_best, choices
from tests.hosts import run_hosts, world_of

# More than one word of stations, and of channels.
KEYS = {"network": {"rows": 6, "cols": 12}, "traffic": {"erlangs": 9}, "duration": "12min"}


@pytest.mark.parametrize("ties", ["lowest", "random"])
def test_maxavail_leaves_the_most_eligible_channels(ties):
    world = world_of({"name": "maxavail", "ties": ties}, **KEYS)
    ran, grid, higher = run_hosts(world, trace=True), Grid(world.plan), 0
    for choice in choices(ran.trace, grid):
        if choice.change > 0:
            users = grid.near @ grid.held
            left = {
                k: np.sum(users == 0) - np.sum(users[:, k] == 0) + np.sum(users[:, k] + grid.near[choice.station] == 0)
                for k in grid.eligible(choice.station)
            }
            assert_best(left, choice.channel)
            higher += choice.channel != max(left, key=left.get)
    assert (higher > 0) == (ties == "random")
    assert ran.total("moves") == 0


def bdcl_takes(grid, station):
    """The channels that BDCL may take: one, or several if neighbours are equally rich, or none."""
    eligible = grid.eligible(station)
    if len(own := eligible[grid.nominal[station, eligible]]):
        return {own[0]}
    spare = [eligible[grid.nominal[other, eligible]] for other in np.flatnonzero(grid.hops[station] == 1)]
    return {channels[-1] for channels in spare if 0 < len(channels) == max(map(len, spare))}


def assert_packed(grid):
    """No station could move a call from a borrowed channel to a nominal one, or to an earlier nominal one."""
    free = grid.nominal & (grid.near @ grid.held == 0)
    later = np.where(grid.nominal, np.arange(70), 70) * grid.held
    assert not np.any(free & (np.arange(70) < later.max(axis=1, keepdims=True)))


def test_bdcl_borrows_from_the_richest_neighbour_and_moves_calls_back():
    world = world_of("bdcl", **KEYS)
    ran, grid, longest = run_hosts(world, trace=True), Grid(world.plan), 0
    place_in_set = (grid.nominal * grid.nominal.cumsum(axis=1)).max(axis=0)
    for choice in choices(ran.trace, grid):
        assert_packed(grid)
        assert (grid.near @ grid.held)[grid.held > 0].max(initial=1) == 1
        if choice.change < 0:
            own = grid.nominal[choice.station]
            lateness = {k: k if own[k] else 100 - place_in_set[k] for k in grid.in_use(choice.station)}
            assert_best(lateness, choice.channel)
        else:
            assert choice.channel in (bdcl_takes(grid, choice.station) or {-1})
        longest = max(longest, len(choice.moves))
    assert longest > 1
