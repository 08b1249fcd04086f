import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

from controller.flows.optimum import optimum
from controller.flows.search import search
from simclock.errors import InputError
from tests.bs_agent.flows.networks import HOT_SPOT, PAIR, flows, metrics_of

ROW = {"rows": 1, "cols": 3}


def test_with_no_choice_it_is_the_closed_form():
    world = flows(network=ROW, traffic={"mbps": 18, "centre_share": 1})
    assert optimum(world).transfer_time_s == pytest.approx(1 / (1 - 0.6), rel=0.002)


def test_it_agrees_with_a_linear_program():
    """Two stations whose flows all come from their shared zone; the unknowns are the chances of state and choice."""
    arrivals, services, limit = 0.6, (0.8, 0.2), 25
    states = list(itertools.product(range(limit + 1), repeat=2))
    balance, users = np.zeros((len(states), len(states), 2)), np.zeros((len(states), 2))
    for (number, state), choice in itertools.product(enumerate(states), range(2)):
        users[number, choice] = sum(state) + 1000 * (state[choice] == limit)
        for station, change, rate in ((choice, 1, arrivals), (0, -1, services[0]), (1, -1, services[1])):
            if 0 <= state[station] + change <= limit:
                balance[number + change * (limit + 1, 1)[station], number, choice] += rate
                balance[number, number, choice] -= rate
    equations = np.vstack([balance.reshape(len(states), -1), np.ones(users.size)])
    least = linprog(users.ravel(), A_eq=equations, b_eq=np.eye(len(equations))[-1]).fun
    traffic = {"mbps": 6, "centre_share": 0, "zone": [{"stations": ["0", "1"], "peak_mbps": [8, 2]}]}
    assert optimum(flows(network=PAIR, traffic=traffic)).transfer_time_s == pytest.approx(least / arrivals, rel=0.002)


def test_on_three_stations_it_lies_just_under_a_good_policy():
    traffic = {"mbps": 7, "zone": [{"stations": ["1", "*"], "peak_mbps": [10, 2.5]}]}
    world = flows("local-pg", ROW, traffic=traffic, duration="300h")
    assert 0.995 < metrics_of(world)["transfer_time_s"] / optimum(world, tolerance=0.005).transfer_time_s < 1.02


@pytest.mark.parametrize(
    ("network", "mbps", "message"),
    [({"rows": 2, "cols": 2}, 5, "3 stations at most"), (PAIR, 14, "overloaded"), (PAIR, 0, "none")],
)
def test_what_it_cannot_solve_is_refused(network, mbps, message):
    with pytest.raises(InputError, match=message):
        optimum(flows(network=network, traffic={"mbps": mbps}))


def test_the_search_finds_weights_that_beat_shortest_queue_on_other_traffic(tmp_path):
    rings = [0] + [1] * 6 + [2] * 12
    search(flows(traffic=HOT_SPOT), tie=rings, generations=6, candidates=16, duration="1h").save(tmp_path / "found")
    policies = {"name": "local-pg", "weights": tmp_path / "found", "frozen": True}, "shortest-queue"
    found_s, shortest_s = (metrics_of(flows(each, traffic=HOT_SPOT))["transfer_time_s"] for each in policies)
    assert found_s < 0.95 * shortest_s
