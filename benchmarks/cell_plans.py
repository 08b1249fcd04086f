"""How long a cell plan takes to build, and how well fixed allocation does on it.

Usage: python benchmarks/cell_plans.py [SITES]...
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import poisson

from cellplan.build import plan_space
from cellplan.channels.deal import with_channels
from cellplan.channels.even import share_by_colour
from cellplan.settings import NetworkSettings

ERLANGS = 10


def write_city(path: Path, sites: int) -> None:
    """Sites in no order, dense in the middle, at the same mean spacing for any number."""
    degrees = np.random.default_rng(1).laplace([9, 45], np.sqrt(sites) / 2000, (sites, 2))
    np.savetxt(path, degrees, "%.7f", ",", header="lon,lat", comments="")


def erlang_b(nominal: np.ndarray) -> float:
    channels = np.bitwise_count(nominal).sum(axis=1, dtype=int)
    return float(np.mean(poisson.pmf(channels, ERLANGS) / poisson.cdf(channels, ERLANGS)))


def measure(settings: NetworkSettings) -> str:
    start = time.process_time()
    plan = with_channels(plan_space(settings), settings)
    seconds = time.process_time() - start
    dealt, final = erlang_b(share_by_colour(plan.colours, plan.channels)), erlang_b(plan.nominal)
    size = f"{settings.layout} | {plan.stations:,}"
    return f"| {size} | {seconds:.1f} | {plan.colours.max() + 1} | {dealt:.1%} | {final:.1%} |"


def main() -> None:
    print("| Layout | Stations | CPU seconds | Colours | Erlang B as dealt | Filled up |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        city = NetworkSettings(layout="sites", file=Path(folder, "city.csv"))
        write_city(Path(folder, "city.csv"), 100)
        measure(city)  # Loads the libraries and kernels.
        print(measure(NetworkSettings(rows=1000, cols=1000)))
        for sites in map(int, sys.argv[1:] or ["10000", "100000", "1000000"]):
            write_city(Path(folder, "city.csv"), sites)
            print(measure(city), flush=True)


if __name__ == "__main__":
    main()
