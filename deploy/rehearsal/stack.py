"""Containers as processes. A service's name becomes a loopback address, and a mount point becomes a folder."""

import random
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, Self

import psutil

from bsemu.results.folder import load_results
from deploy.rehearsal.compose import resolve
from deploy.rehearsal.image import Image
from deploy.rehearsal.prometheus import Prometheus

MAX_STOP_S = 30


class Container:
    def __init__(self, stack: "Stack", name: str, service: dict[str, Any]) -> None:
        self._stack, self.service = stack, service
        self._folder = stack.folder / name
        self._mounts = stack.mounts(service)
        self._mounts |= {target: self._folder / target.lstrip("/") for target in service["tmpfs"]}
        self.name = name
        self.start()

    def start(self) -> None:
        for target in self.service["tmpfs"]:
            shutil.rmtree(self._mounts[target], ignore_errors=True)
            self._mounts[target].mkdir(parents=True)
        program, subcommand, *arguments = self.service["command"]
        with (self._folder / "log").open("ab") as log:
            self.process = self._run([program, subcommand, *map(self._moved, arguments)], log)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def execute(self, line: str) -> int:
        """Run a line of shell beside the service, as `docker exec` does, and return its status."""
        return self._run(["sh", "-c", self._moved(line)], subprocess.DEVNULL).wait()

    def log(self) -> str:
        return (self._folder / "log").read_text()

    def pss_bytes(self) -> int:
        """Its own memory, and its share of what it has in common with other processes."""
        process = psutil.Process(self.process.pid)
        return sum(each.memory_full_info().pss for each in (process, *process.children(recursive=True)))

    def _run(self, command: list[str], output: Any) -> subprocess.Popen[bytes]:
        image = self._stack.image
        inside = image.environment | self.service["environment"]
        return subprocess.Popen(
            command,
            env={name: self._moved(value) for name, value in inside.items()} | image.outside,
            cwd=self._mounts.get(self.service.get("working_dir"), self._folder),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )

    def _moved(self, text: str) -> str:
        text = self._stack.addressed(text)
        return re.sub(r"(?<!\S)/\w+", lambda top: str(self._mounts.get(top[0], top[0])), text)


class Stack:
    """The bsemu services and Prometheus, which run while the stack is entered."""

    def __init__(self, image: Image, folder: Path, variables: Mapping[str, str]) -> None:
        self.image, self.folder, self.services = image, folder, resolve(variables)
        # A network of its own, so that the ports can be those of the compose file.
        network = f"127.{random.randrange(1, 255)}.{random.randrange(255)}"
        self.addresses = {name: f"{network}.{number}" for number, name in enumerate(self.services, 1)}
        self.containers: dict[str, Container] = {}

    def __enter__(self) -> Self:
        service = self.services["prometheus"]
        self.prometheus = Prometheus(service, self.folder / "prometheus", self.mounts(service), self.addressed)
        try:
            for name, service in self.services.items():
                if "build" in service:
                    for replica in range(1, service.get("deploy", {}).get("replicas", 1) + 1):
                        self.containers[f"{name}-{replica}"] = Container(self, f"{name}-{replica}", service)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for container in self.containers.values():
            container.kill()
        self.prometheus.stop()

    def stop(self) -> None:
        """As `docker compose stop`: each service gets SIGTERM, and has ended before those that it depends on do."""
        dependencies = {name: service.get("depends_on", ()) for name, service in self.services.items()}
        for name in reversed(list(TopologicalSorter(dependencies).static_order())):
            processes = [each.process for each in self.containers.values() if each.service is self.services[name]]
            for process in processes:
                process.terminate()
            for process in processes:
                process.wait(MAX_STOP_S)

    def addressed(self, text: str) -> str:
        """Put addresses for services' names, where one stands alone or before a port."""
        names = "|".join(self.addresses)
        return re.sub(rf"^(?:{names})$|\b(?:{names})(?=:\d)", lambda name: self.addresses[name[0]], text)

    def mounts(self, service: dict[str, Any]) -> dict[str, Path]:
        return {mount["target"]: self._mounted(mount) for mount in service["volumes"]}

    def _mounted(self, mount: dict[str, Any]) -> Path:
        """The folder behind a mount. As in Docker, a new volume starts with what the image has there."""
        if mount["type"] == "bind":
            return Path(mount["source"])
        volume = self.volume(mount["source"])
        volume.mkdir(parents=True, exist_ok=True)
        contents = self.image.folders.get(mount["target"])
        if contents and not mount["volume"].get("nocopy") and not any(volume.iterdir()):
            shutil.copytree(contents, volume, dirs_exist_ok=True)
        return volume

    def volume(self, name: str) -> Path:
        return self.folder / "volumes" / name

    def results(self) -> Any:
        (folder,) = self.volume("results").iterdir()
        return load_results(folder)

    def wait_until(self, condition: Callable[[], object], what: str, limit_s: float = 240) -> None:
        """A container that fails ends the wait, with its log."""
        until_s = time.monotonic() + limit_s
        while not condition():
            failed = [each for each in self.containers.values() if each.process.poll()]
            if failed or time.monotonic() > until_s:
                logs = "".join(f"\n{each.name}:\n{each.log()}" for each in failed or self.containers.values())
                raise RuntimeError(f"gave up waiting for {what}{logs}")
            time.sleep(0.25)

    def wait_for(self, query: str) -> None:
        self.wait_until(lambda: self.prometheus.query(query), query)

    def wait_to_end(self, limit_s: float = 240) -> None:
        containers = self.containers.values()
        self.wait_until(lambda: all(each.process.poll() == 0 for each in containers), "the end", limit_s)
