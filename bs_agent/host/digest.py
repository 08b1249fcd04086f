"""The digest: a hash of every decision, which is the same however the run is spread out."""

import hashlib
from typing import Any

import numpy as np

from simclock.arrays import Array
from simclock.events import Event
from simclock.jit.kernel import inline
from simclock.streams import derive


@inline
def fold(digest: Any, event: Event, action: Any) -> Any:
    """A station's running hash, after one more decision."""
    return derive(digest ^ np.uint64(event["call"]), (event["time_us"] << 13) + np.int64(action) + 2)


def combine(digests: Array) -> str:
    """The run's digest, from the stations' hashes in station order."""
    return hashlib.sha256(digests.astype("<u8").tobytes()).hexdigest()[:32]
