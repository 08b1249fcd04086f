"""The clock's side of the sockets: which host has which slot, and whether each is still alive."""

import itertools
import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import zmq

from bsemu.backends.job import HostLost, Side, join_few
from bsemu.transport.addresses import Address
from bsemu.transport.codec import Decoder, encode
from bsemu.transport.line import BEAT_S
from bsemu.transport.messages import VERSION, Answer, Beat, Dismiss, Failure, Message, Ping
from simclock.errors import InputError, RunError

log = logging.getLogger("bsemu.clock")

_TICK_S = 0.1


@dataclass(eq=False)
class Slot:
    """A place for one host. When that host is lost, another takes the same slot."""

    side: Side
    number: int
    title: str
    name: str | None = None  # of the process started for it; None where anyone may take it
    peer: bytes | None = None  # the connection of the host in it
    beat: Beat = field(default_factory=Beat)
    decoder: Decoder = field(default_factory=Decoder)
    heard_s: float = 0.0
    answer: Answer | Failure | None = None


class Launcher(Protocol):
    """Starts hosts, each under a name that is never used again."""

    def start(self, name: str, slot: Slot) -> None: ...

    def kill(self, name: str) -> None: ...

    def ended(self) -> dict[str, str]:
        """Those that have ended since the last call, and how."""


@dataclass(frozen=True)
class Limits:
    """How long the clock waits. Only time that it spends listening counts, so a suspended run loses no host."""

    silence_s: float  # for a host's next sign of life
    arrival_s: float  # for the next host to come


