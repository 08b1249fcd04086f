"""The stations' own policies for flows."""

from bs_agent.service import Registry

POLICIES: Registry = {
    "local-pg": "bs_agent.flows.policies.local_pg.policy:LocalPgSettings",
    "shortest-queue": "bs_agent.flows.policies.shortest_queue:ShortestQueueSettings",
    "smallest-workload": "bs_agent.flows.policies.smallest_workload:SmallestWorkloadSettings",
    "best-data-rate": "bs_agent.flows.policies.best_data_rate:BestDataRateSettings",
    "best-peak-rate": "bs_agent.flows.policies.best_peak_rate:BestPeakRateSettings",
    "*.py": "bs_agent.flows.policies.user:UserSettings",
}
