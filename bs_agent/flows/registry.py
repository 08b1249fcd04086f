"""The stations' own policies for flows."""

from bs_agent.service import Registry

POLICIES: Registry = {
    "local-pg": "bs_agent.flows.policies.local_pg.policy:LocalPgSettings",
    "shortest-queue": "bs_agent.flows.policies.heuristics:ShortestQueueSettings",
    "smallest-workload": "bs_agent.flows.policies.heuristics:SmallestWorkloadSettings",
    "best-data-rate": "bs_agent.flows.policies.heuristics:BestDataRateSettings",
    "best-peak-rate": "bs_agent.flows.policies.heuristics:BestPeakRateSettings",
    "*.py": "bs_agent.flows.policies.user:UserSettings",
}
