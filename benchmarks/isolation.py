"""Checks in network namespaces of their own, which have no route to anywhere else. Linux only.

python -m benchmarks.isolation quiet       # under strace, no backend tries any address but loopback
python -m benchmarks.isolation services    # a clock, stations and a controller in three namespaces
python -m benchmarks.isolation ray         # a Ray cluster of two nodes, through `ray job submit`

They need util-linux, iproute2 and strace.
"""

import ipaddress
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from deploy.ray.local_cluster import head, node
from tests.bsemu.backends.processes import ROOT, bsemu, ending, hosts_under, result, until

HERE = "10.99.0.1"
SCENARIO = ["--set", "duration=30min", "--controller", "aa-vnet", "--json"]
STRACE = ["strace", "-f", "--seccomp-bpf", "-qq", "-s", "0", "-e", "trace=bind,connect,sendto,sendmsg,sendmmsg"]


def ip(words: str, before: tuple[str, ...] = ()) -> None:
    subprocess.run([*before, "ip", *words.split()], check=True)


def namespace_of(pid: int) -> Path:
    return Path(f"/proc/{pid}/ns/net").readlink()


@contextmanager
def machine(number: int) -> Iterator[tuple[str, ...]]:
    """A namespace at 10.99.0.NUMBER on the bridge. Gives the words that run a command in it."""
    with subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE) as holder:
        until(lambda: namespace_of(holder.pid) != namespace_of(os.getpid()))
        inside = ("nsenter", f"--net=/proc/{holder.pid}/ns/net")
        ip(f"link add port{number} type veth peer name eth0 netns {holder.pid}")
        ip(f"link set port{number} master switch up")
        for words in ("link set lo up", f"address add 10.99.0.{number}/24 dev eth0", "link set eth0 up"):
            ip(words, inside)
        try:
            yield inside
        finally:
            holder.kill()


def local_digests() -> tuple[str, str]:
    with bsemu("run", *SCENARIO) as run:
        return digests(result(run))


def digests(ran: dict) -> tuple[str, str]:
    return ran["digest"], ran["controller"]["digest"]


def addresses_tried(*arguments: str) -> tuple[set[str], int]:
    with tempfile.NamedTemporaryFile("r") as log:
        with bsemu(*arguments, before=[*STRACE, "-o", log.name]) as run:
            run.communicate()
        found = re.findall(r'inet_addr\("(.*?)"|inet_pton\(AF_INET6, "(.*?)"', log.read())
    return {(old or new).removeprefix("::ffff:") for old, new in found}, run.returncode


def quiet() -> None:
    """Each default run is cut to ten simulated minutes, which changes nothing that it does on the network."""
    for backend in ("local", "zmq", "ray"):
        tried, status = addresses_tried("run", "--set", "duration=10min", "--backend", backend, *sys.argv[2:])
        print(f"{backend}: {sorted(tried) or 'no address'}", flush=True)
        assert status == 0
        assert all(ipaddress.ip_address(address).is_loopback for address in tried)
    with tempfile.TemporaryDirectory() as folder:
        tried, _ = addresses_tried("clock", "--clock", HERE, "--key-file", f"{folder}/key", "--deadline", "1s")
    print(f"as a control, a clock that is told to listen on {HERE}: {sorted(tried)}")
    assert HERE in tried


def services() -> None:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        second, third = stack.enter_context(machine(2)), stack.enter_context(machine(3))
        meeting = ["--clock", HERE, "--key-file", f"{folder}/key"]
        places = [("station", ()), ("station", second), ("station", third), ("controller", third)]
        hosts = [stack.enter_context(bsemu(role, *meeting, before=inside)) for role, inside in places]
        with bsemu("clock", *meeting, "--hosts", 3, *SCENARIO) as clock:
            found = digests(result(clock))
        assert [ending(host)[0] for host in hosts] == [0] * len(hosts)
    assert found == local_digests()
    print(f"services in three namespaces gave the local digests: {found}")


def ray() -> None:
    with ExitStack() as stack:
        out = Path(stack.enter_context(tempfile.TemporaryDirectory()), "out")
        inside = stack.enter_context(machine(2))
        found = stack.enter_context(head("--num-cpus=1", address=HERE))
        worker = [f"--address={found['RAY_ADDRESS']}", "--node-ip-address=10.99.0.2", "--num-cpus=1"]
        stack.enter_context(node(found, *worker, before=inside))
        count = "import ray; ray.init(logging_level='error'); print(len(ray.nodes()))"
        until(lambda: subprocess.check_output(["python", "-c", count], env=found).split()[-1] == b"2")
        run = [
            "python",
            "-m",
            "bsemu",
            "run",
            "--backend",
            "ray",
            "--hosts",
            "2",
            "--out",
            out,
            "--no-report",
            *SCENARIO[:-1],
        ]
        job = subprocess.Popen(["ray", "job", "submit", "--working-dir", ".", "--", *run], env=found, cwd=ROOT)
        namespaces = set()

        def has_ended() -> bool:
            with suppress(OSError):
                namespaces.update(namespace_of(host.pid) for host in hosts_under(psutil.Process()))
            return job.poll() is not None

        until(has_ended, seconds=900, pause_s=0.5)
        assert job.returncode == 0
        with bsemu("resume", out, "--json") as finished:
            assert digests(result(finished)) == local_digests()
    assert len(namespaces) == 2, namespaces
    print("actors on two nodes in two namespaces gave the local digests")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (quiet, services, ray)}
    if len(sys.argv) < 2 or sys.argv[1] not in checks:
        raise SystemExit(__doc__)
    if not os.environ.get("BSEMU_ISOLATED"):
        again = [sys.executable, "-m", "benchmarks.isolation", *sys.argv[1:]]
        as_root = ["--map-root-user"] if os.geteuid() else []
        os.execvpe("unshare", ["unshare", "--net", *as_root, *again], {**os.environ, "BSEMU_ISOLATED": "1"})
    for command in ("link set lo up", "link add switch type bridge", f"address add {HERE}/24 dev switch"):
        ip(command)
    ip("link set switch up")
    checks[sys.argv[1]]()
