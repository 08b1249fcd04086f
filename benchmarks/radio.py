"""The tables of docs/results/radio.md. The section `speed` only prints.

python -m benchmarks.radio [SECTION]... [--write] [--small SITES.csv] [--large SITES.csv]
"""

import argparse
import logging
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import bsemu
from benchmarks.cell_plans import write_city
from bsemu.results.plan import Plan
from bsemu.world import World
from cellplan.radio.coverage import FULL
from docs.blocks import publish, table
from tests.checker import replay_sinr

FOLDER = tempfile.TemporaryDirectory()
SECTORS = {"radio.sectors": 3, "traffic.mbps": 300, "duration": "4h", "warmup": "1h"}
HOT_SITE = {"traffic.mbps": 300 * 57 / 63, "traffic.hotspot": [{"stations": ["0a", "0b", "0c"], "factor": 3}]}
BLOCKED, UNDER = "blocking_total", "below_threshold"


def on(sites, **keys):
    return {"network.layout": "sites", "network.file": str(sites), "duration": "2h", "warmup": "30min"} | {
        key.replace("__", "."): value for key, value in keys.items()
    }


def world_of(scenario="thesis", overrides=()):
    return World(bsemu.load_scenario(scenario, overrides=overrides))


def coupled_loads(world):
    """The fixed point of Siomina and Yuan (2012), where every flow goes to its best server."""
    coverage, loads = world.plan.coverage, np.zeros(world.plan.stations)
    for _ in range(200):
        heard = np.minimum(loads, 1)[coverage.heard] * (coverage.heard >= 0)
        spoiling = np.einsum("spk,sk->sp", coverage.gains / FULL, heard) + coverage.points["noise"] + 1e-9
        spoiling += coverage.points["rest"] * (heard.sum(axis=1) / (coverage.heard >= 0).sum(axis=1))[:, None]
        rates_mbps = world.scenario.radio.bandwidth_mhz * np.minimum(4.4, 0.6 * np.log2(1 + 1 / spoiling))
        loads = world.demand.load * (coverage.in_use() / rates_mbps).sum(axis=1) / coverage.counts
    return loads


def calibration(arguments):
    cases = {
        "One element": ({}, "−3.1, 4.9, 22.6"),
        "Ten elements, tilted 12°": ({"radio.elements": 10, "radio.tilt_deg": 12}, "−1.4, 8.4, 25.4"),
    }
    rows = []
    for label, (keys, published) in cases.items():
        levels_db = Plan.of(world_of("urban-macro", keys)).summary()["geometry_db"].values()
        rows.append([label, published, ", ".join(f"{each:.1f}".replace("-", "−") for each in levels_db)])
    publish("radio calibration", table(["Antenna", "Published (dB)", "`bsemu plan` (dB)"], rows), arguments.write)


def cut_off(arguments):
    rows, trace = [], Path(FOLDER.name, "trace.csv")
    for policy in ("local-pg", "lowest-channel"):
        keys = on(
            arguments.small,
            radio__rule="sinr",
            radio__shadowing_db=0,
            traffic__erlangs=20,
            duration="30min",
            warmup="0s",
        )
        result = bsemu.run(policy=policy, overrides=keys, trace=trace, overwrite=True)
        plan, taken = World(result.scenario).plan, pl.read_csv(trace, schema_overrides={"station": pl.String})
        taken = taken.with_columns(pl.col("station").replace_strict(plan.ids.tolist(), range(plan.stations)))
        events = taken.select("station", "action", "channel", "x_m", "y_m").rows()
        masts = np.column_stack([plan.coverage.origins_m, np.full(plan.stations, np.nan)])
        whole, cut = replay_sinr(masts, events)[1], replay_sinr(masts, events, plan.coverage.heard)[1]
        rows.append(
            [
                f"`{policy}`",
                f"{len(whole):,}",
                f"{cut.min():.2f}",
                f"{whole.min():.2f}",
                f"{100 * (whole < 8.5).mean():.2f}",
            ]
        )
    header = ["", "Calls and moves", "Lowest with the cut-off (dB)", "Lowest without (dB)", "Ever under 8.5 dB (%)"]
    publish("radio cut_off", table(header, rows), arguments.write)


def load_at_2_per_cent(policy, keys, erlangs, seeds):
    """The load, and the share of calls under the threshold there. Two loads on either side are interpolated."""
    seen = {}
    while not (seen and min(seen.values())[0] < 0.02 < max(seen.values())[0]):
        case = bsemu.compare(policies=[policy], seeds=seeds, overrides=keys | {"traffic.erlangs": erlangs}).cases[0]
        seen[erlangs] = case.metrics[BLOCKED].mean, case.metrics[UNDER].mean
        erlangs *= 1.06 if seen[erlangs][0] < 0.02 else 1 / 1.06
    loads = sorted(seen)
    blocked, under = np.array([seen[each] for each in loads]).T
    return tuple(np.interp(np.log(0.02), np.log(blocked), values) for values in (loads, under))


def capacity(arguments):
    cases = [
        (f"`pairs`, `pair_share = {share}`", "local-pg", {"radio.pair_share": share}, 6)
        for share in (0.02, 0.03, 0.04, 0.05)
    ]
    policies = {
        "least-interference": 11,
        "random": 14,
        "lowest-channel,moves=false": 16,
        "lowest-channel": 19,
        "local-pg": 20,
    }
    cases += [("`sinr`", policy, {"radio.rule": "sinr"}, erlangs) for policy, erlangs in policies.items()]
    rows = []
    for label, policy, keys, guess in cases:
        erlangs, under = load_at_2_per_cent(policy, on(arguments.small) | keys, guess, seeds=16)
        rows.append([label, f"`{policy}`", f"{erlangs:.2f}", f"{100 * under:.2f}"])
    header = ["Rule", "Policy", "Erlangs per station", "Start under 9 dB (%)"]
    publish("radio capacity", table(header, rows), arguments.write)


