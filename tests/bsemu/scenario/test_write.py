import re
import tomllib

import jsonschema
import pytest

from bsemu import load_scenario
from bsemu.scenario.load import BUILT_IN
from bsemu.scenario.schema import scenario_schema
from bsemu.scenario.services import SERVICES, USERS_POLICY, registry_of
from bsemu.scenario.write import commented_toml, resolved_toml

POLICIES = [(service, name) for service in SERVICES for name in registry_of(service) if name != USERS_POLICY]
CHANGES = {
    "network": {"layout": "sites", "file": "a.csv", "where": {"radio type": ["LTE"]}, "columns": {"id": "ref"}},
    "traffic.hotspot": [{"stations": ["1"], "factor": 2}],
    "outage": [{"kind": "down", "stations": ["2"], "start": "1h"}],
    "controller.name": "aa-vnet",
}


@pytest.fixture(scope="module")
def validator():
    schema = scenario_schema()
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("write", [commented_toml, resolved_toml])
@pytest.mark.parametrize(
    "changes",
    [
        CHANGES,
        {"policy.name": "mine.py:Mine", "policy.step": 2},
        *({"service": service, "policy.name": name} for service, name in POLICIES),
    ],
)
def test_what_is_written_reads_back_the_same_and_fits_the_schema(write, changes, validator):
    scenario = load_scenario(overrides=changes)
    table = tomllib.loads(write(scenario))
    assert load_scenario(table).model_dump() == scenario.model_dump()
    validator.validate(table)


def test_the_commented_defaults_are_the_real_ones():
    text = commented_toml(load_scenario())
    tried = 0
    for table in ("traffic", "policy", "backhaul"):
        section = re.search(rf"^\[{table}\]$(.*?)^#?\[", text, re.S | re.M)[1]
        for key, value in re.findall(r"^#(\w+) = (?!\.\.\.)(.*)$", section, re.M):
            changed = load_scenario(overrides=[f"{table}.{key}={value}"])
            assert changed.model_dump() == load_scenario().model_dump(), key
            tried += 1
    assert tried > 8


def test_built_in_files_fit_the_schema(validator):
    for file in BUILT_IN.values():
        table = tomllib.loads(file.read_text(encoding="utf-8"))
        assert validator.is_valid(table) == (table["service"] in SERVICES)


@pytest.mark.parametrize(
    "table",
    [
        {"traffic": {"erlang": 3}},
        {"traffic": {"erlangs": -3}},
        {"policy": {"name": "nothing"}},
        {"policy": {"name": "fixed", "init": "zero"}},
        {"controller": {"name": "fixed"}},
        {"network": {"layout": "square"}},
        {"duration": 24},
    ],
)
def test_the_schema_refuses_what_the_loader_refuses(table, validator):
    assert not validator.is_valid(table)
