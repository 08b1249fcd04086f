"""The command lines in the manual's pages on commands and scenarios work as they are written."""

import re
import shlex
from pathlib import Path

import pytest

import bsemu
from tests.bsemu.small import command

DOCS = Path(bsemu.__file__).parents[1] / "docs"


def command_lines():
    text = "".join((DOCS / page).read_text(encoding="utf-8") for page in ("usage.md", "scenarios.md"))
    return "".join(re.findall(r"^```sh\n(.*?)^```", text, re.S | re.M)).splitlines()


@pytest.mark.parametrize("line", command_lines())
def test_command(line, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ending = command(capsys, "", *shlex.split(line.partition(" > ")[0])[1:])
    assert ending.status == 0, ending.err
    assert ending.out
