"""What a station policy of your own imports. docs/own-policy.md is the manual."""

from typing import TypeVar

from bs_agent.calls.policies.local_pg.features import FEATURES
from bs_agent.calls.policies.local_pg.sinr_features import SINR_FEATURES
from bs_agent.calls.policies.user import CallView
from bs_agent.calls.spectrum import NO_CHANNEL
from bs_agent.flows.policies.user import FlowView
from bs_agent.flows.policy import KEEP, PASS
from bs_agent.plugins.source import COMPILED

__all__ = ["BLOCK", "FEATURES", "HERE", "SINR_FEATURES", "THERE", "CallView", "FlowView", "compiled"]

BLOCK = NO_CHANNEL  # what `choose_take` returns to refuse a call
HERE, THERE = KEEP, PASS  # the two stations of a shared zone or call: the one that decides, and the other

Policy = TypeVar("Policy", bound=type)


def compiled(policy: Policy) -> Policy:
    """Have the class's methods compiled into the event loop. It stays an ordinary class."""
    setattr(policy, COMPILED, True)
    return policy
