"""A real Prometheus, with the shipped command and configuration."""

import json
import shutil
import subprocess
from collections.abc import Callable, Mapping
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode


class Prometheus:
    def __init__(
        self, service: dict[str, Any], folder: Path, sources: Mapping[str, Path], addressed: Callable[[str], str]
    ) -> None:
        """`sources` has the folder behind each mount point, and `addressed` puts addresses for services' names."""
        mounts = {}
        for mount in service["volumes"]:
            mounts[mount["target"]] = shutil.copytree(sources[mount["target"]], folder / mount["type"])
        for file in (folder / "bind").iterdir():
            file.write_text(addressed(file.read_text()))
        self._address = addressed(f"prometheus:{service['ports'][0]['target']}")
        options = [*service["command"], f"--web.listen-address={self._address}"]
        for target, path in mounts.items():
            options = [option.replace(f"={target}", f"={path}") for option in options]
        with (folder / "log").open("wb") as log:
            self._process = subprocess.Popen(["prometheus", *options], stdout=log, stderr=log)

    def query(self, expression: str, at_s: float | None = None) -> list[dict[str, Any]]:
        """The series of an instant query; none while Prometheus is starting."""
        return self._ask("query", query=expression, **({"time": at_s} if at_s else {}))

    def query_range(self, expression: str, start_s: float, end_s: float) -> list[dict[str, Any]]:
        return self._ask("query_range", query=expression, start=start_s, end=end_s, step=2)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def _ask(self, endpoint: str, **parameters: object) -> list[dict[str, Any]]:
        connection = HTTPConnection(self._address, timeout=30)
        try:
            connection.request("GET", f"/api/v1/{endpoint}?{urlencode(parameters)}")
            response = connection.getresponse()
            if response.status == 503:
                return []
            answer = json.load(response)
        except ConnectionRefusedError:
            return []
        finally:
            connection.close()
        if answer["status"] != "success":
            raise RuntimeError(f"{parameters['query']}: {answer['error']}")
        return answer["data"]["result"]
