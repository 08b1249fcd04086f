import json
import logging
import re
import subprocess
import sys
from pathlib import Path

import pytest
import tomli_w

import bsemu
from bsemu.api import progress
from bsemu.cli.show import show_tables
from bsemu.results.text import TextTable
from bsemu.scenario.services import USERS_POLICY, registry_of
from tests.bsemu.small import AWKWARD_IDS, SMALL, SMALL_OPTIONS, awkward_sites, command

ROOT = Path(bsemu.__file__).parents[1]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def imported_by(*arguments):
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bsemu", *arguments], capture_output=True, text=True, cwd=ROOT
    )
    assert ran.returncode == 0, ran.stderr
    return {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}


def test_commands_import_only_what_they_need():
    heavy = {"polars", "vl_convert", "ray", "zmq", "scipy.special", "scipy.stats"}
    assert not imported_by("--help") & {*heavy, "numpy", "pydantic", "rich"}
    assert not imported_by("run", "--policy", "fixed", *SMALL_OPTIONS.split()) & heavy


def test_json_is_one_object_with_the_results_of_the_api(capsys):
    ending = command(capsys, f"run --policy fixed --controller aa-vnet --json {SMALL_OPTIONS}")
    printed, result = json.loads(ending.out), bsemu.run(SMALL)
    assert ending.status == 0
    assert (printed["digest"], printed["metrics"], printed["events"]) == (result.digest, result.metrics, result.events)
    assert (printed["stations"], printed["hosts"], printed["simulated_seconds"]) == (9, 1, 1200)
    assert printed["run_seconds"] > 0
    assert printed["controller"]["metrics"].keys() == result.metrics.keys()


def test_run_and_resume_print_the_same_table(capsys):
    first = command(capsys, f"run --policy fixed --out out --no-report {SMALL_OPTIONS}")
    result = bsemu.run(SMALL)
    assert f"{100 * result.metrics['blocking_new']:.2f} %" in first.out
    assert result.digest in first.out
    assert command(capsys, "resume out").out == first.out
    assert not Path("out/report.html").exists()


