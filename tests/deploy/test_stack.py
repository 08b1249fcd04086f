"""The compose file's own commands, from the built wheel, beside a real Prometheus."""

import csv
import math
import re
import sys
import time
from types import SimpleNamespace

import pytest
import yaml

import bsemu
from bsemu.metrics.families import result_name
from bsemu.scenario.services import service_named
from deploy.rehearsal.image import ROOT, Image
from deploy.rehearsal.stack import Stack
from simclock.settings import SECOND_US, parse_duration
from tests.bsemu.metrics.runs import KINDS
from tests.bsemu.metrics.scraping import needs_prometheus
from tests.deploy.dashboards import BOARDS, queries
from tests.deploy.programs import needs_compose

pytestmark = [
    needs_compose,
    needs_prometheus,
    pytest.mark.skipif(sys.platform != "linux", reason="needs all of 127.0.0.0/8, as Linux has"),
]

SMALLER = ("duration=4h", "network.radius=1")
STATIONS = 7
TIME = "bsemu_simulated_seconds_total"
OTHER_RUNS = {"flows": "flows", "backhaul": "calls over a backhaul"}  # for the dashboards that need one
LOWEST = """
class Lowest:
    def choose_take(self, view):
        return view.candidates[0]
"""


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return Image(tmp_path_factory.mktemp("image"), ["calls:local-pg", "calls:aa-vnet"])


@pytest.fixture(scope="module")
def run(image, tmp_path_factory):
    """The default stack with fewer stations. A station is killed and restarted, and later the clock."""
    options = " ".join(f"--set {override}" for override in SMALLER)
    variables = {"BSEMU_HOSTS": str(STATIONS), "BSEMU_SPEED": "500", "BSEMU_OPTIONS": options}
    began_s = time.time()
    with Stack(image, tmp_path_factory.mktemp("stack"), variables) as stack:
        station, clock = stack.containers["station-2"], stack.containers["clock-1"]
        stack.wait_for(f"{TIME} > 1800")
        stack.wait_until(lambda: all(map(is_healthy, stack.containers.values())), "health", 30)
        station.kill()
        station.start()
        stack.wait_for(f"bsemu_recoveries_total > 0 and {TIME} > 5400")
        clock.kill()
        clock.start()
        stack.wait_to_end()
        stack.wait_for("max_over_time(bsemu_run_finished[1m]) == 1")
        yield SimpleNamespace(
            stack=stack,
            prometheus=stack.prometheus,
            result=stack.results(),
            span=(began_s, last_scrape_s(stack.prometheus)),
        )


def is_healthy(container):
    _, line = container.service["healthcheck"]["test"]
    return container.execute(line) == 0


def last_scrape_s(prometheus):
    (series,) = prometheus.query(f"{TIME}[5m]")
    return series["values"][-1][0]


def test_the_run_has_the_local_digests_after_both_restarts(run):
    local = bsemu.run("hotspot", overrides=SMALLER)
    assert (run.result.digest, run.result.controller.digest) == (local.digest, local.controller.digest)


def test_the_images_kernels_were_all_that_it_needed(run, image):
    def compiled(folder):
        return {path.relative_to(folder): path.stat().st_mtime for path in folder.rglob("*.nb[ic]")}

    assert compiled(run.stack.volume("kernels")) == compiled(image.folders["/kernels"]) != {}


def test_the_last_scrape_equals_the_results_file(run):
    def last(name, side):
        found = run.prometheus.query(f'bsemu_{name}{{side="{side}"}}', run.span[1])
        return {each["metric"].get("station"): float(each["value"][1]) for each in found}

    for side, score in run.result.scores().items():
        assert last("events_total", side) == {None: score.events}
        for metric in service_named("calls").metrics:
            assert last(result_name(metric), side).get(None) == score.metrics[metric.name]
        rows = run.result.station_table().filter(side=side)
        for reading in service_named("calls").readings:
            name = f"station_{reading.name}{'_total' * (reading.kind == 'counter')}"
            assert last(name, side) == dict(rows["station", reading.name].rows())


def test_no_counter_of_the_network_stepped_back(run):
    found = run.prometheus.query('{__name__=~"bsemu_.*_total", side!=""}[1h]', run.span[1])
    assert len(found) > 100
    for series in found:
        values = [float(value) for _, value in series["values"]]
        assert values == sorted(values), series["metric"]


