"""The few kinds of panel that the dashboards are made of."""

from collections.abc import Mapping
from string import ascii_uppercase
from typing import Any

from grafana_foundation_sdk.builders import bargauge, common, dashboard, geomap, prometheus, stat, timeseries, xychart
from grafana_foundation_sdk.models import common as look
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models import prometheus as query_model
from grafana_foundation_sdk.models import xychart as xy

Panel = Any  # The SDK's panel builders share their methods, but no base class that has them.
Queries = str | Mapping[str, str]  # one expression with a series per side, or expressions by their legends
Scale = Mapping[float, str]  # colours, by the value at which each begins

PROMETHEUS = look.DataSourceRef("prometheus", "prometheus")
SIDE_COLOURS = {"stations": "#3D9BF5", "controller": "#FF9830"}  # told apart under any colour blindness
SHARE = "percentunit"

# From pale to hot, in steps that suit blocking and outage alike.
SHARE_SCALE = {0: "#5794F2", 0.02: "#8AD4EB", 0.05: "#FFEE52", 0.1: "#FFB357", 0.2: "#FA6400", 0.4: "#C4162A"}
SHARE_KEY = "Blue is under 2%, pale blue under 5%, yellow under 10%, amber under 20%, orange under 40%, red more."
_RANGE_KEY = "From blue, the least on this map, through yellow to red, the most."
_ALARM_SCALE = {0: "green", 1: "red"}
_DOWN_SCALE, _DOWN_KEY = {0: "#5794F2", 1e-6: "#C4162A"}, "Red is down, and blue is up."
_IN_DEGREES = 'bsemu_station_info{lat!=""}'


def lines(title: str, queries: Queries, unit: str = "short", about: str = "") -> Panel:
    """Each side in its own colour; a side's second series is dashed."""
    panel = _curves(title, queries, unit, about).fill_opacity(12).gradient_mode(look.GraphGradientMode.OPACITY)
    if not isinstance(queries, str) and all("{{side}}" in legend for legend in queries):
        dashed = {"fill": "dash", "dash": [6, 6]}
        panel.override_by_query("B", _settings({"custom.lineStyle": dashed, "custom.fillOpacity": 0}))
    return _by_side(panel.line_width(2).axis_soft_min(0))


def strands(title: str, queries: Queries, unit: str = "short", about: str = "", named: bool = False) -> Panel:
    """Many thin lines, with a legend beside them only where their names are few enough to read."""
    legend = _legend().show_legend(named).placement(look.LegendPlacement.RIGHT).calcs(["lastNotNull"])
    panel = _curves(title, queries, unit, about).line_width(2 if named else 1).fill_opacity(0)
    return panel.legend(legend.display_mode(look.LegendDisplayMode.TABLE)).tooltip(_tooltip(every=named))


def gap(title: str, expression: str, unit: str, about: str) -> Panel:
    """A difference, in the stations' colour above zero and the controller's below."""
    scale = {float("-inf"): SIDE_COLOURS["controller"], 0: SIDE_COLOURS["stations"]}
    panel = _scaled(_curves(title, {title: expression}, unit, about), scale).legend(_legend().show_legend(False))
    return panel.gradient_mode(look.GraphGradientMode.SCHEME).line_width(2).fill_opacity(35).axis_soft_min(0)


def figure(title: str, queries: Queries, unit: str = "short", about: str = "") -> Panel:
    """The latest value in large type, which stays after the run has ended."""
    panel = _basic(stat.Panel(), title, queries, unit, about).height(4).reduce_options(_latest())
    panel.color_scheme(_colour("text")).graph_mode(look.BigValueGraphMode.NONE)
    panel.justify_mode(look.BigValueJustifyMode.CENTER).orientation(look.VizOrientation.VERTICAL)
    return _by_side(panel.decimals(2) if unit == SHARE else panel)


def alarm(title: str, expression: str, words: tuple[str, str] | None = None, about: str = "") -> Panel:
    """Green at 0, and red from 1."""
    panel = _scaled(figure(title, {title: expression}, about=about), _ALARM_SCALE)
    if words:
        texts = {str(value): model.ValueMappingResult(text=text) for value, text in enumerate(words)}
        panel.mappings([model.ValueMap(options=texts)])
    return panel.color_mode(look.BigValueColorMode.BACKGROUND)


def policies() -> Panel:
    panel = figure("Policies", {}).with_target(_target("A", "{{side}}: {{policy}}", "bsemu_run_info").instant())
    return panel.text_mode(look.BigValueTextMode.NAME).orientation(look.VizOrientation.HORIZONTAL)


def ranking(title: str, expression: str, unit: str, scale: Scale | None = None) -> Panel:
    """The ten stations with the highest values."""
    target = _target("A", "{{station}}", f"sort_desc(topk(10, {expression} >= 0))").instant()
    panel = _scaled(_basic(bargauge.Panel(), title, {}, unit, "").with_target(target), scale)
    panel.orientation(look.VizOrientation.HORIZONTAL).display_mode(look.BarGaugeDisplayMode.BASIC)
    return panel.reduce_options(_latest()).min(0).height(12).legend(_legend().show_legend(False))


