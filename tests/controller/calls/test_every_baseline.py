"""What all the baselines share: guard channels, resuming, saved weights, and the published blocking."""

import numpy as np
import pytest

from bs_agent.learning.weights import save_weights
from simclock.errors import InputError, RunError
from simclock.settings import MINUTE_US
from tests.controller.calls.replay import Grid, choices
from tests.hosts import run_hosts, world_of

LEARNERS = ["aa-vnet", "sb-vnet", "rs-sarsa", "v-sarsa", "distributed-rs-sarsa", "q-learning"]
BASELINES = [*LEARNERS, "maxavail", "bdcl"]
WITHOUT_HANDOFFS = {"handoff_probability": 0}


@pytest.mark.parametrize("name", BASELINES)
def test_a_run_goes_on_from_a_snapshot_as_if_unbroken(name):
    outage = {"kind": "down", "stations": ["24"], "start": "10min", "end": "25min"}
    world = world_of(name, duration="40min", outage=[outage], traffic={"reselect": False})
    whole = run_hosts(world)
    for stop_us in range(19 * MINUTE_US, 22 * MINUTE_US, MINUTE_US):
        resumed = run_hosts(world, start=(stop_us, run_hosts(world, ends_us=[stop_us]).state))
        assert resumed.digest == whole.digest
        assert all(np.array_equal(resumed.counters[reading], values) for reading, values in whole.counters.items())
    assert whole.total("calls_dropped") > 0 == whole.total("reuse_violations")


@pytest.mark.parametrize("name", BASELINES)
def test_guard_channels_are_kept_from_new_calls(name):
    world = world_of({"name": name, "guard": 2}, duration="8min", traffic=WITHOUT_HANDOFFS)
    grid = Grid(world.plan)
    trace = run_hosts(world, trace=True).trace
    assert min(len(grid.eligible(each.station)) for each in choices(trace, grid) if each.change > 0) == 3


@pytest.mark.parametrize("name", LEARNERS)
def test_saved_weights_serve_a_frozen_run_better_than_none(name, tmp_path):
    taught, path = world_of(name, seed=1000, duration="48h"), tmp_path / "weights.npz"
    state = run_hosts(taught).state
    save_weights(path, taught.scenario.policy, taught.plan, taught.scenario.policy.learned(state))
    frozen = {"name": name, "frozen": True}
    loaded = run_hosts(world_of(frozen | {"weights": path}, duration="4h"))
    saved = taught.scenario.policy.learned(state)
    assert np.array_equal(taught.scenario.policy.learned(loaded.state), saved.astype(np.float32))
    assert loaded.blocking < run_hosts(world_of(frozen, duration="4h")).blocking - 0.005
    resumed = run_hosts(world_of({"name": name, "weights": path}, duration="4h"))
    assert resumed.blocking < loaded.blocking + 0.01


@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")
@pytest.mark.parametrize(("name", "family", "shape"), [("sb-vnet", "vnet", (71,)), ("rs-sarsa", "rs-sarsa", (1, 70))])
def test_weights_that_overflow_stop_the_run(name, family, shape, tmp_path):
    path, ids = tmp_path / "weights.npz", world_of(name).plan.ids
    np.savez(path, version=1, family=family, ids=ids, weights=np.full((49, *shape), 1e300))
    with pytest.raises((RunError, InputError), match="not finite"):
        run_hosts(world_of({"name": name, "weights": path}, duration="5min"))


# Table 4.2 and section 6.2 of the thesis. One run varies by 0.2 point, and so the mean of eight by 0.07.
@pytest.mark.parametrize(
    ("name", "published"),
    [("aa-vnet", 12.42), ("rs-sarsa", 15.5), ("tt-sarsa", 18.6), ("v-sarsa", 18.6), ("bdcl", 14.25)],
)
def test_blocking_on_the_benchmark_is_as_published(name, published):
    runs = [run_hosts(world_of(name, seed=seed, traffic=WITHOUT_HANDOFFS)) for seed in range(1, 9)]
    assert 100 * np.mean([ran.blocking for ran in runs]) == pytest.approx(published, abs=0.4)
