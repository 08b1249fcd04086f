import os
import subprocess
import sys

SCRIPT = """
import logging
from typing import NamedTuple
from simclock.jit.kernel import kernel
from step import Step

@kernel
def apply(step, number):
    return step.after(number)

logging.basicConfig(level=logging.INFO)
print(apply(Step(1), 10))
"""
STEP = """
from typing import NamedTuple
from simclock.jit.kernel import jit_methods

@jit_methods
class Step(NamedTuple):
    size: int

    def after(self, number):
        return number {} self.size
"""


def run(folder, cache, **variables):
    environment = os.environ | {"BSEMU_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1"} | variables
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


def test_an_edit_between_import_and_first_call_leaves_no_old_code_in_the_cache(tmp_path):
    (tmp_path / "step.py").write_text(STEP.format("+"))
    (tmp_path / "edited.py").write_text(STEP.format("-"))
    edit = "import os, shutil\nif 'EDIT' in os.environ: shutil.copy2(*os.environ['EDIT'].split(os.pathsep))\n"
    (tmp_path / "main.py").write_text(SCRIPT.replace("logging.basicConfig", edit + "logging.basicConfig"))
    files = os.pathsep.join(str(tmp_path / name) for name in ("edited.py", "step.py"))
    assert run(tmp_path, tmp_path / "cache", EDIT=files)[0] == "11"
    assert run(tmp_path, tmp_path / "cache")[0] == "9"


def test_bounds_checks_do_not_reuse_code_compiled_without_them(tmp_path):
    (tmp_path / "main.py").write_text(
        "import numpy as np\n"
        "from simclock.jit.kernel import kernel\n"
        "from simclock.jit.simd import row8, total\n"
        "@kernel\n"
        "def second_row(rows):\n"
        "    return total(row8(rows, 1))\n"
        "try:\n"
        "    print(second_row(np.ones((2, 8))[:1]))\n"
        "except IndexError:\n"
        "    print('caught')\n"
    )
    assert run(tmp_path, tmp_path / "cache", NUMBA_BOUNDSCHECK="0")[0] == "8.0"
    assert run(tmp_path, tmp_path / "cache", NUMBA_BOUNDSCHECK="1")[0] == "caught"
