"""The tables of docs/performance.md: every policy, network, option and way in. Run it on a quiet machine.

    python -m benchmarks.speed [policies] [options] [interfaces] [start]

Speeds are events over `run_seconds`, on one core, as multiples of `benchmarks.baseline` measured in the same run.
"""

import json
import logging
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import bsemu
from benchmarks import baseline, own_policies
from benchmarks.cell_plans import write_city
from benchmarks.scaling import heading, row
from bsemu.scenario.services import USERS_POLICY, registry_of

SCENARIOS = {"calls": "thesis", "flows": "association"}
FLOW_MBPS = 100 / 19  # per station, as in the slides
CORES = os.sched_getaffinity(0)
FOLDER = tempfile.TemporaryDirectory()


@contextmanager
def on_one_core():
    os.sched_setaffinity(0, {max(CORES)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, CORES)


@cache
def baseline_rate():
    with on_one_core():
        rate, _ = baseline.measure()
    print(f"The baseline runs {rate:,.0f} events/s.\n")
    return rate


def times_baseline(rate):
    return f"{rate / baseline_rate():.2g}×" if rate < 10 * baseline_rate() else f"{rate / baseline_rate():.0f}×"


def networks(service):
    """Each network's scenario keys. Calls need some minutes to fill a network, and cost more until they have."""
    city = Path(FOLDER.name, "city.csv")
    write_city(city, 10_000)
    shapes = {
        "49": (49, {"layout": "rhombus", "rows": 7, "cols": 7}, "24h", "6h"),
        "10,000": (10_000, {"layout": "rhombus", "rows": 100, "cols": 100}, "1h", "5min"),
        "100,000": (316**2, {"layout": "rhombus", "rows": 316, "cols": 316}, "20min", "2min"),
        "10,000 irregular": (10_000, {"layout": "sites", "file": str(city), "reuse_distance": 3}, "1h", "5min"),
    }
    keys = {
        name: {f"network.{key}": value for key, value in network.items()}
        | (
            {"duration": calls}
            if service == "calls"
            else {"duration": flows, "traffic.mbps": stations * FLOW_MBPS * 0.8}
        )
        for name, (stations, network, calls, flows) in shapes.items()
    }
    wide = {"49, 500 channels": {"network.channels": 500, "traffic.erlangs": 72, "duration": "6h"}}
    return keys | (wide if service == "calls" else {})


def rate(scenario, overrides=(), **options):
    """The best of as many runs as fit in a second."""
    rates, began = [], time.monotonic()
    with on_one_core():
        while (len(rates) < 2 and (not rates or time.monotonic() - began < 5)) or time.monotonic() - began < 1:
            ran = bsemu.run(scenario, overrides=overrides, overwrite=True, **options)
            rates.append(ran.events / ran.run_seconds)
    return max(rates)


def policies():
    for service, scenario in SCENARIOS.items():
        keys = networks(service)
        heading(f"Policy for {service}", *keys)
        names = [name for name in registry_of(service) if name != USERS_POLICY]
        for name in names + (["local-pg,borrow=all"] if service == "calls" else []):
            if name != "least-interference":  # It needs radio, whose speed benchmarks/radio.py measures.
                row(f"`{name}`", *(times_baseline(rate(scenario, each, policy=name)) for each in keys.values()))
        print()


def options():
    out, lossy = Path(FOLDER.name, "out"), {"backhaul.delay": "20ms", "backhaul.loss": 0.01}
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    cases = {
        "Plain": ({}, {}),
        "`--trace`": ({}, {"trace": Path(FOLDER.name, "trace.csv")}),
        "`--metrics-port`": ({}, {"metrics_port": port}),
        "`--out --no-report` (checkpoints and series)": ({}, {"out": out, "report": False}),
        "`--out`": ({}, {"out": out}),
        "20 ms of delay, 1% loss": (lossy, {}),
    }
    columns = [(service, size) for service in SCENARIOS for size in ("49", "10,000")]
    heading("`local-pg` with", *(f"{service}, {size}" for service, size in columns))
    for name, (keys, given) in cases.items():
        cells = []
        for service, size in columns:
            run_keys = networks(service)[size] | keys
            speed, began = rate(SCENARIOS[service], run_keys, **given), time.monotonic()
            with on_one_core():
                bsemu.run(SCENARIOS[service], overrides=run_keys, overwrite=True, **given)
            cells.append(f"{times_baseline(speed)}, {time.monotonic() - began:.2g} s")
        row(name, *cells)
    print()


def command(*arguments, program=("-m", "bsemu"), **environment):
    """A command's wall time and output."""
    began = time.monotonic()
    line = [sys.executable, *program, *arguments]
    done = subprocess.run(line, env=os.environ | environment, capture_output=True, text=True, check=True)
    return time.monotonic() - began, done.stdout


def interfaces():
    def by_command(scenario, *arguments):
        runs = [json.loads(command("run", scenario, "--json", *arguments)[1]) for _ in range(2)]
        return max(ran["events"] / ran["run_seconds"] for ran in runs)

    def by_playing(make):
        with on_one_core():
            return own_policies.best_rates({"": make}, 3)[""]

    def twin(scenario, form):
        name = "NominalFirst" if scenario == "thesis" else "ShortestQueue"
        return by_playing(lambda: own_policies.policy(scenario, f"{own_policies.TWINS}:{name}{form}"))

    ways = {
        "`bsemu.run`": rate,
        "`bsemu run`": by_command,
        "`--backend zmq --hosts 1`": lambda scenario: by_command(scenario, "--backend=zmq", "--hosts=1"),
        "`--backend ray --hosts 1`": lambda scenario: by_command(scenario, "--backend=ray", "--hosts=1"),
        "A user's policy, compiled": lambda scenario: twin(scenario, ""),
        "A user's policy, plain Python": lambda scenario: twin(scenario, ",plain=true"),
        "`StationsEnv`": lambda scenario: by_playing(lambda: own_policies.stations(scenario)),
        "`CentralEnv`": lambda scenario: by_playing(lambda: own_policies.central(scenario)),
        "`CentralVectorEnv`": lambda scenario: by_playing(lambda: own_policies.vector(scenario)),
        "The same with `copy=False`": lambda scenario: by_playing(lambda: own_policies.vector(scenario, copy=False)),
        "`ParallelStationsEnv`": lambda scenario: by_playing(lambda: own_policies.parallel(scenario)),
    }
    heading("Way in", *(f"`{scenario}`" for scenario in SCENARIOS.values()))
    for name, measure in ways.items():
        row(name, *(times_baseline(measure(scenario)) for scenario in SCENARIOS.values()))
    print()


def start():
    def best(*arguments, **keywords):
        return min(command(*arguments, **keywords)[0] for _ in range(3))

    heading("Command", "Seconds")
    row('`python -c "import numba"`', f"{best(program=('-c', 'import numba')):.2f}")
    row("`bsemu --help`", f"{best('--help'):.2f}")
    row("`bsemu run`", f"{best('run'):.2f}")
    row("`bsemu run`, the first time", f"{command('run', BSEMU_CACHE_DIR=tempfile.mkdtemp(dir=FOLDER.name))[0]:.1f}")
    for arguments in (["compare"], ["compare", "--set", "duration=7d"]):
        both = best(*arguments)
        with on_one_core():
            one = best(*arguments)
        row(f"`bsemu {' '.join(arguments)}`", f"{both:.1f}; {one:.1f} on one core ({one / both:.2f}×)")


if __name__ == "__main__":
    tables = {table.__name__: table for table in (policies, options, interfaces, start)}
    logging.getLogger("bsemu").setLevel(logging.ERROR)
    baseline_rate()
    for wanted in sys.argv[1:] or tables:
        tables[wanted]()
