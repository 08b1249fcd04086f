from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import poisson

from cellplan.channels.even import assign_spare_channels, greedy_colours, share_by_colour
from cellplan.graph import reached_from, renumbered, within
from cellplan.traversal import region_by_region
from tests.cellplan.plans import as_csv, assert_proper, city, interferers, nominal_sets, site_plan


def erlang_b(nominal, erlangs=10):
    channels = np.bitwise_count(nominal).sum(axis=1, dtype=int)
    return np.mean(poisson.pmf(channels, erlangs) / poisson.cdf(channels, erlangs))


@pytest.mark.parametrize(("channels", "distance"), [(1, 3), (5, 3), (64, 2), (70, 3), (129, 4), (1024, 3), (70, 1)])
def test_no_station_could_have_another_channel(tmp_path, channels, distance):
    plan = site_plan(tmp_path, as_csv(city(120, seed=channels)), channels=channels, reuse_distance=distance)
    assert_proper(plan)
    nominal = nominal_sets(plan)
    for station, own in enumerate(nominal):
        assert own.union(*(nominal[other] for other in interferers(plan, station))) == set(range(channels))


def test_filling_up_makes_fixed_allocation_a_fair_baseline(tmp_path):
    plan = site_plan(tmp_path, as_csv(city(2000)))
    assert plan.colours.max() < 14
    assert erlang_b(plan.nominal) < 0.37 < 0.48 < erlang_b(share_by_colour(plan.colours, 70))
    assert min(map(len, nominal_sets(plan))) >= 70 // (plan.colours.max() + 1)


@pytest.fixture
def town(tmp_path):
    """Two regions and an outlier."""
    return site_plan(tmp_path, as_csv([*city(25), (1e6, 0), *city(8, seed=2) + 1e5]))


def test_the_numbering_is_breadth_first(town):
    order = []
    for root in range(town.stations):
        queue = [] if root in order else [root]
        for station in queue:
            queue += [other for other in town.adjacency.of(station).tolist() if other not in queue]
        order += queue
    graph, number = renumbered(town.adjacency, region_by_region(town.adjacency))
    assert np.argsort(number).tolist() == order
    first_region = reached_from(town.adjacency, np.array([0]), town.stations).tolist()
    assert first_region == order[: len(first_region)]
    assert all((graph.of(number[station]) == number[town.adjacency.of(station)]).all() for station in order)


def test_the_colouring_agrees_with_a_plain_one(town):
    others = [interferers(town, station) for station in range(town.stations)]
    colours = dict(enumerate(map(len, others)))
    for _ in range(9):
        order, colours = sorted(colours, key=lambda station: (-colours[station], station)), {}
        for station in order:
            colours[station] = min(set(range(town.stations)) - {colours.get(other) for other in others[station]})
    assert dict(enumerate(greedy_colours(within(town.adjacency, 2).graph))) == colours


def plain_turn(nominal, station, others, word, turn):
    holders = {channel: [other for other in others if channel in nominal[other]] for channel in word}
    spare = [channel for channel in word if not holders[channel] and channel not in nominal[station]]
    if spare or turn == 100:
        nominal[station].update(spare if turn == 100 else spare[:1])
        return
    donors = [other for other in others if [other] in holders.values() and len(nominal[other]) > len(nominal[station])]
    if donors:
        donor = max(donors, key=lambda other: (len(nominal[other]), (other + 1) * (turn + 1) * 40_503 // 256 % 256))
        offer = [channel for channel in word if holders[channel] == [donor]]
        channel = min(offer, key=lambda channel: (channel - 37 * turn - 11 * station) % 64)
        nominal[donor].remove(channel)
        nominal[station].add(channel)


def test_the_fill_up_agrees_with_a_plain_one(town):
    interference = within(town.adjacency, 2).graph
    plan = replace(town, nominal=share_by_colour(town.colours, 70))
    expected = nominal_sets(plan)
    for turn in range(101):
        for station in range(plan.stations):
            for word in (range(64), range(64, 70)):
                plain_turn(expected, station, interference.of(station).tolist(), word, turn)
    assign_spare_channels(plan.nominal, interference, 70)
    assert nominal_sets(plan) == expected
