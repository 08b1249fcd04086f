"""Logs are replayed exactly, in any order and form, and a run's own log gives the run again."""

import random

import numpy as np
import polars as pl
import pytest

import bsemu
from bs_agent import recordings
from bsemu.inputs.log import file, rows
from bsemu.world import World
from simclock.events import ORDER
from tests.bsemu.small import command
from tests.hosts import assert_same, events_of, run_hosts

SMALL = {"duration": "20min", "network": {"rows": 3, "cols": 5, "channels": 21}, "policy": {"name": "nominal-first"}}
FLOWS = {
    "service": "flows",
    "duration": "5min",
    "network": {"rows": 3, "cols": 5},
    "policy": {"name": "best-data-rate"},
}
DOWN = {"outage": [{"kind": "down", "stations": ["7"], "start": "2min", "end": "4min"}]}
AMPLE = {"network": SMALL["network"] | {"channels": 210}}
ONE_CHANNEL = {"duration": "1h", "network": {"rows": 1, "cols": 5, "channels": 1, "reuse_distance": 2}}
CLEAN = "call,station,start,end\na,0,0,60\nb,0,30,40\nc,0,60,100\nc,1,100,103\nc,0,103,130\n"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "cache_folder", lambda: tmp_path / "cache")


def replaying(path, scenario):
    return scenario | {"traffic": {"log_file": str(path)}}


def trace_of(scenario, path, **options):
    bsemu.run(scenario, trace=path, overwrite=True, **options)
    return pl.read_csv(path)


def played(tmp_path, text, name="log.csv", **keys):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    scenario = replaying(tmp_path / name, ONE_CHANNEL)
    return trace_of(scenario, tmp_path / "trace.csv", policy="random", overrides=keys).drop("channel").rows()


@pytest.mark.parametrize("traffic", [{"erlangs": 4}, {"erlangs": 4, "dwell": "40s"}], ids=["once", "dwell"])
@pytest.mark.parametrize("more", [{}, DOWN | AMPLE], ids=["up", "down"])
def test_a_runs_own_log_gives_its_trace(tmp_path, capsys, traffic, more):
    scenario = SMALL | more | {"traffic": traffic}
    assert bsemu.traffic(scenario, out=tmp_path / "log.csv") > 400
    drawn = trace_of(scenario, tmp_path / "a.csv")
    replay = replaying(tmp_path / "log.csv", scenario)
    replayed = trace_of(replay, tmp_path / "b.csv")
    if more:  # The calls that an outage moves on do so at one instant, in the order of their numbers.
        drawn, replayed = (each.select("time_s", "station", "action").sort(pl.all()) for each in (drawn, replayed))
    assert replayed.equals(drawn) and (more or len(drawn.filter(action="block")) > 20)


def test_flows_are_replayed_with_their_zones_and_sizes(tmp_path, capsys):
    zones = [{"stations": [str(each), "*"], "peak_mbps": [5, 4.13 + each / 100]} for each in range(15)]
    scenario = FLOWS | {"traffic": {"mbps": 50, "zone": zones}}
    bsemu.traffic(scenario, out=tmp_path / "log.csv")
    replayed = bsemu.run(FLOWS | {"traffic": {"log_file": str(tmp_path / "log.csv"), "zone": zones}})
    assert replayed.metrics == pytest.approx(
        bsemu.run(scenario).metrics | {"transfer_time_busy_hour_s": replayed.metrics["transfer_time_s"]}
    )
    (tmp_path / "bytes.csv").write_text("Cell;Time;Volume (MB)\n0;5;2,5\n")
    alone = bsemu.run(replaying(tmp_path / "bytes.csv", FLOWS), overrides={"traffic.centre_share": 1})
    assert alone.metrics["transfer_time_s"] == pytest.approx(2)
    assert command(capsys, "traffic --set duration=1min --out", tmp_path / "log.csv").status == 2


