"""No output destroys an input, earlier results or another run's files."""

import errno
import os
import shutil
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import tomli_w
import typer

import bsemu
from bsemu import InputError, RunError
from bsemu.api.options import RunOptions
from bsemu.api.session import run_session
from bsemu.backends.execute import execute
from bsemu.cli import application
from bsemu.reproduce import whole
from bsemu.reproduce.study import QUICK
from bsemu.results import folder
from bsemu.results.growing import GrowingFile
from tests.bsemu.api.test_session import Stopper
from tests.bsemu.small import SMALL, awkward_sites, command

LEARNING = SMALL | {"policy": {"name": "local-pg"}}
OUTPUTS = {"out": "a", "trace": "t.csv", "save_weights": "w.npz", "report": False}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def run_with(execute, scenario=LEARNING, **options):
    return run_session(bsemu.load_scenario(scenario), RunOptions(**OUTPUTS | options), execute=execute)


def stop(crash, scenario=LEARNING, **options):
    with pytest.raises(RunError if crash else KeyboardInterrupt):
        run_with(lambda job, watch: execute(job, [*watch, Stopper(crash)]), scenario, **options)


def no_room(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("crash", [False, True])
@pytest.mark.parametrize("weights", ["a/weights.npz", "w.npz"])
def test_training_goes_on_from_the_weights_that_it_replaces(weights, crash):
    bsemu.run(LEARNING, **OUTPUTS)
    further = SMALL | {"policy": {"name": "local-pg", "weights": weights}}
    expected = bsemu.run(further, trace="expected.csv", save_weights="expected.npz")
    before = contents()
    stop(crash, further, overwrite=True)
    assert before.items() <= contents().items()
    assert bsemu.resume("a").digest == bsemu.load_results("a").digest == expected.digest
    after = contents()
    assert after.keys() == before.keys()
    assert after["t.csv"] == after["expected.csv"] != before["t.csv"]
    np.testing.assert_equal(dict(np.load(weights)), dict(np.load("expected.npz")))


def test_a_fresh_run_writes_in_place():
    stop(crash=False)
    in_folder = (".lock", "run.json", "scenario.toml", "checkpoint/checkpoint.npz", "station-series.csv")
    in_folder += ("checkpoint/trace.receipt", "checkpoint/station-series.receipt")
    assert contents().keys() == {"t.csv", *(f"a/{name}" for name in in_folder)}


def test_a_run_that_cannot_be_resumed_leaves_the_earlier_files_and_no_draft():
    bsemu.run(LEARNING, **OUTPUTS)
    before = contents()
    stop(crash=True, out=None, overwrite=True)
    with pytest.raises(OSError, match="No space"):
        run_with(no_room, overwrite=True)
    assert contents() == before


def test_a_run_that_never_began_leaves_no_trace(monkeypatch):
    monkeypatch.setattr("bsemu.backends.execute.LocalBackend.start", no_room)
    with pytest.raises(OSError, match="No space"):
        run_with(execute, trace="a/t.csv")
    assert contents().keys() == {"a/.lock"}


@pytest.mark.parametrize("kind", ["run", "compare", "reproduce"])
def test_a_disk_that_fills_at_the_last_file_spares_the_earlier_results(kind, monkeypatch):
    replace = {
        "run": lambda: bsemu.run(LEARNING, seed=2, overwrite=True, **OUTPUTS | {"report": True}),
        "compare": lambda: bsemu.compare(SMALL, policies=["fixed"], seeds=1, out="a", overwrite=True),
        "reproduce": lambda: whole.reproduce(QUICK, Path("a"), overwrite=True),
    }[kind]
    monkeypatch.setattr(whole, "EXPERIMENTS", ())
    write_page = "bsemu.reproduce.whole.write_page" if kind == "reproduce" else "bsemu.pages.page.write_page"
    bsemu.run(LEARNING, **OUTPUTS)
    before = contents()
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(write_page, no_room)
        replace()
    assert before.items() <= contents().items()
    monkeypatch.setattr(write_page, lambda place, _: (place / "report.html").touch())
    result = bsemu.resume("a") if kind == "run" else replace()
    assert bsemu.load_results("a").model_dump_json() == result.model_dump_json()
    assert Path("a/report.html").exists()
    assert not Path("a", folder.NEW).exists()


@pytest.mark.parametrize("step", [1, 2, 3, 6, 9])
def test_a_replacement_that_is_cut_short_is_finished_by_resume(step, monkeypatch):
    bsemu.run(LEARNING, **OUTPUTS)
    names, renames = contents().keys(), [no_room] + [Path.rename] * (step - 1)
    with monkeypatch.context() as patch, pytest.raises(RunError, match="No space"):
        patch.setattr(Path, "rename", lambda *paths: renames.pop()(*paths))
        bsemu.run(LEARNING, seed=2, overrides={"policy.weights": "a/weights.npz"}, overwrite=True, **OUTPUTS)
    assert bsemu.resume("a").scenario.seed == 2
    assert contents().keys() == names


@pytest.mark.parametrize(
    "line",
    [
        "run s.toml --trace sites.csv",
        "run s.toml --trace s.toml",
        "run s.toml --trace link.svg",
        "run s.toml --trace hard.csv",
        "run s.toml --policy local-pg --save-weights sites.csv",
        "run --policy mine.py:Mine --trace mine.py",
        "run --set policy.weights=w.npz --policy local-pg --trace w.npz",
        "run s.toml --set network.file=a/stations.csv --out a",
        "run s.toml --set network.file=a/figures/sites.csv --out a",
        "compare s.toml --sweep network.file=sites.csv,a/stations.csv --out a",
        "compare --policy local-pg,weights=a/weights.npz --out a",
        "clock s.toml --key-file key --trace key",
        "clock s.toml --key-file key --trace s.toml",
        "plan s.toml --out link.svg",
        "init sites.csv --from s.toml",
    ],
)
def test_an_output_that_would_destroy_an_input_is_refused(line, capsys, tmp_path):
    Path("s.toml").write_text(tomli_w.dumps(awkward_sites(tmp_path)))
    Path("mine.py").write_text("class Mine:\n    def choose(self, view):\n        return 0\n")
    Path("a/figures").mkdir(parents=True)
    for name in ("a/.lock", "a/stations.csv", "a/figures/sites.csv", "a/weights.npz", "w.npz", "key"):
        shutil.copy("sites.csv", name)
    Path("link.svg").symlink_to("sites.csv")
    Path("hard.csv").hardlink_to("sites.csv")
    before = contents()
    ending = command(capsys, line, "--overwrite")
    assert ending.status == 2
    assert "would destroy the input" in ending.err
    assert contents() == before


@pytest.mark.parametrize(
    "second", [{"trace": "t.csv"}, {"save_weights": "w.npz"}, {"trace": "link"}, {"save_weights": "a/weights.npz"}]
)
def test_two_runs_cannot_write_one_file(second):
    def after_another(job, observers):
        with pytest.raises(InputError, match="in use by another run"):
            bsemu.run(LEARNING, overwrite=True, **second)
        return execute(job, observers)

    Path("link").symlink_to("t.csv")
    run_with(after_another)


@pytest.mark.parametrize("crash", [False, True])
@pytest.mark.parametrize(
    "other",
    [
        {"trace": "t.csv", "seed": 2},
        {"trace": "t.csv", "overrides": {"duration": "15min"}},  # It begins with the same rows.
        {"save_weights": "w.npz"},
    ],
)
def test_resume_leaves_a_file_that_another_run_has_written(other, crash):
    stop(crash)
    bsemu.run(LEARNING, overwrite=True, **other)
    before = contents()
    with pytest.raises(InputError, match=r"no longer the file|was written after"):
        bsemu.resume("a")
    assert contents() == before


@pytest.mark.parametrize("crash", [False, True])
@pytest.mark.parametrize("name", ["t.csv", "a/station-series.csv"])
def test_resume_leaves_a_file_that_was_edited(name, crash):
    stop(crash)
    Path(name).write_bytes(edited := Path(name).read_bytes().replace(b"1", b"2"))
    with pytest.raises(InputError, match="no longer the file"):
        bsemu.resume("a")
    assert Path(name).read_bytes() == edited


@pytest.mark.parametrize("written_since", [0, 1000])
def test_a_mark_with_only_a_size_resumes_and_zeros_from_a_power_cut_are_dropped(written_since):
    bsemu.run(LEARNING, trace="expected.csv")
    stop(crash=False)
    with np.load(path := "a/checkpoint/checkpoint.npz") as archive:
        kept = {name: array for name, array in archive.items() if not name.endswith("/checksum")}
    np.savez(path, **kept)
    for receipt in Path("a/checkpoint").glob("*.receipt"):
        receipt.unlink()
    expected, trace = Path("expected.csv").read_bytes(), Path("t.csv")
    trace.write_bytes(expected[: trace.stat().st_size + written_since] + bytes(written_since))
    bsemu.resume("a")
    assert trace.read_bytes() == expected


def test_rows_past_the_checkpoint_go_though_a_later_release_writes_others(monkeypatch):
    bsemu.run(LEARNING, trace="expected.csv")
    append = GrowingFile.append
    with monkeypatch.context() as patch:
        patch.setattr(GrowingFile, "append", lambda file, rows: append(file, bytes(rows).replace(b"1", b"22")))
        stop(crash=True)
    bsemu.resume("a")
    assert Path("t.csv").read_bytes() == Path("expected.csv").read_bytes()


def test_a_killed_run_resumes_from_a_copy_in_its_place():
    bsemu.run(LEARNING, trace="expected.csv")
    stop(crash=True, trace="a/t.csv")
    shutil.copytree(Path("a").rename("b"), "a")
    bsemu.resume("a")
    assert Path("a/t.csv").read_bytes() == Path("expected.csv").read_bytes()


def test_a_write_that_was_cut_short_is_dropped():
    bsemu.run(LEARNING, trace="expected.csv")
    stop(crash=False)
    size, checksum, _ = (receipt := Path("a/checkpoint/trace.receipt")).read_text().split()
    receipt.write_text(f"{size} {checksum} {int(size) + 100}")
    with Path("t.csv").open("ab") as trace:
        trace.write(b"480.1" + bytes(50))
    bsemu.resume("a")
    assert Path("t.csv").read_bytes() == Path("expected.csv").read_bytes()


def test_a_file_of_which_nothing_is_known_is_kept_beside_the_new_one():
    stop(crash=True)
    shutil.rmtree("a/checkpoint")
    Path("t.csv").write_text("someone's work")
    bsemu.resume("a")
    assert [path.read_text() for path in Path().glob("t.csv.*.old")] == ["someone's work"]


def test_the_keywords_are_the_options():
    options = {each.name for each in typer.main.get_command(application()).commands["run"].params}
    assert {field.name for field in fields(RunOptions)} - options == {"progress"}
    with pytest.raises(TypeError, match="'colour'"):
        bsemu.run(colour="red")
    with pytest.raises(TypeError, match="'trace'"):
        bsemu.resume("a", trace="t.csv")
