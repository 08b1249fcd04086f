import socket
import threading
from contextlib import closing, suppress

import pytest
import zmq

from bsemu.transport import line, sockets
from bsemu.transport.addresses import LOOPBACK, Address
from bsemu.transport.messages import Beat
from bsemu.transport.sockets import Key


@pytest.fixture(autouse=True)
def quick_reconnection(monkeypatch):
    monkeypatch.setitem(sockets._OPTIONS, zmq.RECONNECT_IVL, 10)
    monkeypatch.setitem(sockets._OPTIONS, zmq.RECONNECT_IVL_MAX, 10)


def farewell(address, deadline_s):
    with (
        closing(sockets.Sockets(Key.new())) as own,
        closing(line.ClockLine(own, address, Beat, deadline_s, None)) as clock,
    ):
        return clock.orders.get(timeout=120).reason


def test_a_forwarder_that_accepts_and_closes_is_tried_until_the_deadline():
    def hang_up():
        with suppress(OSError):
            while True:
                forwarder.accept()[0].close()

    with socket.create_server((LOOPBACK, 0)) as forwarder:
        threading.Thread(target=hang_up, daemon=True).start()
        assert farewell(Address(*forwarder.getsockname()), 1).startswith("no word from the clock")


def test_a_wrong_key_is_named():
    with closing(sockets.Sockets(Key.new())) as clock:
        _server, address = clock.listen(zmq.ROUTER, Address(LOOPBACK))
        assert "refused this key" in farewell(address, 60)
