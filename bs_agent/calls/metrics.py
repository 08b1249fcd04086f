"""What is measured of calls."""

from bs_agent.calls.backhaul.setups import BOUNDS_S
from bs_agent.calls.meter import SINR_BOUNDS_DB
from bs_agent.metrics import (
    COMMON_READINGS,
    STALE_VIEW_METRICS,
    Compute,
    Metric,
    Reading,
    Span,
    per_hour,
    share,
    sum_of,
)

READINGS = (
    *COMMON_READINGS,
    Reading("new_calls", "counter", "New calls offered."),
    Reading("new_calls_blocked", "counter", "New calls blocked."),
    Reading("handoffs", "counter", "Calls handed in from an adjacent station."),
    Reading("handoffs_blocked", "counter", "Calls handed in and blocked."),
    Reading("ping_pongs", "counter", "Recorded calls handed back to the station that they had just left."),
    Reading("calls_passed", "counter", "Shared calls that went to their second station, where they count as offered."),
    Reading("calls_dropped", "counter", "Calls in progress that were cut off."),
    Reading("moves", "counter", "Calls moved to another channel."),
    Reading("cost", "counter", "Blocked calls, dropped calls and moves, each at its cost in the objective."),
    Reading("reuse_violations", "counter", "Breaches of the interference rule or of a separation."),
    Reading("channels_in_use", "gauge", "Channels held."),
    Reading("channels_eligible", "gauge", "Channels from which no call bars the station."),
)

BACKHAUL_READINGS = (
    Reading("setup_seconds", "histogram", "How long calls waited for their channel.", bounds=BOUNDS_S),
    Reading("setup_seconds_sum", "counter", "The sum of those waits."),
    Reading("claims", "counter", "Channels claimed."),
    Reading("claims_refused", "counter", "Claims that an interferer refused."),
    Reading("claims_timed_out", "counter", "Claims, or questions to the controller, unanswered at the set-up limit."),
)

RADIO_READINGS = (
    Reading("sinr_db", "histogram", "The SINR of calls as they started.", bounds=SINR_BOUNDS_DB),
    Reading("calls_below_threshold", "counter", "Calls that started under the threshold."),
)


_OFFERED, _BLOCKED = "new_calls handoffs", "new_calls_blocked handoffs_blocked"


def _setup_percentile(span: Span) -> float | None:
    """The upper bound of the bin that holds the 99th percentile. The last bin has none."""
    return BOUNDS_S[span.percentile_bin("setup_seconds", 0.99)[0]] if span.total("setup_seconds") else None


def _sinr_percentile(fraction: float) -> Compute:
    """Interpolated within a bin of 1 dB. The first and the last bin have no width, and give no value."""

    def compute(span: Span) -> float | None:
        if not span.total("sinr_db"):
            return None
        place, counts = span.percentile_bin("sinr_db", fraction)
        if not 0 < place < len(counts) - 1:
            return None
        return SINR_BOUNDS_DB[place] - (counts[place] - fraction * counts[-1]) / (counts[place] - counts[place - 1])

    return compute


def _if_taken(name: str) -> Compute:
    return lambda span: span.total(name) if name in span.readings else None


METRICS = (
    Metric("cost_per_call", "Cost per call", "number", share("cost", "new_calls"), True, shown_if="has_objective"),
    Metric(
        "failed_total",
        "Blocked or dropped",
        "fraction",
        share(f"{_BLOCKED} calls_dropped", _OFFERED),
        True,
        shown_if="may_drop",
    ),
    _blocking := Metric("blocking_total", "Blocked, total", "fraction", share(_BLOCKED, _OFFERED), True),
    _blocking.of_busy_hour("blocking_busy_hour", "Blocked, busy hour"),
    Metric("blocking_new", "Blocked, new", "fraction", share("new_calls_blocked", "new_calls"), True),
    Metric("blocking_handoff", "Blocked, hand-offs", "fraction", share("handoffs_blocked", "handoffs"), True),
    Metric(
        "failed_per_call",
        "Calls that fail",
        "fraction",
        share(f"{_BLOCKED} calls_dropped", "new_calls"),
        True,
        "moves_users",
    ),
    Metric("handoffs_per_call", "Hand-offs per call", "number", share("handoffs", "new_calls"), True, "moves_users"),
    Metric(
        "calls_passed",
        "Calls at their second station",
        "fraction",
        share("calls_passed", "new_calls"),
        shown_if="shares_calls",
    ),
    Metric("ping_pongs", "Ping-pongs", "count", sum_of("ping_pongs"), shown_if="is_recorded"),
    Metric("moves_per_call", "Moves per call", "number", share("moves", _OFFERED), True),
    Metric(
        "below_threshold",
        "Under the SINR threshold",
        "fraction",
        share("calls_below_threshold", "sinr_db"),
        True,
        "has_radio",
    ),
    Metric("sinr_p5_db", "SINR, 5%", "decibels", _sinr_percentile(0.05), True, "has_radio"),
    Metric("sinr_p50_db", "SINR, median", "decibels", _sinr_percentile(0.5), shown_if="has_radio"),
    Metric("reuse_violations", "Reuse violations", "count", sum_of("reuse_violations"), True),
    Metric("calls_offered", "Calls and hand-offs offered", "count", sum_of("new_calls", "handoffs")),
    Metric("calls_dropped", "Calls dropped", "count", sum_of("calls_dropped")),
    Metric("messages_per_call", "Messages per call", "number", share("reports", _OFFERED)),
    Metric("bytes_per_call", "Bytes per call", "number", share("report_bytes", _OFFERED)),
    Metric("setup_time_s", "Set-up time", "seconds", share("setup_seconds_sum", "setup_seconds")),
    Metric("setup_time_p99_s", "Set-up time, 99%", "seconds", _setup_percentile),
    Metric("claims_refused", "Claims refused", "count", _if_taken("claims_refused")),
    Metric("claims_timed_out", "Claims timed out", "count", _if_taken("claims_timed_out")),
    *STALE_VIEW_METRICS,
)

_lost = Metric("calls_lost_per_hour", "Calls lost per hour", "number", per_hour(*_BLOCKED.split(), "calls_dropped"))
OUTAGE_COSTS = (_lost, _lost.of_busy_hour("calls_lost_in_busy_hour", "Calls lost in the busy hour"))
