"""Refusing a new run that has a key with no effect. Stored results and resumed runs are never checked."""

import logging
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from bs_agent.backhaul.outages import STATION_DOWN, span_us
from bs_agent.service import IdleRule, PolicySettings
from bsemu.scenario.model import Scenario
from bsemu.scenario.services import users_file
from bsemu.scenario.write import default_toml
from bsemu.world import World
from cellplan.names import stations_named
from cellplan.sites.labels import whole_sites
from simclock.errors import InputError
from simclock.moments import MIDNIGHT, describe_time, format_moment
from simclock.settings import DAY_US, format_duration

log = logging.getLogger("bsemu")

Verdict = tuple[str, str | None]  # a key that is not at its default, and why it has no effect, if it has none


def build_world(scenario: Scenario, *, is_new: bool = True, foreseen: Container[str] = ()) -> World:
    """Read the user's files, and say how they were understood. A new run may have no key that is without effect.

    The `foreseen` keys will have an effect in runs that are derived from this one.
    """
    world = World(scenario)
    if is_new:
        refuse_idle_keys([world], foreseen)
    for note in world.notes:
        log.warning("%s", note)
    return world


def refuse_idle_keys(worlds: Iterable[World], foreseen: Container[str] = ()) -> None:
    """Stop if the files leave a question open, or if a key is without effect in every world that sets it."""
    questions: dict[str, None] = {}
    faults: dict[str, str | None] = {}
    for world in worlds:
        _refuse_lone_sectors(world)
        questions |= dict.fromkeys(world.offered.remarks.questions)
        for key, fault in _verdicts(world):
            faults[key] = None if key in foreseen else fault and faults.get(key, fault)
    if lines := [*questions, *filter(None, faults.values())]:
        raise InputError("\n".join(lines))


def _refuse_lone_sectors(world: World) -> None:
    """An outage or a hot spot acts on all of a site, so it must name all of it."""
    for place, outage in enumerate(world.scenario.outage):
        if outage.stations != "all":
            stations_named(
                world.plan, whole_sites(world.plan, outage.stations)[1], f"outage.{place}.stations", whole=True
            )
    if alone := [name for spot in world.scenario.traffic.hotspot if spot.hops == 0 for name in spot.stations]:
        stations_named(world.plan, alone, "traffic.hotspot.stations", whole=True)


def _verdicts(world: World) -> Iterator[Verdict]:
    """Each service, policy and layout states the rules for its own keys. Those that all of them share are here."""
    scenario, plan = world.scenario, world.plan
    yield from _hot_spots(world)
    for role, policy in (("policy", scenario.policy), ("controller", scenario.controller)):
        if policy is None:
            continue
        setup = replace(world.setup, policy=policy)
        is_perfect = not setup.imperfect
        rules = {
            "network": [(key, True, where) for key, where in plan.idle_keys.items()],
            "backhaul": [
                ("retry setup_limit refresh lease protocol", is_perfect, "on a backhaul with no delay, loss or cut")
            ],
            "objective": [],
            "radio": [],
            "traffic": [*_traffic_rules(world), *setup.traffic.idle_rules(setup, plan)],
            role: [*policy.idle_rules(setup, plan)],
        }
        idle: dict[str, str] = {}
        for table, table_rules in rules.items():
            for keys, is_idle, where in table_rules:
                for key in keys.split() if is_idle else ():
                    idle.setdefault(key if "." in key else f"{table}.{key}", where)
        for table in rules:
            if getattr(scenario, table) and (table != role or not users_file(policy.name)):
                yield from _judge(table, getattr(scenario, table), idle)
        yield from _outages(world, policy)


def _judge(table: str, settings: BaseModel, idle: dict[str, str]) -> Iterator[Verdict]:
    """A stored scenario spells out every key, so a key counts as set only if it differs from its default."""
    fields = type(settings).model_fields
    required = {name for name, field in fields.items() if field.is_required()}
    defaults = type(settings).model_validate(settings.model_dump(include=required))
    for name, field in fields.items():
        if getattr(settings, name) != getattr(defaults, name):
            key, default = f"{table}.{name}", default_toml(field)
            cure = "leave it out" + (f", or set it to its default, {default}" if default else "")
            yield key, f"{key} has no effect {idle[key]}: {cure}" if key in idle else None


def _traffic_rules(world: World) -> Iterator[IdleRule]:
    traffic = world.scenario.traffic
    has_loads, has_series = world.offered.has_station_loads, traffic.series_file is not None
    series_keys = "series_column series_time_column series_day_first series_start series_is_total series_peak_span"
    yield series_keys, not has_series, "without traffic.series_file"
    yield "series_relative", not has_series and not traffic.series_relative, "without traffic.series_file"
    yield "load_relative", bool(traffic.load_relative) and not has_loads, "without a load per station"
    is_down = any(outage.code() == STATION_DOWN for outage in world.scenario.outage)
    yield "reselect", not is_down, "where no station goes down"
    yield "reselect period load_from_sites", traffic.is_recorded, "on recorded traffic"
    yield "day_first", not traffic.is_recorded, "without a log or tracks"
    yield "missing", not (has_series or has_loads), "without a series or a load per station"
    yield "period", has_series, "beside traffic.series_file"
    is_timed = any(spot.is_timed for spot in traffic.hotspot)
    yield "period", not (traffic.profile or is_timed), "without traffic.profile or a hot spot with a start or an end"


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
