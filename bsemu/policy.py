"""What a station policy of your own imports. docs/own-policy.md is the manual."""

from pathlib import Path
from typing import Any, TypeVar

from bs_agent.calls.policies.local_pg.features import FEATURES
from bs_agent.calls.policies.local_pg.sinr_features import SINR_FEATURES
from bs_agent.calls.policies.user import CallView
from bs_agent.calls.spectrum import NO_CHANNEL
from bs_agent.flows.policies.user import FlowView
from bs_agent.flows.policy import KEEP, PASS
from bs_agent.learning.weights import read_weights
from bs_agent.plugins import serialization
from bs_agent.plugins.learned import mean_row
from bs_agent.plugins.source import COMPILED
from simclock.errors import InputError

__all__ = ["BLOCK", "FEATURES", "HERE", "SINR_FEATURES", "THERE", "CallView", "FlowView", "compiled", "load_weights"]

BLOCK = NO_CHANNEL  # what `choose_take` returns to refuse a call
HERE, THERE = KEEP, PASS  # the two stations of a shared zone or call: the one that decides, and the other

Policy = TypeVar("Policy", bound=type)


def compiled(policy: Policy) -> Policy:
    """Have the class's methods compiled into the event loop. It stays an ordinary class."""
    setattr(policy, COMPILED, True)
    return policy


def load_weights(policy: Any, file: str | Path, station: str | None = None) -> None:
    """Give an instance of your learner one station's saved weights, or else the mean of all."""
    try:
        saved = read_weights(Path(file), None)
        if saved.weights.dtype != "uint8":
            raise InputError(f"it holds weights for {saved.family}, and not for a class of your own")
        if station is not None and station not in saved.ids:
            raise InputError(f"it has no station {station!r}")
    except InputError as error:
        raise InputError(f"cannot use {file}: {error}") from None
    rows = saved.weights if station is None else saved.weights[saved.ids == station]
    serialization.load(policy, serialization.as_rows([mean_row(rows)])[0])
