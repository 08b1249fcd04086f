"""Testing a user's station policy: it must decide the same however the run is carried out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from bs_agent.host.trace import in_order
from bs_agent.plugins.settings import UserPolicySettings
from bs_agent.plugins.source import Source as PolicySource
from bsemu.backends.execute import execute
from bsemu.backends.job import Job, Observer, Sample
from bsemu.idle import build_world
from bsemu.scenario.load import Source, load_scenario
from bsemu.scenario.model import DEFAULT_SERVICE
from bsemu.scenario.objects import Policy, as_text
from bsemu.scenario.overrides import Overrides, as_mapping, parse_policy
from bsemu.scenario.services import SERVICES, USERS_LABEL, users_file
from bsemu.world import World, build_host
from simclock.arrays import Array
from simclock.errors import InputError, RunError
from simclock.settings import SECOND_US

_EVENTS = 100_000  # The scenario is shortened to about this many, unless a duration is set.
_HOSTS = 3
_CHECKPOINTS = 4


@dataclass(frozen=True)
class Finding:
    name: str
    claim: str
    fault: str | None  # None if the claim holds


def check(policy: Policy, scenario: Source | None = None, *, overrides: Overrides = ()) -> list[Finding]:
    """Test "file.py:Class" or a class on a scenario: by default, the built-in one of its service."""
    return list(findings(as_text(policy), scenario, overrides))


def findings(policy: str, source: Source | None, overrides: Overrides) -> Iterator[Finding]:
    world = _world(policy, source, overrides)
    claim = "It runs, with no exception and no illegal action"
    try:
        usual = _decisions(world)
    except RunError as error:
        yield Finding("runs", claim, str(error))
        return
    yield Finding("runs", claim, None if len(usual) else "Nothing happened: the scenario offers no traffic.")

    def same(name: str, claim: str, advice: str, run: Callable[[], Array]) -> Finding:
        try:
            place = _first_difference(world, usual, run())
        except RunError as error:
            return Finding(name, claim, str(error))
        return Finding(name, claim, place and f"The runs part at {place}. {advice}")

    again = same(
        "repeats",
        "A second run makes the same decisions",
        "Draw random numbers with view.random(), seed any in __init__ with station_seed, "
        "and keep nothing in other modules or files.",
        lambda: _decisions(world),
    )
    yield again
    if again.fault:
        return  # No other comparison would mean anything.
    yield same(
        "placement",
        "So does a run that is split between processes",
        "Stations share something: a global, a class attribute or a random generator. Keep state on self.",
        lambda: _spread_decisions(world),
    )
    yield same(
        "checkpoints",
        "So does a run that is resumed from checkpoints",
        "A checkpoint keeps only the attributes of self whose names have no leading underscore, each as a copy.",
        lambda: _decisions(world, _CHECKPOINTS),
    )
    if plain := _as_plain(world):
        yield same(
            "plain",
            "So does a run in plain Python",
            "Compiled attributes keep their first type, so start a fraction as 0.0, not 0; globals are constants.",
            lambda: _decisions(plain),
        )
    if world.scenario.policy.learns():
        yield Finding(
            "frozen", "When frozen, it keeps the attributes that it lists in `learned`", _fault_when_frozen(world)
        )


def _fault_when_frozen(world: World) -> str | None:
    frozen = world.scenario.policy.model_copy(update={"frozen": True})
    try:
        execute(Job(world.under(world.scenario.model_copy(update={"policy": frozen}))))
    except RunError as error:
        return str(error)
    return None


def _world(policy: str, source: Source | None, overrides: Overrides) -> World:
    name, _ = parse_policy(policy)
    if not users_file(name):
        raise InputError(f"{name!r} is not a policy of your own: give {USERS_LABEL}")
    changes = as_mapping(overrides)
    scenario = load_scenario(_usual_scenario(name) if source is None else source, policy=policy, overrides=changes)
    world = build_world(scenario)
    enough_us = int(_EVENTS / max(world.events_per_second, 1e-9) * SECOND_US) + 1
    end_us = scenario.duration if "duration" in changes else min(scenario.duration, enough_us)
    return world.under(scenario.model_copy(update={"duration": end_us, "sample": end_us, "warmup": 0}))


def _usual_scenario(name: str) -> str:
    source = PolicySource.named(name)
    named = [each for called, each in source.classes().items() if source.class_name in ("", called)]
    fitting = [entry for entry in SERVICES.values() if any(hasattr(each, entry.decision) for each in named)]
    return (fitting[0] if fitting else SERVICES[DEFAULT_SERVICE]).scenario


def _as_plain(world: World) -> World | None:
    """The same world without compiling, if that differs."""
    policy = world.scenario.policy
    assert isinstance(policy, UserPolicySettings)
    if policy.plain or not policy.users_class(world.plan).is_compiled:
        return None
    return world.under(world.scenario.model_copy(update={"policy": policy.model_copy(update={"plain": True})}))


def _decisions(world: World, checkpoints: int = 0) -> Array:
    """The trace of a run on one host, which is replaced by a new one at each checkpoint."""
    partition, parts, saved = world.partition(world.owners(1), 0), [], None
    for stage in range(1, checkpoints + 2):
        host = build_host(world.scenario, partition, trace=True)
        if saved:
            host.restore(*saved)
        host.run(world.scenario.duration * stage // (checkpoints + 1))
        parts.append(host.take_trace())
        saved = (host.time_us, host.snapshot()) if checkpoints else None
    return in_order(parts)


class _Collector(Observer):
    name = "check"

    def __init__(self) -> None:
        self.parts: dict[int, Array] = {}

    def on_sample(self, sample: Sample) -> None:
        if sample.trace is not None:
            self.parts[sample.time_us] = sample.trace


def _spread_decisions(world: World) -> Array:
    collector = _Collector()
    hosts = 1 if world.scenario.policy.needs_one_host() else min(_HOSTS, world.plan.stations)
    execute(Job(world, backend="zmq", hosts=hosts, trace=True), [collector])
    return in_order(list(collector.parts.values()))


def _first_difference(world: World, first: Array, second: Array) -> str | None:
    shared = min(len(first), len(second))
    differing = np.flatnonzero(first[:shared] != second[:shared])
    if not len(differing) and len(first) == len(second):
        return None
    row = max(first, second, key=len)[differing[0] if len(differing) else shared]
    return f"station {world.plan.ids[row['station']]} at {row['time_us'] / SECOND_US:.6f} s"
