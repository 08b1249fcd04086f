"""Refusing a new run that has a key with no effect. Stored results and resumed runs are never checked."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from bs_agent.backhaul.outages import span_us
from bs_agent.service import PolicySettings
from bsemu.scenario.services import users_file
from bsemu.scenario.write import default_toml
from bsemu.world import World
from cellplan.names import stations_named
from simclock.errors import InputError
from simclock.moments import MIDNIGHT, describe_time, format_moment
from simclock.settings import DAY_US, format_duration

Rule = tuple[str, bool, str]  # keys with spaces between, whether they are without effect, and where that is so
Verdict = tuple[str, str | None]  # a key that is not at its default, and why it has no effect, if it has none

_LEARNING_KEYS = "step step_decay average_step correction_step pauses memory averaging period learn_after estimator"


def refuse_idle_keys(worlds: Iterable[World]) -> None:
    """Stop if the files leave a question open, or if a key is without effect in every world that sets it."""
    questions: dict[str, None] = {}
    faults: dict[str, str | None] = {}
    for world in worlds:
        _refuse_lone_sectors(world)
        questions |= dict.fromkeys(world.offered.remarks.questions)
        for key, fault in _verdicts(world):
            faults[key] = fault and faults.get(key, fault)
    if lines := [*questions, *filter(None, faults.values())]:
        raise InputError("\n".join(lines))


def _refuse_lone_sectors(world: World) -> None:
    """An outage or a hot spot acts on all of a site, so it must name all of it."""
    for place, outage in enumerate(world.scenario.outage):
        if outage.stations != "all":
            stations_named(world.plan, outage.stations, f"outage.{place}.stations", whole=True)
    if alone := [name for spot in world.scenario.traffic.hotspot if spot.hops == 0 for name in spot.stations]:
        stations_named(world.plan, alone, "traffic.hotspot.stations", whole=True)


def _verdicts(world: World) -> Iterator[Verdict]:
    scenario = world.scenario
    flows = scenario.service == "flows"
    yield from _judge("network", scenario.network, [("channels reuse_distance", flows, "on flows")])
    yield from _judge("traffic", scenario.traffic, _traffic_rules(world))
    yield from _hot_spots(world)
    for role, policy in (("policy", scenario.policy), ("controller", scenario.controller)):
        if policy is not None:
            yield from _judge("backhaul", scenario.backhaul, _backhaul_rules(world, policy))
            yield from _outages(world, policy)
            if not users_file(policy.name):
                yield from _judge(role, policy, _policy_rules(world, policy))


def _judge(table: str, settings: BaseModel, rules: Iterable[Rule]) -> Iterator[Verdict]:
    """A stored scenario spells out every key, so a key counts as set only if it differs from its default."""
    fields = type(settings).model_fields
    places = {key: place for keys, is_idle, place in reversed(list(rules)) if is_idle for key in keys.split()}
    required = {key for key, field in fields.items() if field.is_required()}
    defaults = type(settings).model_validate(settings.model_dump(include=required))
    for key, field in fields.items():
        if getattr(settings, key) != getattr(defaults, key):
            default = f", or set it to its default, {text}" if (text := default_toml(field)) else ""
            fault = f"{table}.{key} has no effect {places[key]}: leave it out{default}" if key in places else None
            yield f"{table}.{key}", fault


def _has_handoffs(world: World) -> bool:
    return getattr(world.scenario.traffic, "handoff_probability", 0) > 0 and bool(world.plan.adjacency.sizes().any())


def _traffic_rules(world: World) -> Iterator[Rule]:
    traffic: Any = world.scenario.traffic
    has_loads, has_series = world.offered.has_station_loads, traffic.series_file is not None
    series_keys = "series_column series_time_column series_day_first series_start"
    yield series_keys, not has_series, "without traffic.series_file"
    yield "series_relative", not has_series and not traffic.series_relative, "without traffic.series_file"
    yield "load_relative", bool(traffic.load_relative) and not has_loads, "without a load per station"
    yield "missing", not (has_series or has_loads), "without a series or a load per station"
    yield "period", has_series, "beside traffic.series_file"
    is_timed = any(spot.is_timed for spot in traffic.hotspot)
    yield "period", not (traffic.profile or is_timed), "without traffic.profile or a hot spot with a start or an end"
    if world.scenario.service == "calls":
        yield "handoff_duration", not _has_handoffs(world), "without hand-offs"
    else:
        yield "pareto_index", traffic.sizes != "pareto", 'unless traffic.sizes = "pareto"'
        yield "shared_mbps", traffic.centre_share == 1, "with traffic.centre_share = 1"


def _backhaul_rules(world: World, policy: Any) -> Iterator[Rule]:
    imperfect = replace(world.setup, policy=policy).imperfect
    yield "retry setup_limit refresh lease protocol", not imperfect, "on a backhaul with no delay, loss or cut"
    if world.scenario.service == "flows":
        yield "lease", True, "on flows"
        yield "refresh", policy.centralized, "on a centralized agent"
        asks = policy.centralized or (policy.reads_load and world.scenario.backhaul.protocol == "claims")
        yield "retry setup_limit", not asks, "where no flow waits for an answer"
    elif policy.centralized:
        yield "refresh lease protocol", True, "on a centralized agent"
    else:
        yield (
            "retry setup_limit lease",
            world.scenario.backhaul.protocol == "optimistic",
            "under the optimistic protocol",
        )


def _policy_rules(world: World, policy: PolicySettings) -> Iterator[Rule]:
    values = dict(policy)
    variants = [
        ("epsilon", "exploration", "epsilon-greedy"),
        ("temperature", "exploration", "boltzmann"),
        ("discount", "returns", "mdp"),
        ("discount_rate", "returns", "smdp"),
        ("average_step", "returns", "average"),
        ("correction_step", "gradient", "tdc"),
        ("temperature spillover", "estimator", "critic"),
        ("memory", "estimator", "slides"),
    ]
    for keys, choice, variant in variants:
        yield keys, values.get(choice, variant) != variant, f'unless {choice} = "{variant}"'
    frozen = values.get("frozen", False)
    yield _LEARNING_KEYS, frozen, "with frozen = true"
    if world.scenario.service == "flows":
        yield "temperature spillover", frozen, "with frozen = true"
        yield "init", values.get("weights") is not None, "with saved weights"
    elif not _has_handoffs(world):
        yield "look_ahead", True, "without hand-offs"
        yield "borrow", values.get("borrow") == "handoffs", "without hand-offs"


def _hot_spots(world: World) -> Iterator[Verdict]:
    for place, spot in enumerate(world.scenario.traffic.hotspot):
        key, first_us = f"traffic.hotspot.{place}", world.offered.hot_spots_us[place]
        if first_us is None:
            yield key, f"{key} is never on: its times lie outside traffic.period or the series"
        elif first_us >= world.scenario.duration:
            yield key, _too_late(world, key, spot.start)
        else:
            yield key, f"{key} has no effect with factor = 1" if spot.factor == 1 else None


def _outages(world: World, policy: PolicySettings) -> Iterator[Verdict]:
    for place, outage in enumerate(world.scenario.outage):
        key = f"outage.{place}"
        start_us, end_us = span_us(outage, world.offered.start, key)
        if end_us <= 0:
            yield key, f"{key} never happens: it ends before the run starts, at {format_moment(world.offered.start)}"
        elif start_us >= world.scenario.duration:
            yield key, _too_late(world, key, outage.start)
        elif outage.controller and not policy.centralized:
            yield key, f"{key} cuts off the controller, but there is none: add one, or choose a centralized policy"
        else:
            yield key, None


def _too_late(world: World, key: str, moment: Any) -> str:
    start, duration_us = world.offered.start, world.scenario.duration
    run = f"lasts {format_duration(duration_us)}, from {format_moment(start)} to {describe_time(start, duration_us)}"
    fault = f"{key} never happens: it starts at {format_moment(moment)}, and the run {run}."
    if not isinstance(moment, int):
        return fault
    clock = describe_time(MIDNIGHT, moment % DAY_US)
    return f'{fault} A duration counts from the run\'s start; for a time of day, write "{clock}".'
