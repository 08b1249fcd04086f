"""The dashboards for calls."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from deploy.grafana.source.boards import board
from deploy.grafana.source.panels import (
    SHARE,
    SHARE_SCALE,
    alarm,
    down_stations,
    figure,
    gap,
    lines,
    needing,
    policies,
    ranking,
    station_map,
    strands,
)
from deploy.grafana.source.queries import (
    CONTROLLER,
    STATIONS,
    blocking,
    mean,
    offered,
    per_station,
    quantile,
    rate,
    simulated,
)

_BOTH = "calls and a controller"
_SO_FAR = "Since the warm-up, as in the results."


def comparison() -> Dashboard:
    def blocked(side: str) -> str:
        return f"sum(bsemu_new_calls_blocked_total{side} + bsemu_handoffs_blocked_total{side})"

    saved = "Calls that the controller has blocked, less those that the stations have. Rising, the stations win."
    kinds = {
        "{{side}}, new calls": f"{rate('new_calls_blocked')} / {rate('new_calls')}",
        "{{side}}, hand-offs": f"{rate('handoffs_blocked')} / {rate('handoffs')}",
    }
    difference = f"{blocked(CONTROLLER)} - {blocked(STATIONS)}"
    channels = {"{{side}}, in use": "bsemu_channels_in_use", "{{side}}, eligible": "bsemu_channels_eligible"}
    return board(
        "comparison",
        "Distributed against centralized",
        [
            [
                (policies(), 4),
                figure("Calls blocked", "bsemu_result_blocking_total_ratio", SHARE, _SO_FAR),
                figure("Hand-offs blocked", "bsemu_result_blocking_handoff_ratio", SHARE, _SO_FAR),
                (figure("Simulated time", {"time": "bsemu_simulated_seconds_total"}, "dtdhms"), 4),
                (alarm("Reuse violations", "sum(bsemu_reuse_violations_total)"), 4),
            ],
            [
                (lines("Blocking", blocking(), SHARE, "Both sides are offered the same calls.").height(12), 16),
                station_map("Blocking by station", blocking("station_", STATIONS), SHARE, SHARE_SCALE),
            ],
            [
                needing(_BOTH, gap("Calls saved by the stations", difference, "short", saved)),
                lines("Blocking by kind of call", kinds, SHARE),
            ],
            [
                lines("Channels per station", channels),
                lines("Moves per call", f"{rate('moves')} / {offered()}"),
                lines("Calls offered per simulated minute", f"60 * {simulated(offered())}"),
            ],
            [
                lines("Backhaul messages per call", f"{rate('reports')} / {offered()}"),
                lines("Backhaul bytes per call", f"{rate('report_bytes')} / {offered()}", "bytes"),
            ],
        ],
        needs="a run with calls",
    )


def stations() -> Dashboard:
    own, central = (blocking("station_", side) for side in (STATIONS, CONTROLLER))

    def recent(gauge: str) -> str:
        return f"avg_over_time(bsemu_station_{gauge}{STATIONS}[$window])"

    return board(
        "stations",
        "Map of the stations",
        [
            [
                station_map("Blocking, when stations decide", own, SHARE, SHARE_SCALE),
                needing(_BOTH, station_map("Blocking, when the controller decides", central, SHARE, SHARE_SCALE)),
                ranking("Most blocked, when stations decide", own, SHARE, SHARE_SCALE),
            ],
            [
                station_map("New calls per simulated minute", f"60 * {per_station('new_calls')}"),
                station_map("Channels in use", recent("channels_in_use")),
                station_map("Channels eligible", recent("channels_eligible")),
            ],
            down_stations(),
            [strands("Blocking at each station", {"{{station}}": own}, SHARE)],
        ],
        needs="a run with calls",
    )


def backhaul() -> Dashboard:
    waits = {"{{side}}, mean": mean("setup_seconds"), "{{side}}, 99%": quantile(0.99, "setup_seconds")}
    failures = {
        "{{side}}, refused": f"{rate('claims_refused')} / {offered()}",
        "{{side}}, timed out": f"{rate('claims_timed_out')} / {offered()}",
    }
    # Flows have no calls, and share the rest of this dashboard.
    each = f"({offered()} or {rate('flows_admitted', 'flows_blocked')})"
    return board(
        "backhaul",
        "Backhaul",
        [
            [
                figure("Set-up time, mean", "bsemu_result_setup_time_seconds", "s", _SO_FAR),
                figure("Set-up time, 99%", "bsemu_result_setup_time_p99_seconds", "s", _SO_FAR),
                figure("Claims refused", "bsemu_result_claims_refused", about=_SO_FAR),
                figure("Claims timed out", "bsemu_result_claims_timed_out", about=_SO_FAR),
                (alarm("Reuse violations", "sum(bsemu_reuse_violations_total)"), 4),
            ],
            [
                (lines("Call set-up time", waits, "s").height(12), 16),
                station_map("Set-up time by station", mean("station_setup_seconds", STATIONS), "s"),
            ],
            [
                lines("Blocking", blocking(), SHARE),
                lines("Claims per call", f"{rate('claims')} / {offered()}"),
                lines("Failed claims per call", failures),
            ],
            [
                lines("Age of the reports used", f"{rate('report_age_seconds')} / {rate('reports_used')}", "s"),
                lines("Stale reports used", f"{rate('reports_stale')} / {rate('reports_used')}", SHARE),
                lines("Messages per call or flow", f"{rate('reports')} / {each}"),
                lines("Bytes per call or flow", f"{rate('report_bytes')} / {each}", "bytes"),
            ],
        ],
        needs="delay, loss or a cut",
    )