def station_map(title: str, expression: str, unit: str = "short", scale: Scale | None = None) -> Panel:
    """A disc for each station, or tile of stations, where it stands."""
    located = f"sum by (station, x, y) (({expression}) * on (station) group_left (x, y) bsemu_station_info >= 0)"
    target = _target("A", "", located).instant().format(query_model.PromQueryFormat.TABLE)
    key = SHARE_KEY if scale else _RANGE_KEY
    panel = _scaled(_basic(xychart.Panel(), title, {}, "none", key).with_target(target), scale).height(12)
    as_numbers = [{"targetField": axis, "destinationType": "number"} for axis in "xy"]
    panel.with_transformation(_transformation("convertFieldType", conversions=as_numbers))
    panel.with_transformation(_transformation("organize", excludeByName={"Time": True}))
    panel.override_by_name("Value", _settings({"unit": unit}))
    panel.mapping(xy.SeriesMapping.MANUAL).series([_discs(title)]).show(xy.XYShowMode.POINTS)
    panel.point_size(xychart.XychartFieldConfigPointSize().fixed(36)).fill_opacity(90).point_stroke_width(1)
    panel.axis_placement(look.AxisPlacement.HIDDEN).axis_grid_show(False)
    return panel.legend(_legend().show_legend(False)).tooltip(_tooltip(every=False))


def world_map(title: str, expression: str, unit: str, scale: Scale, about: str) -> Panel:
    """A marker for each station at its latitude and longitude. It has no background, which would come from a server."""
    located = f"sum by (station, lat, lon) (({expression}) * on (station) group_left (lat, lon) {_IN_DEGREES} >= 0)"
    target = _target("A", "", located).instant().format(query_model.PromQueryFormat.TABLE)
    panel = _scaled(_basic(geomap.Panel(), title, {}, unit, about).with_target(target), scale).height(12)
    as_numbers = [{"targetField": axis, "destinationType": "number"} for axis in ("lat", "lon")]
    panel.with_transformation(_transformation("convertFieldType", conversions=as_numbers))
    place = common.FrameGeometrySource().mode(look.FrameGeometrySourceMode.COORDS).latitude("lat").longitude("lon")
    style = {"style": {"color": {"field": "Value"}, "size": {"fixed": 7}, "opacity": 0.9}}
    panel.layers([common.MapLayerOptions().type("markers").name(title).location(place).config(style).tooltip(True)])
    panel.basemap(
        common.MapLayerOptions().type("geojson").name("Countries").config({"src": "public/maps/countries.geojson"})
    )
    panel.view(geomap.MapViewConfig().id("fit").zoom(16))
    return needing("a site list in degrees", panel)


def down_stations() -> list[Panel]:
    """A row of panels. On a large network, a tile has the share of its stations that are down."""
    down = 'bsemu_station_down{side="stations"}'
    return [
        station_map("Stations down", down, SHARE, _DOWN_SCALE).description(_DOWN_KEY),
        world_map("Stations by latitude and longitude", down, SHARE, _DOWN_SCALE, _DOWN_KEY),
        ranking("Which are down", down, SHARE, _DOWN_SCALE),
    ]


def needing(what: str, panel: Panel) -> Panel:
    """Say why the panel may be empty."""
    return panel.no_value(f"No data yet. Needs {what}")


def _discs(name: str) -> xychart.XYSeriesConfig:
    def field(field_name: str) -> xychart.MatcherConfig:
        return xychart.MatcherConfig().id("byName").options(field_name)

    return (
        xychart.XYSeriesConfig()
        .name(xychart.XychartXYSeriesConfigName().fixed(name))
        .frame(xychart.XychartXYSeriesConfigFrame().matcher(xychart.MatcherConfig().id("byIndex").options(0)))
        .x(xychart.XychartXYSeriesConfigX().matcher(field("x")))
        .y(xychart.XychartXYSeriesConfigY().matcher(field("y")))
        .color(xychart.XychartXYSeriesConfigColor().matcher(field("Value")))
    )


def _basic(panel: Panel, title: str, queries: Queries, unit: str, about: str) -> Panel:
    by_legend = {"{{side}}": queries} if isinstance(queries, str) else queries
    for letter, (legend, expression) in zip(ascii_uppercase, by_legend.items(), strict=False):
        panel.with_target(_target(letter, legend, expression).range())
    return panel.title(title).description(about).datasource(PROMETHEUS).unit(unit)


def _curves(title: str, queries: Queries, unit: str, about: str) -> Panel:
    panel = _basic(timeseries.Panel(), title, queries, unit, about).height(8)
    panel.color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
    return panel.show_points(look.VisibilityMode.NEVER).legend(_legend()).tooltip(_tooltip(every=True))


def _target(letter: str, legend: str, expression: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(letter).datasource(PROMETHEUS).expr(expression).legend_format(legend)


def _by_side(panel: Panel) -> Panel:
    for side, colour in SIDE_COLOURS.items():
        panel.override_by_regexp(f"/^{side}.*/", _settings({"color": _colour(colour).build()}))
    return panel


def _scaled(panel: Panel, scale: Scale | None) -> Panel:
    if scale is None:
        return panel.color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.CONTINUOUS_BL_YL_RD))
    steps = [model.Threshold(value, colour) for value, colour in scale.items()]
    steps[0].value = None  # Grafana's first step has no lower end.
    panel.thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
    return panel.color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.THRESHOLDS))


def _colour(colour: str) -> dashboard.FieldColor:
    return dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color(colour)


def _legend() -> common.VizLegendOptions:
    legend = common.VizLegendOptions().show_legend(True).display_mode(look.LegendDisplayMode.LIST)
    return legend.placement(look.LegendPlacement.BOTTOM)


def _tooltip(every: bool) -> common.VizTooltipOptions:
    mode = look.TooltipDisplayMode.MULTI if every else look.TooltipDisplayMode.SINGLE
    return common.VizTooltipOptions().mode(mode).sort(look.SortOrder.DESCENDING)


def _latest() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def _settings(values: Mapping[str, object]) -> list[model.DynamicConfigValue]:
    return [model.DynamicConfigValue(name, value) for name, value in values.items()]


def _transformation(name: str, **options: object) -> model.DataTransformerConfig:
    return model.DataTransformerConfig(name, options=options)
