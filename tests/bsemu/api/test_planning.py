"""The planner's questions: sizing, the busy hour, failures, and the guide."""

import json
import math
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import poisson

import bsemu
from bsemu.api.search import Scale, Search
from bsemu.inputs.steps import busy_hour_us
from bsemu.results.comparison import Estimate
from bsemu.world import World
from simclock.demand import Demand
from simclock.settings import HOUR_US, MINUTE_US
from tests.bsemu.small import SMALL, command, rows_of

ROOT = Path(bsemu.__file__).parents[1]
ALONE = {"network.rows": 1, "network.cols": 1, "duration": "20d"}
CHANNELS = "network.channels"


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    monkeypatch.setattr("bsemu.backends.spread.usable_cores", lambda: 1)


def erlang_b(erlangs, channels):
    return poisson.pmf(channels, erlangs) / poisson.cdf(channels, erlangs)


@pytest.mark.parametrize(("erlangs", "target"), [(10, 0.02), (0.5, 0.05), (90, 0.1)])
def test_one_station_needs_the_channels_of_erlang_b(erlangs, target):
    keys = ALONE | {"traffic.erlangs": erlangs}
    case = bsemu.size(
        find=CHANNELS, target={"blocking_total": target}, policies=["fixed"], seeds=4, overrides=keys
    ).cases[0]
    assert case.low <= case.value == next(n for n in range(200) if erlang_b(erlangs, n) <= target) <= case.high
    assert case.metrics["blocking_total"].mean <= target


def test_one_station_carries_the_load_of_erlang_b():
    keys = ALONE | {CHANNELS: 20}
    case = bsemu.size(find="traffic.erlangs", target="blocking_total=2%", policies=["fixed"], overrides=keys).cases[0]
    assert case.value == pytest.approx(13.18, rel=0.01)
    assert case.low <= case.value < case.high < 1.03 * case.low


def test_flows_reach_the_capacity_of_processor_sharing_from_a_start_that_swamps_them(caplog):
    """The mean transfer time of 10 Mb at 10 Mbps is 10 / (10 − load)."""
    keys = {"service": "flows", "duration": "12h", "network": {"rows": 1, "cols": 1}, "traffic": {"mbps": 12}}
    sizing = bsemu.size(keys, find="traffic.mbps", target="transfer_time_s=8s", policies=["shortest-queue"])
    assert sizing.cases[0].value == pytest.approx(8.75, rel=0.02)
    assert any(point.measured.mean is None for point in sizing.cases[0].curve)
    assert caplog.text.count("overloaded") == 1  # for the scenario as it is given


def test_the_worst_station_needs_more_than_the_mean(tmp_path):
    keys = {"traffic.hotspot": [{"stations": ["4"], "factor": 3}], "network.deal": "even", "duration": "6h"}
    asked = {"find": CHANNELS, "target": "blocking_new=5%", "policies": ["fixed"], "seeds": 4, "overrides": keys}
    mean, worst = bsemu.size(SMALL, **asked), bsemu.size(SMALL, **asked, worst_station=True, out=tmp_path, report=False)
    assert worst.cases[0].station == "4"
    assert worst.cases[0].value > mean.cases[0].value + 7
    assert bsemu.load_results(tmp_path).summary() == worst.summary()


def test_a_target_that_cannot_be_met_has_no_value():
    sizing = bsemu.size(SMALL, find=CHANNELS, target="messages_per_call=1", policies=["fixed"], seeds=2)
    assert sizing.cases[0].value is None
    assert "does not keep" in sizing.answer()
    assert "start from an empty network" in sizing.answer()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--find network.rows --target blocking_total=0.1", "choose network.channels or traffic.erlangs"),
        ("association --find network.channels --target outage=0.1", "choose traffic.mbps"),
        ("--find network.channels --target blocking=0.1", "one of .*blocking_total"),
        ("--find network.channels --target blocking_total=2", "such as 0.02 or 2%"),
        ("--find network.channels --target sinr_p5_db=9", "one of"),
        ("--find network.channels --target below_threshold=1% --policy fixed --set duration=2min", "has no value"),
        ("--find network.channels --target moves_per_call=nan", "above 0"),
    ],
)
def test_a_wrong_question_is_refused(capsys, options, said):
    ending = command(capsys, f"size {options}")
    assert ending.status == 2
    assert re.search(said, ending.err)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 1024), st.floats(0.05, 900), st.floats(0.005, 0.3))