def test_alerts_run_and_saw_the_lost_host(run):
    (group,) = yaml.safe_load((ROOT / "deploy/prometheus/alerts.yml").read_text())["groups"]
    true = {rule["alert"] for rule in group["rules"] if run.prometheus.query_range(rule["expr"], *run.span)}
    assert "HostLost" in true
    assert "ReuseViolation" not in true
    assert run.prometheus.query_range('ALERTS{alertname="HostLost", alertstate="firing"}', *run.span)


@pytest.mark.parametrize("uid", BOARDS)
def test_every_panel_gets_data(run, uid):
    start_s, end_s = another_run(run, *KINDS[OTHER_RUNS[uid]]) if uid in OTHER_RUNS else run.span
    for title, target in queries(uid):
        if "lat, lon" in target["expr"]:
            continue  # The next test gives it a site list.
        if target["instant"]:
            found = run.prometheus.query(target["expr"], end_s)
            values = [series["value"] for series in found]
        else:
            found = run.prometheus.query_range(target["expr"], start_s, end_s)
            values = [value for series in found for value in series["values"]]
        assert any(math.isfinite(float(value)) for _, value in values), f"{title}: {target['expr']}"
        if target.get("format") == "table":
            assert (
                len({(float(each["metric"]["x"]), float(each["metric"]["y"])) for each in found})
                == len(found)
                >= STATIONS
            )


def test_the_world_map_places_stations_by_degrees_and_shows_which_is_down(run):
    outage = 'outage=[{ kind = "down", stations = ["T1A"], start = "10min" }]'
    _, end_s = another_run(run, ROOT / "examples/planning/town.toml", [outage])
    (query,) = [target["expr"] for _, target in queries("stations") if "lat, lon" in target["expr"]]
    found = {each["metric"]["station"]: each for each in run.prometheus.query(query, end_s)}
    assert [station for station, each in found.items() if float(each["value"][1])] == ["T1A"]
    with (ROOT / "examples/planning/sectors.csv").open() as file:
        given = {row["Cell ID"]: (float(row["Latitude"]), float(row["Longitude"])) for row in csv.DictReader(file)}
    assert {name: (float(each["metric"]["lat"]), float(each["metric"]["lon"])) for name, each in found.items()} == given


def another_run(run, source, overrides):
    """Serve a run of another kind where the clock was."""
    began_s = time.time()
    bsemu.run(
        source,
        overrides=["duration=1h", *overrides],
        speed=720,
        metrics_address=run.stack.addresses["clock"],
        metrics_port=9464,
    )
    run.stack.wait_for("up == 0")
    return began_s, last_scrape_s(run.prometheus)


def test_stopping_the_stack_saves_all_that_has_been_simulated(image, tmp_path):
    with Stack(image, tmp_path, {"BSEMU_HOSTS": "2", "BSEMU_SPEED": "300"}) as stack:
        stack.wait_for(f"{TIME} > 0")
        (seen,) = stack.prometheus.query(TIME)
        stack.stop()
    said = stack.containers["clock-1"].log()
    assert "going back" not in said
    (saved,) = re.findall(r"The checkpoint holds the run up to (.+)\.", said)
    assert parse_duration(saved) // SECOND_US >= int(float(seen["value"][1]))


def test_a_users_policy_runs_without_a_controller(image, tmp_path):
    (inputs := tmp_path / "my inputs").mkdir()
    (inputs / "lowest.py").write_text(LOWEST)
    variables = {
        "BSEMU_INPUTS": str(inputs),
        "BSEMU_POLICY": "lowest.py:Lowest",
        "BSEMU_CONTROLLER": "none",
        "BSEMU_HOSTS": "2",
        "BSEMU_SPEED": "300",
        "BSEMU_OPTIONS": "--set duration=10min --no-report",
    }
    with Stack(image, tmp_path, variables) as stack:
        stack.wait_to_end()
    result = stack.results()
    local = bsemu.run("hotspot", policy=f"{inputs}/lowest.py:Lowest", controller="none", overrides=["duration=10min"])
    assert (result.digest, result.controller) == (local.digest, None)