def hops(arguments):
    rows = []
    for name, sites, seeds, share in (("Small", arguments.small, 16, 0.01), ("Large", arguments.large, 4, 0.03)):
        for label, keys in (
            ("Two hops", {"radio.rule": "hops"}),
            (f"`pair_share = {share}`", {"radio.pair_share": share}),
        ):
            keys = on(sites, radio__shadowing_db=0, traffic__erlangs=8, duration="1h", warmup="15min") | keys
            case = bsemu.compare(policies=["local-pg"], seeds=seeds, overrides=keys).cases[0]
            interferers = Plan.of(World(case.scenario)).summary()["interferers_mean"]
            rows.append(
                [name, label, f"{interferers:.1f}", *(case.metrics[each].text("fraction") for each in (BLOCKED, UNDER))]
            )
    header = ["Site list", "Rule", "Interferers", "Blocked (%)", "Start under 9 dB (%)"]
    publish("radio hops", table(header, rows), arguments.write)


def trained(arguments):
    plan, loads, file = (
        world_of(overrides=on(arguments.large)).plan,
        Path(FOLDER.name, "loads.csv"),
        Path(FOLDER.name, "w.npz"),
    )
    erlangs = np.random.default_rng(1000).lognormal(np.log(7), 0.6, plan.stations).round(2)
    pl.DataFrame({"station": plan.ids, "erlangs": erlangs}).write_csv(loads)
    keys = on(arguments.large, traffic__load_file=str(loads), duration="30min", warmup="10min")
    bsemu.train(overrides=keys | {"seed": 1000}, days=arguments.days, seeds=2, save_weights=file, overwrite=True)
    with np.load(file) as saved:  # Without its contention, the file has only what the shipped weights have.
        np.savez(file, **dict(saved) | {"weights": saved["weights"] * (np.arange(saved["weights"].shape[1]) < 32)})
    policies = {
        "The weights that ship": "local-pg",
        f"Trained there for {arguments.days:g} days": f"local-pg,weights={file}",
    }
    cases = bsemu.compare(policies=[*policies.values()], overrides=keys | {"duration": "1h"}).cases
    rows = [
        [
            label,
            case.metrics[BLOCKED].text("fraction"),
            case.differences[BLOCKED].text("fraction", "+") if case.differences else "",
        ]
        for label, case in zip(policies, cases, strict=True)
    ]
    publish("radio trained", table(["", "Blocked (%)", "Difference"], rows), arguments.write)


def flows(arguments):
    policies = [
        "best-peak-rate",
        "best-data-rate",
        "shortest-queue",
        "smallest-workload",
        "local-pg",
        "local-pg,step=-0.01",
    ]
    even, hot = (
        bsemu.compare("association", policies=policies, overrides=SECTORS | keys).cases for keys in ({}, HOT_SITE)
    )

    def time_text(case):
        unstable = case.metrics["unstable"].values.count(1)
        return f"unstable in {unstable} of 16" if unstable else case.metrics["transfer_time_s"].text("seconds")

    rows = [["The fixed point", f"{100 * coupled_loads(world_of('association', SECTORS)).mean():.2f}", "", ""]]
    rows += [
        [f"`{one.policy}`", one.metrics["load"].text("fraction"), *map(time_text, (one, other))]
        for one, other in zip(even, hot, strict=True)
    ]
    header = ["", "Load, even (%)", "Transfer time, even (s)", "With a hot site (s)"]
    publish("radio flows", table(header, rows), arguments.write)


def speed(arguments):
    for sites, keys in (
        (arguments.large, {}),
        (arguments.small, {"radio.rule": "sinr", "traffic.erlangs": 20, "duration": "12h"}),
    ):
        result, began = bsemu.run(overrides=on(sites) | keys), time.monotonic()
        World(result.scenario)
        print(f"{sites.name}: {result.events / result.run_seconds:,.0f} events/s, {result.run_seconds:.1f} s;", end=" ")
        print(f"plan {time.monotonic() - began:.1f} s", flush=True)
    for count in (10_000, 30_000, 100_000):
        write_city(city := Path(FOLDER.name, "city.csv"), count)
        began = time.monotonic()
        stations, peak_gb = (
            world_of(overrides=on(city)).plan.stations,
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
        )
        print(f"{stations:,} stations: plan {time.monotonic() - began:.1f} s, {peak_gb:.2f} GB so far", flush=True)


if __name__ == "__main__":
    sections = {each.__name__: each for each in (calibration, cut_off, capacity, hops, trained, flows, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}")
    parser.add_argument("--small", type=Path, default=Path("examples/city/sites.csv"), help="about 100 sites")
    parser.add_argument("--large", type=Path, default=Path("examples/city/sites.csv"), help="some thousands")
    parser.add_argument("--days", type=float, default=3, help="of training on the large list")
    parser.add_argument("--write", action="store_true", help="put the tables in their page")
    given = parser.parse_args()
    logging.getLogger("bsemu").setLevel(logging.ERROR)
    for section in given.sections or sections:
        sections[section](given)
