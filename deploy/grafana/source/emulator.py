"""The dashboards for any service: learning, and the emulator's own health."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from deploy.grafana.source.boards import Row, board
from deploy.grafana.source.panels import SHARE, alarm, figure, lines, station_map, strands
from deploy.grafana.source.queries import CONTROLLER, STATIONS, blocking, if_stable, mean, rate

_LEARNER_GAUGES = {
    "local_reward": "Mean reward",
    "weight_norm": "Length of the weights",
    "gradient_norm": "Gradient size",
}
_ALERTS = {"ReuseViolation": "Reuse rule", "ClockStalled": "Clock", "HostLost": "Hosts"}


def learning() -> Dashboard:
    def learner(side: str, where: str) -> Row:
        """A row for each side, since the two learners' units have nothing in common."""
        return [lines(f"{title}, {side}", f"bsemu_{gauge}{where}") for gauge, title in _LEARNER_GAUGES.items()]

    cost = f"100 * {blocking()} or ({if_stable(mean('transfer_time_seconds'))})"
    weights = {"{{column}}": f"bsemu_weight{STATIONS}"}
    norms = f"bsemu_station_weight_norm{STATIONS}"
    rewards = f"bsemu_station_local_reward{STATIONS}"
    return board(
        "learning",
        "Learning",
        [
            [
                (lines("Calls blocked in per cent, or transfer time in seconds", cost).height(12), 10),
                strands("Weights, the mean over stations", weights, named=True).height(12),
            ],
            [
                strands("Local reward at each station", {"{{station}}": rewards}).height(12),
                strands("Length of each station's weights", {"{{station}}": norms}).height(12),
                station_map("Gradient size", f"bsemu_station_gradient_norm{STATIONS}"),
            ],
            learner("stations", STATIONS),
            learner("controller", CONTROLLER),
        ],
        needs="a policy that learns",
    )


def health() -> Dashboard:
    def firing(alert: str) -> str:
        return f'count(ALERTS{{alertname="{alert}", alertstate="firing"}}) or vector(0)'

    speed = rate("simulated_seconds")
    left = f"(bsemu_run_duration_seconds - bsemu_simulated_seconds_total) / ({speed} > 0)"
    waiting = "The share of hosts' time spent waiting for a peer's report."
    return board(
        "health",
        "Health of the emulator",
        [
            [
                *(alarm(title, firing(alert), ("OK", alert)) for alert, title in _ALERTS.items()),
                figure("Done", {"done": "bsemu_simulated_seconds_total / bsemu_run_duration_seconds"}, SHARE),
                figure("Time left", {"left": left}, "dtdhms"),
                figure("Recoveries", {"recoveries": "bsemu_recoveries_total"}),
            ],
            [
                lines("Speed, in times real time", {"reached": speed, "asked for": "bsemu_run_speed_ratio"}),
                lines("Events per second", rate("events")),
                lines("Hosts", {"up": "bsemu_hosts_up", "needed": "bsemu_hosts"}).decimals(0),
            ],
            [
                lines("Waiting on peers", {"waiting": f"{rate('peer_wait_seconds')} / bsemu_hosts"}, SHARE, waiting),
                lines("Messages between hosts, per second", {"messages": rate("transport_messages")}),
                lines("Traffic between hosts", {"traffic": rate("transport_bytes")}, "Bps"),
            ],
            [
                lines("The clock's processor time", {"used": "rate(process_cpu_seconds_total[$window])"}, SHARE),
                lines("The clock's memory", {"resident": "process_resident_memory_bytes"}, "bytes"),
                lines("Time to scrape", {"scrape": "scrape_duration_seconds"}, "s"),
            ],
        ],
        needs="a run",
    )
