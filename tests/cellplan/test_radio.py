"""Radio in the cell plan: against 3GPP's calibration, plain formulas, and site lists as people write them."""

import numpy as np
import pytest

import bsemu
from bsemu.idle import build_world
from cellplan.channels.sets import as_flags
from cellplan.radio.coverage import FULL
from cellplan.radio.survey import survey
from simclock.jit.maths import angle_of, sine
from tests.checker import macro_signals_mw

SECTORS = """site,cell,x,y,Azimuth (deg),Antenna height (ft),power_w,m_tilt,e_tilt
A,A1,0,0,0,100,20,1,2
A,A1b,0,0,355,100,60,1,2
A,A2,0,0,120,,20,,4
A,A3,0,0,-120,100,20,,
B,B1,600,0,270,80,20,0,0
C,C0,300,500,,80,20,,
"""


def world_with(tmp_path, text, **keys):
    (tmp_path / "sites.csv").write_text(text)
    overrides = {"network.layout": "sites", "network.file": str(tmp_path / "sites.csv")}
    return build_world(bsemu.load_scenario(overrides=overrides | {k.replace("__", "."): v for k, v in keys.items()}))


def scattered(count, seed=0, header="id,x,y"):
    places = np.random.default_rng(seed).uniform(0, 400 * np.sqrt(count), (count, 2)).round()
    return [header, *(f"s{number},{x},{y}" for number, (x, y) in enumerate(places))]


def test_angles_agree_with_the_library():
    for x, y in [*np.random.default_rng(0).normal(0, 5, (200, 2)), (1, 0), (-1, 0), (0, 1), (0, -1)]:
        assert angle_of(x, y) == pytest.approx(np.arctan2(y, x), abs=1e-7)
        assert sine(3 * x) == pytest.approx(np.sin(3 * x), abs=1e-9)


@pytest.mark.parametrize(
    ("keys", "published_db"),
    [({}, [-3.1, 4.9, 22.6]), ({"radio.elements": 10, "radio.tilt_deg": 12}, [-1.4, 8.4, 25.4])],
)
def test_the_calibration_of_3gpp(keys, published_db):
    facts = bsemu.plan("urban-macro", overrides=keys).summary()
    assert (facts["stations"], facts["sites"]) == (57, 19)
    assert [*facts["geometry_db"].values()] == pytest.approx(published_db, abs=0.7)


def test_points_have_the_signals_of_the_plain_formulas(tmp_path):
    header, *rows = scattered(70, header="id,x,y,azimuth")
    rows = [f"{row},{azimuth}" for row in rows for azimuth in (10, 130, 250)]
    plan = world_with(tmp_path, "\n".join([header, *rows]), radio__shadowing_db=0).plan
    coverage, geometry_db, errors_db = plan.coverage, plan.coverage.geometry_db(), []
    masts = np.column_stack([coverage.origins_m, [float(name.partition("@")[2]) for name in plan.ids]])
    for station in range(plan.stations):
        for place in range(0, coverage.counts[station], 40):
            point = coverage.points[station, place]
            signals = macro_signals_mw(masts, *(coverage.origins_m[station] + [point["east_m"], point["north_m"]]))
            assert signals[station] >= 0.9999 * signals.max()
            assert point["signal_dbm"] == pytest.approx(10 * np.log10(signals[station]), abs=1e-3)
            gains = signals[coverage.heard[station]] / signals[station]
            np.testing.assert_allclose(coverage.gains[station, place] / FULL, gains, atol=1e-4)
            exact_db = 10 * np.log10(signals[station] / (signals.sum() - signals[station] + 10**-9.5))
            errors_db.append(exact_db - geometry_db[station, place])
    assert np.abs(errors_db).max() < 0.1


