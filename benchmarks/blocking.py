"""The tables of docs/results/calls.md and the README: `local-pg`, its variants and its rivals on the same calls."""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import bsemu
from bsemu.results.comparison import Case
from bsemu.world import World
from docs.blocks import publish, table

RIVALS = ("aa-vnet", "aa-vnet,exploration=nominal", "nominal-first")
SIMPLE = ("random", "fixed")
LEARNING = ("local-pg,step=0", "local-pg,frozen=true", "local-pg,init=zero")
REVERSED = "local-pg,init=zero,step=-0.2"
BORROWING = "local-pg,borrow=all"
HANDOFFS = {"traffic.handoff_probability": 0.15}
BENCHMARK = {"Without hand-offs": {}, "With hand-offs": HANDOFFS}
TOTAL = "blocking_total"
LARGE_SHARE = 4  # Large networks and long runs vary less, and get this many times fewer seeds.

Keys = dict[str, Any]


def run(policies: Sequence[str], keys: Keys, seeds: int) -> list[Case]:
    """Without hand-offs, unless the keys say otherwise."""
    overrides = {"traffic.handoff_probability": 0} | keys
    return bsemu.compare(policies=policies, seeds=seeds, seed=1, overrides=overrides).cases


def heading(policy: str) -> str:
    return f"`{policy.removeprefix('local-pg,')}`"


