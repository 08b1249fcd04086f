"""Users' files, through a whole run."""

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from scipy.stats import chi2

import bsemu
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
    traffic = {"series_file": str(write(tmp_path, as_text(SERIES))), "series_column": "north"}
    assert_offered(tmp_path, traffic, np.outer([2, 10, 1], np.ones(4)))


def european(rows, path):
    text = as_text([[name.upper() for name in rows[0]], [], *rows[1:]], ";", ",")
    text = text.replace("2024-03-12", "12/03/2024").replace("2024-03-13", "13/03/2024")
    return write(path.parent, "\ufeffAn export\r\n" + text.replace("\n", "\r\n"), path.name + ".csv")


def workbook(rows, path):
    with xlsxwriter.Workbook(path.with_suffix(".xlsx")) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return path.with_suffix(".xlsx")


@pytest.mark.parametrize("save", [european, workbook])
def test_other_spellings_give_the_same_digest(tmp_path, save):
    usual = run(write(tmp_path, as_text(SITES), "a.csv"), {"series_file": str(write(tmp_path, as_text(SERIES)))})
    other = run(save(SITES, tmp_path / "sites"), {"series_file": str(save(SERIES, tmp_path / "series"))})
    assert other.digest == usual.digest


@pytest.mark.parametrize("count", [1, 2, 5])
def test_one_two_and_collinear_sites_run(tmp_path, count):
    sites = write(tmp_path, as_text([["x", "y"], *([500 * at, 500 * at] for at in range(count))]))
    result = run(sites, {"erlangs": 20})
    assert (result.stations, result.metrics["reuse_violations"]) == (count, 0)
    assert result.events > 1000 * count
