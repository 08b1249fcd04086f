"""Nominal plans that follow the load, and users' own."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import poisson

import bsemu
from bsemu.world import World
from cellplan.channels.sets import as_flags
from tests.bsemu.small import AWKWARD_IDS, SMALL, awkward_sites, rows_of
from tests.cellplan.plans import write

ROW = {"network.rows": 1, "network.cols": 3, "network.channels": 10, "network.reuse_distance": 2}


def plan_with(**keys):
    return World(bsemu.load_scenario(overrides={key.replace("__", "."): value for key, value in keys.items()})).plan


def loaded(folder, erlangs, **keys):
    text = "station,erlangs\n" + "".join(f"{station},{load:.4f}\n" for station, load in enumerate(erlangs))
    return plan_with(traffic__load_file=str(write(folder, text)), traffic__handoff_probability=0, **keys)


def channels_of(plan):
    return [np.flatnonzero(row).tolist() for row in as_flags(plan.nominal, plan.channels)]


def lost(erlangs, counts):
    return np.sum(erlangs * poisson.pmf(counts, erlangs) / poisson.cdf(counts, erlangs), axis=-1)


@pytest.mark.parametrize("erlangs", [(40, 1, 1), (3, 20, 9), (70, 30, 0.1)])
def test_three_interferers_get_the_best_split(tmp_path, erlangs):
    plan = loaded(tmp_path, erlangs, network__rows=1, network__cols=3, network__channels=50)
    splits = np.array([(a, b, 50 - a - b) for a, b in product(range(51), repeat=2) if a + b <= 50])
    assert [*map(len, channels_of(plan))] == splits[lost(np.array(erlangs), splits).argmin()].tolist()


def test_a_plan_by_load_blocks_far_less_than_an_even_one(tmp_path):
    erlangs = 1.2 * 10 ** np.random.default_rng(1).random(49)
    by_load, even = (loaded(tmp_path, erlangs, network__deal=each) for each in ("load", "even"))
    assert lost(erlangs, [*map(len, channels_of(by_load))]) < 0.5 * lost(erlangs, [*map(len, channels_of(even))])


def test_the_benchmark_keeps_its_pattern_and_a_hot_spot_does_not():
    assert {tuple(each) for each in channels_of(plan_with())} == {tuple(range(k, k + 10)) for k in range(0, 70, 10)}
    assert len(channels_of(plan_with(traffic__hotspot=[{"stations": ["24"], "factor": 3}]))[24]) > 15


def test_a_plan_for_the_worst_station_evens_the_blocking_out(tmp_path):
    erlangs = 1.5 * 10 ** np.random.default_rng(1).random(49)
    total, worst = (channels_of(loaded(tmp_path, erlangs, network__deal=each)) for each in ("load", "worst"))
    highest = [(lost(erlangs[:, None], [[len(each)] for each in plan]) / erlangs).max() for plan in (total, worst)]
    assert highest[1] < 0.7 * highest[0]


def test_a_short_surge_counts_as_its_share_of_an_hour():
    surge, steady = {"factor": 5, "start": "12h", "end": "735min"}, {"factor": 2}
    plans = [plan_with(traffic__hotspot=[{"stations": ["24"], **each}]) for each in (surge, steady)]
    assert channels_of(plans[0]) == channels_of(plans[1])


def test_calls_that_are_handed_in_get_channels():
    quiet = {"traffic__hotspot": [{"stations": ["1"], "factor": 0}], "network__rows": 1, "network__cols": 2}
    keys = quiet | {"network__channels": 20}
    assert channels_of(plan_with(**keys, traffic__handoff_probability=0))[1] == []
    assert len(channels_of(plan_with(**keys, traffic__handoff_probability=0.5))[1]) > 3


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 140), st.integers(1, 4), st.integers(1, 3), st.integers(2, 3), st.integers(0, 99))
def test_a_plan_keeps_every_rule_and_leaves_no_channel_free(tmp_path_factory, channels, own, adjacent, distance, seed):
    keys = {"rows": 3, "cols": 4, "channels": channels, "reuse_distance": distance}
    keys |= {"station_separation": own, "adjacent_separation": adjacent}
    erlangs = np.random.default_rng(seed).exponential(channels / 7, 12)
    plan = loaded(tmp_path_factory.mktemp("a"), erlangs, **{f"network__{key}": value for key, value in keys.items()})
    held = channels_of(plan)
    for station, channel in product(range(12), range(channels)):
        gaps = dict.fromkeys(plan.interferers.of(station), 1) | dict.fromkeys(plan.adjacency.of(station), adjacent)
        near = [
            (other, each)
            for other, gap in (gaps | {station: own}).items()
            for each in held[other]
            if abs(each - channel) < gap
        ]
        assert near == [(station, channel)] if channel in held[station] else near


@pytest.mark.parametrize(
    "text",
    [
        "station,channel\n0,1\n0,2\n0,3\n1,5\n2,\n",
        "Frequency plan\n\nCell ID;BCCH;TCH 1;TCH 2;BSIC\n1;5;;;7\n\n0;1;2;3;7\n2;-;;;7\n",
        'name,ARFCN list\n0,"1, 2, 3"\n1,5.0\n2,\n',
        "STATION\tChannels\n0\t1 - 3\n1\t5\n2\t\n",
    ],
)
def test_a_plan_is_read_in_any_usual_form(tmp_path, text):
    plan = plan_with(**ROW, network__plan_file=str(write(tmp_path, text)), network__first_channel=1)
    assert channels_of(plan) == [[0, 1, 2], [4], []]


@pytest.mark.parametrize(
    ("text", "keys", "said"),
    [
        ("0,1 2 9\n1,2 9\n2,1\n", {}, r"\(2\):\n  '0' and '1' interfere, and both have channel 2\n.* channel 9\n"),
        ("0,1 3\n1,7\n2,1\n", {"station_separation": 3}, "channel 1 at '0' and channel 3 at '0' must be 3 apart"),
        ("0,1\n1,7\n2,6\n", {"adjacent_separation": 2}, r"\(1\):\n  channel 6 at '2' and channel 7 at '1'"),
        ("0,1\n1,10\n2,1\n", {}, "row 3.*outside the channels 0 to 9"),
        ("0,1\n1,935.2\n2,1\n", {}, "row 3.*not a channel's number"),
        ("0,1\n1,-2\n2,1\n", {}, "row 3.*not a channel's number"),
        ("0,1\n1,2\n", {}, "no row for 1 of the stations, such as '2'"),
        ("0,1\n1,2\n2,3\n7,4\n", {}, "row 5.*not a station"),
    ],
)
def test_a_wrong_plan_is_refused_with_its_cause(tmp_path, text, keys, said):
    file = write(tmp_path, f"station,channel\n{text}")
    with pytest.raises(bsemu.InputError, match=said):
        plan_with(**ROW, network__plan_file=str(file), **{f"network__{key}": value for key, value in keys.items()})


def test_an_exported_plan_gives_the_same_run_whatever_the_ids(tmp_path):
    scenario, hot = awkward_sites(tmp_path), {"traffic.hotspot": [{"stations": ["007"], "factor": 4}]}
    bsemu.plan(scenario, overrides=hot, out=tmp_path / "plan", report=False)
    assert len({row["station"] for row in rows_of(tmp_path / "plan" / "plan.csv")}) == len(AWKWARD_IDS)
    dealt = bsemu.run(scenario, overrides=hot).digest
    again = plan_with(network__layout="sites", network__file=str(tmp_path / "plan" / "stations.csv"))
    assert sorted(again.ids) == sorted(AWKWARD_IDS)
    assert (
        dealt == bsemu.run(scenario, overrides=hot | {"network.plan_file": str(tmp_path / "plan" / "plan.csv")}).digest
    )
    assert dealt != bsemu.run(scenario, overrides=hot | {"network.deal": "even"}).digest


def test_a_users_file_in_an_output_folder_is_never_taken_for_a_plans(tmp_path):
    bsemu.run(SMALL, out=tmp_path, report=False)
    write(tmp_path, "mine", "plan.csv")
    write(tmp_path, "mine", "stations.geojson")
    bsemu.run(SMALL, out=tmp_path, report=False, overwrite=True)
    with pytest.raises(bsemu.InputError, match="was not written by bsemu"):
        bsemu.plan(SMALL, out=tmp_path, overwrite=True)
    assert (tmp_path / "plan.csv").read_text() == (tmp_path / "stations.geojson").read_text() == "mine"


def test_a_run_leaves_the_tables_of_a_plan_that_it_replaces(tmp_path):
    bsemu.plan(SMALL, out=tmp_path, report=False)
    bsemu.plan(SMALL, out=tmp_path, report=False, overwrite=True)
    write(tmp_path, "edited", "plan.csv")
    bsemu.run(SMALL, out=tmp_path, report=False, overwrite=True)
    assert (tmp_path / "plan.csv").read_text() == "edited"
