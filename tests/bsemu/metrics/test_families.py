import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from bsemu.metrics.families import MAX_PLACES, places_of, result_name
from bsemu.scenario.load import load_scenario
from bsemu.scenario.services import service_named
from bsemu.world import World
from tests.bsemu.metrics.runs import KINDS, exported, run_exported
from tests.bsemu.metrics.scraping import needs_prometheus
from tests.bsemu.small import AWKWARD_IDS, SMALL, awkward_sites

MANUAL = Path(__file__).parents[3] / "docs" / "metrics.md"


@needs_prometheus
@pytest.mark.parametrize("kind", KINDS)
def test_names_follow_the_conventions_of_prometheus(kind):
    subprocess.run(["promtool", "check", "metrics"], input=exported(kind)[1].text, text=True, check=True)


@pytest.mark.parametrize("kind", KINDS)
def test_the_docs_list_every_metric(kind):
    listed = set(re.findall(r"`bsemu_(\w+)`", MANUAL.read_text(encoding="utf-8")))
    names = re.findall(r"^# TYPE bsemu_(\w+)", exported(kind)[1].text, re.MULTILINE)
    assert {name for name in names if not {name, name.removeprefix("station_")} & listed} == set()


@pytest.mark.parametrize("kind", KINDS)
def test_the_last_values_are_the_results(kind):
    result, page = exported(kind)
    assert page.value("bsemu_run_finished") == 1
    assert page.value("bsemu_simulated_seconds_total") == result.simulated_seconds
    for side, score in result.scores().items():
        assert page.value("bsemu_events_total", side=side) == score.events
        events = dict(result.station_table().filter(side=side)["station", "events"].rows())
        assert page.by("station", "bsemu_station_events_total", side=side) == events
        for metric in service_named(result.scenario.service).metrics:
            shown = page.by("side", f"bsemu_{result_name(metric)}")
            assert shown.get(side) == score.metrics[metric.name]


def test_results_leave_the_warmup_out_and_counters_do_not():
    result, page = run_exported(load_scenario(SMALL | {"warmup": "10min"}))
    offered = page.value("bsemu_new_calls_total") + page.value("bsemu_handoffs_total")
    assert page.value("bsemu_result_calls_offered") == result.metrics["calls_offered"] < 0.7 * offered


def test_a_histogram_has_rising_buckets_and_an_exact_mean():
    result, page = exported("flows")
    name, side = "bsemu_transfer_time_seconds", {"side": "stations"}
    buckets, count = page.by("le", f"{name}_bucket", **side), page.value(f"{name}_count", **side)
    assert list(buckets.values()) == sorted(buckets.values())
    assert buckets["+Inf"] == count == page.value("bsemu_flows_finished_total", **side)
    assert page.value(f"{name}_sum", **side) / count == pytest.approx(result.metrics["transfer_time_s"])
    assert sum(page.by("station", "bsemu_station_transfer_time_seconds_count", **side).values()) == count


def test_awkward_ids_stay_text(tmp_path):
    scenario = awkward_sites(tmp_path)
    with (tmp_path / "sites.csv").open("a", encoding="utf-8", newline="") as file:
        file.write('"x\\n""} 1\nbsemu_fake{é=""",5,5\r\n')
    _, page = run_exported(load_scenario(scenario))
    assert set(page.by("station", "bsemu_station_info")) == {*AWKWARD_IDS, 'x\\n"} 1\nbsemu_fake{é="'}


def test_a_larger_network_has_no_more_series_and_loses_no_count():
    sizes = []
    for side in (17, 60):
        network = {"rows": side, "cols": side, "channels": 21}
        result, page = run_exported(load_scenario(SMALL | {"duration": "2min", "network": network}))
        assert sum(page.by("station", "bsemu_station_events_total").values()) == result.events
        assert sum(page.by("station", "bsemu_station_size").values()) == side * side
        sizes.append(len(page.samples))
    assert sizes[0] == sizes[1]


def test_tiles_are_even_and_compact_even_with_a_far_site():
    plan = World(load_scenario({"network": {"rows": 64, "cols": 64}})).plan
    plan.positions[0] = -1e6
    places = places_of(plan)
    assert places.sizes.tolist() == [16] * MAX_PLACES
    centres = np.stack([places.means(axis) for axis in plan.positions.T], axis=1)
    spacing = np.linalg.norm(plan.positions[2] - plan.positions[1])
    assert np.median(np.linalg.norm(plan.positions - centres[places.of_station], axis=1)) < 2.5 * spacing
