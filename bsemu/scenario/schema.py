"""The JSON Schema of a scenario file, for editors."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from bsemu.scenario.model import DEFAULT_SERVICE, Scenario, default_policy
from bsemu.scenario.services import SERVICES, USERS_POLICY, policies_of, service_named

Schema = dict[str, Any]
_USERS_NAME = {"type": "string", "pattern": r"\.py(:\w+)?$"}


def scenario_schema() -> Schema:
    """The keys of [traffic] follow from the service, and those of [policy] from its name."""
    models: list[type[BaseModel]] = [Scenario]
    for service in SERVICES:
        models += [service_named(service).traffic, *policies_of(service).values()]
    found, shared = models_json_schema([(model, "validation") for model in dict.fromkeys(models)])
    references = {model: reference for (model, _), reference in found.items()}
    definitions = shared["$defs"]
    for definition in definitions.values():
        if "name" in definition.get("required", ()):
            definition["required"].remove("name")

    schema = definitions.pop(references[Scenario]["$ref"].rpartition("/")[2])
    properties = schema["properties"]
    properties["service"]["enum"] = list(SERVICES)
    for key in ("traffic", "policy", "controller"):
        properties[key] = {"type": "object", "description": properties[key]["description"]}
    rules = [
        _when("service", {"const": service}, service == DEFAULT_SERVICE, _of_service(service, references))
        for service in SERVICES
    ]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "allOf": rules, "$defs": definitions}


def _when(key: str, matches: Schema, by_default: bool, then: Schema) -> Schema:
    return {"if": {"properties": {key: matches}, "required": [] if by_default else [key]}, "then": then}


def _of_service(service: str, references: dict[Any, Schema]) -> Schema:
    policies = policies_of(service)

    def one_of(names: list[str]) -> Schema:
        matches: dict[str, Schema] = {name: _USERS_NAME if name == USERS_POLICY else {"const": name} for name in names}
        rules = [
            _when("name", matches[name], name == default_policy(service), references[policies[name]]) for name in names
        ]
        return {"properties": {"name": {"anyOf": list(matches.values())}}, "allOf": rules} if names else {"not": {}}

    agents = [name for name, policy in policies.items() if name == USERS_POLICY or policy.centralized]
    traffic = references[service_named(service).traffic]
    return {"properties": {"traffic": traffic, "policy": one_of(list(policies)), "controller": one_of(agents)}}
