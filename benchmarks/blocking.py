"""Print the tables of docs/policies.md: the blocking of `local-pg`, its variants and its rivals on the same calls."""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import bsemu

RIVALS = ("local-pg", "aa-vnet", "aa-vnet,exploration=nominal", "nominal-first")
LEARNING = ("local-pg", "local-pg,step=0", "local-pg,frozen=true", "local-pg,init=zero")
REVERSED = "local-pg,init=zero,step=-0.2"
BORROWING = ("local-pg", "local-pg,borrow=all", "local-pg,borrow=handoffs", "aa-vnet")
HANDOFFS = {"traffic.handoff_probability": 0.15}
LARGE_SHARE = 4  # Large networks and long runs vary less, and get this many times fewer seeds.

Keys = dict[str, Any]


@dataclass
class Table:
    title: str
    policies: Sequence[str]
    rows: dict[str, Keys]  # Without hand-offs, unless the keys say otherwise.
    metrics: Sequence[str] = ("blocking_total",)
    large: bool = False


def tables(folder: Path, sites: Path | None) -> Iterator[Table]:
    loads = folder / "loads.csv"
    erlangs = np.random.default_rng(1).uniform(4, 14, 49)
    loads.write_text("id,erlangs\n" + "".join(f"{station},{load}\n" for station, load in enumerate(erlangs)))
    uneven = {"traffic.load_file": str(loads), "traffic.load_column": "erlangs"}
    benchmark = {"No hand-offs": {}, "Hand-offs": HANDOFFS}
    large = {"21×21": {"network.rows": 21, "network.cols": 21}}

    yield Table("benchmark", (*RIVALS, "random", "fixed"), benchmark)
    yield Table(
        "settings",
        RIVALS,
        {
            **{f"{load} Erlangs": {"traffic.erlangs": load} for load in range(6, 10)},
            "4 to 14 Erlangs by station": uneven,
            "The same, hand-offs": uneven | HANDOFFS,
            "21 channels, 2.5 Erlangs": {"network.channels": 21, "traffic.erlangs": 2.5},
            "140 channels, 21 Erlangs": {"network.channels": 140, "traffic.erlangs": 21},
            "Reuse distance 2, 23 Erlangs": {"network.reuse_distance": 2, "traffic.erlangs": 23},
            "Reuse distance 4, 6 Erlangs": {"network.reuse_distance": 4, "traffic.erlangs": 6},
        },
    )
    yield Table("large", RIVALS, large)
    yield Table("learning", (*LEARNING, REVERSED), benchmark)
    week = {"duration": "168h", "warmup": "144h"}
    yield Table("learning-large", (*LEARNING, REVERSED), {"The seventh day": week, **large}, large=True)
    yield Table("borrowing", BORROWING, {"10 Erlangs": {}, "7 Erlangs": {"traffic.erlangs": 7}})
    metrics = ("blocking_total", "blocking_new", "blocking_handoff", "moves_per_call", "messages_per_call")
    yield Table("hand-offs", (*BORROWING, "local-pg,guard=1"), {"Hand-offs": HANDOFFS}, metrics)
    if sites:
        city = {"network.layout": "sites", "network.file": str(sites)}
        policies = ("local-pg", "nominal-first", "random", "fixed")
        hour = city | {"duration": "1h"}
        yield Table("sites", policies, {"First hour": hour, "The same, hand-offs": hour | HANDOFFS}, large=True)
        later = {"Sites, hours 7 and 8": city | {"duration": "8h", "warmup": "6h"}}
        yield Table("learning-sites", LEARNING, later, large=True)


def show(table: Table, seeds: int) -> None:
    seeds = max(seeds // LARGE_SHARE, 2) if table.large else seeds
    print(f"\n{table.title}: seeds 1 to {seeds}; in brackets, the paired difference from the first column\n")
    print("| |", " | ".join(f"`{policy}`" for policy in table.policies), "|")
    print("|---" * (len(table.policies) + 1) + "|")
    for label, keys in table.rows.items():
        overrides = {"traffic.handoff_probability": 0} | keys
        cases = bsemu.compare(policies=table.policies, seeds=seeds, seed=1, overrides=overrides).cases
        for metric in table.metrics:
            unit = "fraction" if metric.startswith("blocking") else "number"
            cells = [
                case.metrics[metric].text(unit)
                + (f" ({case.differences[metric].text(unit, '+')})" if case.differences else "")
                for case in cases
            ]
            print(f"| {metric if len(table.metrics) > 1 else label} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", type=Path, nargs="?", help="a site list, for two more tables")
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--only", nargs="+", metavar="TITLE", help="print only these tables")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for table in tables(Path(folder), arguments.sites):
            if not arguments.only or table.title in arguments.only:
                show(table, arguments.seeds)


if __name__ == "__main__":
    main()
