"""The files in deploy/ray/ agree with the rest of the project."""

import re
import subprocess
import sys
import tomllib

import yaml

from bsemu import __version__
from bsemu.backends.cluster import quiet_environment
from tests.bsemu.backends.processes import ROOT

FOLDER = ROOT / "deploy" / "ray"


def test_the_runtime_environment_has_every_dependency_but_ray():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = yaml.safe_load((FOLDER / "runtime-env.yaml").read_text())["pip"]
    assert listed == [each for each in needed if not each.startswith("ray")]


def test_the_ray_job_is_quiet_and_leaves_the_token_to_the_operator(tmp_path):
    job = list(yaml.safe_load_all((FOLDER / "rayjob.yaml").read_text()))[-1]["spec"]
    assert job["rayClusterSpec"]["authOptions"] == {"mode": "token"}
    pinned = re.findall(r"^ray==(\S+)", (ROOT / "requirements" / "run.txt").read_text(), re.MULTILINE)
    assert [job["rayClusterSpec"]["rayVersion"]] == pinned
    groups = [job["rayClusterSpec"]["headGroupSpec"], *job["rayClusterSpec"]["workerGroupSpecs"]]
    quiet = quiet_environment(tmp_path)
    for pod in [job["submitterPodTemplate"], *(group["template"] for group in groups)]:
        [container] = pod["spec"]["containers"]
        variables = {each["name"]: each.get("value", each.get("valueFrom")) for each in container["env"]}
        for name in ("RAY_USAGE_STATS_ENABLED", "RAY_USAGE_STATS_REPORT_URL"):
            assert variables[name] == quiet[name]
        assert not any(name.startswith("RAY_AUTH") for name in variables)  # The operator would not know this token.
        assert container["image"] == f"bsemu:{__version__}"


def test_the_scale_test_refuses_a_folder_that_ray_would_delete():
    command = [sys.executable, "-m", "deploy.ray.scale", "--out", "results"]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert ended.returncode == 2
    assert "--out must be absolute" in ended.stderr
