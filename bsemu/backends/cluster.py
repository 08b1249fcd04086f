"""The Ray cluster that this process finds itself in, or else a private one that calls nobody."""

import logging
import os
import secrets
import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from bsemu import siblings
from bsemu.backends.child import ONE_THREAD, import_path, usable_cores
from simclock.errors import RunError

log = logging.getLogger("bsemu.ray")

FIXED_SIZE = {"bsemu/cluster-size": "fixed"}  # the label of a node whose cluster has no autoscaler


def quiet_environment(home: Path) -> dict[str, str]:
    """Variables under which a Ray node stays silent. `home` is a private, empty folder.

    Even with usage statistics off, a head asks the cloud providers' metadata addresses where it runs, unless its
    home folder holds a cluster configuration; and it reports that they are off, unless the report has no address.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "HOME": str(home),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"),  # noqa: PTH111
        "PYTHONPATH": import_path(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this keeps the node on loopback.
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_worker_niceness": "0",  # At Ray's usual 15, hosts starve on a busy machine and seem frozen.
        "RAY_task_events_report_interval_ms": "0",  # These three spare each actor Ray's own bookkeeping.
        "RAY_enable_metrics_collection": "0",
        "RAY_event_stats": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or _token(),
    }


def ray_folder() -> str:
    """Where a cluster's files go. The path must be short, since it holds Unix sockets; TMPDIR often is not."""
    return os.environ.get("RAY_TMPDIR", "/tmp")


@contextmanager
def cluster() -> Iterator[None]:
    """Be connected to Ray. A connection that the caller has made is used, and left open."""
    import ray

    if ray.is_initialized():
        yield
        return
    address = os.environ.get("RAY_ADDRESS") or "local"
    with ExitStack() as stack:
        if address == "local":
            log.info("starting a private Ray cluster")
            home = tempfile.TemporaryDirectory(prefix="ray-", dir=ray_folder(), ignore_cleanup_errors=True)
            stack.enter_context(home)
            stack.callback(ray.shutdown)
            _start_private(Path(home.name))
        else:
            stack.callback(ray.shutdown)
            _init(address)
        yield


def _start_private(home: Path) -> None:
    from ray._private import ray_constants

    # Ray read these two variables when it was imported.
    constants = {"ENABLE_RAY_CLUSTER": False, "RAY_ENABLE_UV_RUN_RUNTIME_ENV": False}
    variables = {**ONE_THREAD, **os.environ, **quiet_environment(home)}
    with _changed(os.environ, variables), _changed(vars(ray_constants), constants):
        _init("local", include_dashboard=False, num_cpus=usable_cores(), labels=FIXED_SIZE, _temp_dir=str(home))


@contextmanager
def _changed(mapping: MutableMapping[str, Any], changes: Mapping[str, Any]) -> Iterator[None]:
    """Afterwards the mapping is as it was, without what Ray has added to it either."""
    before = dict(mapping)
    mapping.update(changes)
    try:
        yield
    finally:
        for name in mapping.keys() - before.keys():
            del mapping[name]
        mapping.update(before)


def _init(address: str, **options: object) -> None:
    import ray

    class JobConfig(ray.job_config.JobConfig):
        def _serialize(self) -> bytes:
            """Ray puts the working folder and the script's first on each worker's import path.

            Their files would hide modules that this process uses, so keep only a folder that bsemu itself came from.
            """
            folders = self._py_driver_sys_path
            folders[:] = [folder for folder in folders if Path(folder).resolve() == siblings.FOLDER]
            return super()._serialize()

    if "://" not in address:  # Ray Client passes no folders on.
        options["job_config"] = JobConfig()
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        # Ray would copy the actors' output to standard output, which is kept for results.
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except Exception as error:
        raise RunError(f"cannot use the Ray cluster {address!r}: {error}") from error
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray has put its own in.


@cache
def _token() -> str:
    """One for the life of this process, because Ray keeps the first that it sees."""
    return secrets.token_hex(32)
