"""A dashboard from rows of panels."""

from collections.abc import Sequence

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models import dashboard as model

from deploy.grafana.source.panels import Panel, needing

Row = Sequence[Panel | tuple[Panel, int]]  # A panel without a width shares what the others leave.

GRAFANA_VERSION = "12.4.15"
COLUMNS = 24
WINDOWS = ("30s", "1m", "2m", "5m", "15m")
DEFAULT_WINDOW = "2m"


def board(uid: str, title: str, rows: Sequence[Row], needs: str) -> model.Dashboard:
    """`needs` is the kind of run that the dashboard is for."""
    links = dashboard.DashboardLink("Dashboards").type(model.DashboardLinkType.DASHBOARDS).tags(["bsemu"])
    builder = dashboard.Dashboard(title).uid(uid).tags(["bsemu"]).time("now-15m", "now").refresh("5s")
    builder.link(links.keep_time(True).include_vars(True)).with_variable(_window())
    builder.tooltip(model.DashboardCursorSync.CROSSHAIR).timezone("browser")
    for row in rows:
        for panel in _sized(row):
            builder.with_panel(panel if panel.build().field_config.defaults.no_value else needing(needs, panel))
    built = builder.build()
    built.links[0].placement = None  # The SDK's default hides the links in a menu.
    for number, panel in enumerate(built.panels, 1):
        # Grafana takes an XY chart without a version for one of an old format, and rewrites its options.
        panel.id_val, panel.plugin_version = number, GRAFANA_VERSION
    return built


def _sized(row: Row) -> list[Panel]:
    widths = [each[1] for each in row if isinstance(each, tuple)]
    shared = (COLUMNS - sum(widths)) // max(len(row) - len(widths), 1)
    return [each[0].span(each[1]) if isinstance(each, tuple) else each.span(shared) for each in row]


def _window() -> dashboard.CustomVariable:
    options = {each: model.VariableOption(each == DEFAULT_WINDOW, each, each) for each in WINDOWS}
    variable = dashboard.CustomVariable("window").label("Average over").description("Wall time.")
    return variable.values(",".join(WINDOWS)).options([*options.values()]).current(options[DEFAULT_WINDOW])
