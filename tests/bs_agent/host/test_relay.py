"""Reports between one-station hosts."""

import numpy as np
import pytest

from tests.hosts import SlowLink, run_hosts, world_of


def test_the_benchmark_needs_few_messages_an_event():
    sent = []

    class CountingLink(SlowLink):
        def send(self, peer, reports):
            sent.append(peer)
            super().send(peer, reports)

    world = world_of(duration="3min")
    ran = run_hosts(world, world.owners(49), link=CountingLink)
    assert ran.digest == run_hosts(world).digest
    assert len(sent) < 4 * ran.total("events")


@pytest.mark.parametrize("reuse_distance", [2, 3, 4])
@pytest.mark.parametrize("around", [9, 14, 19])
def test_rings_where_two_neighbours_meet_by_a_path_that_a_host_cannot_see(around, reuse_distance, tmp_path):
    file = tmp_path / "ring.csv"
    file.write_text("from,to\n" + "".join(f"s{place},s{(place + 1) % around}\n" for place in range(around)))
    network = {"layout": "sites", "adjacent_file": str(file), "channels": 20, "reuse_distance": reuse_distance}
    world = world_of(network=network, duration="3min")
    ends_us = [7_000_000, 7_500_000, 60_000_000, world.scenario.duration]
    assert run_hosts(world, np.arange(around), ends_us).digest == run_hosts(world).digest
