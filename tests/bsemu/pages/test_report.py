import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

import bsemu
from bsemu.pages.charts import Curve, curves_figure
from bsemu.pages.maps import drawn_values, map_figure
from bsemu.scenario.services import service_named
from cellplan.settings import NetworkSettings
from tests.bsemu.pages.browser import chromium, opened
from tests.bsemu.small import AWKWARD_IDS, SMALL, awkward_sites
from tests.cellplan.plans import build_plan


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    bsemu.run(awkward_sites(folder), overrides=["traffic.erlangs=9"], controller="aa-vnet", out=folder / "run")
    bsemu.compare(SMALL, policies=["fixed", "random"], seeds=3, out=folder / "compare")
    sweep = {"traffic.call_duration": ["1min", "3min"], "traffic.erlangs": [3, 5]}
    bsemu.compare(SMALL, policies=["fixed", "random"], seeds=1, sweep=sweep, out=folder / "sweep")
    return folder


def texts_in(svg):
    return {each.text for each in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")}


@pytest.mark.parametrize("kind", ["run", "compare", "sweep"])
def test_a_page_stands_alone_and_shows_every_figure_and_metric(browser, reports, tmp_path, kind):
    alone = shutil.copy(reports / kind / "report.html", tmp_path / "alone.html")
    with opened(browser, alone, width=390) as page:
        widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
        assert len(widths) == len(list((reports / kind / "figures").iterdir())) > 5
        assert min(widths) > 300
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        text = page.inner_text("main")
        measured = bsemu.run(SMALL).metrics
        for metric in service_named("calls").metrics:
            assert metric.label in text or measured[metric.name] is None or metric.shown_if
        page.click("summary")
        assert 'duration = "20min"' in page.inner_text("pre")


def test_the_page_shows_the_numbers_of_the_results(browser, reports):
    case = bsemu.load_results(reports / "compare").case("random")
    with opened(browser, reports / "compare" / "report.html") as page:
        cells = page.locator("td").all_inner_texts()
    mean, difference = case.metrics["blocking_total"], case.differences["blocking_total"]
    assert f"{100 * mean.mean:.2f} ± {100 * mean.margin:.2f}" in cells
    assert f"{100 * difference.mean:+.2f} ± {100 * difference.margin:.2f}" in cells


def test_ids_stay_text_on_the_page(browser, reports):
    with opened(browser, reports / "run" / "report.html") as page:
        assert set(AWKWARD_IDS) <= set(page.locator("tbody th").all_inner_texts())
        assert page.locator("b").count() == 0


def test_ids_stay_text_in_the_figures(reports):
    for name in ("map-blocking_total.svg", "plan.svg"):
        assert set(AWKWARD_IDS) <= texts_in((reports / "run" / "figures" / name).read_bytes())


def test_logarithmic_axes_have_plain_numbers_and_any_label_is_shown():
    curves = [Curve("_first $x$", [1, 1000], [0.1, 0.9], [0.01, None])]
    figure = curves_figure(
        "a", "", curves, x_label="x", y_label="y", unit="fraction", levels={"bound": 0.05}, log_x=True
    )
    assert {"1", "100", "_first $x$", "bound", "y (%)"} <= texts_in(figure.svg)


def test_a_large_map_shows_tile_means_in_a_small_file():
    plan = build_plan(NetworkSettings(rows=150, cols=150))
    east = plan.positions[:, 0]
    tiles = drawn_values(plan, east)
    assert (np.diff(np.nanmean(tiles, axis=0)) > 0).all()
    assert np.nanmean(tiles) == pytest.approx(east.mean(), rel=0.02)
    assert len(map_figure("a", "", plan, {"east": east}, label="x").svg) < 100_000


def test_a_far_outlier_is_left_off_the_map_and_counted():
    plan = build_plan(NetworkSettings())
    assert not any(
        "outliers" in text for text in texts_in(map_figure("a", "", plan, {"a": np.ones(49)}, label="x").svg)
    )
    plan.positions[0] = (5000, 0)
    figure = map_figure("a", "", plan, {"": np.ones(49)}, label="x")
    assert "Far outliers beyond this map: 1" in texts_in(figure.svg)


def test_flows_get_their_own_metrics_and_overload_shows(tmp_path):
    overloaded = ["duration=20min", "traffic.mbps=200"]
    bsemu.run("association", policy="shortest-queue", overrides=overloaded, out=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Transfer time</th><td>–</td>" in page
    assert "Unstable</th><td>yes</td>" in page
    assert (tmp_path / "figures" / "map-outage.svg").exists()


def test_one_station_with_no_traffic_gets_a_report(tmp_path):
    lonely = {"network.rows": 1, "network.cols": 1, "duration": "1ms"}
    assert bsemu.run(SMALL, overrides=lonely, out=tmp_path).metrics["blocking_total"] is None
    assert "Results" in (tmp_path / "report.html").read_text(encoding="utf-8")
