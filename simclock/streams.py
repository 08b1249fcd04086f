"""Counter-based random numbers: each is a hash of what it is for, so the order of drawing changes none."""

from typing import Any

import numpy as np

from simclock.jit.kernel import inline
from simclock.jit.maths import log

# What a stream is for. Under one seed the streams are independent.
TRAFFIC, CHOICES, LOSSES = 1, 2, 3

# A uniform draw has 32 bits, so an exponential one is never more than this many times its mean.
LONGEST_EXPONENTIAL = 23

Key = Any  # uint64


@inline
def derive(key: Key, number: Any) -> Key:
    """The key for one of many things under a key: one step of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = np.uint64(key) + (np.uint64(number) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def stream(seed: int, purpose: int) -> Key:
    with np.errstate(over="ignore"):
        return derive(derive(0, seed % 2**64), purpose)


@inline
def uniform(key: Key, draw: Any) -> Any:
    """The key's draw of this number, strictly between 0 and 1."""
    return (np.int64(derive(key, draw) >> np.uint64(32)) + 0.5) * 2.0**-32


@inline
def exponential(key: Key, draw: Any) -> Any:
    return -log(uniform(key, draw))


@inline
def one_of(count: Any, key: Key, draw: Any) -> Any:
    """A whole number from 0 up to but not including `count`."""
    return np.int64(uniform(key, draw) * count)
