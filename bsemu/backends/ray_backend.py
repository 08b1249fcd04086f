"""The Ray backend. Ray places and supervises the hosts; the same sockets as with ZeroMQ run inside its actors."""

import json
import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from typing import Any

import ray
from ray._private.ray_constants import DEBUG_AUTOSCALING_STATUS
from ray.autoscaler.v2.sdk import get_cluster_status
from ray.autoscaler.v2.utils import is_autoscaler_v2
from ray.experimental.internal_kv import _internal_kv_get
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from bsemu.backends.cluster import FIXED_SIZE, cluster
from bsemu.backends.job import Health, Job
from bsemu.backends.membership import Limits, Membership, Slot
from bsemu.backends.ray_pool import MAX_START_S, ActorPool
from bsemu.backends.remote import Placement, RemoteBackend, clock_socket, host_count, patience_s
from bsemu.backends.worker import Ticket, serve
from bsemu.transport.addresses import Address
from bsemu.transport.sockets import Key

MAX_REACTION_S = 15.0  # An autoscaler looks at the demand every 5 s.
MAX_GROWTH_S = 600.0
_GROWTH_POLL_S = 0.25

log = logging.getLogger("bsemu.ray")


@contextmanager
def actors(job: Job, tell: Callable[[Health], None]) -> Iterator[RemoteBackend]:
    key, limits = Key.new(), Limits(patience_s(), MAX_START_S)
    with _connected(), clock_socket(key, Address(ray.util.get_node_ip_address())) as (socket, clock):
        placement = Placement(job, host_count(job, len(_cores())))
        with closing(_Actors(clock, key, placement)) as launcher:
            yield RemoteBackend(placement, Membership(socket, placement.slots, launcher, limits), tell)


@contextmanager
def actor_pool(function: Callable[[Any], Any], jobs: int | None = None) -> Iterator[ActorPool]:
    with _connected(), closing(ActorPool(function, len(_cores()), jobs)) as pool:
        yield pool


@contextmanager
def _connected() -> Iterator[None]:
    """Ray reports a dead worker on standard output, which is kept for results."""
    with redirect_stdout(sys.stderr), cluster():
        yield


def _cores() -> list[str]:
    """The node of each core in the cluster."""
    nodes = sorted((node["NodeID"], node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"])
    cores = [node for node, count in nodes for _ in range(round(count))]
    return cores or [node for node, _ in nodes]


class HostActor:
    def serve(self, ticket: Ticket) -> None:
        serve(ticket)


class _Actors:
    def __init__(self, clock: Address, key: Key, placement: Placement) -> None:
        self._clock, self._key, self._hosts = clock, key, placement.hosts
        self._class = ray.remote(HostActor)
        self._running: dict[str, tuple[Any, Any]] = {}
        # A host claims a core if there is one for each. Otherwise they share, or most would never start.
        self._claim = int(obtain_cores(len(placement.slots)))

    def start(self, name: str, slot: Slot) -> None:
        """Hosts with consecutive numbers have neighbouring stations, so they are placed on the same node."""
        cores = _cores()
        node = cores[slot.number * len(cores) // self._hosts if slot.side == "stations" else -1]
        strategy = NodeAffinitySchedulingStrategy(node, soft=True, _spill_on_unavailable=True)
        actor = self._class.options(num_cpus=self._claim, scheduling_strategy=strategy).remote()
        self._running[name] = actor, actor.serve.remote(Ticket(self._clock, self._key, slot.side, name))

    def kill(self, name: str) -> None:
        if name in self._running:
            ray.kill(self._running.pop(name)[0])

    def ended(self) -> dict[str, str]:
        names = {call: name for name, (_, call) in self._running.items()}
        calls = ray.wait(list(names), num_returns=len(names), timeout=0)[0] if names else []
        return {names[call]: _fate(call) for call in calls}

    def close(self) -> None:
        for name in list(self._running):
            self.kill(name)


def _fate(call: Any) -> str:
    try:
        ray.get(call)
    except ray.exceptions.RayError as error:
        return f"lost its Ray actor ({str(error).strip().splitlines()[-1][:300]})"
    return "left the run"


def obtain_cores(count: int) -> bool:
    """Whether this many cores are free, once the cluster has grown as far as it will."""
    if ray.available_resources().get("CPU", 0) >= count:
        return True
    if any(FIXED_SIZE.items() <= node["Labels"].items() for node in ray.nodes()):
        return False
    log.info("asking the Ray cluster for %s free cores, and waiting if it adds nodes", count)
    with ExitStack() as stack:
        # Unlike `request_resources`, placement groups end with their job and leave other jobs' requests alone.
        # With one for each core, a cluster that cannot grow enough still grows as far as it can.
        pending = [ray.util.placement_group([{"CPU": 1}]) for _ in range(count)]
        for group in pending:
            stack.callback(ray.util.remove_placement_group, group)
        began_s = growing_s = time.monotonic()
        while pending := [group for group in pending if ray.util.placement_group_table(group)["state"] != "CREATED"]:
            now_s = time.monotonic()
            if _is_growing():
                growing_s = now_s
            if now_s - growing_s > MAX_REACTION_S or now_s - began_s > MAX_GROWTH_S:
                log.warning("the Ray cluster has %s of %s cores free, so hosts share them", count - len(pending), count)
                return False
            time.sleep(_GROWTH_POLL_S)
    return True


def _is_growing() -> bool:
    """Each of Ray's two autoscalers has its own way to report the nodes that it is starting."""
    if is_autoscaler_v2():
        status = get_cluster_status(ray.get_runtime_context().gcs_address)
        return bool(status.pending_launches or status.pending_nodes)
    report = json.loads(_internal_kv_get(DEBUG_AUTOSCALING_STATUS) or "{}").get("autoscaler_report") or {}
    return bool(report.get("pending_launches") or report.get("pending_nodes"))
