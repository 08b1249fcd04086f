"""The compose file, as Docker Compose itself resolves it."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from functools import cache
from typing import Any

from deploy.rehearsal.image import ROOT


@cache
def compose_command() -> list[str] | None:
    for command in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(command[0]):
            answer = subprocess.run([*command, "version"], capture_output=True, text=True)
            if answer.stdout.startswith("Docker Compose"):  # The old docker-compose in Python is not.
                return command
    return None


def resolve(variables: Mapping[str, str], *profiles: str) -> dict[str, Any]:
    """The services by name, under these variables and no others of the user's."""
    command = compose_command()
    if command is None:
        raise RuntimeError("Docker Compose is not installed")
    others = {name: value for name, value in os.environ.items() if not name.startswith(("BSEMU_", "COMPOSE_"))}
    options = ["--env-file", os.devnull, *(f"--profile={profile}" for profile in profiles)]
    configuration = subprocess.check_output(
        [*command, *options, "config", "--format", "json"], cwd=ROOT, env=others | dict(variables)
    )
    return json.loads(configuration)["services"]
