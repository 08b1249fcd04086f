"""What is measured of calls."""

from collections.abc import Callable

from bs_agent.backhaul.metrics import STALE_VIEW_METRICS
from bs_agent.calls.backhaul.setups import BOUNDS_S
from bs_agent.metrics import TRAFFIC_READINGS, Metric, Reading, Span, ratio

READINGS = (
    *TRAFFIC_READINGS,
    Reading("new_calls", "counter", "New calls offered."),
    Reading("new_calls_blocked", "counter", "New calls blocked."),
    Reading("handoffs", "counter", "Calls handed in from an adjacent station."),
    Reading("handoffs_blocked", "counter", "Calls handed in and blocked."),
    Reading("calls_dropped", "counter", "Calls in progress that were cut off."),
    Reading("moves", "counter", "Calls moved to another channel."),
    Reading("reuse_violations", "counter", "Channels taken while an interferer held them."),
    Reading("channels_in_use", "gauge", "Channels held."),
    Reading("channels_eligible", "gauge", "Channels that neither the station nor an interferer holds."),
)

BACKHAUL_READINGS = (
    Reading("setup_seconds", "histogram", "How long calls waited for their channel.", bounds=BOUNDS_S),
    Reading("setup_seconds_sum", "counter", "The sum of those waits."),
    Reading("claims", "counter", "Channels claimed."),
    Reading("claims_refused", "counter", "Claims that an interferer refused."),
    Reading("claims_timed_out", "counter", "Claims, or questions to the controller, unanswered at the set-up limit."),
)


_FAILURES = ("new_calls_blocked", "handoffs_blocked", "calls_dropped")


def _setup_percentile(span: Span) -> float | None:
    """The upper bound of the bin that holds the 99th percentile. The last bin has none."""
    if not span.total("setup_seconds"):
        return None
    counts = span.readings["setup_seconds"].reshape(-1, len(BOUNDS_S)).sum(axis=0).cumsum()
    return BOUNDS_S[counts.searchsorted(0.99 * counts[-1])]


def _if_taken(name: str) -> Callable[[Span], float | None]:
    return lambda span: span.total(name) if name in span.readings else None


def _share(part: str, whole: str) -> Callable[[Span], float | None]:
    return lambda span: ratio(span.total(part), span.total(whole))


def _per_call(*names: str) -> Callable[[Span], float | None]:
    return lambda span: ratio(span.total(*names), span.total("new_calls", "handoffs"))


def _sum(*names: str) -> Callable[[Span], float]:
    return lambda span: span.total(*names)


METRICS = (
    Metric("failed_total", "Blocked or dropped", "fraction", _per_call(*_FAILURES), True, only_with_drops=True),
    Metric("blocking_total", "Blocked, total", "fraction", _per_call("new_calls_blocked", "handoffs_blocked"), True),
    Metric("blocking_new", "Blocked, new", "fraction", _share("new_calls_blocked", "new_calls"), True),
    Metric("blocking_handoff", "Blocked, hand-offs", "fraction", _share("handoffs_blocked", "handoffs"), True),
    Metric("moves_per_call", "Moves per call", "number", _per_call("moves"), True),
    Metric("reuse_violations", "Reuse violations", "count", _sum("reuse_violations"), True),
    Metric("calls_offered", "Calls offered", "count", _sum("new_calls", "handoffs")),
    Metric("calls_dropped", "Calls dropped", "count", _sum("calls_dropped")),
    Metric("messages_per_call", "Messages per call", "number", _per_call("reports")),
    Metric("bytes_per_call", "Bytes per call", "number", _per_call("report_bytes")),
    Metric("setup_time_s", "Set-up time", "seconds", _share("setup_seconds_sum", "setup_seconds")),
    Metric("setup_time_p99_s", "Set-up time, 99%", "seconds", _setup_percentile),
    Metric("claims_refused", "Claims refused", "count", _if_taken("claims_refused")),
    Metric("claims_timed_out", "Claims timed out", "count", _if_taken("claims_timed_out")),
    *STALE_VIEW_METRICS,
)
