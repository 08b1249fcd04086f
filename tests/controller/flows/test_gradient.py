import numpy as np
import pytest

from controller.flows.accuracy import Accuracy, accuracy
from controller.flows.gradient import exact_gradient, finite_differences
from simclock.errors import InputError
from tests.bs_agent.flows.networks import PAIR, flows
from tests.hosts import run_hosts, world_of

UNEQUAL = {"mbps": 5, "zone": [{"stations": ["0", "1"], "peak_mbps": [8, 4]}, {"stations": ["0"], "factor": 2}]}


def test_the_exact_gradient_on_the_slides_network():
    zones = exact_gradient(flows()).reshape(-1, 6)
    zones = zones[zones.any(axis=1)]
    assert zones == pytest.approx(np.tile([0, 1.1033, 2.4740], (57, 2)), abs=1e-4)


def test_finite_differences_agree_with_the_exact_gradient():
    world = flows(network=PAIR, traffic=UNEQUAL)
    assert finite_differences(world, duration="200h") == pytest.approx(exact_gradient(world), abs=0.03)


def test_tied_weights_get_their_mean_derivative():
    measured = finite_differences(flows(), tie="all", duration="10h")
    assert measured.sum(axis=(0, 1)) / 57 == pytest.approx([0, 1.1033, 2.4740] * 2, rel=0.25)


@pytest.mark.parametrize(
    "policy", [{"name": "global-pg"}, {"name": "local-pg", "estimator": "slides"}, {"name": "local-pg"}], ids=str
)
def test_each_estimator_tends_to_the_exact_gradient(policy):
    """Forgetting shortens an estimate, so the memory here is much longer than that of the queues."""
    held = {"init": "zero", "step": 0, "period": "3000h", "memory": "300s"}
    world = flows(policy | held, {"rows": 1, "cols": 3}, traffic=UNEQUAL | {"mbps": 7}, duration="2000h")
    estimate, truth = run_hosts(world).state.rows["gradient_sums"] / (2000 * 3600), exact_gradient(world)
    assert np.vdot(estimate, truth) > 0.97 * np.linalg.norm(estimate) * np.linalg.norm(truth)
    assert np.linalg.norm(estimate) == pytest.approx(np.linalg.norm(truth), rel=0.2)


def test_the_critic_needs_the_least_data_and_the_global_cost_the_most():
    results = accuracy(flows(), estimates=30, most_steps=256_000)
    assert results["critic"].steps_to() < 4000
    assert results["local"].right[-3:].mean() > 0.9 > 0.8 > results["global"].right[-3:].mean()


def test_steps_to_a_share_count_from_its_last_crossing():
    result = Accuracy(np.array([10, 100, 1000, 10_000]), np.array([0.5, 0.96, 0.9, 0.98]), 1)
    assert result.steps_to(0.94) == pytest.approx(1000 * 10**0.5)
    assert result.steps_to(0.99) is None


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"traffic": {"mbps": 130}}, "overloaded"), ({"traffic": {"sizes": "fixed"}}, "exponential"), (None, "flows")],
)
def test_a_network_without_an_exact_gradient_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        exact_gradient(flows(**keys) if keys else world_of("fixed"))
