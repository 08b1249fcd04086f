import socket
import threading
from dataclasses import replace

import pytest

import bsemu
from bsemu.backends.execute import execute
from bsemu.backends.job import Health, Job, Observer
from bsemu.metrics import server
from bsemu.metrics.exporter import Exporter
from bsemu.world import World
from tests.bsemu.metrics.runs import run_exported, shown
from tests.bsemu.metrics.scraping import LOOPBACK, free_port, scrape
from tests.bsemu.small import SMALL, SMALL_OPTIONS, command

TIME = "bsemu_simulated_seconds_total"


@pytest.fixture(scope="module")
def job():
    return Job(World(bsemu.load_scenario(SMALL)))


@pytest.fixture(scope="module")
def samples(job):
    watcher, seen = Observer(), []
    watcher.on_sample = seen.append
    execute(job, [watcher])
    return seen


def test_health_is_served_before_the_first_cut(job):
    exporter = Exporter(job, LOOPBACK, 0)
    exporter.on_health(Health(hosts=9, hosts_up=4))
    page = shown(exporter)
    assert (page.value("bsemu_hosts_up"), page.value("bsemu_run_finished"), page.matching(TIME)) == (4, 0, [])


def test_counters_wait_while_a_recovery_repeats_the_past(job, samples):
    exporter, events = Exporter(job, LOOPBACK, 0), []
    for place in (1, 4, 2, 3, 5):
        exporter.on_sample(samples[place])
        events.append(shown(exporter).value("bsemu_events_total"))
    assert events == [samples[place].counters["stations"]["events"].sum() for place in (1, 4, 4, 4, 5)]


def test_a_resumed_run_shows_nothing_earlier_than_its_last_life_did(job, samples, tmp_path):
    first = Exporter(replace(job, checkpoints=tmp_path), LOOPBACK, 0)
    first.on_sample(samples[4])
    before = shown(first).value(TIME)
    second = Exporter(replace(job, checkpoints=tmp_path, resume=True), LOOPBACK, 0)
    second.on_sample(samples[3])
    assert shown(second).matching(TIME) == []
    second.on_sample(samples[5])
    assert shown(second).value(TIME) > before


def leaving(exporter, failure=None):
    thread = threading.Thread(target=exporter.__exit__, args=(failure,), daemon=True)
    thread.start()
    return thread


def test_each_reader_gets_the_final_values_before_the_port_closes(job, samples, monkeypatch):
    monkeypatch.setattr(server, "DEFAULT_INTERVAL_S", 50)
    exporter = Exporter(job, LOOPBACK, port := free_port()).__enter__()
    exporter.on_sample(samples[1])
    readers = ("Prometheus", "curl")
    assert [scrape(port, reader).value("bsemu_run_finished") for reader in readers] == [0, 0]
    exporter.on_sample(samples[-1])
    thread = leaving(exporter)
    for reader in readers:
        thread.join(0.2)
        assert scrape(port, reader).value("bsemu_run_finished") == 1
    thread.join(20)
    assert not thread.is_alive()
    with pytest.raises(OSError, match="refused"):
        scrape(port)


@pytest.mark.parametrize("case", ["never read", "reader gone", "run failed"])
def test_nothing_else_holds_the_run_up(job, samples, case, monkeypatch):
    monkeypatch.setattr(server, "DEFAULT_INTERVAL_S", 0 if case == "reader gone" else 50)
    exporter = Exporter(job, LOOPBACK, port := free_port()).__enter__()
    if case != "never read":
        scrape(port)
    exporter.on_sample(samples[-1])
    with socket.create_connection((LOOPBACK, port)):  # A client that says nothing.
        thread = leaving(exporter, bsemu.RunError if case == "run failed" else None)
        thread.join(8)
        assert not thread.is_alive()


def test_a_port_in_use_is_named_and_leaves_no_output_behind(capsys, tmp_path):
    with socket.create_server((LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        ending = command(capsys, f"run {SMALL_OPTIONS} --policy fixed --metrics-port {port} --out", tmp_path)
    assert ending.status == 2
    assert f"{LOOPBACK}:{port} (Address already in use)" in ending.err
    assert not (tmp_path / "run.json").exists()


def test_hosts_in_other_processes_are_counted():
    result, page = run_exported(bsemu.load_scenario(SMALL), backend="zmq", hosts=2)
    assert page.value("bsemu_events_total") == result.events
    assert page.value("bsemu_hosts_up") == 2
    assert page.value("bsemu_transport_bytes_total") > page.value("bsemu_transport_messages_total") > 0
