"""The whole command, on runs too short to say anything about the sources."""

import json
import shlex

import pytest
from typer.testing import CliRunner

from bsemu.cli import application
from bsemu.reproduce import study
from bsemu.reproduce.study import Effort, finding
from bsemu.results.comparison import Estimate
from tests.bsemu.pages.browser import chromium, opened

TINY = Effort(
    seeds=2,
    erlangs=(6, 10),
    mbps=(60, 100),
    estimates=2,
    max_steps=1000,
    overrides={"duration": "20min", "warmup": "0s", "sample": "10min"},
)


def command(*arguments):
    return CliRunner().invoke(application(), list(map(str, arguments)))


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    out = tmp_path_factory.mktemp("reproduce") / "out"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(study, "QUICK", TINY)
        patch.setattr("bsemu.backends.spread.usable_cores", lambda: 1)
        ended = command("reproduce", "--quick", "--json", "--out", out)
    assert ended.exit_code == 0, ended.exception
    return out, json.loads(ended.stdout)


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ([12.3, 12.4, 12.35], "agrees"),
        ([12.3, 12.5, 12.7], "unclear"),
        ([11.4, 11.5, 11.45], "disagrees"),
        ([12.0, None], "unclear"),
    ],
)
def test_a_verdict_allows_for_the_source_s_noise_and_for_ours(values, verdict):
    measured = Estimate.of([value and value / 100 for value in values])
    assert finding("", 12.0, measured, "fraction", 0.4).verdict == verdict


def test_only_the_undefined_row_is_quoted_and_the_folder_has_the_same(reproduced):
    out, printed = reproduced
    findings = [each for experiment in printed["experiments"] for each in experiment["findings"]]
    assert [each["published"] for each in findings if each["verdict"] == "quoted, not rerun"] == [0.134]
    assert json.loads((out / "results.json").read_text()) == printed


def test_an_experiment_s_command_gives_its_numbers(reproduced):
    experiment = next(each for each in reproduced[1]["experiments"] if "6.2" in each["title"])
    words = shlex.split(experiment["commands"][0].replace("\\\n", ""))
    cases = json.loads(command(*words[1:], "--json").stdout)["cases"]
    measured = [each["measured"] for each in experiment["findings"]]
    assert [case["metrics"]["blocking_new"] for case in cases] == measured[: len(cases)]


def test_an_earlier_folder_is_refused_before_any_run(reproduced):
    assert command("reproduce", "--out", reproduced[0]).exit_code == 2


def test_the_report_shows_every_figure_and_disagreement_in_a_browser(reproduced):
    out, printed = reproduced
    disagreeing = [
        each["label"]
        for experiment in printed["experiments"]
        for each in experiment["findings"]
        if each["verdict"] == "disagrees"
    ]
    with chromium() as browser, opened(browser, out / "report.html") as page:
        figures = page.locator("figure:has(.chart svg)").count()
        rows = page.locator("#section-1 table").first.locator("tbody tr").all_inner_texts()
        assert "This was a quick run" in page.inner_text("header")
        assert "With their estimator, outage goes" in page.inner_text("header")
        assert "The slides do not define workload" in page.inner_text("#section-1")
        assert "Lower bound" in page.inner_text("main")
    assert figures == len(list((out / "figures").glob("*.svg"))) > 15
    assert disagreeing
    assert all(label in row for label, row in zip(disagreeing, rows, strict=True))
    assert (out / "figures" / "headline.svg").is_file()
