"""Whether the default learners ever do worse than their own frozen start: the table in docs/results/training.md.

python -m benchmarks.no_harm [--only TEXT] [--seed N] [--seeds N] [--write]
"""

import argparse
import logging

import bsemu
from benchmarks.flows_results import HOT_SPOT
from docs.blocks import ROOT, publish, table

TOLERANCE = 0.005  # of the frozen start's value
CITY = {
    "network.layout": "sites",
    "network.file": str(ROOT / "examples/city/sites.csv"),
    "radio.model": "none",
    "traffic.load_from_sites": False,
}
RADIO_CITY = CITY | {"radio.model": "macro"}
SECTORS = {"network.layout": "hexagon", "network.wrap": True, "radio.sectors": 3}
SITE_SURGE = {"traffic.hotspot": [{"stations": ["0a", "0b", "0c"], "factor": 4, "start": "30min", "end": "1h"}]}
SLOW = {"backhaul.delay": "100ms", "backhaul.loss": 0.01}


def surge(station, period="24h", factor=3):
    """More traffic at a station and those adjacent to it, for two hours."""
    spot = {"stations": [station], "hops": 1, "factor": factor, "start": "4h", "end": "6h"}
    return {"traffic.hotspot": [spot], "traffic.period": period}


def outage(*stations):
    return {"outage": [{"kind": "down", "stations": stations, "start": "4h", "end": "6h"}]}


CUT = {"kind": "cut", "stations": "all", "start": "2h", "end": "6h"}
SECOND_DAY = {"duration": "48h", "warmup": "24h"}
AFTERWARDS = {"duration": "16h", "warmup": "6h"}
CASES = {
    "thesis": {
        "the benchmark": {},
        "6 Erlangs": {"traffic.erlangs": 6},
        "18 Erlangs": {"traffic.erlangs": 18, "duration": "12h"},
        "the day after a surge": surge("24", "48h") | SECOND_DAY,
        "a daily surge": surge("24") | SECOND_DAY,
        "three stations down for 2 h": outage("24", "25", "31"),
        "the hours after a cut": {"outage": [CUT], "duration": "12h", "warmup": "7h"},
        "15×15 stations": {"network.rows": 15, "network.cols": 15, "duration": "8h"},
        "the example city": CITY | {"duration": "8h"},
        "100 ms of delay, 1% loss": SLOW | {"duration": "8h"},
        "radio, the example city": RADIO_CITY | {"traffic.erlangs": 8, "duration": "8h"},
        "radio, SINR on sectors": SECTORS | {"radio.rule": "sinr", "traffic.erlangs": 26, "duration": "4h"},
    },
    "association": {
        "100 Mbps": {},
        "30 Mbps": {"traffic.mbps": 30},
        "122 Mbps": {"traffic.mbps": 122},
        "the day after a surge": surge("0", "48h") | SECOND_DAY,
        "a daily surge": surge("0") | SECOND_DAY,
        "a daily rise by half": surge("0", factor=1.5) | SECOND_DAY,
        "the hours after a rise by half": surge("0", factor=1.5) | AFTERWARDS,
        "three stations down for 2 h": outage("0", "1", "2"),
        "the hours after two were down": outage("4", "5") | AFTERWARDS,
        "61 stations": {"network.radius": 4, "traffic.mbps": 320, "duration": "8h"},
        "the example city": CITY | {"traffic.mbps": 300, "duration": "4h"},
        "100 ms of delay, 1% loss": SLOW,
        "a steady hot spot": HOT_SPOT,
        "radio, sectors": SECTORS | {"traffic.mbps": 300, "duration": "2h"},
        "radio, the hours after a surge": SECTORS
        | SITE_SURGE
        | {"traffic.mbps": 300, "duration": "4h", "warmup": "2h"},
    },
}
METRICS = {"thesis": ("Calls", "failed_total", "fraction"), "association": ("Flows", "transfer_time_s", "seconds")}


def row(scenario, name, arguments):
    service, metric, unit = METRICS[scenario]
    policies, overrides = (
        ["local-pg,frozen=true", "local-pg"],
        {"duration": "24h", "warmup": "0s"} | CASES[scenario][name],
    )
    given = {"seed": arguments.seed, "seeds": arguments.seeds}
    frozen, learner = bsemu.compare(scenario, policies=policies, overrides=overrides, **given).cases
    start, change = frozen.metrics[metric], learner.differences[metric]
    if change.mean is None:
        share, harm = "", learner.metrics[metric].values.count(None) > start.values.count(None)
    else:
        share, harm = f"{change.mean / start.mean:+.1%}", change.mean > max(change.margin, TOLERANCE * start.mean)
    return [f"{service}, {name}", start.text(unit), change.text(unit, "+"), share, "yes" if harm else "no"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the cases whose row has this text")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--write", action="store_true", help="put the table in its page")
    arguments = parser.parse_args()
    logging.getLogger("bsemu").setLevel(logging.ERROR)
    names = [(each, name) for each in CASES for name in CASES[each] if arguments.only in f"{METRICS[each][0]}, {name}"]
    header = ["Case", "Frozen start", "Change by learning", "As a share", "Harm"]
    publish("no harm", table(header, [row(*each, arguments) for each in names]), arguments.write)
