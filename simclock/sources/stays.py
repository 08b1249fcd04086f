"""The calls of users whose stays at stations are known: each user places them as a Poisson stream."""

import numpy as np

from simclock.arrays import Array, spans
from simclock.jit.kernel import kernel
from simclock.sources.legs import link_legs
from simclock.sources.recorded import LEG
from simclock.streams import TRAFFIC, Key, derive, exponential, stream

# A user's stays lie together, in order.
STAY = np.dtype(
    [
        ("start_us", np.int64),
        ("end_us", np.int64),
        ("user", np.uint64),  # a hash of its ID
        ("station", np.int32),
        ("goes_on", np.int32),  # whether a call can be handed here from the stay before
    ]
)
_CALL = np.dtype([(name, np.int64) for name in ("start_us", "end_us", "first_stay", "stays")])


def calls_in(stays: Array, seed: int, mean_gap_us: float, mean_us: int, ping_pong_us: int) -> Array:
    """Their legs, in the order of their start. A call ends early if its user leaves the area or jumps."""
    key = stream(seed, TRAFFIC)
    calls = np.zeros(_place_calls(stays, key, mean_gap_us, mean_us, np.zeros(0, _CALL)), _CALL)
    _place_calls(stays, key, mean_gap_us, mean_us, calls)
    of_call, visited = calls.repeat(calls["stays"]), spans(calls["first_stay"], calls["stays"])
    legs = np.zeros(len(visited), LEG)
    legs["start_us"] = np.maximum(of_call["start_us"], stays["start_us"][visited])
    legs["end_us"], legs["station"] = np.minimum(of_call["end_us"], stays["end_us"][visited]), stays["station"][visited]
    link_legs(legs, visited > of_call["first_stay"], stays["user"][visited], ping_pong_us)
    return legs[np.argsort(legs["start_us"], kind="stable")]


@kernel
def _place_calls(stays: Array, seed_key: Key, mean_gap_us: float, mean_us: int, calls: Array) -> int:
    """Return how many there are, and list as many as there is room for.

    A user's draws do not depend on its stays, so other hand-over rules meet the same calls.
    """
    count, number, time_us = 0, 0, 0
    for place in range(len(stays)):
        stay = stays[place]
        user_key = derive(seed_key, stay["user"])
        if place == 0 or stay["user"] != stays[place - 1]["user"]:
            number, time_us = 0, stay["start_us"] + np.int64(exponential(user_key, -1) * mean_gap_us)
        while time_us < stay["end_us"]:
            key = derive(user_key, number)
            end_us, last = time_us + 1 + np.int64(exponential(key, 1) * mean_us), place
            while last + 1 < len(stays) and stays[last + 1]["goes_on"] and stays[last + 1]["start_us"] < end_us:
                last += 1
            if time_us >= stay["start_us"]:
                if count < len(calls):
                    call = calls[count]
                    call["start_us"], call["end_us"] = time_us, end_us
                    call["first_stay"], call["stays"] = place, last - place + 1
                count += 1
            number, time_us = number + 1, time_us + 1 + int(exponential(key, 0) * mean_gap_us)
    return count
