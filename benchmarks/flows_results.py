"""Every measured figure of docs/flows.md.

python benchmarks/flows_results.py [SECTION]... [--sites FILE]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import bsemu
from bsemu.world import World
from controller.flows.accuracy import accuracy
from controller.flows.optimum import optimum
from controller.flows.search import search

HEURISTICS = ["best-peak-rate", "best-data-rate", "smallest-workload", "shortest-queue"]
FROM_ZERO = "local-pg,init=zero"
# Three times the traffic on station 0 and its zones, and 100 Mbps in all.
HOT_SPOT = {
    "traffic.mbps": 100 * 19 / 22,
    "traffic.zone": [{"stations": ["0"], "factor": 3}, {"stations": ["0", "*"], "factor": 3}],
}
SMALL = {
    "two stations": (2, 8, [{"stations": ["0", "1"], "peak_mbps": [8, 2]}, {"stations": ["0"], "factor": 1.5}]),
    "three stations": (3, 9, [{"stations": ["1", "*"], "peak_mbps": [10, 2.5]}, {"stations": ["1"], "factor": 2}]),
}


def show(title, policies, overrides, seeds=16, scenario="association"):
    """Print each policy's transfer time and outage; return the cases."""
    print(title)
    cases = bsemu.compare(scenario, policies=policies, seeds=seeds, overrides=overrides).cases
    for case in cases:
        time_s, outage, unstable = (case.metrics[name] for name in ("transfer_time_s", "outage", "unstable"))
        worst = "" if time_s.mean is None else f"worst seed {max(time_s.values):.3f} s"
        print(
            f"  {case.policy[:52]:52} {time_s.text('seconds'):>16} s  outage {outage.text('fraction'):>13} %  "
            f"unstable: {unstable.text('flag')}  {worst}",
            flush=True,
        )
    return cases


def heuristics(_):
    runs = {"duration": "52000s", "warmup": "2000s"}
    for mbps in (60, 100, 120):
        title = f"{mbps} Mbps; the closed form for best-peak-rate is {1.5 / (1 - 0.15 * mbps / 19):.3f} s"
        show(title, [*HEURISTICS, "local-pg"], runs | {"traffic.mbps": mbps}, seeds=20)
    for sizes in ("fixed", "pareto"):
        show(f"100 Mbps, {sizes} sizes", HEURISTICS[:1], runs | {"traffic.sizes": sizes}, seeds=20)


def estimators(_):
    print("Steps until 95% of 500 estimates point uphill, and the cosine of their mean with the exact gradient")
    for name, result in accuracy(World(bsemu.load_scenario("association")), estimates=500).items():
        print(f"  {name:8} {result.steps_to() or np.inf:12,.0f}  {result.cosine:.3f}")


def learning(_):
    policies = [FROM_ZERO, f"{FROM_ZERO},step=-0.01", f"{FROM_ZERO},estimator=slides", "global-pg,init=zero"]
    show("From zero weights, the second hour", policies[:1], {"warmup": "1h", "duration": "2h"}, seeds=32)
    show("From zero weights, hours 2 to 24", policies, {"warmup": "1h"}, seeds=32)
    policy = f"{FROM_ZERO},cost=outage,learn_after=1h"
    overrides = {"duration": "3h", "sample": "10min"}
    for case in show("The outage cost, learning after an hour", [policy, f"{policy},step=-0.01"], overrides, seeds=32):
        print("  outage by ten minutes:", *(f"{100 * mean:.1f}" for mean in case.series.each["outage"].mean))


def hot_spot(_):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "found.npz")
        world = World(bsemu.load_scenario("association", overrides=HOT_SPOT | {"seed": 1000}))
        search(world, tie=[0] + [1] * 6 + [2] * 12).save(file)
        policies = ["shortest-queue", FROM_ZERO, f"{FROM_ZERO},spillover=0", f"local-pg,frozen=true,weights={file}"]
        cases = show("A hot spot, hours 2 to 24; the last is the offline search", policies, HOT_SPOT | {"warmup": "1h"})
    times_s = np.array([case.metrics["transfer_time_s"].mean for case in cases], float)
    print("  gains over shortest-queue:", *(f"{gain:.1%}" for gain in 1 - times_s[1:] / times_s[0]))


def small(_):
    for title, (stations, mbps, zones) in SMALL.items():
        scenario = bsemu.load_scenario(
            {"service": "flows", "network": {"rows": 1, "cols": stations}, "traffic": {"mbps": mbps, "zone": zones}}
        )
        best = optimum(World(scenario))
        policies, runs = ["shortest-queue", "best-data-rate", FROM_ZERO], {"duration": "200h", "warmup": "5h"}
        cases = show(f"{title}: {best}", policies, runs, scenario=scenario)
        ratios = [case.metrics["transfer_time_s"].mean / best.transfer_time_s for case in cases]
        print("  above the optimum:", *(f"{ratio - 1:.1%}" for ratio in ratios))


def placement(_):
    print("Digests of local-pg over ten minutes")
    for backend, hosts in (("local", None), ("zmq", 2), ("zmq", 19), ("ray", 2)):
        result = bsemu.run("association", backend=backend, hosts=hosts, overrides={"duration": "10min"})
        print(f"  {backend:6} {result.hosts:3} hosts  {result.digest}", flush=True)


def speed(arguments):
    networks = {"association": "association"}
    if arguments.sites:
        network = {"layout": "sites", "file": str(arguments.sites)}
        stations = World(bsemu.load_scenario({"service": "flows", "network": network})).plan.stations
        traffic = {"mbps": 100 / 19 * stations}
        networks["sites"] = {"service": "flows", "network": network, "traffic": traffic, "duration": "1h"}
    print("Millions of events a second on one core: by wall time, and by processor time with start-up")
    for name, scenario in networks.items():
        for policy in [*HEURISTICS, "local-pg", "global-pg"]:
            bsemu.run(scenario, policy=policy, overrides={"duration": "1s"})
            started_s = time.process_time()
            result = bsemu.run(scenario, policy=policy)
            rates = result.events / 1e6 / np.array([result.run_seconds, time.process_time() - started_s])
            time_s = result.metrics["transfer_time_s"] or np.nan
            print(f"  {name:12} {policy:18} {rates[0]:5.1f} {rates[1]:5.1f}  ({time_s:.3f} s)", flush=True)


SECTIONS = {each.__name__: each for each in (heuristics, estimators, learning, hot_spot, small, placement, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--sites", type=Path, help="a site list to time too, at the slides' load per station")
    given = parser.parse_args()
    for section in given.sections or SECTIONS:
        SECTIONS[section](given)
