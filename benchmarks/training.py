"""The tables of `bsemu train` in docs/results/training.md.

python -m benchmarks.training [shipped] [zero] [online] [objective] [moves] [flows] [--write]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import bsemu
from benchmarks.flows_results import HOT_SPOT
from bs_agent.calls.policies.local_pg.features import FEATURES, STARTING_WEIGHTS
from bs_agent.calls.policies.local_pg.sinr_features import SINR_FEATURES, SINR_WEIGHTS
from docs.blocks import publish, table

FOLDER = tempfile.TemporaryDirectory()
WITHOUT_HANDOFFS = {"traffic.handoff_probability": 0}
ZERO = "local-pg,init=zero"
SHIPPED = {"seed": 1000, "network.rows": 11, "network.cols": 11, "traffic.erlangs": 9, "duration": "10h"}
SHIPPED_FOR_SINR = {"seed": 1000, "network.rows": 8, "network.cols": 8, "traffic.erlangs": 30, "duration": "1h"}
SHIPPED_FOR_SINR |= {"warmup": "10min", "radio.rule": "sinr", "radio.site_distance_m": 200}


def trained(scenario, overrides, policy="local-pg", days=None):
    """The training, and the file of its weights."""
    file, began = Path(tempfile.mkdtemp(dir=FOLDER.name), "weights.npz"), time.monotonic()
    training = bsemu.train(scenario, policy=policy, overrides=overrides, days=days, save_weights=file)
    print(f"{policy}: {training.days:,.0f} days in {time.monotonic() - began:.0f} s. {training.verdict()}", flush=True)
    return training, file


def compared(scenario, policies, overrides, metrics):
    """A row for each labelled policy: its metrics, and the first one's difference from the first row."""
    comparison = bsemu.compare(scenario, policies=list(policies.values()), overrides=overrides)
    units = {metric.name: metric.unit for metric in comparison.shown_metrics()}
    return [
        [
            label,
            *(case.metrics[name].text(units[name]) for name in metrics),
            case.differences[metrics[0]].text(units[metrics[0]], "+") if case.differences else "",
        ]
        for label, case in zip(policies, comparison.cases, strict=True)
    ]


def shipped(write):
    """Check that the documented commands give the weights that ship, and print them as the source lists them."""
    for keys, days, names, now in (
        (SHIPPED, None, FEATURES, STARTING_WEIGHTS),
        (SHIPPED_FOR_SINR, 80, SINR_FEATURES, SINR_WEIGHTS),
    ):
        with np.load(trained("thesis", keys, f"{ZERO},same_weights=true", days)[1]) as saved:
            weights = saved["weights"][0, : len(names)].round(2).tolist()
        print(*(f'    "{name}": {weight},' for name, weight in zip(names, weights, strict=True)), sep="\n")
        print("These are the weights that ship." if weights == [*now] else "The weights that ship differ.")


def zero(write):
    training, file = trained("thesis", WITHOUT_HANDOFFS, ZERO)
    _, control = trained("thesis", WITHOUT_HANDOFFS, f"{ZERO},step=-1", days=40)
    _, shared = trained("thesis", WITHOUT_HANDOFFS, f"{ZERO},same_weights=true")
    header = ["Days of training", *(f"{point.days:,.0f}" for point in training.curve)]
    curve = ["Blocked (%)", *(point.metrics["blocking_total"].text("fraction") for point in training.curve)]
    publish("training curve", table(header, [curve]), write)
    policies = {
        "The weights that ship": "local-pg,step=0",
        "Trained from zero": f"local-pg,step=0,weights={file}",
        "Trained with `same_weights = true`": f"local-pg,step=0,weights={shared}",
        "Trained from zero, with online learning": f"local-pg,weights={file}",
        "Trained for 40 days with the gradient reversed": f"local-pg,step=0,weights={control}",
    }
    rows = compared("thesis", policies, WITHOUT_HANDOFFS, ["blocking_total"])
    publish("training zero", table(["", "Blocked (%)", "Difference"], rows), write)


def online(write):
    policies = {
        "The weights that ship": "local-pg",
        "From zero": ZERO,
        "With the gradient reversed": f"{ZERO},step=-0.2",
    }
    columns = [
        compared("thesis", policies, WITHOUT_HANDOFFS | {"warmup": "3h"} | keys, ["blocking_total"])
        for keys in ({}, {"network.rows": 21, "network.cols": 21})
    ]
    rows = [[small[0], small[1], large[1]] for small, large in zip(*columns, strict=True)]
    publish("training online", table(["Blocked in hours 3 to 24 (%)", "7×7 stations", "21×21 stations"], rows), write)


def objective(write):
    priced = {"objective.handoff": 10, "objective.move": 0.05}
    policies = {f"The weights that ship, `guard = {guard}`": f"local-pg,guard={guard}" for guard in (1, 0, 2)}
    for label, policy in (("Trained for 600 days", "local-pg"), ("With the gradient reversed", "local-pg,step=-1")):
        policies[label] = (
            f"local-pg,weights={trained('thesis', priced, policy, 600 if policy == 'local-pg' else 20)[1]}"
        )
    rows = compared("thesis", policies, priced, ["cost_per_call", "blocking_new", "blocking_handoff", "moves_per_call"])
    header = ["", "Cost per call", "Blocked, new (%)", "Blocked, hand-offs (%)", "Moves per call", "Difference in cost"]
    publish("training objective", table(header, rows), write)


def moves(write):
    policies = {"The weights that ship": "local-pg"}
    for cost in (0.01, 0.015):
        _, file = trained("thesis", WITHOUT_HANDOFFS | {"objective.move": cost}, days=600)
        policies[f"Trained for 600 days with `move = {cost}`"] = f"local-pg,weights={file}"
    rows = compared("thesis", policies, WITHOUT_HANDOFFS, ["blocking_total", "moves_per_call"])
    publish("training moves", table(["", "Blocked (%)", "Moves per call", "Difference in blocking"], rows), write)


def flows(write):
    keys = HOT_SPOT | {"duration": "24h", "warmup": "1h"}
    _, file = trained("association", keys, ZERO, days=60)
    policies = {
        "`shortest-queue`": "shortest-queue",
        "`local-pg`, learning online": "local-pg",
        "Trained from zero for 60 days, then frozen": f"local-pg,frozen=true,weights={file}",
    }
    rows = compared("association", policies, keys, ["transfer_time_s"])
    publish("training flows", table(["", "Transfer time (s)", "Difference"], rows), write)


if __name__ == "__main__":
    sections = {each.__name__: each for each in (shipped, zero, online, objective, moves, flows)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}")
    parser.add_argument("--write", action="store_true", help="put the tables in their page")
    given = parser.parse_args()
    for section in given.sections or sections:
        sections[section](given.write)
