"""What exporting metrics costs a local run that is scraped every 2 s, and one scrape of a million stations.

Usage: python benchmarks/metrics.py
"""

import multiprocessing
import statistics
import time
from contextlib import suppress
from http.client import HTTPConnection

import numpy as np
from prometheus_client import generate_latest

import bsemu
from bsemu.backends.job import Job, Sample
from bsemu.metrics.exporter import Exporter
from bsemu.transport.addresses import LOOPBACK
from bsemu.world import World
from simclock.settings import SECOND_US

PORT = 9464
SCRAPE_INTERVAL_S = 2
PAIRS = 5
DURATIONS = {7: "60d", 100: "3h"}  # by the side of the rhombus


def scenario(side: int, duration: str = "1h") -> bsemu.Scenario:
    return bsemu.load_scenario({"duration": duration, "network": {"rows": side, "cols": side}})


def keep_scraping() -> None:
    while True:
        with suppress(OSError):
            connection = HTTPConnection(LOOPBACK, PORT)
            connection.request("GET", "/metrics", headers={"Accept-Encoding": "gzip"})
            connection.getresponse().read()
        time.sleep(SCRAPE_INTERVAL_S)


def costs_s(case: bsemu.Scenario, port: int | None) -> tuple[float, float]:
    began_s = time.process_time()
    return bsemu.run(case, metrics_port=port).run_seconds, time.process_time() - began_s


def show_overhead(side: int, duration: str) -> None:
    case = scenario(side, duration)
    ratios = [np.divide(costs_s(case, PORT), costs_s(case, None)) for _ in range(PAIRS)]
    wall, processor = (statistics.median(column) - 1 for column in zip(*ratios, strict=True))
    print(f"{side * side:,} stations: run_seconds {wall:+.1%}, processor time {processor:+.1%}")


def show_scrape(side: int) -> None:
    """The readings are made up, since their values do not change the cost."""
    world = World(scenario(side))
    counters = {
        each.name: np.ones((side * side, len(each.labels)) if each.labels else side * side)
        for each in world.service.readings
    }
    exporter = Exporter(Job(world), LOOPBACK, PORT)
    exporter.on_sample(Sample(SECOND_US, {"stations": counters}, None))
    generate_latest(exporter)
    began_s = time.process_time()
    lines = generate_latest(exporter).splitlines()
    series = sum(not line.startswith(b"#") for line in lines)
    print(f"{side * side:,} stations: {series:,} series, {time.process_time() - began_s:.3f} s a scrape")


if __name__ == "__main__":
    multiprocessing.Process(target=keep_scraping, daemon=True).start()
    bsemu.run(scenario(7))
    for side, duration in DURATIONS.items():
        show_overhead(side, duration)
    for side in (7, 100, 1000):
        show_scrape(side)
