"""A host's line to the clock. It has its own thread, so that the clock still hears from a busy host."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

import zmq
from zmq.utils.monitor import recv_monitor_message

from bsemu.transport.addresses import Address
from bsemu.transport.codec import Decoder, encode
from bsemu.transport.messages import Beat, Dismiss, Message, Ping
from bsemu.transport.sockets import Sockets

BEAT_S = 1.0
_REFUSALS = 5  # in a row; a single one may be a clock that was just then ending
_ADMITTED = zmq.EVENT_HANDSHAKE_SUCCEEDED
_REFUSED = zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_HANDSHAKE_FAILED_AUTH


class ClockLine:
    """Orders appear in `orders`. If the clock refuses the key or stays silent, the last is a `Dismiss`."""

    def __init__(
        self, sockets: Sockets, clock: Address, beat: Callable[[], Beat], deadline_s: float, health_file: Path | None
    ) -> None:
        self.orders: SimpleQueue[Message] = SimpleQueue()
        self._clock, self._beat, self._deadline_s, self._health_file = clock, beat, deadline_s, health_file
        self._decoder = Decoder()
        self._silent_beats = self._refusals = 0
        self._outgoing, self._relay = sockets.plain(zmq.PAIR), sockets.plain(zmq.PAIR)
        self._outgoing.bind("inproc://answers")
        self._relay.connect("inproc://answers")
        self._socket = sockets.client(zmq.DEALER)
        self._socket.immediate = True  # Messages are not queued for a later clock, which could not use them.
        self._socket.monitor("inproc://handshakes", _ADMITTED | _REFUSED)
        self._handshakes = sockets.plain(zmq.PAIR)
        self._handshakes.connect("inproc://handshakes")
        self._socket.connect(f"tcp://{clock}")
        self._closing = False
        self._thread = threading.Thread(target=self._keep, daemon=True)
        self._thread.start()

    def send(self, message: Message) -> None:
        for frames in encode(message):
            self._outgoing.send_multipart(frames, copy=False)

    def close(self) -> None:
        self._closing = True
        self.send(Ping())  # to wake the thread
        self._thread.join()
        self._socket.disable_monitor()

    def _keep(self) -> None:
        try:
            self._serve()
        except Exception as error:
            self.orders.put(Dismiss(reason=f"the line to the clock failed: {error}"))

    def _serve(self) -> None:
        handlers = {self._socket: self._hear, self._relay: self._pass_on, self._handshakes: self._note_handshake}
        poller = zmq.Poller()
        for each in handlers:
            poller.register(each, zmq.POLLIN)
        beat_due_s = time.monotonic() + BEAT_S
        while not self._closing:
            for ready, _ in poller.poll(max(0, int(1000 * (beat_due_s - time.monotonic())) + 1)):
                handlers[ready]()
            if time.monotonic() >= beat_due_s:
                beat_due_s = time.monotonic() + BEAT_S
                self._keep_time()

    def _keep_time(self) -> None:
        self._send_beat()
        self._silent_beats += 1
        if self._silent_beats * BEAT_S > self._deadline_s:
            self.orders.put(Dismiss(reason=f"no word from the clock at {self._clock} for {self._deadline_s:g} s"))

    def _hear(self) -> None:
        self._silent_beats = 0
        message = self._decoder.feed(self._socket.recv_multipart())
        if isinstance(message, Ping):
            if self._health_file:
                self._health_file.touch()
        elif message:
            self.orders.put(message)

    def _note_handshake(self) -> None:
        if recv_monitor_message(self._handshakes)["event"] == _ADMITTED:
            self._refusals = 0
            self._socket.poll(100, zmq.POLLOUT)
            self._send_beat()
            return
        self._refusals = self._refusals + 1 if _greets(self._clock) else 0
        if self._refusals == _REFUSALS:
            complaint = f"{self._clock} refused this key: use a copy of that clock's key file"
            self.orders.put(Dismiss(reason=complaint))

    def _pass_on(self) -> None:
        self._send(self._relay.recv_multipart(copy=False))

    def _send_beat(self) -> None:
        self._send(next(encode(self._beat())))

    def _send(self, frames: list) -> None:
        with suppress(zmq.Again):  # not connected
            self._socket.send_multipart(frames, copy=False)


def _greets(address: Address) -> bool:
    """Whether ZeroMQ itself answers there, with the first byte of its greeting.

    A clock hangs up on a wrong key without a word. So does a forwarder that has no clock behind it yet, and ZeroMQ
    reports both alike. But only the clock greets first.
    """
    try:
        with socket.create_connection((address.host, address.port), timeout=BEAT_S) as probe:
            return probe.recv(1) == b"\xff"
    except OSError:
        return False
