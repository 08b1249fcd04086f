"""The centralized agents for flows."""

from bs_agent.service import Registry

POLICIES: Registry = {}