def test_the_search_finds_the_exact_answer_in_few_runs(start, erlangs, target):
    blocking = [1.0]
    for channels in range(1, 1025):
        blocking.append(erlangs * blocking[-1] / (channels + erlangs * blocking[-1]))
    search, runs = Search(Scale(start, is_channels=True), target, seeds=16), {}
    asking, answers = search.steps(), None
    with pytest.raises(StopIteration):
        while True:
            steps, seeds = asking.send(answers)
            runs |= dict.fromkeys(steps, seeds)
            answers = [Estimate(mean=blocking[step], margin=0, values=[blocking[step]] * seeds) for step in steps]
    assert search.answer() == next(channels for channels, each in enumerate(blocking) if each <= target)
    assert sum(runs.values()) <= 10 * 16


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.integers(0, 9), min_size=1, max_size=12), st.integers(2, 90), st.integers(0, 900), st.integers(61, 900)
)
def test_the_busy_hour_is_the_first_with_most_load(levels, step_min, start_min, length_min):
    step_us = step_min * MINUTE_US
    demand = Demand(
        np.ones(1), np.zeros(1, int), np.array([levels]), np.arange(len(levels)) * step_us, len(levels) * step_us
    )
    minutes = np.array(levels)[np.arange(start_min, start_min + length_min) // step_min % len(levels)]
    first_us = (start_min + np.convolve(minutes, np.ones(60), "valid").argmax()) * MINUTE_US
    assert busy_hour_us(demand, start_min * MINUTE_US, (start_min + length_min) * MINUTE_US) == (
        first_us,
        first_us + HOUR_US,
    )


def test_the_busy_hours_blocking_is_that_of_a_run_that_measures_only_it(capsys, tmp_path):
    keys = {"traffic.profile": [0.3, 0.9, 1, 0.8, 0.2, 0.1], "traffic.period": "150min", "sample": "7min"}
    whole = bsemu.run(SMALL, overrides=keys | {"duration": "3h"}, out=tmp_path, report=False)
    hour = bsemu.run(SMALL, overrides=keys | {"warmup": "25min", "duration": "85min"})
    assert whole.busy_hour == "00:25 to 01:25"
    assert whole.metrics["blocking_busy_hour"] == hour.metrics["blocking_total"] > 1.2 * whole.metrics["blocking_total"]
    assert whole.station_table()["blocking_busy_hour"].equals(hour.station_table()["blocking_total"])
    printed = command(capsys, "resume", tmp_path).out
    assert "Blocked, busy hour" in printed
    assert "00:25 to 01:25" in printed


def test_failures_that_share_a_run_cost_what_they_do_alone():
    keys = {
        "network.rows": 2,
        "network.cols": 20,
        "traffic.hotspot": [{"stations": ["9"], "factor": 2}],
        "duration": "2h",
    }
    ranking = bsemu.outages(SMALL, overrides=keys, seeds=1)
    assert ranking.runs < 20
    assert ranking.failures[0].name == "9"

    def lost(outages):
        metrics = bsemu.run(SMALL, overrides=keys | {"outage": outages}).metrics
        return metrics["failed_total"] * metrics["calls_offered"] / 2

    for failure in ranking.failures[::6]:
        alone = lost([{"kind": "down", "stations": failure.stations}]) - lost([])
        assert failure.costs["calls_lost_per_hour"].mean == pytest.approx(alone)


def test_a_failure_that_overloads_flows_comes_first_and_has_no_waiting_time():
    keys = {"traffic.mbps": 60, "duration": "1h", "traffic.hotspot": [{"stations": ["0"], "hops": 1, "factor": 2.6}]}
    ranking = bsemu.outages("association", policy="shortest-queue", overrides=keys, seeds=1)
    first, last = ranking.failures[0].costs, ranking.failures[-1].costs
    assert first["stations_overloaded"].mean > 0
    assert first["waiting_s_per_hour"].mean is None
    assert 0 < last["waiting_s_per_hour"].mean < math.inf


def test_a_network_that_is_unstable_already_is_not_ranked():
    with pytest.raises(bsemu.InputError, match="unstable with no station down"):
        bsemu.outages("association", policy="shortest-queue", overrides=["traffic.mbps=170", "duration=20min"], seeds=1)


def test_the_guide(capsys, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs" / "planning.md").read_text(encoding="utf-8"), re.S | re.M)
    printed = ""
    for line in "".join(blocks).replace("\\\n", "").splitlines():
        ending = command(capsys, "", *shlex.split(line)[1:])
        assert ending.status == 0, ending.err
        printed += ending.out
    assert re.search(r"local-pg needs \d+ channels and fixed \d+\. So local-pg saves", printed)
    assert "The failure of site T1 would cost most" in printed
    assert "2026-03-10 17:00 to 2026-03-10 18:00" in printed

    sectors = {row["Cell ID"]: row for row in rows_of(Path("examples/planning/sectors.csv"))}
    offered = {
        row["Cell ID"]: row["Traffic (Erl)"]
        for row in rows_of(Path("examples/planning/traffic.csv"))
        if "17:00" in row["Time"]
    }
    for folder in ("town-run", "town-compare", "town-outages"):
        for feature in json.loads(Path(folder, "stations.geojson").read_text())["features"]:
            about = feature["properties"]
            row = sectors[about["station"]]
            assert feature["geometry"]["coordinates"] == [float(row["Longitude"]), float(row["Latitude"])]
            assert (about["site"], about["site_name"]) == (row["Site ID"], row["Site Name"])
            assert about["offered_erlangs_busy_hour"] == pytest.approx(float(offered[about["station"]]))
    assert [(row["row"], row["station"]) for row in rows_of(Path("town-plan/rows.csv"))] == [
        (str(number), name) for number, name in enumerate(sectors, 2)
    ]

    files = {"network.file": "stations", "network.adjacent_file": "neighbours", "network.plan_file": "plan"}
    files |= {"radio.interference_file": "interferers"}
    town, exported = "examples/planning/town.toml", {key: f"town-plan/{name}.csv" for key, name in files.items()}
    assert bsemu.run(town, policy="fixed", overrides=exported).digest == bsemu.load_results("town-run").digest
    assert World(bsemu.load_scenario(town, overrides=exported)).plan.has_sectors


def test_a_default_run_that_misses_the_busiest_hour_is_not_sized(tmp_path, caplog):
    (tmp_path / "days.csv").write_text("time,erl\n2024-03-03 00:00,4\n2024-03-04 00:00,8\n")
    scenario = {"network": {"rows": 1, "cols": 1}, "traffic": {"series_file": str(tmp_path / "days.csv")}}
    asked = {"find": "network.channels", "target": "blocking_busy_hour=2%", "policies": ["fixed"], "seeds": 2}
    with pytest.raises(bsemu.InputError, match="busiest hour lies outside"):
        bsemu.size(scenario, **asked)
    assert "leaves out the series' busiest hour" in caplog.text
    assert bsemu.size(scenario | {"duration": "2d"}, **asked).case("fixed").value >= 12


def test_an_outage_may_name_a_whole_site():
    def digest(*stations):
        outage = [{"kind": "down", "stations": stations, "start": "5min"}]
        keys = {"duration": "10min", "outage": outage}
        return bsemu.run(ROOT / "examples/planning/town.toml", policy="fixed", overrides=keys).digest

    assert digest("T1", "T2A") == digest("T1A", "T1B", "T1C", "T2A") != digest("T1A", "T2A")
