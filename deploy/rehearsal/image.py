"""What the Dockerfile does, with this Python and its libraries in place of the base image."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template

ROOT = Path(__file__).parents[2]
DOCKERFILE = ROOT / "deploy" / "Dockerfile"


def context_paths() -> list[str]:
    """What .dockerignore lets into the build."""
    return re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE)


def instructions(keyword: str) -> list[list[str]]:
    """The words of each such instruction in the Dockerfile."""
    text = DOCKERFILE.read_text().replace("\\\n", " ")
    return [shlex.split(line) for line in re.findall(rf"^{keyword} (.+)$", text, re.MULTILINE)]


def _assignments(keyword: str) -> dict[str, str]:
    return dict(word.split("=", 1) for words in instructions(keyword) for word in words)


class Image:
    """The wheel, installed in a folder of its own, and the kernels compiled from it."""

    def __init__(self, folder: Path, policies: Sequence[str]) -> None:
        source, wheel, site = (folder / name for name in ("source", "wheel", "site"))
        for name in context_paths():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
        _pip("wheel", "--no-build-isolation", "--wheel-dir", wheel, source)
        _pip("install", "--target", site, *wheel.iterdir())
        arguments = _assignments("ARG")
        self.environment = {name: Template(value).substitute(arguments) for name, value in _assignments("ENV").items()}
        self.outside = {"PYTHONPATH": str(site), "PATH": f"{site / 'bin'}{os.pathsep}{os.defpath}"}
        kernels = folder / "kernels"
        self.folders: Mapping[str, Path] = {self.environment["BSEMU_CACHE_DIR"]: kernels}
        subprocess.run(
            [sys.executable, source / "deploy" / "compile_kernels.py", *policies],
            env=self.environment | self.outside | {"BSEMU_CACHE_DIR": str(kernels)},
            check=True,
        )


def _pip(command: str, *arguments: str | Path) -> None:
    offline = ["--quiet", "--no-deps", "--no-index", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", command, *offline, *arguments], check=True)
