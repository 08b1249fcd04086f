"""The tables of docs/scale.md. Run them on a quiet machine.

python -m benchmarks.scaling hosts       # two hosts against one, over ZeroMQ and Ray
python -m benchmarks.scaling stations    # a process or an actor for each of the benchmark's 49 stations
python -m benchmarks.scaling memory      # set-up time and memory against size and length
python -m benchmarks.scaling million     # a million stations through `ray job submit`
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

from tests.bsemu.backends.processes import ROOT, bsemu, result


@dataclass
class Usage:
    seconds: float = 0.0
    peak_gb: float = 0.0


@contextmanager
def watched(every_s: float) -> Iterator[Usage]:
    """Wall time, and the peak of the memory of all descendants (PSS, which counts a shared page once)."""
    usage, done, began_s = Usage(), threading.Event(), time.monotonic()

    def watch() -> None:
        while not done.wait(every_s):
            total = 0
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    total += process.memory_full_info().pss
            usage.peak_gb = max(usage.peak_gb, total / 1e9)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield usage
    finally:
        usage.seconds = time.monotonic() - began_s
        done.set()


def run(side: int, duration: str, backend: str, hosts: int, sets: list[str], every_s: float = 3600) -> dict:
    keys = [f"network.rows={side}", f"network.cols={side}", f"duration={duration}", *sets]
    options = ["--backend", backend, "--hosts", hosts, "--json", *(f"--set={key}" for key in keys)]
    with watched(every_s) as usage, bsemu("run", *options) as process:
        ran = result(process, seconds=None)
    return ran | {"setup_s": usage.seconds - ran["run_seconds"], "peak_gb": usage.peak_gb}


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*names: str) -> None:
    row(*names)
    row(*["---"] * len(names))


def hosts(asked: argparse.Namespace) -> None:
    heading("Stations", "Simulated", "Backend", "1 host, events/s", "2 hosts, events/s", "Gain", "Digests")
    for side, duration in ((100, "2h"), (300, "20min")):
        for backend in asked.backends:
            pairs = [[run(side, duration, backend, count, asked.set) for count in (1, 2)] for _ in range(asked.repeats)]
            one, two = (
                statistics.median(ran["events"] / ran["run_seconds"] for ran in runs)
                for runs in zip(*pairs, strict=True)
            )
            digests = "equal" if len({ran["digest"] for pair in pairs for ran in pair}) == 1 else "DIFFERENT"
            row(f"{side**2:,}", duration, backend, f"{one:,.0f}", f"{two:,.0f}", f"{two / one:.2f}×", digests)


def stations(asked: argparse.Namespace) -> None:
    expected = run(7, "4h", "local", 1, asked.set)["digest"]
    heading("Backend", "Times real time", "Events/s", "Start and end, s", "Memory, GB", "Digest")
    for backend in asked.backends:
        ran = run(7, "4h", backend, 49, asked.set, every_s=10)
        rates = (f"{ran[key] / ran['run_seconds']:,.0f}" for key in ("simulated_seconds", "events"))
        digest = "as local" if ran["digest"] == expected else "DIFFERENT"
        row(backend, *rates, f"{ran['setup_s']:.1f}", f"{ran['peak_gb']:.1f}", digest)


def memory(asked: argparse.Namespace) -> None:
    heading("Stations", "Simulated", "Set-up, s", "Run, s", "Memory, GB")
    for side, duration in ((100, "1h"), (100, "10h"), (300, "20min"), (300, "200min"), (600, "20min")):
        ran = run(side, duration, "zmq", 2, asked.set, every_s=0.2)
        row(f"{side**2:,}", duration, f"{ran['setup_s']:.1f}", f"{ran['run_seconds']:.1f}", f"{ran['peak_gb']:.2f}")


def million(asked: argparse.Namespace) -> None:
    submit = ["ray", "job", "submit", "--working-dir", ".", "--", "python", "-m", "deploy.ray.scale"]
    with tempfile.TemporaryDirectory() as out, watched(every_s=1) as usage:
        size = ["--stations", "1000000", "--hosts", "2", "--out", out, *(f"--set={key}" for key in asked.set)]
        subprocess.run([sys.executable, "-m", "deploy.ray.local_cluster", *submit, *size], cwd=ROOT, check=True)
    print(f"{usage.seconds:.0f} s and {usage.peak_gb:.1f} GB in all, the cluster included")


if __name__ == "__main__":
    tables = {table.__name__: table for table in (hosts, stations, memory, million)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--backends", nargs="+", default=["zmq", "ray"])
    parser.add_argument("--repeats", type=int, default=3, help="of each pair in `hosts`; the median is shown")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    run(7, "1min", "zmq", 2, arguments.set)  # so that nothing is compiled while it is timed
    tables[arguments.table](arguments)
