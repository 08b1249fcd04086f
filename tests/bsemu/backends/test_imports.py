"""A user's files do not hide the modules that bsemu needs, in any process."""

import os
import subprocess
import sys

import pytest

from tests.bsemu.backends.processes import ROOT

STUDY = """
import bsemu
short = {"duration": "1min"}
print(bsemu.run(controller="aa-vnet", overrides=short, backend="zmq", hosts=2).hosts)
bsemu.compare(policies=["fixed", "aa-vnet"], seeds=2, overrides=short)
"""


@pytest.fixture
def python(tmp_path):
    """Runs Python in a folder that has a user's controller.py."""
    (tmp_path / "controller.py").write_text("GAIN = 2\n")
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return lambda *arguments: subprocess.run(
        [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
    )


def test_a_script_beside_a_controller_py_uses_processes_and_workers(python, tmp_path):
    (tmp_path / "study.py").write_text(STUDY)
    ended = python("study.py")
    assert (ended.returncode, ended.stdout) == (0, "2\n"), ended.stderr


def test_a_script_that_imports_its_own_controller_is_told_to_rename_it(python):
    assert "controller.py has the name of bsemu's package" in python("-c", "import controller, bsemu").stderr