@dataclass
class Differences:
    """For each setting, how much more each policy blocks than `local-pg`."""

    policies: Sequence[str]
    rows: dict[str, Keys]
    with_base: bool = True  # False where another table has the blocking of `local-pg` itself.
    large: bool = False

    def measure(self, seeds: int) -> str:
        seeds, rows = max(seeds // LARGE_SHARE, 2) if self.large else seeds, []
        for label, keys in self.rows.items():
            base, *others = run(["local-pg", *self.policies], keys, seeds)
            gaps = [case.differences[TOTAL].text("fraction", "+") for case in others]
            rows.append([label, *[base.metrics[TOTAL].text("fraction")] * self.with_base, *gaps])
        return table([f"{seeds} seeds", *["`local-pg`"] * self.with_base, *map(heading, self.policies)], rows)


@dataclass
class Levels:
    """For each policy, the value of a metric under a setting in each column."""

    policies: dict[str, str]  # by label
    columns: dict[str, tuple[Keys, str]]

    def measure(self, seeds: int) -> str:
        done, columns = {}, []
        for keys, metric in self.columns.values():
            if str(keys) not in done:
                done[str(keys)] = run(list(self.policies.values()), keys, seeds)
            unit = "fraction" if metric.startswith("blocking") else "number"
            columns.append([case.metrics[metric].text(unit) for case in done[str(keys)]])
        return table([f"{seeds} seeds", *self.columns], zip(self.policies, *columns, strict=True))


def labelled(*policies: str) -> dict[str, str]:
    return {f"`{policy}`": policy for policy in policies}


def tables(folder: Path, sites: Path | None) -> Iterator[tuple[str, Differences | Levels]]:
    loads = folder / "loads.csv"
    erlangs = np.random.default_rng(1).uniform(4, 14, 49)
    loads.write_text("id,erlangs\n" + "".join(f"{station},{load}\n" for station, load in enumerate(erlangs)))
    uneven = {"traffic.load_file": str(loads), "traffic.load_column": "erlangs"}
    large = {"21×21 stations": {"network.rows": 21, "network.cols": 21}}

    headline = {
        "Stations, `local-pg`": "local-pg",
        "The same, from zero weights": "local-pg,init=zero",
        "The same, with borrowing": BORROWING,
        "Centralized AA-VNet": "aa-vnet",
        "The same, preferring nominal channels": "aa-vnet,exploration=nominal",
        "Fixed allocation": "fixed",
    }
    yield "headline", Levels(headline, {f"{label} (%)": (keys, TOTAL) for label, keys in BENCHMARK.items()})
    yield "benchmark", Differences((*RIVALS, *SIMPLE), BENCHMARK)
    settings = {
        **{f"{load} Erlangs": {"traffic.erlangs": load} for load in range(6, 10)},
        "4 to 14 Erlangs by station": uneven,
        "The same, with hand-offs": uneven | HANDOFFS,
        "21 channels, 2.5 Erlangs": {"network.channels": 21, "traffic.erlangs": 2.5},
        "140 channels, 21 Erlangs": {"network.channels": 140, "traffic.erlangs": 21},
        "Reuse distance 2, 23 Erlangs": {"network.reuse_distance": 2, "traffic.erlangs": 23},
        "Reuse distance 4, 6 Erlangs": {"network.reuse_distance": 4, "traffic.erlangs": 6},
    }
    yield "settings", Differences(RIVALS, settings | large)

    yield "learning", Differences((*LEARNING, REVERSED), BENCHMARK, with_base=False)
    week = {"The seventh day": {"duration": "168h", "warmup": "144h"}}
    yield "learning-large", Differences((*LEARNING, REVERSED), week | large, large=True)

    yield "borrowing", Differences([BORROWING], {"7 Erlangs": settings["7 Erlangs"], "10 Erlangs": {}}, with_base=False)
    costs = {
        "Blocked, total (%)": TOTAL,
        "Blocked, new (%)": "blocking_new",
        "Blocked, hand-offs (%)": "blocking_handoff",
        "Moves per call": "moves_per_call",
        "Messages per call": "messages_per_call",
    }
    variants = labelled("local-pg", BORROWING, "local-pg,borrow=handoffs", "local-pg,guard=1", "aa-vnet")
    yield "hand-offs", Levels(variants, {label: (HANDOFFS, metric) for label, metric in costs.items()})

    shared = {"traffic.shared_share": 0.5, "traffic.erlangs": 9}
    hot_spot = {"traffic.erlangs": 7, "traffic.hotspot": [{"stations": ["24"], "hops": 1, "factor": 1.6}]}
    rules = [f"local-pg,server_rule={rule}" for rule in ("eligible", "retry", "best")]
    rows = {
        "9 Erlangs": shared,
        "The same, with hand-offs": shared | HANDOFFS,
        "7 Erlangs, a hot spot": shared | hot_spot,
    }
    yield "shared", Differences(rules, rows)

    away = {
        "140 channels, 20 Erlangs": {"network.channels": 140, "traffic.erlangs": 20},
        "2×3 stations, 14 Erlangs": {"network.rows": 2, "network.cols": 3, "traffic.erlangs": 14},
        "All down from 1 h to 2 h": {"outage": [{"kind": "down", "stations": "all", "start": "1h", "end": "2h"}]},
    }
    networks = labelled("aa-vnet", "aa-vnet,pauses=false", "sb-vnet", "random")
    yield "value-networks", Levels(networks, {label: (keys, TOTAL) for label, keys in away.items()})

    if sites:
        city = {"network.layout": "sites", "network.file": str(sites), "radio.model": "none"}
        name, hour = f"{World(bsemu.load_scenario(overrides=city)).plan.stations:,} stations", {"duration": "1h"}
        rows = {f"{name}, first hour": city | hour, "The same, with hand-offs": city | hour | HANDOFFS}
        yield "sites", Differences((*RIVALS, *SIMPLE), rows, large=True)
        later = {"The site list, hours 7 and 8": city | {"duration": "8h", "warmup": "6h"}}
        yield "learning-sites", Differences(LEARNING, later, large=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", type=Path, nargs="?", help="a site list, for two more tables")
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--only", nargs="+", metavar="TABLE", help="measure only these tables")
    parser.add_argument("--write", action="store_true", help="put the tables in their pages")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name, each in tables(Path(folder), arguments.sites):
            if not arguments.only or name in arguments.only:
                publish(f"calls {name}", each.measure(arguments.seeds), arguments.write)


if __name__ == "__main__":
    main()
