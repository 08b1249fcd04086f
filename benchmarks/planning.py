"""The planning tables of docs/results/calls.md. Times are wall times on all cores, so run it on a quiet machine.

python -m benchmarks.planning --small SITES.csv --large SITES.csv [--write] [SECTION]...
"""

import argparse
import logging
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import bsemu
from benchmarks.radio import on, world_of
from docs.blocks import publish, table

FOLDER = Path((_KEPT := tempfile.TemporaryDirectory()).name)
TOTAL = "blocking_total"
POLICIES = ("fixed", "nominal-first", "local-pg")


def proportional_plan(world, erlangs):
    """Give the next channel to the station with the fewest for its load, until no station can have another."""
    plan = world.plan
    free, rows = np.ones((plan.stations, plan.channels), bool), []
    for station in np.argsort((np.arange(plan.channels) + 0.5) / erlangs[:, None], axis=None) // plan.channels:
        if free[station].any():
            channel = free[station].argmax()
            free[[station, *plan.interferers.of(station)], channel] = False
            rows.append((str(plan.ids[station]), int(channel)))
    return pl.DataFrame(rows, ["station", "channel"], orient="row")


def plans(arguments):
    rows = []
    for label, keys in {"Two hops": {"radio.model": "none"}, "Default radio": {}}.items():
        keys = on(arguments.large, traffic__handoff_probability=0) | keys
        ids = world_of(overrides=keys).plan.ids
        erlangs = 10 ** np.random.default_rng(1).uniform(0, 1, len(ids))
        pl.DataFrame({"id": ids.tolist(), "erlangs": erlangs}).write_csv(FOLDER / "loads.csv")
        keys |= {"traffic.load_file": str(FOLDER / "loads.csv")}
        proportional_plan(world_of(overrides=keys), erlangs).write_csv(FOLDER / "plan.csv")
        others = [{"network.deal": "even"}, {"network.plan_file": str(FOLDER / "plan.csv")}]
        cases = [bsemu.compare(policies=["fixed"], seeds=4, seed=1, overrides=keys | each).cases[0] for each in others]
        cases += bsemu.compare(policies=POLICIES, seeds=4, seed=1, overrides=keys).cases
        rows.append([label, *(case.metrics[TOTAL].text("fraction") for case in cases)])
    header = ["4 seeds", "`fixed`, even plan", "`fixed`, proportional plan", *(f"`{each}`" for each in POLICIES)]
    return table(header, rows)


def timed(action):
    began_s = time.monotonic()
    return action(), time.monotonic() - began_s


def sizes(arguments):
    keys = {"policies": POLICIES, "overrides": on(arguments.small, duration="8h"), "seed": 1}
    bsemu.compare(**keys)  # Loads the kernels.
    _, plain_s = timed(lambda: bsemu.compare(**keys))
    rows = []
    for find in ("network.channels", "traffic.erlangs"):
        sizing, took_s = timed(lambda find=find: bsemu.size(find=find, target={TOTAL: 0.02}, **keys))
        values = [f"{case.value:.3g} ({case.low:.3g} to {case.high:.3g})" for case in sizing.cases]
        rows.append([f"`{find}`", *values, f"{took_s:.0f} s, or {took_s / plain_s:.1f} comparisons"])
    return table(["16 seeds", *(f"`{each}`" for each in POLICIES), "Time"], rows)


def main() -> None:
    sections = {each.__name__: each for each in (plans, sizes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(sections))
    parser.add_argument("--small", type=Path, help="a site list of some hundred stations")
    parser.add_argument("--large", type=Path, help="a site list of some thousand stations")
    parser.add_argument("--write", action="store_true", help="put the tables in their page")
    arguments = parser.parse_args()
    logging.getLogger("bsemu").setLevel(logging.ERROR)
    for name in arguments.sections:
        publish(f"planning {name}", sections[name](arguments), arguments.write)


if __name__ == "__main__":
    main()
