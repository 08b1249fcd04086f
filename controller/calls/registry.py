"""The centralized agents for calls."""

from bs_agent.service import Registry

POLICIES: Registry = {
    "aa-vnet": "controller.calls.vnet:AaVnetSettings",
}
