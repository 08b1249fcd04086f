"""What a release stored opens in this one.

Each archive here was written by the release that it is named after, in the folder STUDY, and never changes. It holds
inputs, finished runs, runs that were interrupted at 15 of their 20 minutes, and what those give when left to finish.

Where a learner's rule has changed since, the JSON file beside the archive has what that release gives when the run is
resumed with the learner's step at zero. `local-pg` for calls finds no evidence for a step in the last five minutes.
"""

import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import bsemu
from bs_agent.calls import service
from bs_agent.calls.policies.local_pg import policy
from bs_agent.flows.policies.local_pg import critic, eligibility
from bs_agent.metrics import Metric
from bsemu.api.manifest import folder_among
from tests.bsemu.small import command

STUDY = "/tmp/study"
INTERRUPTED = ["controller", "backhaul", "sites", "plain-policy", "compiled-policy", "flows-sites", "flows-backhaul"]


@pytest.fixture(autouse=True, params=sorted(Path(__file__).parent.glob("*.zip")), ids=lambda archive: archive.stem)
def expected(request, tmp_path, monkeypatch):
    """Unpack the archive as if it had been written here."""
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path)
    for file in [*tmp_path.rglob("*.json"), *tmp_path.rglob("*.toml")]:
        file.write_text(file.read_text().replace(STUDY, str(tmp_path)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(eligibility, "_DEFAULT_STEP", 0.0)
    monkeypatch.setattr(critic, "_POWER", 0)
    steady = json.loads(request.param.with_name(f"{request.param.stem}-without-steps.json").read_text())
    released = json.loads(Path("uninterrupted.json").read_text())
    return {name: sides | steady.get(name, {}) for name, sides in released.items()} | {"released": released}


@pytest.mark.parametrize("name", INTERRUPTED)
def test_an_interrupted_run_ends_as_it_would_have(name, expected, monkeypatch):
    if name == "backhaul":  # A station's estimate moves even without evidence, and is reported when it has.
        monkeypatch.setattr(policy, "_DEFAULT_STEP", 0)
    folder = Path("interrupted", name)
    rows_before = (folder / "station-series.csv").read_text()
    result = bsemu.resume(folder)
    for side, score in result.scores().items():
        assert score.digest == expected[name][side]["digest"]
        kept = expected[name][side]["metrics"]
        kept.pop("unstable", None)
        if "cost_per_call" in score.metrics and score.policy == result.policy:
            new_calls = result.station_table().filter(side="stations")["new_calls"].sum()
            failed = result.metrics["failed_total"] * result.metrics["calls_offered"]
            assert result.metrics["cost_per_call"] == pytest.approx(failed / new_calls)
        assert {metric: score.metrics[metric] for metric in kept} == pytest.approx(kept)
        assert None not in score.series.each["load" if "flows" in name else "blocking_new"]
        assert [value is None for value in score.series.each["failed_total"]] == [True, True, True, False]
    assert (folder / "station-series.csv").read_text().startswith(rows_before)
    rows = pl.read_csv(folder / "station-series.csv", infer_schema_length=None).filter(side="stations")
    assert rows["events"].sum() == result.events


def test_a_killed_run_drops_the_rows_that_its_release_wrote_past_the_checkpoint():
    shutil.copytree("interrupted/sites", "stopped")
    tails = {"trace.csv": "900.000001,A,take,1\n900.5", "station-series.csv": "1200.0,stations,A,7\n"}
    for name, tail in tails.items():
        with Path("interrupted/sites", name).open("a") as file:
            file.write(tail)
    assert bsemu.resume("interrupted/sites").digest == bsemu.resume("stopped").digest
    for name in tails:
        assert Path("interrupted/sites", name).read_bytes() == Path("stopped", name).read_bytes()


@pytest.mark.parametrize("seed", range(2, 6))
def test_a_trace_that_another_run_has_written_is_left(seed):
    trace = Path("interrupted/sites/trace.csv")
    size = trace.stat().st_size
    bsemu.run("interrupted/sites/scenario.toml", seed=seed, overrides=["duration=1h"], trace=trace, overwrite=True)
    other = trace.read_bytes()
    if seed % 2:  # By chance, a row may end just where the checkpoint's did.
        other = b" " * (size - other.rindex(b"\n", 0, size) - 1) + other
        trace.write_bytes(other)
    with pytest.raises(bsemu.InputError, match="no longer the file"):
        bsemu.resume("interrupted/sites")
    assert trace.read_bytes() == other


@pytest.mark.parametrize("name", ["controller", "sites"])
def test_a_clock_finds_its_unfinished_folder_whatever_its_name(name):
    scenario = bsemu.load_scenario(f"interrupted/{name}/scenario.toml")
    assert folder_among(Path("interrupted"), scenario) == Path("interrupted", name)
    assert not folder_among(Path("interrupted"), scenario.model_copy(update={"seed": 99})).exists()
    assert not folder_among(Path("finished"), scenario).exists()


def test_a_clock_takes_a_new_folder_once_an_input_file_has_changed():
    Path("sites.csv").write_text(Path("sites.csv").read_text() + "\n")
    assert not folder_among(Path("interrupted"), bsemu.load_scenario("interrupted/sites/scenario.toml")).exists()


def test_the_series_of_an_interrupted_run_is_kept_by_name(monkeypatch):
    first = Metric("newest", "Newest", "count", lambda span: 1)
    monkeypatch.setattr(service, "CALLS", replace(service.CALLS, metrics=(first, *service.CALLS.metrics)))
    series = bsemu.resume("interrupted/controller").controller.series
    whole = json.loads(Path("finished/controller/results.json").read_text())["controller"]["series"]
    assert series.each["newest"] == [None, None, None, 1]
    assert {name: series.so_far[name] for name in whole["so_far"]} == whole["so_far"]


@pytest.mark.parametrize("name", ["controller", "flows-sites", "comparison", "reproduction"])
def test_results_open_whole(name):
    stored, opened = (
        json.loads(Path("finished", name, "results.json").read_text()),
        bsemu.load_results(f"finished/{name}"),
    )
    assert_holds(opened.model_dump(mode="json"), stored)


def assert_holds(opened, stored):
    if isinstance(stored, dict):
        for key in set(stored) - {"version"}:
            assert_holds(opened[key], stored[key])
    elif isinstance(stored, list):
        for pair in zip(opened, stored, strict=True):
            assert_holds(*pair)
    else:
        assert opened == stored


@pytest.mark.parametrize("name", ["controller", "flows-sites"])
def test_a_finished_run_is_shown_and_gets_a_report(name, expected, capsys):
    manifest = Path("finished", name, "run.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"report": True}))
    ending = command(capsys, f"resume finished/{name}")
    assert ending.status == 0
    assert expected["released"][name]["stations"]["digest"] in ending.out
    assert Path("finished", name, "report.html").exists()
    assert len(bsemu.load_results(f"finished/{name}").station_table()) > 0


@pytest.mark.parametrize("name", ["init.toml", "sites", "flows-sites", "flows-backhaul"])
def test_a_scenario_keeps_its_meaning(name, expected):
    file = name if name.endswith(".toml") else f"interrupted/{name}/scenario.toml"
    assert bsemu.run(file).digest == expected[name]["stations"]["digest"]


@pytest.mark.parametrize(
    ("name", "file", "learner"),
    [
        ("controller", "weights.npz", "local-pg"),
        ("controller", "controller-weights.npz", "aa-vnet"),
        ("flows-sites", "weights.npz", "local-pg"),
    ],
)
def test_weights_are_loaded_as_they_were_saved(name, file, learner):
    keys = {"policy.weights": f"finished/{name}/{file}", "policy.frozen": True}
    bsemu.run(f"finished/{name}/scenario.toml", policy=learner, overrides=keys, save_weights="again.npz")
    with np.load(keys["policy.weights"]) as old, np.load("again.npz") as new:
        assert old["weights"].any()
        added = np.s_[16:32] if (name, learner) == ("controller", "local-pg") else np.s_[:0]  # refusing and staying
        np.testing.assert_allclose(np.delete(new["weights"], added, axis=1), old["weights"], rtol=1e-6)
        assert not new["weights"][:, added].any()


def test_a_later_format_is_refused_by_name(capsys):
    Path("later.toml").write_text("version = 99")
    ending = command(capsys, "run later.toml")
    assert ending.status == 2
    assert "later.toml: its format has version 99" in ending.err
