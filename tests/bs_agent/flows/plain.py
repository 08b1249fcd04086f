"""Processor sharing done the slow and obvious way, for checking the kernels."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Flow:
    left_mb: float
    peak_mbps: float
    arrival_s: float


@dataclass
class PlainStation:
    target_mbps: float
    time_s: float = 0
    flows: list = field(default_factory=list)
    times_s: list = field(default_factory=list)
    sums: Counter = field(default_factory=Counter)

    def serve_until(self, time_s):
        while self.flows and self.time_s < time_s:
            users = len(self.flows)
            step_s = min(time_s - self.time_s, *(flow.left_mb / flow.peak_mbps * users for flow in self.flows))
            slow = sum(flow.peak_mbps / users <= self.target_mbps for flow in self.flows)
            rates = {"user_seconds": users, "slow_user_seconds": slow, "outage_seconds": slow > 0, "busy_seconds": 1}
            self.sums.update({name: rate * step_s for name, rate in rates.items()})
            self.time_s += step_s
            for flow in self.flows:
                flow.left_mb -= step_s * flow.peak_mbps / users
            self.times_s += [self.time_s - flow.arrival_s for flow in self.flows if flow.left_mb < 1e-9]
            self.flows = [flow for flow in self.flows if flow.left_mb >= 1e-9]
        self.time_s = time_s

    def workload_s(self):
        return sum(flow.left_mb / flow.peak_mbps for flow in self.flows)
