"""Events per second of processor time for users' own policies and the environments, beside the built-in policies.

Run it from the project's root: python benchmarks/own_policies.py
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bsemu import load_scenario
from bsemu.rl import CentralEnv, CentralVectorEnv, ParallelStationsEnv, StationsEnv
from bsemu.world import World, build_host

TWINS = Path(__file__).parents[1] / "tests/bs_agent/plugins/twins.py"
CASES = (
    ("thesis", "nominal-first", "NominalFirst"),
    ("thesis", "random", "Random"),
    ("association", "shortest-queue", "ShortestQueue"),
)
SHORT = {"duration": "2h"}
COPIES, VECTOR_STEPS = 256, 1500

Play = Callable[[], int]  # returns how many events happened


def policy(scenario: str, name: str) -> Play:
    world = World(load_scenario(scenario, policy=name, overrides=SHORT if "plain" in name else ()))
    host = build_host(world.scenario, world.partition(world.owners(1), 0), trace=False)

    def play() -> int:
        host.run(world.scenario.duration)
        return int(host.counters()["events"].sum())

    return play


def stations(scenario: str) -> Play:
    env = StationsEnv(scenario, overrides=SHORT)
    env.reset()

    def play() -> int:
        for _ in env.agent_iter():
            observation, _, _, ended, info = env.last()
            env.step(None if ended else observation["action_mask"].argmax())
        return info["events"]

    return play


def central(scenario: str) -> Play:
    env = CentralEnv(scenario, overrides=SHORT)
    _, first = env.reset()

    def play() -> int:
        ended, info = False, first
        while not ended:
            _, _, _, ended, info = env.step(info["action_mask"].argmax())
        return info["events"]

    return play


def vector(scenario: str, *, copy: bool = True) -> Play:
    """This one counts decisions, not events."""
    env = CentralVectorEnv(COPIES, scenario, copy=copy)
    _, first = env.reset(seed=1)

    def play() -> int:
        info = first
        for _ in range(VECTOR_STEPS):
            *_, info = env.step(info["action_mask"].argmax(axis=1))
        return COPIES * VECTOR_STEPS

    return play


def parallel(scenario: str) -> Play:
    env = ParallelStationsEnv(scenario)
    env.reset(seed=1)
    actions = {agent: env.action_space(agent).sample() / 10 for agent in env.agents}

    def play() -> int:
        while env.agents:
            infos = env.step(actions)[4]
        return infos[env.possible_agents[0]]["events"]

    return play


def best_rates(makers: dict[str, Callable[[], Play]], rounds: int) -> dict[str, float]:
    """The cases take turns, so that a busy moment falls on all of them."""
    rates = dict.fromkeys(makers, 0.0)
    for _ in range(rounds):
        for name, make in makers.items():
            play = make()
            began = time.process_time()
            events = play()
            rates[name] = max(rates[name], events / (time.process_time() - began))
    return rates


def main() -> None:
    for scenario, built_in, twin in CASES:
        names = {"built in": built_in, "compiled": f"{TWINS}:{twin}", "plain": f"{TWINS}:{twin},plain=true"}
        rates = best_rates({form: partial(policy, scenario, name) for form, name in names.items()}, 7)
        for form, rate in rates.items():
            print(f"{built_in:16}{form:10}{rate:14,.0f}{rate / rates['built in']:7.0%}", flush=True)
    for scenario in ("thesis", "association"):
        makers = {make.__name__: partial(make, scenario) for make in (stations, central, vector, parallel)}
        for form, rate in best_rates(makers, 3).items():
            print(f"{scenario:16}{form:10}{rate:14,.0f}", flush=True)


if __name__ == "__main__":
    main()