def test_compare_prints_means_and_differences(capsys):
    line = f"compare --policy fixed --policy random --seeds 2 --sweep network.channels=14,21 {SMALL_OPTIONS}"
    last = json.loads(command(capsys, line, "--json").out)["cases"][-1]
    assert (last["policy"], last["point"]) == ("random", {"network.channels": 21})
    mean, difference = last["metrics"]["blocking_total"], last["differences"]["blocking_total"]
    table = command(capsys, line).out
    assert f"{100 * mean['mean']:.2f} ± {100 * mean['margin']:.2f}" in table
    assert f"{100 * difference['mean']:+.2f} ± {100 * difference['margin']:.2f}" in table


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run --set traffic.erlang=8", "traffic.erlangs"),
        ("run --set traffic.erlangs=-8", "traffic.erlangs"),
        ("run --policy fixd", "fixd"),
        ("run absent.toml", "absent.toml"),
        ("run --set network.layout=sites --set network.file=absent.csv", "absent.csv"),
        ("run --speed 0", "--speed"),
        ("run --speed nan", "--speed"),
        ("run --hosts -1", "--hosts"),
        ("run --window 3", "--window"),
        ("run --backend thread", "thread"),
        ("run --policy fixed --save-weights learned.npz", "no weights"),
        ("run --trace .", "is a folder"),
        ("run --controller random", "station policy"),
        ("compare --sweep traffic.erlangs", "KEY=VALUE"),
        ("resume absent", "absent"),
        ("policies fixd", "'fixed'"),
        ("plan --out plan.png", ".svg"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(capsys, line, cause):
    ending = command(capsys, line)
    assert (ending.status, ending.out) == (2, "")
    assert cause in ending.err
    assert not list(Path().iterdir())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_failed_run_exits_with_1(capsys):
    ending = command(capsys, f"run --policy fixed --trace /dev/full {SMALL_OPTIONS}")
    assert (ending.status, ending.out) == (1, "")
    assert "No space left" in ending.err


def test_init_writes_a_scenario_that_runs_and_keeps_an_earlier_one(capsys):
    assert command(capsys, f"init --policy fixed {SMALL_OPTIONS}").status == 0
    assert command(capsys, "init").status == 2
    assert bsemu.run("scenario.toml").digest == bsemu.run(SMALL).digest


def test_policies_lists_every_policy_and_the_parameters_of_one(capsys):
    listing = command(capsys, "policies").out
    assert all(name in listing for name in registry_of("calls") if name != USERS_POLICY)
    assert "init" in command(capsys, "policies local-pg").out


def test_plan_counts_what_theory_says_and_replaces_only_its_own_drawing(capsys):
    facts = json.loads(command(capsys, "plan --json").out)
    assert (facts["stations"], facts["colours"], facts["interferers"]["most"]) == (49, 7, 18)
    assert facts["nominal_channels"] == facts["peak_load"] == {"least": 10, "median": 10, "most": 10}
    assert command(capsys, "plan --set traffic.profile=[1,2]").status == 0
    Path("plan.svg").write_text("<svg>mine</svg>")
    assert command(capsys, "plan").status == 2


def test_notes_on_the_input_go_to_standard_error(capsys, tmp_path):
    Path("study.toml").write_text(tomli_w.dumps(awkward_sites(tmp_path)))
    ending = command(capsys, "plan study.toml --json")
    notes = json.loads(ending.out)["notes"]
    assert notes
    assert all(note in ending.err for note in notes)


def test_tables_keep_markup_and_escape_codes_as_text(capsys):
    show_tables(TextTable("[bold]title", ["[/]"], [[name] for name in [*AWKWARD_IDS, ":smile:", "\x1b[2J"]]))
    shown = capsys.readouterr().out
    assert all(text in shown for text in [*AWKWARD_IDS, "[bold]title", "[/]", ":smile:", "\\x1b[2J"])


def test_a_narrow_terminal_splits_no_number(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "50")
    monkeypatch.setenv("TERM", "xterm")
    cells = [f"1{place}.00 ± 0.25" for place in range(7)]
    show_tables(TextTable("Means", ["Policy", *["A heading of some length"] * 7], [["fixed", *cells]]))
    shown = re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out)
    assert all(cell in shown for cell in cells)
    assert max(map(len, shown.splitlines())) <= 50


def test_progress_gives_the_headline_so_far_and_the_time_left(caplog, monkeypatch):
    monkeypatch.setattr(progress, "LINE_EVERY_S", 0)
    with caplog.at_level(logging.INFO, "bsemu"):
        result = bsemu.run(SMALL, progress=True)
    assert caplog.messages[-1].startswith("100%: 0:20:00")
    assert caplog.messages[-1].endswith(f"{100 * result.metrics['blocking_total']:.2f} %, 0:00:00 left")


def test_dropped_calls_lead_the_table_wherever_there_can_be_any(capsys):
    down = "--set outage.0.kind=down --set outage.0.stations=all --set outage.0.start=5min --set outage.0.end=6min"
    for line in ("run --policy fixed", "compare --policy fixed --seeds 1"):
        assert "Blocked or dropped" not in command(capsys, f"{line} {SMALL_OPTIONS}").out
        table = command(capsys, f"{line} {SMALL_OPTIONS} {down}").out
        assert table.index("Blocked or dropped") < table.index("Blocked, total")


def test_a_run_that_cannot_show_whether_it_is_stable_says_so(capsys):
    near_capacity = "association --policy shortest-queue --set traffic.mbps=125 --set duration=5min"
    assert re.search("Unstable +too short to tell", command(capsys, f"run {near_capacity}").out)
    assert "too short to tell in 2 of 2" in command(capsys, f"compare {near_capacity} --seeds 2").out
