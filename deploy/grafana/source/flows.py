"""The dashboard for data flows."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from deploy.grafana.source.boards import board
from deploy.grafana.source.panels import (
    SHARE,
    SHARE_SCALE,
    alarm,
    down_stations,
    figure,
    lines,
    policies,
    ranking,
    station_map,
)
from deploy.grafana.source.queries import STATIONS, if_stable, mean, per_station, quantile, rate, simulated

_TIME = "transfer_time_seconds"


def flows() -> Dashboard:
    def outage(prefix: str = "", where: str = "") -> str:
        return " / ".join(rate(f"{prefix}{users}_seconds", where=where) for users in ("slow_user", "user"))

    def overall(counter: str) -> str:
        return f"{simulated(rate(counter))} / on (job, instance) group_left () bsemu_stations"

    times = {"{{side}}, mean": if_stable(mean(_TIME)), "{{side}}, 95%": if_stable(quantile(0.95, _TIME))}
    loads = {
        "{{side}}, mean": overall("airtime_seconds"),
        "{{side}}, highest": f"max by (side) ({per_station('airtime_seconds', where='')})",
    }
    slow = "The share of users at or below the target rate."
    return board(
        "flows",
        "Flows",
        [
            [
                (policies(), 4),
                figure("Transfer time", f"bsemu_result_{_TIME}", "s").decimals(2),
                figure("Users in outage", "bsemu_result_outage_ratio", SHARE, slow),
                (figure("Simulated time", {"time": "bsemu_simulated_seconds_total"}, "dtdhms"), 4),
                (alarm("Stability", "max(bsemu_result_unstable)", ("Stable", "Overloaded")), 4),
            ],
            [
                (lines("Transfer time", times, "s", "Left out while a side is overloaded.").height(12), 16),
                station_map("Transfer time by station", if_stable(mean(f"station_{_TIME}", STATIONS)), "s"),
            ],
            [
                lines("Users in outage", outage(), SHARE, slow),
                lines("Users per station", overall("user_seconds")),
                lines("Load", loads, SHARE, "The airtime that admitted flows need. Above 100%, queues grow."),
            ],
            [
                station_map("Outage by station", outage("station_", STATIONS), SHARE, SHARE_SCALE),
                station_map("Load by station", per_station("airtime_seconds"), SHARE),
                ranking("Most users", per_station("user_seconds"), "short"),
            ],
            down_stations(),
        ],
        needs="a run with flows",
    )
