"""Every option of a daemon is also a variable."""

import pytest
import typer

from bsemu.cli import application


@pytest.mark.parametrize("name", ["clock", "station", "controller"])
def test_a_daemon_reads_its_options_from_the_environment(name, monkeypatch):
    monkeypatch.setenv("BSEMU_KEY_FILE", "run.key")
    monkeypatch.setenv("BSEMU_DEADLINE", "7s")
    command = typer.main.get_command(application()).commands[name]
    options = command.make_context(name, []).params
    assert (str(options["key_file"]), options["deadline"]) == ("run.key", "7s")
    assert [each.name for each in command.params if not each.envvar] == []
