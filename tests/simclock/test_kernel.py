import os
import subprocess
import sys

SCRIPT = """
import logging
from typing import NamedTuple
from simclock.kernel import kernel
from step import Step

@kernel
def apply(step, number):
    return step.after(number)

logging.basicConfig(level=logging.INFO)
print(apply(Step(1), 10))
"""
STEP = """
from typing import NamedTuple
from simclock.kernel import compiled

@compiled
class Step(NamedTuple):
    size: int

    def after(self, number):
        return number {} self.size
"""


def run(folder, cache):
    environment = os.environ | {"BSEMU_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    done = subprocess.run([sys.executable, folder / "main.py"], env=environment, capture_output=True, text=True)
    return done.stdout.strip(), "Compiling" in done.stderr


def test_the_cache_is_used_but_never_stale_and_need_not_be_writable(tmp_path):
    (tmp_path / "main.py").write_text(SCRIPT)
    (tmp_path / "step.py").write_text(STEP.format("+"))
    assert run(tmp_path, tmp_path / "cache") == ("11", True)
    assert run(tmp_path, tmp_path / "cache") == ("11", False)
    (tmp_path / "step.py").write_text(STEP.format("-"))
    assert run(tmp_path, tmp_path / "cache") == ("9", True)
    assert run(tmp_path, tmp_path / "main.py" / "impossible") == ("9", True)