def test_shadowing_has_its_deviation():
    def signals_dbm(shadowing_db):
        keys = {"network.rows": 1, "network.cols": 1, "radio.shadowing_db": shadowing_db, "radio.noise": False}
        coverage = build_world(bsemu.load_scenario(overrides=keys)).plan.coverage
        return coverage.points["signal_dbm"][0]

    assert np.std(signals_dbm(8) - signals_dbm(0)) == pytest.approx(8, rel=0.12)


def test_the_plan_depends_on_neither_the_rows_order_nor_the_seed(tmp_path):
    header, *rows = scattered(30)
    first = world_with(tmp_path, "\n".join([header, *rows])).plan
    second = world_with(tmp_path, "\n".join([header, *rows[::-1]]), seed=9).plan
    for one, other in zip([*first.coverage, *first.interferers], [*second.coverage, *second.interferers], strict=True):
        np.testing.assert_array_equal(one, other)


def test_degrees_give_the_signals_that_metres_do(tmp_path):
    east, north = np.array([[0, 500, 200], [0, 0, 400]])
    lon, lat = 145 + np.degrees(east / 6_371_000 / np.cos(np.radians(60))), -60 + np.degrees(north / 6_371_000)
    percentiles = []
    for header, xs, ys in (("id,x,y,azimuth", east, north), ("id,lon,lat,azimuth", lon, lat)):
        rows = [f"s{n},{x},{y},{azimuth}" for n, (x, y, azimuth) in enumerate(zip(xs, ys, (80, 280, 170), strict=True))]
        coverage = world_with(tmp_path, "\n".join([header, *rows]), radio__shadowing_db=0).plan.coverage
        percentiles.append(np.nanmedian(coverage.geometry_db(), axis=1))
    np.testing.assert_allclose(*percentiles, atol=2)


def test_sectors_come_from_columns(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr("cellplan.radio.build.survey", lambda masts, radio: seen.append(masts) or survey(masts, radio))
    plan = world_with(tmp_path, SECTORS, network__columns={"id": "cell"}).plan
    assert plan.ids.tolist() == ["A1", "A2", "A3", "B1", "C0"]
    assert plan.aliases["A1b"] == 0
    assert {1, 2} <= set(plan.interferers.of(0).tolist())
    antennas = seen[0].antennas
    np.testing.assert_allclose(antennas["azimuth_deg"], [0, 120, 240, 270, np.nan])
    np.testing.assert_allclose(antennas["height_m"], [30.48, np.nan, 30.48, 24.384, 24.384])
    np.testing.assert_allclose(antennas["tilt_deg"], [3, 4, np.nan, 0, np.nan])
    np.testing.assert_allclose(antennas["power_dbm"], [45.4, 43.01, 43.01, 43.01, 43.01], atol=0.01)
    by_site = world_with(tmp_path, SECTORS, network__columns={"id": "site"}).plan
    assert by_site.ids.tolist() == ["A@0", "A@120", "A@240", "B", "C"]
    assert world_with(tmp_path, SECTORS, radio__model="none").plan.stations == 3


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("id,x,y,power\nA,0,0,40\nB,500,0,40", {}, "may be in watts or in dBm"),
        ("id,x,y,Dir\nA,0,0,40\nB,500,0,40", {}, "'Dir' may hold the antennas' azimuth"),
        ("id,x,y,m_tilt,Tilt 2\nA,0,0,4,1\nB,500,0,4,2", {}, "'Tilt 2' may hold the antennas' tilt"),
        ("id,x,y,tilt\nA,0,0,-4\nB,500,0,-2", {}, "would point upward"),
        ("id,x,y,azimuth\nA,0,0,400\nB,500,0,40", {}, "row 2.*is no azimuth"),
        (
            "id,x,y\nA,0,0\nB,500,0",
            {"radio__rule": "pairs", "network__reuse_distance": 2},
            "reuse_distance has no effect",
        ),
        ("id,x,y\nA,0,0\nB,500,0", {"radio__elements": 4}, 'radio.elements has no effect unless radio.model = "uma"'),
        ("id,x,y\nA,0,0\nB,500,0", {"radio__power_dbm": 0, "radio__noise_figure_db": 50}, "no signal is usable"),
        ("id,x,y\nA,0,0\nB,500,0", {"network__site_separation": 2}, "where no site has several sectors"),
    ],
)
def test_what_cannot_be_meant_is_refused(tmp_path, text, keys, message):
    with pytest.raises(bsemu.InputError, match=message):
        world_with(tmp_path, text, **keys)


