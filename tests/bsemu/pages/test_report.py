import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

import bsemu
from bsemu.pages.charts import Curve, curves_figure
from bsemu.pages.frame import Frame
from bsemu.pages.maps import map_figure, tile_means
from bsemu.results.answers import comparison_answer
from bsemu.results.comparison import Estimate
from bsemu.results.latex import latex
from bsemu.results.text import TextTable
from bsemu.scenario.services import service_named
from tests.bsemu.pages.browser import chromium, opened
from tests.bsemu.small import AWKWARD_IDS, SMALL, awkward_sites, rows_of
from tests.cellplan.plans import plan_of

LONG = "local-pg,init=zero,averaging=0.25,memory=4s,evidence=1,guard=1,span=50min"
POLICIES = ["fixed", "random", LONG, *(f"fixed,guard={guard}" for guard in range(1, 7))]

# The cells that reach past the window or hide some of their text, and the size of the smallest text in a figure.
CLIPPED = """() => [...document.querySelectorAll("table, caption, th, td")].filter((cell) =>
    cell.getBoundingClientRect().right > innerWidth || cell.scrollWidth > cell.clientWidth + 1).length"""
SMALLEST = """() => Math.min(...[...document.querySelectorAll(".chart text")].map((text) =>
    parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b)))"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    bsemu.run(
        awkward_sites(folder),
        overrides=["traffic.erlangs=9"],
        policy="fixed,guard=1",
        controller="aa-vnet",
        out=folder / "run",
    )
    bsemu.compare(SMALL, policies=POLICIES, seeds=3, out=folder / "compare")
    sweep = {"traffic.call_duration": ["1min", "3min"], "traffic.erlangs": [3, 5]}
    bsemu.compare(SMALL, policies=["fixed", "random"], seeds=1, sweep=sweep, out=folder / "sweep")
    return folder


def texts_in(svg):
    return {"".join(each.itertext()) for each in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")}


@pytest.mark.parametrize("kind", ["run", "compare", "sweep"])
def test_a_page_stands_alone_and_shows_every_figure_and_metric(browser, reports, tmp_path, kind):
    alone = shutil.copy(reports / kind / "report.html", tmp_path / "alone.html")
    with opened(browser, alone, width=390) as page:
        links = page.eval_on_selector_all("figcaption a", "links => links.map(link => link.getAttribute('href'))")
        assert {reports / kind / link for link in links} == set((reports / kind / "figures").glob("*.svg"))
        assert page.locator(".chart svg").count() == page.locator(".chart").count() >= len(links) > 5
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        text = page.inner_text("main")
        measured = bsemu.run(SMALL).metrics
        for metric in service_named("calls").metrics:
            assert metric.label in text or measured[metric.name] is None or metric.shown_if
        page.click("summary:text('Scenario')")
        assert 'duration = "20min"' in page.inner_text("details[open] pre")


@pytest.mark.parametrize("kind", ["run", "compare", "sweep"])
def test_no_table_is_clipped_on_a_phone_or_in_print(browser, reports, kind):
    with opened(browser, reports / kind / "report.html", width=390) as page:
        assert page.evaluate(CLIPPED) == 0
        assert page.evaluate(SMALLEST) >= 9
        page.set_viewport_size({"width": 805, "height": 900})
        assert page.evaluate(CLIPPED) == 0
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 680, "height": 900})  # A4, less margins of 15 mm
        assert page.evaluate(CLIPPED) == 0
        page.add_style_tag(content="th, td { padding: 0 6rem !important }")
        assert page.evaluate(CLIPPED) > 0


def test_a_station_is_found_named_and_zoomed_to_among_5000(browser, tmp_path):
    places = np.random.default_rng(0).uniform(0, 30_000, (5000, 2)).round()
    (tmp_path / "sites.csv").write_text("id,x,y\n" + "".join(f"S{k},{x},{y}\n" for k, (x, y) in enumerate(places)))
    network = {
        "layout": "sites",
        "file": str(tmp_path / "sites.csv"),
        "reuse_distance": 2,
        "merge_within_m": 0,
        "channels": 21,
    }
    compared = bsemu.compare(SMALL | {"network": network}, policies=["fixed"], seeds=1, out=tmp_path / "out")
    assert compared.cases[0].metrics["blocking_total"].mean > 0
    blocked = next(
        float(row["blocking_total"]) for row in rows_of(tmp_path / "out/stations.csv") if row["station"] == "S4321"
    )
    with opened(browser, tmp_path / "out" / "report.html") as page:
        chart = page.locator("section:has(.find) .chart").first
        assert {"N", "5 km"} <= set(chart.locator("text").all_text_contents())
        page.fill(".find input", "s4321")
        page.keyboard.press("Enter")
        assert page.inner_text(".find output") == f"Station S4321\nfixed, Blocked, total (%): {100 * blocked:.4g}"
        chart.get_by_text("500 m").wait_for()
        chart.scroll_into_view_if_needed()
        ring = chart.locator('[stroke="#00a2ff"]').bounding_box()
        page.mouse.move(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2)
        assert "S4321" in page.inner_text("#vg-tooltip-element")
        page.mouse.wheel(0, -1500)
        chart.get_by_text("500 m").wait_for(state="detached")
        page.fill(".find input", "<b>none")
        page.keyboard.press("Enter")
        assert page.inner_text(".find output") == "No station has the ID “<b>none”."


def test_the_page_follows_dark_mode_but_prints_on_white(browser, reports):
    colours = """() => [getComputedStyle(document.body).backgroundColor,
        getComputedStyle(document.querySelector(".chart text")).fill]"""
    with opened(browser, reports / "sweep" / "report.html", color_scheme="dark") as page:
        paper, ink = (int(re.search(r"\d+", colour)[0]) for colour in page.evaluate(colours))
        assert paper < 50 < 200 < ink
        page.emulate_media(media="print")
        paper, ink = (int(re.search(r"\d+", colour)[0]) for colour in page.evaluate(colours))
        assert ink < 50 < 200 < paper


def test_the_page_opens_with_its_answer_and_has_every_pair(browser, reports):
    comparison = bsemu.load_results(reports / "compare")
    with opened(browser, reports / "compare" / "report.html") as page:
        assert page.inner_text(".answer") == comparison_answer(comparison)[0]
        pairs = page.locator("table:has(caption:has-text('every pair')) tbody tr")
        assert pairs.count() == len(POLICIES) * (len(POLICIES) - 1) // 2
        assert "Blocked, total (points)" in page.locator("thead th").all_inner_texts()
    assert "<h1>fixed,guard=1 and aa-vnet (controller)</h1>" in (reports / "run" / "report.html").read_text(
        encoding="utf-8"
    )


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ([0.11, 0.211, 0.309], "1.00 ± 0.25 points, or 4.8%, less than random. The difference is significant"),
        ([0.09, 0.24, 0.30], "The difference is not significant"),
        ([0.1, 0.2, 0.3], "fixed and random are tied"),
    ],
)
def test_the_answer_goes_by_the_paired_difference(reports, second, said):
    whole = bsemu.load_results(reports / "compare")
    cases = [
        case.model_copy(update={"metrics": {"blocking_total": Estimate.of(values)}})
        for case, values in zip(whole.cases, ([0.1, 0.2, 0.3], second), strict=False)
    ]
    assert said in comparison_answer(whole.model_copy(update={"cases": cases, "policies": POLICIES[:2]}))[0]


def test_users_text_stays_text_in_latex():
    text = latex(TextTable("a_b", ["", "x (%)"], [[r"[\input{x}] & $y$", "1 ± 2"]]))
    assert r"\caption{a\_b}" in text
    assert r"{[}\textbackslash{}input\{x\}{]} \& \$y\$ & 1 $\pm$ 2 \\" in text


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
    assert {"1", "100", "_first $x$", "bound", "y (%)"} <= texts_in(figure.svg())


def test_a_large_map_shows_tile_means_and_rings_the_worst_station():
    frame = Frame(plan_of(rows=150, cols=150))
    east = frame.plan.positions[:, 0]
    corners, means, highest = tile_means(frame, east)
    assert len(means) < 3000
    assert (
        (corners[:, 0] <= means) & (means <= east[highest]) & (east[highest] <= corners[:, 0] + frame.spacings)
    ).all()
    assert str(east.argmax()) in texts_in(map_figure("a", "", frame, {"east": east}, label="x").svg())


def test_a_small_spread_takes_a_small_part_of_the_colour_scale():
    svg = map_figure("a", "", Frame(plan_of()), {"": np.linspace(3.5, 3.7, 49)}, label="x").svg()
    greens = [int(green) for green in re.findall(r'fill="rgb\(\d+, (\d+)', svg)]
    assert len(greens) == 49
    assert max(greens) - min(greens) < 20


def test_a_far_outlier_is_left_off_the_map_and_counted():
    plan = plan_of()
    assert "outliers" not in map_figure("a", "", Frame(plan), {"a": np.ones(49)}, label="x").svg()
    plan.positions[0] = (5000, 0)
    assert "Far outliers beyond this map: 1" in texts_in(
        map_figure("a", "", Frame(plan), {"": np.ones(49)}, label="x").svg()
    )


def test_flows_get_their_own_metrics_and_overload_shows(tmp_path):
    overloaded = ["duration=20min", "traffic.mbps=200"]
    bsemu.run("association", policy="shortest-queue", overrides=overloaded, out=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.search("Transfer time</th><td[^>]*>–</td>", page)
    assert re.search("Unstable</th><td[^>]*>yes</td>", page)
    assert "An unstable network is given more work than it can do" in page
    assert (tmp_path / "figures" / "map-outage.svg").exists()


def test_one_station_with_no_traffic_gets_a_report(tmp_path):
    lonely = {"network.rows": 1, "network.cols": 1, "duration": "1ms"}
    assert bsemu.run(SMALL, overrides=lonely, out=tmp_path).metrics["blocking_total"] is None
    assert "Results" in (tmp_path / "report.html").read_text(encoding="utf-8")