@pytest.mark.parametrize(
    ("scenario", "drawn"), [(SMALL, {"erlangs": 4, "dwell": "20s"}), (FLOWS, {"mbps": 50})], ids=["calls", "flows"]
)
@pytest.mark.parametrize("backhaul", [{}, {"delay": "100ms", "loss": 0.1}], ids=["perfect", "imperfect"])
def test_order_pieces_placement_and_a_restore_change_nothing(tmp_path, monkeypatch, scenario, drawn, backhaul):
    bsemu.traffic(scenario | {"traffic": drawn}, out=tmp_path / "log.csv")
    scenario = scenario | DOWN | {"backhaul": backhaul}
    whole = run_hosts(World(bsemu.load_scenario(replaying(tmp_path / "log.csv", scenario))))
    header, *lines = (tmp_path / "log.csv").read_text().splitlines()
    random.Random(1).shuffle(lines)
    (tmp_path / "mixed.csv").write_text("\n".join([header, *lines]))
    for module, name in ((rows, "_ROWS_AT_ONCE"), (file, "_LEGS_AT_ONCE"), (recordings, "_SENT_UP_TO")):
        monkeypatch.setattr(module, name, 300)
    world = World(bsemu.load_scenario(replaying(tmp_path / "mixed.csv", scenario)))
    half = run_hosts(world, np.arange(15), [half_us := world.scenario.duration // 2])
    monkeypatch.setattr(recordings, "_SENT_UP_TO", 10**6)
    assert_same(run_hosts(world, world.owners(2), start=(half_us, half.state)), whole)
    assert whole.total("events") > 1000 and not whole.counters.get("reuse_violations", np.zeros(1)).any()


def test_processes_replay_it_too(tmp_path):
    bsemu.traffic(SMALL, out=tmp_path / "log.csv")
    scenario = replaying(tmp_path / "log.csv", SMALL)
    assert bsemu.run(scenario, backend="zmq", hosts=3).digest == bsemu.run(scenario, out=tmp_path / "out").digest


def test_a_call_that_ends_makes_room_for_one_that_starts_then_and_a_ping_pong_is_counted(tmp_path):
    assert played(tmp_path, CLEAN) == [
        *((0, 0, "take"), (30, 0, "block"), (60, 0, "release"), (60, 0, "take"), (100, 0, "release")),
        *((100, 1, "take"), (103, 1, "release"), (103, 0, "take"), (130, 0, "release")),
    ]
    metrics = bsemu.run(replaying(tmp_path / "log.csv", ONE_CHANNEL), policy="random").metrics
    assert (metrics["ping_pongs"], metrics["handoffs_per_call"]) == (1, pytest.approx(2 / 3))


def test_a_leg_that_takes_no_time_does_not_split_its_call(tmp_path):
    (tmp_path / "log.csv").write_text("call,station,start,end\na,0,0,10\na,1,10,10\na,2,10,60\n")
    assert bsemu.run(replaying(tmp_path / "log.csv", ONE_CHANNEL), policy="random").metrics["handoffs_per_call"] == 2


@pytest.mark.parametrize(
    "header", ["station,start,duration\n,s,min", "station,startS,DurationMin", "station,start [s],length_minutes"]
)
def test_units_hold_for_every_piece(tmp_path, monkeypatch, header):
    monkeypatch.setattr(rows, "_ROWS_AT_ONCE", 3)
    trace = played(tmp_path, header + "".join(f"\n0,{200 * call},2" for call in range(7)))
    assert [time_s for time_s, _, action in trace if action == "release"] == [200 * call + 120 for call in range(7)]


def test_seconds_are_not_taken_for_days_in_some_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "_ROWS_AT_ONCE", 2)
    text = "station,start,duration\n0,1.5,1\n0,9,1\n0,45365.54166,1\n0,45369.5,1\n"
    assert len(played(tmp_path, text, duration="13h")) == 8


def test_many_events_at_one_instant_are_in_order(tmp_path):
    legs = [f"{call},{call % 4 + leg},{60 * leg},{60 * leg + 60}" for call in range(2000) for leg in range(2)]
    (tmp_path / "log.csv").write_text("\n".join(["call,station,start,end", *legs]))
    events = events_of(World(bsemu.load_scenario(replaying(tmp_path / "log.csv", ONE_CHANNEL))))
    keys = events[list(ORDER)].tolist()
    assert len(keys) >= 8000 and keys == sorted(keys)


def spelt(header, row):
    times = [line.split(",") for line in CLEAN.splitlines()[1:]]
    return (
        header + "\n" + "".join(row(call, station, int(start), int(end)) + "\n" for call, station, start, end in times)
    )


def clock(seconds):
    return f"23:{58 + seconds // 60}:{seconds % 60:02}" if seconds < 120 else f"00:00:{seconds - 120:02}"


@pytest.mark.parametrize(
    "text",
    [
        "Calls of Monday\n\n" + CLEAN.replace(",", ";").replace("\n", "\r\n\r\n").upper() + "Total;;;\n",
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        spelt("Call ID,Cell ID,Start (ms),Duration (min)", lambda c, s, a, b: f"{c},{s},{a * 1000},{(b - a) / 60}"),
        spelt(
            "id,site,timestamp,duration",
            lambda c, s, a, b: f"{c},{s},{1.7e9 + a},0:{(b - a) // 60:02}:{(b - a) % 60:02}",
        ),
        spelt("call,cell,start,duration", lambda c, s, a, b: f"{c},{s},2024-03-04T{clock(a)}Z,{b - a}"),
        spelt(
            "call,cell,start,end",
            lambda c, s, a, b: f"{c},{s},12/03/2024 {clock(a)},{12 + b // 120}/03/2024 {clock(b)}",
        ),
        spelt("call,cell,Date,Start,End", lambda c, s, a, b: f"{c},{s},04.03.2024,{clock(a)},{clock(b)}"),
        CLEAN.replace("c,0,60,100", "c,0,60,70\nc,0,70,98"),
    ],
    ids=["untidy", "utf-16", "marked", "units", "unix", "iso", "day first", "date apart", "split leg"],
)
def test_other_forms_give_the_same_run(tmp_path, text):
    assert played(tmp_path, text) == played(tmp_path, CLEAN, "clean.csv")


def test_days_are_told_apart_by_a_column_of_dates(tmp_path):
    text = "Cell;Start Date;Start Time;Duration\n0;2024-03-05;17:00:00;9\n0;2024-03-04;17:00:00;9\n"
    assert played(tmp_path, text, duration="2d") == [
        (0, 0, "take"),
        (9, 0, "release"),
        (86400, 0, "take"),
        (86409, 0, "release"),
    ]


def test_twins_are_two_calls_and_a_jump_or_a_gap_starts_a_new_one(tmp_path, caplog):
    assert [row[2] for row in played(tmp_path, "station,start,duration\n0,1,5\n0,1,5\n")] == [
        "take",
        "block",
        "release",
    ]
    played(tmp_path, "call,station,start,end\na,0,0,9\na,4,9,20\na,3,90,99\n")
    assert (
        "3 calls" in caplog.text
        and "1 hand-offs are to a station" in caplog.text
        and "1 rows begin over" in caplog.text
    )


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        ("station,start\n0,1\n", {}, "needs a column named .duration' or 'end"),
        (CLEAN + "d,9,1,2\n", {}, "row 7, column 'station': '9' is no station"),
        (CLEAN + "d,0,5,2\n", {}, "row 7, column 'end': '2' is before the start"),
        (CLEAN + "d,0,soon,2\n", {}, "row 7, column 'start'"),
        ("station,start,duration\n0,1,3:20\n", {}, "may be minutes or hours"),
        ("station,start,duration\n0,01/02/2024 10:00,1\n0,02/02/2024 10:00,1\n", {}, "set traffic.day_first"),
        ("station,start,duration\n0,1970-01-01 00:00:00,1\n0,2024-01-01 00:00:00,1\n", {}, "ten years"),
        ("station,start,duration\n0,45365.5416666667,1\n", {}, "may be seconds or a spreadsheet's days"),
        ("station,start,end\n", {}, "no rows of data"),
        (CLEAN, {"traffic.erlangs": 3}, "leave out traffic.erlangs"),
        (CLEAN, {"traffic.dwell": "1min"}, "cannot be combined"),
        (CLEAN, {"traffic.handoff_probability": 0.5}, "has no effect beside"),
    ],
)
def test_a_log_that_cannot_be_replayed_is_refused(tmp_path, text, keys, cause):
    with pytest.raises(bsemu.InputError, match=cause):
        played(tmp_path, text, **keys)
