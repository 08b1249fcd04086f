"""A host that someone else has started, perhaps before the clock, its name or its key file exist."""

import logging
import os
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from bsemu.backends.interrupt import Interrupts
from bsemu.backends.job import Side
from bsemu.backends.worker import Ticket, serve
from bsemu.transport.addresses import Address, own_address_towards
from bsemu.transport.keys import read_key
from simclock.errors import RunError
from simclock.settings import SECOND_US

log = logging.getLogger("bsemu.host")

Found = TypeVar("Found")

_RETRY_S = 0.25


def join(
    side: Side, key_file: Path, clock: str, address: str | None, deadline_us: int, health_file: Path | None
) -> None:
    """Serve the clock until its run has finished."""
    deadline_s = deadline_us / SECOND_US
    clock_address, given = Address.parse(clock), Address.parse(address, default_port=0) if address else None
    with Interrupts().caught():
        _wait_for(f"the key file {key_file}", key_file.stat, deadline_s)
        key = read_key(key_file)
        own = given or _wait_for(f"the clock at {clock}", lambda: own_address_towards(clock_address), deadline_s)
        log.info("joining the clock at %s", clock_address)
        name = f"process {os.getpid()} on {socket.gethostname()}"
        serve(Ticket(clock_address, key, side, name, own, deadline_s, health_file))


def _wait_for(what: str, find: Callable[[], Found], deadline_s: float) -> Found:
    until_s, announced = time.monotonic() + deadline_s, False
    while True:
        try:
            return find()
        except OSError as error:
            if time.monotonic() >= until_s:
                raise RunError(f"waited {deadline_s:g} s in vain for {what}: {error.strerror}") from None
        if not announced:
            log.info("waiting for %s", what)
            announced = True
        time.sleep(_RETRY_S)
