"""`bsemu clock`, `station` and `controller`, started by hand."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
import zmq

import bsemu as api
from bsemu.backends.execute import execute
from bsemu.backends.job import Rendezvous
from bsemu.backends.worker import Ticket, serve
from bsemu.transport.addresses import Address
from bsemu.transport.codec import Decoder, encode
from bsemu.transport.messages import Answer, Beat
from bsemu.transport.sockets import Key, Sockets, read_or_make_key
from simclock.errors import RunError
from simclock.settings import MINUTE_US
from tests.bsemu.backends.jobs import once_at, small_job, witnessed
from tests.bsemu.backends.processes import bsemu, ending, free_address, result, until

OVERRIDES = ["duration=20min", "sample=1min", "network.rows=2", "network.cols=3"]


def test_daemons_start_in_any_order_and_outlive_a_station_and_the_clock(tmp_path):
    expected = api.run(overrides=OVERRIDES, controller="aa-vnet", trace=tmp_path / "expected.csv")
    shared = {"BSEMU_CLOCK": free_address(), "BSEMU_KEY_FILE": str(tmp_path / "key")}
    clock_only = {"BSEMU_SET": " ".join(OVERRIDES), "BSEMU_HOSTS": "2", "BSEMU_CONTROLLER": "aa-vnet"}
    clock = ["clock", "--runs", tmp_path / "runs", "--trace", trace := tmp_path / "trace.csv", "--no-report", "--json"]
    with ExitStack() as stack:

        def start(*arguments, **variables):
            return stack.enter_context(bsemu(*arguments, **shared, **variables))

        hosts = [start("station"), start("station", "--health-file", tmp_path / "alive"), start("controller")]
        first = start(*clock, "--speed", 10, **clock_only)
        until(lambda: (tmp_path / "alive").exists() and trace.exists() and trace.stat().st_size > 100)
        first.send_signal(signal.SIGTERM)
        status, said = ending(first)
        assert status == 143
        assert "The checkpoint holds" in said
        assert "up to 0s" not in said
        hosts.pop(0).kill()
        hosts.append(start("station"))
        ran = result(start(*clock, **clock_only))
        assert [ending(host)[0] for host in hosts] == [0, 0, 0]
    assert (ran["digest"], ran["controller"]["digest"]) == (expected.digest, expected.controller.digest)
    assert trace.read_bytes() == (tmp_path / "expected.csv").read_bytes()
    assert len(list((tmp_path / "runs").iterdir())) == 1
    assert (tmp_path / "key").read_text().strip() not in said + ran["said"]


@pytest.fixture
def meeting(tmp_path):
    """A rendezvous, a ticket for it, and threads to be hosts in."""
    rendezvous = Rendezvous(free_address(), tmp_path / "key", deadline_s=120)
    key = read_or_make_key(rendezvous.key_file)
    with ThreadPoolExecutor(5) as threads:
        yield (rendezvous, Ticket(Address.parse(rendezvous.address), key, "stations", "x", deadline_s=60), threads)


def test_strangers_and_nonsense_are_turned_away_and_the_run_goes_on(meeting):
    rendezvous, ticket, threads = meeting
    hosts = [threads.submit(serve, each) for each in (ticket, ticket, replace(ticket, side="controller"))]
    sockets = Sockets(ticket.key)
    intruder = sockets.client(zmq.DEALER)

    def intrude():
        with pytest.raises(RunError, match="refused this key"):
            serve(replace(ticket, key=Key.new()))
        intruder.connect(f"tcp://{ticket.clock}")
        for frames in [[b""], [b"\xc1", b"x", b"y"], *encode(Answer(epoch=0)), *encode(Beat(version="0.0.1"))]:
            intruder.send_multipart(frames)

    act = once_at(2 * MINUTE_US, intrude)
    with closing(sockets):
        _, seen = witnessed(small_job(), act, backend="zmq", hosts=2, rendezvous=rendezvous, speed=600)
        assert intruder.poll(10_000)
        assert "it runs bsemu '0.0.1'" in Decoder().feed(intruder.recv_multipart()).reason
    assert seen.health[-1].recoveries == 0
    assert [host.result() for host in hosts] == [None] * 3


def test_the_clock_names_who_never_came_and_tells_those_who_did(meeting):
    rendezvous, ticket, threads = meeting
    host = threads.submit(serve, ticket)
    job = replace(small_job("aa-vnet"), backend="zmq", hosts=2, rendezvous=replace(rendezvous, deadline_s=2))
    with pytest.raises(RunError, match=r"nobody came to be host 1 \(3 stations\), the controller"):
        execute(job)
    with pytest.raises(RunError, match="the clock ended the run: waited 2 s"):
        host.result()


def test_a_station_names_the_clock_that_never_came(meeting):
    _, ticket, _ = meeting
    with pytest.raises(RunError, match=f"no word from the clock at {ticket.clock}"):
        serve(replace(ticket, deadline_s=0.5))
