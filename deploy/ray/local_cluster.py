"""Run a command beside a Ray head of its own, which listens on loopback only and calls nobody.

python -m deploy.ray.local_cluster ray job submit ...
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from bsemu.backends.cluster import quiet_environment, ray_folder

_START_S = 180


@contextmanager
def node(environment: dict[str, str], *options: str, before: Sequence[str] = ()) -> Iterator[subprocess.Popen]:
    """One Ray node. Hosts talk over ZeroMQ, so its object store can be small."""
    command = [*before, "ray", "start", "--block", "--object-store-memory=200000000", *options]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def head(*options: str, address: str = "127.0.0.1") -> Iterator[dict[str, str]]:
    """A head, and the environment in which commands and other nodes find it."""
    port, dashboard, agent = _free_port(), _free_port(), _free_port()
    with tempfile.TemporaryDirectory(prefix="ray-", dir=ray_folder(), ignore_cleanup_errors=True) as home:
        environment = {**os.environ, **quiet_environment(Path(home))}
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
        environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0" if address == "127.0.0.1" else "1"
        exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
        environment["no_proxy"] = f"127.0.0.1,{exempt}"  # `ray job` would send its requests to a proxy.
        del environment["PYTHONPATH"]  # As on any cluster, a job brings its own code.
        where = [f"--node-ip-address={address}", f"--port={port}", f"--dashboard-port={dashboard}"]
        where.append(f"--dashboard-agent-listen-port={agent}")
        with node(environment, "--head", f"--temp-dir={home}", *where, *options) as process:
            server = f"http://127.0.0.1:{dashboard}"
            _await_health(process, f"{server}/api/gcs_healthz")
            _await_health(process, f"http://{address}:{agent}/api/local_raylet_healthz")  # It takes the jobs.
            yield environment | {"RAY_ADDRESS": f"{address}:{port}", "RAY_API_SERVER_ADDRESS": server}


def _await_health(process: subprocess.Popen, url: str) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    until_s = time.monotonic() + _START_S
    while process.poll() is None and time.monotonic() < until_s:
        with suppress(OSError), direct.open(url, timeout=5):
            return
        time.sleep(0.5)
    raise SystemExit("The Ray head did not start.")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    with head() as found:
        raise SystemExit(subprocess.call(sys.argv[1:], env=found))