class Membership:
    def __init__(
        self,
        socket: zmq.Socket,
        slots: list[Slot],
        launcher: Launcher | None,
        limits: Limits,
        health_file: Path | None = None,
    ) -> None:
        self.slots, self.limits = slots, limits
        self.epoch = 0
        self.listened_s = 0.0
        self.on_change: Callable[[], None] = lambda: None
        self._socket, self._launcher, self._health_file = socket, launcher, health_file
        socket.router_mandatory = True  # A host whose connection has closed is then known at the next ping.
        self._members: dict[bytes, Slot] = {}
        self._spares: set[bytes] = set()
        self._names = map(str, itertools.count())
        self._lost: dict[str, str] = {}
        self._checked_s = self._pinged_s = self._arrival_s = 0.0

    def fill(self) -> None:
        """Return when every slot is taken."""
        for slot in self.slots:
            if self._launcher and slot.name is None:
                slot.name = next(self._names)
                self._launcher.start(slot.name, slot)
        self._arrival_s = self.listened_s
        self.on_change()
        if not self._launcher and (vacant := self._vacant()):
            log.info("waiting for %s", self._wanted(vacant))
        while vacant := self._vacant():
            if self.listened_s - self._arrival_s > self.limits.arrival_s:
                if not self._launcher:
                    titles = join_few([slot.title for slot in vacant])
                    waited = f"waited {self.limits.arrival_s:g} s in vain for {self._wanted(vacant)}"
                    raise RunError(f"{waited}: nobody came to be {titles}")
                self.lose(vacant, f"did not start within {self.limits.arrival_s:g} s")
            self.listen()

    def send(self, slot: Slot, message: Message) -> None:
        if slot.peer and not self._send(slot.peer, message):
            self.lose([slot], "closed its connection")

    def listen(self, seconds: float = _TICK_S) -> None:
        """Take in one message, waiting for it a short while at most. Raise HostLost for any host that is gone."""
        began_s = time.monotonic()
        if self._socket.poll(int(1000 * min(seconds, _TICK_S)) + 1):
            peer, *frames = self._socket.recv_multipart()
            self._hear(peer, frames)
        self.listened_s += min(time.monotonic() - began_s, 2 * _TICK_S)
        if time.monotonic() - self._checked_s >= _TICK_S:
            self._check()
        if self._lost:
            fates, self._lost = self._lost, {}
            raise HostLost(fates)

    def lose(self, slots: Iterable[Slot], fate: str) -> None:
        for slot in slots:
            known_as = f" ({slot.beat.name} at {slot.beat.address})" if not self._launcher else ""
            self._lost[slot.title] = fate + known_as
            if self._launcher and slot.name:
                self._launcher.kill(slot.name)
            self._members.pop(slot.peer or b"", None)
            slot.name = slot.peer = None
            self.on_change()

    def dismiss(self, farewell: Dismiss) -> None:
        """Wait for the hosts to hang up. One that saw the connection close first would drop its last message."""
        peers, until_s = {*self._members, *self._spares}, time.monotonic() + self.limits.silence_s
        while (peers := {peer for peer in peers if self._send(peer, farewell)}) and time.monotonic() < until_s:
            time.sleep(_TICK_S)
            while self._socket.poll(0):
                peers.add(self._socket.recv_multipart()[0])

    def _hear(self, peer: bytes, frames: list[bytes]) -> None:
        slot = self._members.get(peer)
        message = (slot.decoder if slot else Decoder(takes_parts=False)).feed(frames)
        if slot:
            slot.heard_s = self.listened_s
            if isinstance(message, Beat):
                slot.beat = message
            elif isinstance(message, Answer | Failure) and message.epoch == self.epoch:
                slot.answer = message
        elif isinstance(message, Beat):
            self._greet(peer, message)

    def _greet(self, peer: bytes, beat: Beat) -> None:
        if complaint := self._objection(beat):
            if any(slot.name == beat.name for slot in self.slots):
                raise RunError(f"a host cannot join: {complaint}")
            log.warning("refused %r: %s", beat.name, complaint)
            self._send(peer, Dismiss(reason=f"the clock refused this host: {complaint}"))
            return
        if all(slot.side != beat.side for slot in self.slots):
            self._send(peer, Dismiss(reason="this run has no controller", failed=False))
            return
        for slot in self._vacant():
            if slot.side == beat.side and slot.name == (beat.name if self._launcher else None):
                slot.peer, slot.beat, slot.decoder = peer, beat, Decoder()
                slot.heard_s = self._arrival_s = self.listened_s
                self._members[peer] = slot
                self._spares.discard(peer)
                self.on_change()
                return
        self._spares.add(peer)

    def _objection(self, beat: Beat) -> str | None:
        if beat.version != VERSION:
            return f"it runs bsemu {beat.version!r}, and the clock {VERSION!r}"
        try:
            Address.parse(beat.address).is_loopback()
        except (InputError, ValueError):
            return f"{beat.address!r} is not an address"
        return None

    def _check(self) -> None:
        self._checked_s = time.monotonic()
        for name, fate in self._launcher.ended().items() if self._launcher else ():
            self.lose([slot for slot in self.slots if slot.name == name], fate)
        silence_s = self.limits.silence_s
        silent = [slot for slot in self._members.values() if self.listened_s - slot.heard_s > silence_s]
        self.lose(silent, f"gave no sign of life for {silence_s:g} s")
        if self._checked_s - self._pinged_s >= BEAT_S:
            self._pinged_s = self._checked_s
            for slot in self.slots:
                self.send(slot, Ping())
            self._spares = {peer for peer in self._spares if self._send(peer, Ping())}
            if self._health_file:
                self._health_file.touch()

    def _send(self, peer: bytes, message: Message) -> bool:
        try:
            for frames in encode(message):
                self._socket.send_multipart([peer, *frames], copy=False)
        except zmq.ZMQError:
            return False
        return True

    def _vacant(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.peer is None]

    def _wanted(self, vacant: list[Slot]) -> str:
        stations = sum(slot.side == "stations" for slot in vacant)
        wanted = [f"{stations} × `bsemu station`"] * (stations > 0)
        return " and ".join(wanted + ["`bsemu controller`"] * (stations < len(vacant)))
