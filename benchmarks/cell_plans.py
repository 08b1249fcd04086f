"""How long a cell plan takes to build, and how well fixed allocation does on it.

Usage: python -m benchmarks.cell_plans [--write]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import poisson

import bsemu
from bsemu.world import World
from docs.blocks import publish, table

ERLANGS = 10


def write_city(path: Path, sites: int) -> None:
    """Sites in no order, dense in the middle, at the same mean spacing for any number."""
    degrees = np.random.default_rng(1).laplace([9, 45], np.sqrt(sites) / 2000, (sites, 2))
    np.savetxt(path, degrees, "%.7f", ",", header="lon,lat", comments="")


def erlang_b(nominal: np.ndarray) -> float:
    channels = np.bitwise_count(nominal).sum(axis=1, dtype=int)
    return float(np.mean(poisson.pmf(channels, ERLANGS) / poisson.cdf(channels, ERLANGS)))


def measure(settings: dict) -> list[str]:
    start = time.process_time()
    plan = World(bsemu.load_scenario(overrides=settings)).plan
    seconds = time.process_time() - start
    even = World(bsemu.load_scenario(overrides=settings | {"network.deal": "even"})).plan
    blocking = (f"{erlang_b(each.nominal):.1%}" for each in (even, plan))
    return [settings["network.layout"], f"{plan.stations:,}", f"{seconds:.1f}", *blocking]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "city.csv")
        plain = {"traffic.handoff_probability": 0, "radio.model": "none"}
        city = plain | {"network.layout": "sites", "network.file": str(file)}
        write_city(file, 100)
        measure(city)  # Loads the libraries and kernels.
        rows = [measure(plain | {"network.layout": "rhombus", "network.rows": 1000, "network.cols": 1000})]
        for sites in (10_000, 100_000, 1_000_000):
            write_city(file, sites)
            rows.append(measure(city))
    header = ["Layout", "Stations", "CPU seconds", "Even plan", "Default plan"]
    publish("cell plans", table(header, rows), "--write" in sys.argv)


if __name__ == "__main__":
    main()
