"""Users' files, through a whole run."""

import json
import shutil

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from scipy.stats import chi2, poisson

import bsemu
from tests.bsemu.small import command, rows_of
from tests.cellplan.plans import write

IDS = ["north", "007", "east", "west"]
SITES = [["site", "lat", "lon", "busy"]] + [
    [name, 45.123456789012 + at / 300, 9.5 + at % 2 / 200, 5.5 + 10 * at] for at, name in enumerate(IDS)
]
BUSY = np.array([row[3] for row in SITES[1:]])
HOURLY = np.array([[4.0, 30, 0, 12], [20, 8, 16, 1], [2, 0, 40, 25]])
TIMES = ["2024-03-12 23:00", "2024-03-13 00:00", "2024-03-13 01:00"]
SERIES = [["time", *IDS]] + [[time, *loads] for time, loads in zip(TIMES, HOURLY.tolist(), strict=True)]
CALLS_PER_ERLANG_HOUR = 360


def as_text(rows, separator=",", mark="."):
    spelled = [[str(cell).replace(".", mark) for cell in row] for row in rows]
    return "".join(separator.join(row) + "\n" for row in spelled)


def run(sites, traffic, **options):
    network = {"layout": "sites", "file": str(sites)}
    return bsemu.run({"duration": "3h", "network": network, "traffic": traffic}, policy="fixed", **options)


