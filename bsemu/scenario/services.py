"""The services and their policies, each imported only when it is asked for."""

from pkgutil import resolve_name
from typing import NamedTuple

from bs_agent.service import PolicySettings, Registry, Service
from bsemu.scenario.names import choices
from simclock.errors import InputError

USERS_POLICY = "*.py"  # The registry entry that stands for any "file.py:Class".
USERS_LABEL = "FILE.py:CLASS"
MODEL, PERIODIC_MODEL = "model", "periodic-model"  # the policies that `bsemu.rl.as_policy` names


class Entry(NamedTuple):
    """All that the front knows of a service. Code is named as "module:name", and imported when it is used."""

    service: str
    registries: tuple[str, ...]  # of station policies, then of centralized agents
    models: dict[str, str]  # the settings of those, through which the environments decide too
    scenario: str  # the built-in scenario on which a user's policy is checked
    decision: str  # the method that a user's policy for this service must have


SERVICES = {
    "calls": Entry(
        service="bs_agent.calls.service:CALLS",
        registries=("bs_agent.calls.registry:POLICIES", "controller.calls.registry:POLICIES"),
        models={MODEL: "bsemu.rl.calls:CallDecisions", PERIODIC_MODEL: "bsemu.rl.periodic.calls:Preferences"},
        scenario="thesis",
        decision="choose_take",
    ),
    "flows": Entry(
        service="bs_agent.flows.service:FLOWS",
        registries=("bs_agent.flows.registry:POLICIES", "controller.flows.registry:POLICIES"),
        models={MODEL: "bsemu.rl.flows:FlowDecisions", PERIODIC_MODEL: "bsemu.rl.periodic.flows:Biases"},
        scenario="association",
        decision="choose_station",
    ),
}


def _entry(service: str) -> Entry:
    if service not in SERVICES:
        raise InputError(f"unknown service {service!r}; {choices(service, SERVICES)}")
    return SERVICES[service]


def service_named(name: str) -> Service:
    return resolve_name(_entry(name).service)


def registry_of(service: str) -> Registry:
    """Station policies and centralized agents alike."""
    return {name: target for each in _entry(service).registries for name, target in resolve_name(each).items()}


def users_file(policy: str) -> str | None:
    """The file in a name such as "my_policy.py:MyPolicy"; None for the name of a built-in policy."""
    file = policy if policy.endswith(".py") else policy.rpartition(":")[0]
    return file if file.endswith(".py") else None


def policy_named(service: str, name: str) -> type[PolicySettings]:
    if name in _entry(service).models:
        return resolve_name(_entry(service).models[name])
    registry = registry_of(service)
    key = USERS_POLICY if users_file(name) else name
    if key not in registry:
        known = [USERS_LABEL if each == USERS_POLICY else each for each in registry]
        raise InputError(f"unknown policy {name!r} for {service}; {choices(name, known)}")
    return resolve_name(registry[key])


def policies_of(service: str) -> dict[str, type[PolicySettings]]:
    """Every policy of a service. This imports them all."""
    return {name: resolve_name(target) for name, target in registry_of(service).items()}
