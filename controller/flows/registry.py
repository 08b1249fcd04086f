"""The centralized agents for flows."""

from bs_agent.service import Registry

POLICIES: Registry = {"global-pg": "controller.flows.global_pg:GlobalPgSettings"}