def assert_offered(folder, traffic, erlangs):
    """The calls that arrive at each station in each hour are Poisson with the mean that was asked for."""
    calls = {"call_duration": "10s", "handoff_probability": 0}
    run(write(folder, as_text(SITES), "sites.csv"), traffic | calls, trace=folder / "trace.csv")
    trace = pl.read_csv(folder / "trace.csv", schema_overrides={"station": pl.String})
    counts = np.zeros((3, 4))
    for time_s, station in trace.filter(pl.col("action") != "release").select("time_s", "station").rows():
        counts[int(time_s // 3600), IDS.index(station)] += 1
    expected = erlangs * CALLS_PER_ERLANG_HOUR
    is_on = expected > 0
    assert not counts[~is_on].any()
    assert ((counts - expected)[is_on] ** 2 / expected[is_on]).sum() < chi2.ppf(0.999, is_on.sum())


def test_a_column_a_profile_and_a_hot_spot_are_offered(tmp_path):
    spot = {"stations": ["007"], "factor": 3, "start": "1h", "end": "2h"}
    erlangs = np.outer([0.5, 1.25, 0.5], BUSY)
    erlangs[1, 1] *= 3
    assert_offered(
        tmp_path, {"load_column": "busy", "profile": [0.5, 1.25], "period": "2h", "hotspot": [spot]}, erlangs
    )


def test_a_series_per_station_is_offered_at_the_chosen_peak(tmp_path):
    traffic = {"series_file": str(write(tmp_path, as_text(SERIES))), "erlangs": 25}
    assert_offered(tmp_path, traffic, HOURLY * 25 / HOURLY.mean(axis=1).max())


def test_one_series_for_the_whole_network_is_offered(tmp_path):
    traffic = {"series_file": str(write(tmp_path, as_text(SERIES))), "series_column": "north", "erlangs": 10}
    assert_offered(tmp_path, traffic, np.outer([2, 10, 1], np.ones(4)))


def european(rows, path):
    text = as_text([[name.upper() for name in rows[0]], [], *rows[1:]], ";", ",")
    text = text.replace("2024-03-12", "12/03/2024").replace("2024-03-13", "13/03/2024")
    return write(path.parent, "\ufeffAn export\r\n" + text.replace("\n", "\r\n"), path.name + ".csv")


def workbook(rows, path):
    with xlsxwriter.Workbook(path.with_suffix(".xlsx")) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return path.with_suffix(".xlsx")


@pytest.mark.parametrize("save", [european, workbook])
def test_other_spellings_give_the_same_digest(tmp_path, save):
    usual = run(
        write(tmp_path, as_text(SITES), "a.csv"), {"series_file": str(write(tmp_path, as_text(SERIES))), "erlangs": 10}
    )
    other = run(save(SITES, tmp_path / "sites"), {"series_file": str(save(SERIES, tmp_path / "series")), "erlangs": 10})
    assert other.digest == usual.digest


@pytest.mark.parametrize("count", [1, 2, 5])
def test_one_two_and_collinear_sites_run(tmp_path, count):
    sites = write(tmp_path, as_text([["x", "y"], *([500 * at, 500 * at] for at in range(count))]))
    result = run(sites, {"erlangs": 20})
    assert (result.stations, result.metrics["reuse_violations"]) == (count, 0)
    assert result.events > 1000 * count


def measured(folder, **traffic):
    """Two hours of 40 Erlangs from 17:00, at one station with 30 channels."""
    series = write(folder, "time,Traffic (Erl)\n2024-03-04 17:00,40\n2024-03-04 18:00,40\n")
    return {
        "duration": "2h",
        "sample": "30min",
        "network": {"rows": 1, "cols": 1, "channels": 30, "reuse_distance": 1},
        "traffic": {"series_file": str(series), "call_duration": "5s", **traffic},
        "policy": {"name": "fixed"},
    }


def test_measured_erlangs_block_as_erlang_b_says(tmp_path, caplog):
    result = bsemu.run(measured(tmp_path))
    assert result.metrics["blocking_total"] == pytest.approx(poisson.pmf(30, 40) / poisson.cdf(30, 40), abs=0.015)
    assert "busiest hour starts at 2024-03-04 17:00, with 40 Erlangs in all" in caplog.text


@pytest.mark.parametrize(("traffic", "blocks"), [({}, True), ({"erlangs": 10}, False)])
def test_whether_a_peak_was_set_survives_compare_resume_and_the_stored_scenario(tmp_path, traffic, blocks):
    scenario, out = measured(tmp_path, **traffic), tmp_path / "out"
    first = bsemu.run(scenario, out=out, report=False)
    assert (first.metrics["blocking_total"] > 0.2) == blocks
    assert bsemu.run(out / "scenario.toml").digest == first.digest
    assert bsemu.compare(scenario, policies=["fixed"], seeds=1).cases[0].digests == [first.digest]
    (out / "results.json").unlink()
    shutil.rmtree(out / "checkpoint")
    assert bsemu.resume(out).digest == first.digest


def test_a_sweep_sets_the_peak(tmp_path):
    cases = bsemu.compare(measured(tmp_path), policies=["fixed"], seeds=1, sweep={"traffic.erlangs": [10, 40]}).cases
    assert [case.metrics["blocking_total"].mean > 0.2 for case in cases] == [False, True]


def test_an_outage_and_the_outputs_keep_the_series_clock(tmp_path):
    outage = {"kind": "down", "stations": "all", "start": "18:00", "end": "2024-03-04 18:30"}
    scenario = measured(tmp_path, erlangs=5) | {"outage": [outage]}
    result = bsemu.run(scenario, out=tmp_path / "out")
    assert result.series.each["blocking_total"] == [0, 0, 1, 0]
    clock = [row["clock"] for row in rows_of(tmp_path / "out" / "series.csv")]
    assert clock == [f"2024-03-04 {time}:00" for time in ("17:30", "18:00", "18:30", "19:00")]
    page = (tmp_path / "out" / "report.html").read_text()
    assert "2h from 2024-03-04 17:00" in page
    assert ">18:30</tspan>" in (tmp_path / "out" / "figures" / "time-blocking_total.svg").read_text()
    assert bsemu.run(tmp_path / "out" / "scenario.toml").digest == result.digest


def test_the_plan_says_what_was_read(tmp_path, capsys):
    series = write(tmp_path, "time,erl\n17:00,1\n18:00,2\n")
    ending = command(capsys, "plan --json --set", f"traffic.series_file={series}", "--out", tmp_path / "plan.svg")
    facts = json.loads(ending.out)
    assert (facts["total_load_in_busiest_hour"], facts["start"], facts["busiest_hour"]) == (98, "17:00", "18:00")
    assert "is taken as it is, in Erlangs" in facts["notes"][0]