@pytest.mark.parametrize(
    ("text", "keys", "is_on"),
    [
        ("id,x,y\nA,0,0\nB,500,0", {}, True),
        ("id,x,y\nA,0,0\nB,500,0", {"network__reuse_distance": 3}, False),
        ("id,x,y\nA,0,0\nB,500,0", {"service": "flows", "traffic__centre_mbps": 8}, False),
        ("id,q,r\nA,0,0\nB,1,0", {}, False),
        ("id,q,r\nA,0,0\nB,1,0", {"radio__site_distance_m": 300}, True),
    ],
)
def test_when_radio_is_on_and_that_a_stored_scenario_agrees(tmp_path, text, keys, is_on):
    world = world_with(tmp_path, text, **keys)
    stored = bsemu.load_scenario(world.scenario.model_dump(mode="json", exclude_none=True))
    assert (world.plan.coverage is not None) == (build_world(stored).plan.coverage is not None) == is_on


def test_a_station_that_is_best_nowhere_is_named_and_gets_no_traffic(tmp_path):
    world = world_with(tmp_path, "id,x,y,power_dbm\nbig,0,0,60\nsmall,40,0,0", radio__shadowing_db=0)
    assert "nowhere the best server, and so get no traffic (1): 'small'" in " ".join(world.notes)
    assert world.demand.load.tolist() == [10, 0]


def test_looser_pairs_have_fewer_interferers_and_far_sites_none(tmp_path):
    text = "\n".join([*scattered(40), "far,90000,0"])
    tight, loose = (world_with(tmp_path, text, radio__pair_share=share).plan.interferers for share in (0.01, 0.2))
    assert {*map(tuple, loose.pairs().T)} < {*map(tuple, tight.pairs().T)}
    assert tight.sizes()[0] == 0
    assert "no adjacent station (1): 'far'" in " ".join(world_with(tmp_path, text).notes)


@pytest.mark.parametrize(
    "matrix",
    [
        "from,to\nA,D\n",
        "victim;interferer;share\nD;A;0,2\nA;C;0,01\n",
        "from,to,percent\nD,A,20\nA,C,1\n",
        "id,A,B,C,D\nA,,,0.01,0.2\nB,,,,\nC,0,,,\nD,0,,,\n",
    ],
)
def test_the_users_own_interferers(tmp_path, matrix):
    (tmp_path / "matrix.csv").write_text(matrix)
    keys = {"radio__interference_file": str(tmp_path / "matrix.csv"), "radio__model": "none"}
    plan = world_with(tmp_path, "id,q,r\nA,0,0\nB,1,0\nC,2,0\nD,3,0", **keys).plan
    assert sorted(plan.interferers.of(0).tolist()) == [1, 3]


def test_sectors_keep_their_separation_beside_the_users_own_adjacency(tmp_path):
    (tmp_path / "pairs.csv").write_text("from,to\nA1,B1\n")
    keys = {
        "network__adjacent_file": str(tmp_path / "pairs.csv"),
        "network__site_separation": 4,
        "radio__model": "macro",
    }
    plan = world_with(tmp_path, SECTORS, network__columns={"id": "cell"}, **keys).plan
    sector, channel = as_flags(plan.nominal[:3], 70).nonzero()
    assert np.abs(channel[:, None] - channel)[sector[:, None] != sector].min() == 4


def test_a_column_can_be_passed_over(tmp_path):
    assert world_with(tmp_path, "id,x,y,height\nA,0,0,0\nB,500,0,0", network__columns={"height": ""}).plan.stations == 2
