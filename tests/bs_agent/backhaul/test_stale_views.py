"""The delivery filter against a simulation of every message."""

import numpy as np
import pytest
from scipy import stats

from bs_agent.backhaul.layer import StaleLayer
from bs_agent.backhaul.links import links_of
from bs_agent.backhaul.stale_views import stale_views_of
from bs_agent.host.model import Memory
from tests.hosts import world_of
from tests.networks import random_backhaul, random_network, random_outages

pytestmark = pytest.mark.filterwarnings("ignore:overflow")  # Uncompiled, the hash's wrap-around warns.


def links_and_partition(**keys):
    world = world_of("random", **keys)
    partition = world.partition(world.owners(1), 0)
    return links_of(world.setup, partition), partition


@pytest.mark.parametrize("seed", range(6))
def test_a_station_sees_the_newest_report_to_have_reached_it(seed, tmp_path):
    rng = np.random.default_rng(seed)
    network, adjacent = random_network(rng, tmp_path, most_stations=6)
    backhaul = random_backhaul(rng) | {"loss": 0.5}
    links, partition = links_and_partition(
        network=network, backhaul=backhaul, outage=random_outages(rng, adjacent, 100)
    )
    serial = np.zeros(partition.with_halo, np.uint32)
    views = stale_views_of(links, partition, Memory({"serial": serial}), 0)

    times_us = np.sort(rng.integers(0, 400, 300)) * 250_000  # Coarse, so that events, ticks and arrivals coincide.
    senders = rng.integers(0, partition.owned, 300)
    sent = [
        (time_us, sender, number + 1) for number, (time_us, sender) in enumerate(zip(times_us, senders, strict=True))
    ]
    for tick_us in range(0, 10**8, links.refresh_us):
        latest = {sender: number for time_us, sender, number in sent[:300] if time_us <= tick_us}
        sent += [(tick_us, sender, number) for sender, number in latest.items()]
    arrived = {
        (sender, listener): [
            (time_us + links.delay_us, number)
            for time_us, by, number in sent
            if by == sender and links.passes(links.message(sender, time_us), sender, listener, time_us)
        ]
        for listener in range(partition.owned)
        for sender in views.reach.of(listener)
    }

    stale = 0
    for now_us, station, number in sent[:300]:
        truth = serial.copy()
        stale += views.rewind(station, now_us)
        for sender in views.reach.of(station):
            assert serial[sender] == max(
                (each for at_us, each in arrived[sender, station] if at_us <= now_us), default=0
            )
        views.unwind()
        np.testing.assert_array_equal(serial, truth)
        serial[station] = number
        views.record(station, now_us)
        layer = StaleLayer(views, 0)
        layer.grow()
        views = layer.views
    assert stale > 20


def test_messages_are_lost_as_often_as_set_and_each_way_apart():
    links, _ = links_and_partition(backhaul={"loss": 0.2})
    arrived, answered = np.array([links.is_answered(0, 1, time_us) for time_us in range(3000)]).sum(axis=0)
    assert stats.binomtest(arrived, 3000, 0.8).pvalue > 0.001
    assert stats.binomtest(answered, 3000, 0.64).pvalue > 0.001
