"""Fill the manual's tables of keys, policies and metrics from the code: `make docs`.

A block's first word names one of `TABLES`, and the rest are that function's arguments.
"""

import inspect
import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from bs_agent.backhaul.outages import OutageSettings
from bs_agent.backhaul.settings import BackhaulSettings
from bs_agent.metrics import COMMON_READINGS, STALE_VIEW_READINGS, Reading
from bs_agent.objective import ObjectiveSettings
from bsemu.metrics.families import result_name
from bsemu.scenario.model import Scenario
from bsemu.scenario.services import SERVICES, USERS_LABEL, USERS_POLICY, policies_of, service_named
from bsemu.scenario.write import default_toml
from cellplan.radio.settings import RadioSettings
from cellplan.settings import NetworkSettings
from docs.blocks import rewrite, table
from simclock.traffic import TrafficSettings

Fields = dict[str, FieldInfo]


def _sections() -> dict[str, Fields]:
    """The keys of a scenario. `traffic` has those that all services share, and `traffic.NAME` a service's own."""
    models = {
        "scenario": Scenario,
        "network": NetworkSettings,
        "radio": RadioSettings,
        "traffic": TrafficSettings,
        "backhaul": BackhaulSettings,
        "outage": OutageSettings,
        "objective": ObjectiveSettings,
    }
    sections = {name: model.model_fields for name, model in models.items()}
    for service in SERVICES:
        fields = service_named(service).traffic.model_fields
        sections[f"traffic.{service}"] = {key: fields[key] for key in fields if key not in sections["traffic"]}
    return sections


def _keys_table(fields: Fields) -> str:
    rows = []
    for key, field in fields.items():
        default, meaning = default_toml(field), field.description or ""
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        if isinstance(field.json_schema_extra, dict):
            choices = field.json_schema_extra.get("enum", choices)
        if len(choices) > 1:
            meaning += f" Values: {', '.join(f'`{json.dumps(choice)}`' for choice in choices)}."
        rows.append([f"`{key}`", "" if default in (None, "{}", "[]") else f"`{default}`", meaning])
    return table(["Key", "Default", "Meaning"], rows)


def keys(section: str, span: str = "..") -> str:
    """A section's keys; with `FIRST..END`, those declared from FIRST and before END. Either may be left out."""
    fields, (first, end) = _sections()[section], span.split("..")
    names = list(fields)
    chosen = names[names.index(first or names[0]) : names.index(end) if end else None]
    return _keys_table({name: fields[name] for name in chosen})


def policies(service: str) -> str:
    """A list of the service's policies, and their parameters. Policies with the same parameters share a table."""
    rows, sharing = [], defaultdict(list)
    for name, settings in policies_of(service).items():
        label = f"`{USERS_LABEL if name == USERS_POLICY else name}`"
        summary = (inspect.getdoc(settings) or "").partition("\n")[0]
        rows.append([label, "controller" if settings.centralized is True else "station", summary])
        if fields := {key: field for key, field in settings.model_fields.items() if key != "name"}:
            sharing[_keys_table(fields)].append(label)
    parts = [f"### {', '.join(labels)} for {service}\n\n{text}" for text, labels in sharing.items()]
    return "\n\n".join([table(["Policy", "Decided by", "Summary"], rows), *parts])


def _readings_table(declared: Iterable[Reading]) -> str:
    by_name = {reading.name: reading for reading in declared}
    sums = {f"{name}_sum" for name, reading in by_name.items() if reading.kind == "histogram"}
    rows = [
        [f"`bsemu_{name}{'_total' * (reading.kind == 'counter')}`", reading.kind, reading.help]
        for name, reading in by_name.items()
        if name not in sums
    ]
    return table(["Name", "Type", "Meaning"], rows)


def readings() -> str:
    groups = {"Every service": COMMON_READINGS, "Stations on an imperfect backhaul": STALE_VIEW_READINGS}
    for name in SERVICES:
        service = service_named(name)
        groups[name.capitalize()] = [each for each in service.readings if each not in COMMON_READINGS]
        groups[f"{name.capitalize()} on an imperfect backhaul"] = service.backhaul_readings
        groups[f"{name.capitalize()} under radio"] = service.radio_readings
        groups[f"Some policies for {name}"] = [
            each for policy in policies_of(name).values() for each in policy.readings
        ]
    return "\n\n".join(f"### {title}\n\n{_readings_table(group)}" for title, group in groups.items() if group)


def metrics(service: str) -> str:
    rows = [
        [f"`{metric.name}`", metric.label, metric.unit, f"`bsemu_{result_name(metric)}`"]
        for metric in service_named(service).metrics
    ]
    return table(["In results", "Meaning", "Unit", "In Prometheus"], rows)


TABLES = {each.__name__: each for each in (keys, policies, readings, metrics)}


def content(block: str) -> str | None:
    kind, *arguments = block.split()
    return None if kind == "results" else TABLES[kind](*arguments)


if __name__ == "__main__":
    rewrite(content)
