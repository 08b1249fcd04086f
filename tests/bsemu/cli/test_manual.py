"""The examples in the manual's pages on commands and scenarios work as they are written."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest

import bsemu
from tests.bsemu.small import command

DOCS = Path(bsemu.__file__).parents[1] / "docs"


def examples(language):
    text = "".join((DOCS / page).read_text(encoding="utf-8") for page in ("usage.md", "scenarios.md"))
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)


@pytest.mark.parametrize("line", "".join(examples("sh")).splitlines())
def test_command(line, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ending = command(capsys, "", *shlex.split(line.partition(" > ")[0])[1:])
    assert ending.status == 0, ending.err
    assert ending.out


@pytest.mark.parametrize("code", examples("python"), ids=lambda _: "")
def test_python(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})


@pytest.mark.parametrize("text", examples("toml"), ids=lambda _: "")
def test_scenario(text):
    assert bsemu.run(tomllib.loads(text)).events > 0
