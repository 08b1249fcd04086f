"""Keys that can have no effect stop a new run."""

import pytest

import bsemu
from bsemu.idle import build_world
from bsemu.scenario.load import load_scenario
from simclock.errors import InputError
from tests.bsemu.small import SMALL
from tests.cellplan.plans import write

DOWN = "outage.0.kind=down outage.0.stations=all"
CONTROLLER_OUT = "outage.0.kind=cut outage.0.controller=true"
SPOT = "traffic.hotspot.0.stations=[0] traffic.hotspot.0.factor=2"
CELLS = "network.layout=sites network.file=cells.csv"
EVENING = "traffic.series_file=evening.csv duration=4h"


@pytest.fixture(autouse=True)
def evening(tmp_path, monkeypatch):
    write(tmp_path, "time,erl\n" + "".join(f"2024-03-04 {hour}:00,5\n" for hour in range(17, 21)), "evening.csv")
    write(tmp_path, "q,r\n0,0\n", "cells.csv")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("keys", "cause", "cure"),
    [
        (f"{EVENING} {DOWN} outage.0.start=18h", 'from 2024-03-04 17:00.*write "18:00"', "outage.0.start=18:00"),
        (f"{EVENING} {DOWN} outage.0.start=16:00", "outage.0 never happens", "duration=24h"),
        (f"{EVENING} {DOWN} outage.0.end=2024-03-04", "ends before the run starts", "outage.0.end=2024-03-05"),
        (f"{DOWN} outage.0.start=2024-03-04T18:00:00", "a date needs", EVENING),
        (f"{DOWN} outage.0.start=24h", "outage.0 never happens", "duration=25h"),
        (CONTROLLER_OUT, "there is none", "controller=aa-vnet"),
        (f"{SPOT} traffic.hotspot.0.start=18:00 duration=2h", "hotspot.0 never happens", "duration=19h"),
        (f"{EVENING} {SPOT} traffic.hotspot.0.start=9:00", "is never on", "traffic.hotspot.0.start=19:00"),
        (f"{SPOT} traffic.hotspot.0.factor=1", "factor = 1", "traffic.hotspot.0.factor=0"),
        ("backhaul.refresh=5s", "backhaul.refresh has no effect", "backhaul.loss=0.1"),
        ("backhaul.protocol=optimistic", "backhaul.protocol", "outage.0.kind=cut outage.0.stations=all"),
        ("backhaul.delay=1ms backhaul.lease=1h service=flows", "backhaul.lease.*on flows", "service=calls"),
        ("backhaul.delay=1ms backhaul.refresh=1s policy=maxavail", "centralized", "policy=fixed controller=maxavail"),
        ("backhaul.delay=1ms backhaul.retry=1s backhaul.protocol=optimistic", "retry", "controller=maxavail"),
        ("service=flows traffic.pareto_index=2", "pareto_index", "traffic.sizes=pareto"),
        ("service=flows network.channels=10", "network.channels", "network.channels=70"),
        ("traffic.handoff_probability=0 traffic.handoff_duration=5s", "hand-offs", "traffic.handoff_probability=0.1"),
        ("traffic.load_relative=true", "load_relative has no effect", "traffic.load_relative=false"),
        ("traffic.series_column=erl", "without traffic.series_file", EVENING),
        ("traffic.period=1h", "traffic.period has no effect", "traffic.profile=[1,2]"),
        ("policy=aa-vnet policy.epsilon=0.1", "policy.epsilon", "policy.exploration=epsilon-greedy"),
        ("controller=aa-vnet controller.discount=0.5", "controller.discount", "controller.returns=mdp"),
        ("traffic.series_peak_span=2h", "series_peak_span has no effect", EVENING),
        (f"{CELLS} network.max_edge_m=5", "max_edge_m has no effect", "network.columns.x=q network.columns.y=r"),
        ("service=flows policy.memory=1s", "policy.memory", "policy.estimator=slides"),
    ],
)
def test_an_idle_key_is_refused_until_it_has_an_effect(keys, cause, cure):
    with pytest.raises(InputError, match=cause):
        build_world(load_scenario(overrides=keys.split()))
    build_world(load_scenario(overrides=f"{keys} {cure}".split()))


def test_a_stored_run_is_never_refused():
    build_world(load_scenario(overrides=f"backhaul.refresh=5s {DOWN} outage.0.start=30h".split()), is_new=False)


def test_in_a_comparison_a_key_is_idle_only_if_it_is_in_every_case():
    options = {"policies": ["fixed"], "seeds": 1}
    with pytest.raises(InputError, match="handoff_duration has no effect"):
        sweep = {"traffic.handoff_duration": ["1min", "2min"]}
        bsemu.compare(SMALL, overrides={"traffic.handoff_probability": 0}, sweep=sweep, **options)
    sweep = {"traffic.handoff_probability": [0, 0.1]}
    assert len(bsemu.compare(SMALL, overrides={"traffic.handoff_duration": "2min"}, sweep=sweep, **options).cases) == 2


def test_the_scenario_that_trained_a_policy_also_evaluates_it():
    keys = ["service=flows", "duration=1min", "policy.init=zero", "policy.step=0.1", "policy.temperature=0.1"]
    bsemu.run(overrides=keys, save_weights="trained.npz")
    build_world(load_scenario(overrides=[*keys, "policy.weights=trained.npz", "policy.frozen=true"]))
