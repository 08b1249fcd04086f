"""What is measured of an imperfect backhaul, for any service."""

from bs_agent.metrics import Metric, Reading, ratio

STALE_VIEW_READINGS = (
    Reading("reports_used", "counter", "Neighbours' reports read, at all the station's events."),
    Reading("reports_stale", "counter", "Those among them that a newer report had replaced."),
    Reading("report_age_seconds", "counter", "The sum of their ages."),
)

STALE_VIEW_METRICS = (
    Metric(
        "report_age_s",
        "Age of reports used",
        "seconds",
        lambda span: ratio(span.total("report_age_seconds"), span.total("reports_used")),
    ),
    Metric(
        "stale_reports",
        "Stale reports used",
        "fraction",
        lambda span: ratio(span.total("reports_stale"), span.total("reports_used")),
    ),
)
