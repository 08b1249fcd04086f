"""The recorder and the writers, against the trace and against runs that were never disturbed."""

from collections import Counter
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bsemu
from bs_agent.metrics import Span
from bsemu.backends.execute import execute
from bsemu.backends.job import Job, Observer
from bsemu.results.measure import by_station
from bsemu.results.sampling import Recorder
from bsemu.results.writers import StationSeriesWriter, TraceWriter
from bsemu.world import World
from tests.bsemu.small import AWKWARD_IDS, SMALL, awkward_sites, rows_of

NO_HANDOFFS = {"traffic.handoff_probability": 0, "warmup": "5min", "duration": "21min"}


class Keeper(Observer):
    def __init__(self):
        self.samples = []

    def on_sample(self, sample):
        self.samples.append(sample)


@pytest.fixture(scope="module")
def recorded():
    world, keeper = World(bsemu.load_scenario(SMALL, overrides={"warmup": "5min"})), Keeper()
    execute(Job(world, trace=True, window_us=50_000_000), [keeper])
    return world, keeper.samples


def blocking(rows, after_s, until_s, station=None):
    """Under fixed allocation without hand-offs, each call is one block or one take."""
    chosen = [row for row in rows if after_s <= float(row["time_s"]) < until_s and station in (None, row["station"])]
    actions = Counter(row["action"] for row in chosen)
    return actions["block"] / (actions["block"] + actions["take"])


def test_metrics_and_series_agree_with_the_trace(tmp_path):
    result = bsemu.run(SMALL, overrides=NO_HANDOFFS, trace=tmp_path / "trace.csv")
    rows, series = rows_of(tmp_path / "trace.csv"), result.series
    assert series.time_s == [*range(120, 1201, 120), 1260]
    assert result.metrics["blocking_new"] == blocking(rows, 300, 1260) > 0
    starts_s = [0, *series.time_s[:-1]]
    assert series.each["blocking_new"] == [blocking(rows, *span) for span in zip(starts_s, series.time_s, strict=True)]
    assert series.so_far["blocking_new"] == [blocking(rows, 300, end) if end > 300 else None for end in series.time_s]
    for row in result.station_table().iter_rows(named=True):
        assert row["blocking_total"] == blocking(rows, 300, 1260, row["station"])


def test_the_trace_has_every_row_with_its_exact_time(recorded, tmp_path):
    world, samples = recorded
    writer = TraceWriter(world, tmp_path / "trace.csv")
    for sample in samples:
        writer.on_sample(sample)
    writer.file.close()
    expected = np.concatenate([sample.trace for sample in samples if sample.trace is not None])
    rows = rows_of(writer.file.path)
    assert [Decimal(row["time_s"]) * 10**6 for row in rows] == expected["time_us"].tolist()
    assert [int(row["channel"] or -1) for row in rows] == expected["channel"].tolist()
    assert {row["action"] for row in rows} == {"take", "release", "block"}


def observers_in(folder, world):
    return [
        Recorder(Job(world)),
        TraceWriter(world, folder / "trace"),
        StationSeriesWriter(Job(world), folder / "series", 50),
    ]


def feed(observers, samples):
    for sample in samples:
        for observer in observers:
            observer.on_sample(sample)


def outputs(observers, final):
    recorder, *writers = observers
    for writer in writers:
        writer.file.close()
    after_warmup = recorder.warm.span(final, "stations").total("events")
    return recorder.series("stations"), after_warmup, [writer.file.path.read_bytes() for writer in writers]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(marked=st.integers(0, 30), lost=st.integers(0, 30), new_process=st.booleans())
def test_going_back_to_any_mark_changes_no_byte(recorded, tmp_path_factory, marked, lost, new_process):
    world, samples = recorded
    undisturbed = observers_in(tmp_path_factory.mktemp("undisturbed"), world)
    feed(undisturbed, samples)

    folder = tmp_path_factory.mktemp("disturbed")
    observers = observers_in(folder, world)
    feed(observers, samples[:marked])
    marks = [observer.mark() for observer in observers]
    feed(observers, samples[marked : marked + lost])
    if new_process:
        for writer in observers[1:]:
            writer.file.close()
        observers = observers_in(folder, world)
    for observer, mark in zip(observers, marks, strict=True):
        observer.rewind(mark)
    feed(observers, samples[marked:])
    assert outputs(observers, samples[-1]) == outputs(undisturbed, samples[-1])


def test_a_thinned_series_keeps_within_its_rows_and_loses_no_event(tmp_path):
    result = bsemu.run(SMALL, out=tmp_path, report=False, station_rows=30)
    rows = rows_of(tmp_path / "station-series.csv")
    assert sorted({float(row["time_s"]) for row in rows}) == [480, 960, 1200]
    assert sum(float(row["events"]) for row in rows) == result.events


def test_metrics_by_station_equal_those_of_each_station_alone(recorded):
    world, samples = recorded
    counters, metrics = samples[-1].counters["stations"], world.service.metrics
    found = by_station(metrics, Span(counters, 1200, busy_hour=Span(counters, 1200)))
    for metric in metrics:
        alone = [Span({name: rows[[station]] for name, rows in counters.items()}, 1200) for station in range(9)]
        np.testing.assert_allclose(found[metric.name], np.array([metric.compute(span) for span in alone], float))


def test_ids_stay_text_in_every_sheet(tmp_path):
    out = tmp_path / "out"
    bsemu.run(awkward_sites(tmp_path), out=out, trace=out / "trace.csv", report=False)
    guarded = {"<b>x</b>", "'=1+1", 'a"b', "[red]y", "$z$", "'@c,d", "007", "''q"}
    for name in ("trace.csv", "stations.csv", "station-series.csv"):
        assert {row["station"] for row in rows_of(out / name)} == guarded
    assert set(bsemu.load_results(out).station_table()["station"]) == set(AWKWARD_IDS)
