import logging

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bsemu import InputError, Scenario, load_scenario
from bsemu.scenario.model import round_interval_us
from bsemu.scenario.overrides import parse_value, split_list
from bsemu.world import World
from simclock.settings import HOUR_US, LONGEST_US, MINUTE_US, SECOND_US
from tests.cellplan.plans import build_plan, write


def written(folder, text):
    folder.mkdir(exist_ok=True)
    (folder / "study.toml").write_text(text, encoding="utf-8")
    return folder / "study.toml"


def test_the_default_is_the_benchmark():
    scenario = load_scenario()
    assert (scenario.network.rows, scenario.network.cols, scenario.network.channels) == (7, 7, 70)
    assert (scenario.duration, World(scenario).sample_us) == (24 * HOUR_US, 15 * MINUTE_US)
    assert (scenario.traffic.even_load(49), scenario.policy.name) == (10, "local-pg")


def test_options_win_over_overrides_and_those_over_the_file(tmp_path):
    file = written(tmp_path, "seed = 2\n[traffic]\nerlangs = 6\nhandoff_probability = 0")
    scenario = load_scenario(file, seed=4, overrides=["seed=3", "traffic.erlangs=8", "duration=2h"])
    assert (scenario.seed, scenario.traffic.erlangs, scenario.traffic.handoff_probability) == (4, 8, 0)
    assert World(scenario).sample_us == MINUTE_US


def test_json_gives_the_scenario_back():
    outage = ["outage.0.kind=down", "outage.0.stations=[3]", "outage.0.end=1h"]
    scenario = load_scenario(policy="local-pg,init=zero", controller="aa-vnet", overrides=outage)
    back = Scenario.model_validate_json(scenario.model_dump_json())
    assert back.model_dump() == scenario.model_dump()
    assert (back.policy.init, back.outage[0].stations) == ("zero", ("3",))
    assert back.under_controller().policy.name == "aa-vnet"
    assert load_scenario(scenario).model_dump() == scenario.model_dump()


def test_the_controller_takes_parameters_and_can_be_left_out():
    table = {"controller": {"name": "aa-vnet", "frozen": True}}
    assert load_scenario(table, controller="aa-vnet").controller.frozen
    assert not load_scenario(table, controller="aa-vnet,frozen=false").controller.frozen
    assert load_scenario(table, controller="none").controller is None


def test_paths_start_at_the_file_or_for_overrides_at_the_working_folder(tmp_path, monkeypatch):
    file = written(tmp_path / "study", '[network]\nlayout = "sites"\nfile = "sites.csv"')
    monkeypatch.chdir(tmp_path)
    scenario = load_scenario(file.relative_to(tmp_path), overrides=["traffic.load_file=loads.csv"])
    assert scenario.network.file == tmp_path / "study" / "sites.csv"
    assert scenario.traffic.load_file == tmp_path / "loads.csv"


def test_another_layout_drops_the_keys_of_the_written_one(tmp_path):
    file = written(tmp_path, "[network]\nrows = 3\nchannels = 14")
    network = load_scenario(file, overrides=["network.layout=hexagon"]).network
    assert (network.layout, network.channels) == ("hexagon", 14)


@pytest.mark.parametrize("name_line", ['name = "local-pg"', ""])
def test_another_policy_drops_the_written_parameters_and_says_so(tmp_path, caplog, name_line):
    file = written(tmp_path, f'[policy]\n{name_line}\ninit = "zero"\nguard = 2')
    assert load_scenario(file, policy="local-pg").policy.init == "zero"
    with caplog.at_level(logging.INFO, "bsemu"):
        policy = load_scenario(file, policy="fixed").policy
    assert (policy.name, policy.guard) == ("fixed", 2)
    assert "policy.init" in caplog.text


def test_a_misspelt_parameter_is_refused_under_another_policy_too(tmp_path):
    file = written(tmp_path, '[policy]\nname = "local-pg"\ninnit = "zero"')
    with pytest.raises(InputError, match=r"policy\.innit"):
        load_scenario(file, policy="fixed")


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("traffic.erlang=8", "traffic.erlang: unknown key; did you mean traffic.erlangs?"),
        ("erlangs=8", "did you mean traffic.erlangs?"),
        ("network.seed=8", "did you mean seed?"),
        ("trafic.erlangs=8", "did you mean traffic?"),
        ("policy.innit=zero", "did you mean policy.init?"),
        ("traffic.erlangs=-1", "traffic.erlangs: should be greater"),
        ("traffic.erlangs=nan", "traffic.erlangs"),
        ("duration=5", "duration: 5 is not a duration"),
        ("warmup=24h", "warmup (24h) must be shorter than duration"),
        ("sample=1ms", "100,000 samples"),
        ("policy=local_pg", "did you mean 'local-pg'?"),
        ("service=call", "did you mean 'calls'?"),
        ("controller=fixed", "is a station policy"),
        ("version=3", "format has version 3"),
        ("seed=-1", "seed: should be greater"),
        ("outage=[{kind='down', stations=3}]", "outage.0.stations: should be a list"),
        ("outage.0.strat=1h", "did you mean outage.start?"),
        ("traffic=3", "traffic: should be a table"),
        ("erlangs", "KEY=VALUE"),
    ],
)
def test_a_fault_is_named(override, expected):
    with pytest.raises(InputError) as raised:
        load_scenario(overrides=[override])
    assert expected in str(raised.value)


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(InputError, match="did you mean 'thesis'"):
        load_scenario("theses")
    with pytest.raises(InputError, match=r"study\.toml.*line 2"):
        load_scenario(written(tmp_path, "seed = 1\nduration = 24h"))


def test_a_file_saved_on_windows_is_read(tmp_path):
    assert load_scenario(written(tmp_path, "\ufeffseed = 5\r\n")).seed == 5


@pytest.mark.parametrize(("duration", "minutes"), [("10min", 5), ("2h", 15), ("4d", 60)])
def test_a_large_network_takes_few_samples_in_a_short_run(duration, minutes):
    scenario = load_scenario({"duration": duration, "network": {"layout": "hexagon", "radius": 200}})
    assert World(scenario).sample_us == minutes * MINUTE_US


def test_values_are_toml_or_else_text():
    values = split_list('8, 3min,[1,2],"a,b",{x=1,y=2},true')
    assert list(map(parse_value, values)) == [8, "3min", [1, 2], "a,b", {"x": 1, "y": 2}, True]
    assert parse_value("1\nseed = 2") == "1\nseed = 2"


@settings(derandomize=True, deadline=None)
@given(st.integers(10 * SECOND_US, LONGEST_US))
def test_the_default_interval_gives_about_a_hundred_samples(duration_us):
    assert 60 < duration_us / round_interval_us(duration_us) < 160


def test_a_site_list_of_version_1_keeps_its_meaning_when_rows_are_merged(tmp_path):
    file = write(tmp_path, "Code site,x,y\nA,10.5,20.5\nB,60.5,20.5\nC,30.5,80.5\nC2,31.5,80.5")
    scenario = load_scenario({"version": 1, "network": {"layout": "sites", "file": file, "merge_within_m": 5}})
    assert build_plan(scenario.network).ids.tolist() == ["1", "2", "3"]


def test_an_empty_file_is_not_a_scenario(tmp_path):
    with pytest.raises(InputError, match="is empty"):
        load_scenario(write(tmp_path, "# to do\n", "empty.toml"))


def test_a_time_of_day_for_a_duration_is_answered_with_the_duration():
    with pytest.raises(InputError, match=r'warmup: .*write "18h"'):
        load_scenario(overrides=["warmup=18:00"])
