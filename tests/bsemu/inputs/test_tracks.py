"""Users follow their tracks from station to station."""

import numpy as np
import pytest

import bsemu
from bsemu.inputs.tracks import stays as module
from bsemu.world import World
from docs.blocks import ROOT
from tests.hosts import assert_same, run_hosts

ROAD = ROOT / "examples/road/road.toml"
SITES = "id,x,y\na,0,0\nb,1000,0\nc,2000,0\nd,3000,0\ne,4000,0\nf,5000,0\n"


def scenario_with(tmp_path, tracks, name="tracks.csv", radio="none", **traffic):
    (tmp_path / "sites.csv").write_text(SITES)
    (tmp_path / name).write_text(tracks)
    network = {"layout": "sites", "file": str(tmp_path / "sites.csv")} | (
        {"reuse_distance": 2} if radio == "none" else {}
    )
    radio = {"model": radio} | ({} if radio == "none" else {"shadowing_db": 0})
    return {"network": network, "radio": radio, "traffic": {"tracks_file": str(tmp_path / name), **traffic}}


def stays_in(scenario):
    world = World(bsemu.load_scenario(scenario))
    stays = world.offered.recording.stays
    return [
        (str(world.plan.ids[each["station"]]), each["start_us"] / 1e6, each["end_us"] / 1e6, each["goes_on"])
        for each in stays
    ]


def test_without_radio_a_user_goes_to_the_nearest_site_and_may_wait_jump_and_leave(tmp_path):
    rows = [(100, 3), (200, 1003), (1000, 4000), (1001, 4000 + 20_000), (2000, 5000), (2100, 5000)]
    tracks = "id,time,x,y\n" + "".join(f"u,{time},{x},0\n" for time, x in reversed(rows))
    assert stays_in(scenario_with(tmp_path, tracks)) == [
        ("a", 100, 150, 0),
        ("b", 150, 1000, 1),
        ("e", 1000, 1001, 0),
        ("f", 2000, 2100, 0),
    ]


@pytest.mark.parametrize(("hysteresis_db", "trigger_s"), [(0, 0), (3, 0), (6, 2)])
def test_under_radio_the_hand_over_is_where_the_path_loss_says(tmp_path, hysteresis_db, trigger_s):
    keys = {"hysteresis_db": hysteresis_db, "time_to_trigger": f"{trigger_s}s"}
    scenario = scenario_with(tmp_path, "id,time,x,y\nu,0,0,0\nu,100,1000,0\n", radio="macro", **keys)
    ratio = 10 ** (hysteresis_db / 37.6)
    assert stays_in(scenario)[1][:2] == ("b", pytest.approx(100 * ratio / (1 + ratio) + trigger_s, abs=0.51))


def test_sumo_gives_what_a_table_does(tmp_path):
    steps = "".join(
        f'<timestep time="{time}.00"><vehicle id="v" x="{20 * time}.00" y="1.60" speed="20"/></timestep>'
        for time in range(200)
    )
    table = "timestep_time;vehicle_id;vehicle_x;vehicle_y\n" + "".join(f"{t};v;{20 * t};1,6\n" for t in range(200))
    from_sumo = stays_in(scenario_with(tmp_path, f'<?xml version="1.0"?><fcd-export>{steps}</fcd-export>', "fcd.xml"))
    assert from_sumo == stays_in(scenario_with(tmp_path, table)) and len(from_sumo) == 5


@pytest.mark.parametrize("radio", [{"radio.model": "none"}, {}], ids=["nearest", "radio"])
def test_users_who_stand_still_place_their_calls_and_are_never_handed_off(tmp_path, radio):
    places = np.random.default_rng(1).uniform([11.55, 48.12], [11.6, 48.14], (200, 2))
    rows = (f"{user},{time},{lat},{lon}\n" for user, (lon, lat) in enumerate(places) for time in (0, 5, 60, 7200))
    (tmp_path / "still.csv").write_text("user,time,lat,lon\n0,30,0,0\n" + "".join(rows))
    keys = {"traffic.tracks_file": str(tmp_path / "still.csv"), "duration": "2h", "traffic.calls_per_hour": 5}
    metrics = bsemu.run(ROAD, policy="random", overrides=keys | radio).metrics
    assert (metrics["handoffs_per_call"], metrics["calls_offered"]) == (0, pytest.approx(2000, rel=0.07))


def test_more_hysteresis_gives_fewer_ping_pongs():
    sweep = {"traffic.hysteresis_db": [0, 3, 10]}
    none, some, much = (
        case.metrics["ping_pongs"].mean for case in bsemu.compare(ROAD, policies=["random"], seeds=1, sweep=sweep).cases
    )
    assert none > some > much and none > 100


@pytest.mark.parametrize(
    ("radio", "backhaul"), [("macro", {}), ("none", {"backhaul.delay": "200ms", "backhaul.loss": 0.1})]
)
def test_pieces_placement_and_a_restore_change_nothing(monkeypatch, radio, backhaul):
    keys = backhaul | {"duration": "10min", "radio.model": radio}
    scenario = bsemu.load_scenario(ROAD, policy="nominal-first" if backhaul else "random", overrides=keys)
    whole = run_hosts(World(scenario))
    monkeypatch.setattr(module, "_LOOKS_AT_ONCE", 1000)
    world = World(scenario)
    half = run_hosts(world, np.arange(world.plan.stations), [3 * 10**8])
    assert_same(run_hosts(world, world.owners(2), start=(3 * 10**8, half.state)), whole)
    assert whole.total("handoffs") > 30 and whole.total("reuse_violations") == 0


@pytest.mark.parametrize(
    ("tracks", "name", "cause"),
    [
        ("id,time,x,y\nu,0,9e5,0\nu,9,9e5,0\n", "t.csv", "no user stays within traffic.range_m"),
        ("id,time,x,y\nu,0,0,0\n", "t.csv", "Each needs two positions"),
        ("id,time,lat,lon\nu,0,48.1,11.5\n", "t.csv", "is in degrees, so the network must be"),
        ("id,x,y\nu,0,0\n", "t.csv", "needs a column named 'time'"),
        ("<fcd-export><timestep", "t.xml", "as SUMO's FCD output"),
        ("<net/>", "t.xml", "has no positions"),
    ],
)
def test_tracks_that_cannot_be_followed_are_refused(tmp_path, tracks, name, cause):
    with pytest.raises(bsemu.InputError, match=cause):
        stays_in(scenario_with(tmp_path, tracks, name))
