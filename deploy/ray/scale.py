"""The scale test: square networks of several sizes, each on several numbers of hosts.

    ray job submit --runtime-env deploy/ray/runtime-env.yaml -- python -m deploy.ray.scale --out /results/scale

It prints a table, and writes it to scaling.csv in the folder, with each run's results beside it.
"""

import argparse
import csv
import math
import time
from pathlib import Path
from typing import Any

import ray

import bsemu
from bsemu.backends.cluster import cluster
from bsemu.results.folder import check_free

COLUMNS = {
    "stations": ",",
    "hosts": "",
    "events": ",",
    "setup_s": ".1f",
    "run_s": ".1f",
    "events_per_s": ",.0f",
    "speed_up": ".2f",
    "digest": ".12",
}


def main() -> None:
    asked = _arguments()
    check_free(asked.out, overwrite=False)
    asked.out.mkdir(parents=True, exist_ok=True)
    with cluster(), (asked.out / "scaling.csv").open("x", newline="", buffering=1) as file:
        cores = int(ray.cluster_resources().get("CPU", 1))
        counts = asked.hosts or sorted({cores, *(2**power for power in range(cores.bit_length()))})
        table = csv.DictWriter(file, COLUMNS)
        table.writeheader()
        print(*(f"{name:>13}" for name in COLUMNS))
        for stations in asked.stations:
            rows: list[dict[str, Any]] = []
            for hosts in counts:
                rows.append(row := _measure(stations, hosts, asked.set, asked.out))
                row["speed_up"] = rows[0]["run_s"] / row["run_s"]
                table.writerow(row)
                print(*(f"{row[name]:>13{form}}" for name, form in COLUMNS.items()), flush=True)
            if len({row["digest"] for row in rows}) > 1:
                raise bsemu.RunError(f"the digests of {stations:,} stations differ")
    print(f"The results are in {asked.out}, on the node that ran the job.")


def _measure(stations: int, hosts: int, overrides: list[str], out: Path) -> dict[str, Any]:
    side, began_s = math.isqrt(stations), time.monotonic()
    size = [f"network.rows={side}", f"network.cols={side}", "duration=10min"]
    result = bsemu.run(overrides=size + overrides, backend="ray", hosts=hosts)
    (out / f"{result.stations}-stations-{hosts}-hosts.json").write_text(result.model_dump_json(indent=1))
    return {
        "stations": result.stations,
        "hosts": hosts,
        "events": result.events,
        "setup_s": time.monotonic() - began_s - result.run_seconds,
        "run_s": result.run_seconds,
        "events_per_s": result.events / result.run_seconds,
        "digest": result.digest,
    }


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, required=True, help="a new folder, by its absolute path")
    parser.add_argument("--stations", type=int, nargs="+", default=[10_000, 90_000], metavar="N")
    parser.add_argument("--hosts", type=int, nargs="+", metavar="N", help="1, 2, 4 and so on, up to all cores")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    asked = parser.parse_args()
    if not asked.out.is_absolute():
        parser.error("--out must be absolute: a job runs in a copy of your folder, which Ray later deletes")
    return asked


if __name__ == "__main__":
    try:
        main()
    except (bsemu.InputError, bsemu.RunError) as error:
        raise SystemExit(f"scale test: {error}") from None
