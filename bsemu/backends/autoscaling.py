"""Ask a Ray cluster for cores, and wait while its autoscaler adds nodes."""

import json
import logging
import time
from contextlib import ExitStack

import ray
from ray._private.ray_constants import DEBUG_AUTOSCALING_STATUS
from ray.autoscaler.v2.sdk import get_cluster_status
from ray.autoscaler.v2.utils import is_autoscaler_v2
from ray.experimental.internal_kv import _internal_kv_get

from bsemu.backends.cluster import FIXED_SIZE

log = logging.getLogger("bsemu.ray")

MAX_REACTION_S = 15.0  # An autoscaler looks at the demand every 5 s.
MAX_GROWTH_S = 600.0
_POLL_S = 0.25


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
            time.sleep(_POLL_S)
    return True


def _is_growing() -> bool:
    """Each of Ray's two autoscalers has its own way to report the nodes that it is starting."""
    if is_autoscaler_v2():
        status = get_cluster_status(ray.get_runtime_context().gcs_address)
        return bool(status.pending_launches or status.pending_nodes)
    report = json.loads(_internal_kv_get(DEBUG_AUTOSCALING_STATUS) or "{}").get("autoscaler_report") or {}
    return bool(report.get("pending_launches") or report.get("pending_nodes"))
