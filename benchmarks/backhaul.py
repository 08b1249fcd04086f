"""The tables of docs/results/backhaul.md, and the soak test of the claim protocol.

python -m benchmarks.backhaul study [--write]
python -m benchmarks.backhaul soak [EVENTS]
"""

import argparse
import itertools
import tempfile
from collections import Counter
from pathlib import Path

import bsemu
from docs.blocks import publish, table
from tests.soak import soak

CUT_ALL = {"kind": "cut", "stations": "all"}
GOOD = {"delay": "20ms", "loss": 0.01}
BACKHAULS = {
    "Perfect": {},
    "20 ms, 1% loss": {"backhaul": GOOD},
    "100 ms, 1% loss": {"backhaul": GOOD | {"delay": "100ms"}},
    "400 ms, 1% loss": {"backhaul": GOOD | {"delay": "400ms"}},
    "600 ms, 1% loss": {"backhaul": GOOD | {"delay": "600ms"}},
    "20 ms, 10% loss": {"backhaul": GOOD | {"loss": 0.1}},
    "20 ms, 30% loss": {"backhaul": GOOD | {"loss": 0.3}},
    "20 ms, 50% loss": {"backhaul": GOOD | {"loss": 0.5}},
    "20 ms, 1% loss; controller out from 12 h to 13 h": {
        "backhaul": GOOD,
        "outage": [{"kind": "cut", "controller": True, "start": "12h", "end": "13h"}],
    },
}
MID_RUN_CUT = {"backhaul": GOOD, "outage": [CUT_ALL | {"start": "8h", "end": "16h"}]}
CUTS = {
    "Every link cut from the start": {"backhaul": GOOD, "outage": [CUT_ALL]},
    "Before a cut at 8 h (1 h to 8 h)": {"backhaul": GOOD, "warmup": "1h", "duration": "8h"},
    "Its first half hour": MID_RUN_CUT | {"warmup": "8h", "duration": "8.5h"},
    "The rest of it (to 16 h)": MID_RUN_CUT | {"warmup": "8.5h", "duration": "16h"},
    "Once healed (16.5 h to 24 h)": MID_RUN_CUT | {"warmup": "16.5h"},
}


def cells(scenario, policy, *wanted):
    metrics = bsemu.compare(scenario, policies=[policy], seeds=16).case(policy).metrics
    means = [(metrics[name].mean if name in metrics else None, scale, form) for name, scale, form in wanted]
    return ["–" if mean is None else format(mean * scale, form) for mean, scale, form in means]


def study(write):
    blocking, messages = ("blocking_total", 100, ".2f"), ("messages_per_call", 1, ".0f")
    waits = ("setup_time_s", 1000, ".0f"), ("setup_time_p99_s", 1000, ".0f")
    rows, optimistic_rows = [], []
    for name, scenario in BACKHAULS.items():
        stations = scenario | {"outage": []}  # They do not notice that the controller is out.
        sides = (
            cells(stations, "local-pg", blocking, *waits, messages),
            cells(scenario, "aa-vnet", blocking, *waits, messages),
        )
        rows.append([name, *(cell for lost, mean, p99, sent in sides for cell in (lost, f"{mean} / {p99}", sent))])
        if scenario and "outage" not in scenario:
            optimistic = {"backhaul": scenario["backhaul"] | {"protocol": "optimistic"}}
            optimistic_rows.append([name, *cells(optimistic, "local-pg", blocking, ("reuse_violations", 1, ",.0f"))])
    costs = ["Set-up (ms)", "Messages per call"]
    header = ["Backhaul", "`local-pg`: blocked (%)", *costs, "`aa-vnet`: blocked (%)", *costs]
    publish("backhaul links", table(header, rows), write)
    publish("backhaul optimistic", table(["Backhaul", "Blocked (%)", "Collisions"], optimistic_rows), write)

    rows = [
        [name, *cells(scenario, "local-pg", blocking, ("calls_dropped", 1, ".1f")), *cells(scenario, "fixed", blocking)]
        for name, scenario in CUTS.items()
    ]
    publish(
        "backhaul cuts", table(["", "`local-pg`: blocked (%)", "Calls dropped", "`fixed`: blocked (%)"], rows), write
    )


def soak_test(events):
    totals, policies = {"claims": Counter(), "optimistic": Counter()}, ("local-pg", "random", "nominal-first")
    with tempfile.TemporaryDirectory() as folder:
        for protocol, wanted in (("claims", events), ("optimistic", events // 20)):
            total, seeds = totals[protocol], itertools.count(1000)
            while total["events"] < wanted:
                seed = next(seeds)
                ran, found = soak(seed, Path(folder), 30_000, protocol, policies[seed % len(policies)])
                assert found == ran.total("reuse_violations"), f"seed {seed}: the checker and the run disagree"
                total.update(runs=1, found_by_checker=found)
                total.update({name: int(ran.total(name)) for name in ("events", "reuse_violations", "claims_refused")})
            print(protocol, dict(total), flush=True)
    assert totals["claims"]["found_by_checker"] == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["study", "soak"])
    parser.add_argument("events", type=int, nargs="?", default=100_000_000, help="how long to soak")
    parser.add_argument("--write", action="store_true", help="put the study's tables in their page")
    given = parser.parse_args()
    if given.what == "study":
        study(given.write)
    else:
        soak_test(given.events)
