"""Reports between hosts. A message is the msgpack array [epoch, sending host, reports]."""

from collections.abc import Callable, Mapping
from time import perf_counter

import msgpack
import zmq

from bsemu.transport.addresses import Address
from bsemu.transport.sockets import Sockets

_POLL_MS = 200  # how often a waiting host looks for a new order
# This path runs for every report, so it avoids pyzmq's Python wrappers and enumerations.
_send, _get = zmq.backend.Socket.send, zmq.backend.Socket.get
_EVENTS = int(zmq.EVENTS)


class Superseded(Exception):
    """A new order came while the host waited for its peers."""


class PeerLink:
    """A host's link to its peers. It outlives epochs, so that the host keeps one address."""

    def __init__(self, sockets: Sockets, address: Address) -> None:
        self._sockets = sockets
        self._input, self.address = sockets.listen(zmq.PULL, address)
        self._input.rcvtimeo = _POLL_MS
        self._outputs: dict[int, zmq.Socket] = {}
        self._pack = msgpack.Packer().pack
        self._epoch = self._host = -1
        self.is_superseded: Callable[[], bool] = bool
        self.waiting = False
        self.messages_received = self._messages_sent = self._bytes_sent = 0
        self._waiting_seconds = 0.0

    def join(self, epoch: int, host: int, peers: Mapping[int, Address]) -> None:
        for output in self._outputs.values():
            output.close()
        self._epoch, self._host, self.waiting = epoch, host, False
        self._outputs = {peer: self._sockets.client(zmq.PUSH) for peer in peers}
        for peer, address in peers.items():
            self._outputs[peer].connect(f"tcp://{address}")

    def send(self, peer: int, reports: bytes) -> None:
        message = self._pack((self._epoch, self._host, reports))
        self._messages_sent += 1
        self._bytes_sent += len(message)
        try:  # noqa: SIM105, since `suppress` would cost as much as the rest.
            _send(self._outputs[peer], message)
        except zmq.Again:
            pass  # The peer has refused the connection. The clock will see the run stall.

    def receive(self, wait: bool) -> list[tuple[int, bytes]]:
        messages = [self._await()] if wait else []
        while _get(self._input, _EVENTS):
            messages.append(self._input.recv())
        arrived = []
        for message in messages:
            try:
                epoch, peer, reports = msgpack.unpackb(message)
                if epoch == self._epoch and peer in self._outputs and type(reports) is bytes:
                    arrived.append((int(peer), reports))
            except (ValueError, TypeError):
                continue
        self.messages_received += len(arrived)
        return arrived

    def take_counts(self) -> tuple[float, int, int]:
        """Seconds waited, and messages and bytes sent, since the last call."""
        counts = self._waiting_seconds, self._messages_sent, self._bytes_sent
        self._waiting_seconds, self._messages_sent, self._bytes_sent = 0.0, 0, 0
        return counts

    def _await(self) -> bytes:
        began_s = perf_counter()
        while True:
            try:
                message = self._input.recv()
            except zmq.Again:
                self.waiting = True
                if self.is_superseded():
                    raise Superseded from None
            else:
                self.waiting = False
                self._waiting_seconds += perf_counter() - began_s
                return message
