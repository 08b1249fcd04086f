"""PromQL that several panels share. Rates are per second of wall time, over the dashboard's $window."""

STATIONS, CONTROLLER = '{side="stations"}', '{side="controller"}'


def rate(*counters: str, where: str = "") -> str:
    terms = [f"rate(bsemu_{counter}_total{where}[$window])" for counter in counters]
    return terms[0] if len(terms) == 1 else f"({' + '.join(terms)})"


def simulated(wall_rate: str) -> str:
    """A rate per simulated second, which does not depend on the pace of the run."""
    return f"{wall_rate} / on (job, instance) group_left () {rate('simulated_seconds')}"


def offered(prefix: str = "", where: str = "") -> str:
    return rate(f"{prefix}new_calls", f"{prefix}handoffs", where=where)


def blocking(prefix: str = "", where: str = "") -> str:
    blocked = rate(f"{prefix}new_calls_blocked", f"{prefix}handoffs_blocked", where=where)
    return f"{blocked} / {offered(prefix, where)}"


def mean(histogram: str, where: str = "") -> str:
    return f"rate(bsemu_{histogram}_sum{where}[$window]) / rate(bsemu_{histogram}_count{where}[$window])"


def quantile(fraction: float, histogram: str) -> str:
    return f"histogram_quantile({fraction}, rate(bsemu_{histogram}_bucket[$window]))"


def per_station(counter: str, where: str = STATIONS) -> str:
    """A station's rate per simulated second; for a tile, the mean of its stations'."""
    total = simulated(rate(f"station_{counter}", where=where))
    return f"{total} / on (station) group_left () bsemu_station_size"


def if_stable(expression: str) -> str:
    """Under overload a transfer time only grows with the run, so it is not shown."""
    return f"({expression}) unless on (side) bsemu_result_unstable == 1"
