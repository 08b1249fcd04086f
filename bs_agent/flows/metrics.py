"""What is measured of flows."""

import math
from typing import Any

import numpy as np

from bs_agent.flows.overload import is_overloaded, is_unstable
from bs_agent.metrics import (
    COMMON_READINGS,
    STALE_VIEW_METRICS,
    Compute,
    Metric,
    Reading,
    Span,
    per_hour,
    ratio,
    share,
    sum_of,
)
from simclock.jit.kernel import inline

# From a millisecond to four hours, by 1, 1.5, 2, 3, 4, 6: a number's leading bits are then its bin.
TIME_BOUNDS_S = (*(step * 2.0**power for power in range(-10, 14) for step in (1, 1.5)), 2.0**14, math.inf)
_LAST_BIN = len(TIME_BOUNDS_S) - 1
_BITS_BELOW_FIRST_BOUND = int(np.float64(TIME_BOUNDS_S[0]).view(np.int64) >> 51) - 1


@inline
def time_bin(time_s: Any) -> Any:
    leading_bits: Any = (np.float64(time_s).view(np.int64) - 1) >> 51
    return np.uint64(min(max(leading_bits - _BITS_BELOW_FIRST_BOUND, 0), _LAST_BIN))


READINGS = (
    *COMMON_READINGS,
    Reading("flows_admitted", "counter", "Flows that the station began to serve."),
    Reading("flows_shared", "counter", "Those of them that came from shared zones."),
    Reading("flows_finished", "counter", "Flows served to their end."),
    Reading("flows_blocked", "counter", "Flows refused because no station that could serve them was up."),
    Reading("flows_dropped", "counter", "Flows in progress when the station went down."),
    Reading("transfer_time_seconds_sum", "counter", "The sum of finished flows' transfer times."),
    Reading("transfer_time_seconds", "histogram", "Finished flows' transfer times.", bounds=TIME_BOUNDS_S),
    Reading("user_seconds", "counter", "The number of users, integrated over time."),
    Reading("slow_user_seconds", "counter", "The same for users at or below the target rate."),
    Reading("outage_seconds", "counter", "Time with at least one user at or below the target rate."),
    Reading("busy_seconds", "counter", "Time with at least one user."),
    Reading("down_seconds", "counter", "Time for which the station was down."),
    Reading("overloads_dropped", "counter", "How often the station went down while it was overloaded."),
    Reading("airtime_seconds", "counter", "The time that admitted flows need at their peak rates."),
    Reading("expected_airtime_seconds", "counter", "The same if each had the mean size."),
    Reading("expected_airtime_square_seconds", "counter", "The sum of the squares of those times."),
    Reading("users", "gauge", "Flows in progress."),
    Reading("backlog_seconds", "gauge", "The airtime that they still need."),
    Reading("overloaded", "gauge", "1 if it is offered too much, or its backlog has grown beyond chance."),
)


def _if_stable(compute: Compute) -> Compute:
    """Under overload, transfer times grow with the length of the run, and the slowest flows never count."""
    return lambda span: None if is_overloaded(span) else compute(span)


def _per_station_second(name: str) -> Compute:
    return lambda span: ratio(span.total(name), span.seconds * len(span.readings[name]))


def _highest_load(span: Span) -> float | None:
    return ratio(float(span.readings["airtime_seconds"].max()), span.seconds)


def _percentile(fraction: float) -> Compute:
    def compute(span: Span) -> float | None:
        place, counts = span.percentile_bin("transfer_time_seconds", fraction)
        if not 0 < place < _LAST_BIN:
            return None
        # The share of flows that take longer falls about exponentially within a bin.
        before, after = (counts[-1] - count + 0.5 for count in counts[place - 1 : place + 1])
        part = math.log(before / (counts[-1] - fraction * counts[-1] + 0.5)) / math.log(before / after)
        return TIME_BOUNDS_S[place - 1] + part * (TIME_BOUNDS_S[place] - TIME_BOUNDS_S[place - 1])

    return _if_stable(compute)


_OFFERED = "flows_admitted flows_blocked"
_transfer_time = _if_stable(share("transfer_time_seconds_sum", "flows_finished"))

METRICS = (
    _mean_time := Metric("transfer_time_s", "Transfer time", "seconds", _transfer_time, True),
    Metric(
        "failed_total",
        "Blocked or dropped",
        "fraction",
        share("flows_blocked flows_dropped", _OFFERED),
        True,
        shown_if="may_drop",
    ),
    _mean_time.of_busy_hour("transfer_time_busy_hour_s", "Transfer time, busy hour"),
    Metric("transfer_time_p50_s", "Transfer time, median", "seconds", _percentile(0.5)),
    Metric("transfer_time_p95_s", "Transfer time, 95th percentile", "seconds", _percentile(0.95), True),
    Metric("transfer_time_p99_s", "Transfer time, 99th percentile", "seconds", _percentile(0.99)),
    Metric("outage", "Users in outage", "fraction", share("slow_user_seconds", "user_seconds"), True),
    Metric("station_outage", "Time with a user in outage", "fraction", _per_station_second("outage_seconds")),
    Metric("load", "Load", "fraction", _per_station_second("airtime_seconds")),
    Metric("load_highest", "Highest load", "fraction", _highest_load, True, is_extreme=True),
    Metric("unstable", "Unstable", "flag", is_unstable, True),
    Metric("mean_users", "Users per station", "number", _if_stable(_per_station_second("user_seconds"))),
    Metric("flows_offered", "Flows offered", "count", sum_of("flows_admitted", "flows_blocked")),
    Metric("flows_lost", "Flows blocked or dropped", "count", sum_of("flows_blocked", "flows_dropped")),
    Metric("messages_per_flow", "Messages per flow", "number", share("reports", _OFFERED)),
    Metric("bytes_per_flow", "Bytes per flow", "number", share("report_bytes", _OFFERED)),
    *STALE_VIEW_METRICS,
)

OUTAGE_COSTS = (
    Metric("flows_lost_per_hour", "Flows lost per hour", "number", per_hour("flows_blocked", "flows_dropped")),
    Metric("stations_overloaded", "Stations overloaded", "number", is_overloaded),
    Metric("waiting_s_per_hour", "Users' waiting per hour", "seconds", _if_stable(per_hour("user_seconds"))),
)
