"""The run's key and its sockets. Every socket that leaves a process is made here, and encrypted with CURVE."""

import os
import resource
import socket
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import zmq
from zmq.utils import z85

from bsemu.transport.addresses import Address
from simclock.errors import InputError, RunError

_KEY_LENGTH = 40

MAX_FRAME_BYTES = 32 << 20  # a peer that announces a larger one is cut off
MAX_OPEN_FILES = 10_240  # the most that macOS grants

_OPTIONS = {
    zmq.LINGER: 0,
    # At a high-water mark, ZeroMQ would block or drop. The protocol bounds the queues instead: a host cannot
    # get ahead of its peers, and the clock gives one order at a time.
    zmq.SNDHWM: 0,
    zmq.RCVHWM: 0,
    zmq.SNDTIMEO: 0,
    zmq.MAXMSGSIZE: MAX_FRAME_BYTES,
    zmq.BACKLOG: 1024,
    # A machine that has vanished sends no reset. Give it up, and look its name up again.
    zmq.CONNECT_TIMEOUT: 3000,
    zmq.TCP_MAXRT: 30_000,
    zmq.RECONNECT_IVL_MAX: 1000,
}


@dataclass(frozen=True)
class Key:
    """One CURVE secret, which the clock and all its hosts share."""

    secret: bytes = field(repr=False)  # in Z85

    @classmethod
    def new(cls) -> "Key":
        return cls(zmq.curve_keypair()[1])

    @property
    def public(self) -> bytes:
        return zmq.curve_public(self.secret)


def read_key(path: Path) -> Key:
    try:
        with path.open("rb") as file:
            secret = file.read(2 * _KEY_LENGTH).strip()
    except OSError as error:
        raise InputError(f"cannot read the key file {path}: {error.strerror}") from None
    if len(secret) != _KEY_LENGTH or not set(secret) <= set(z85.Z85CHARS):
        raise InputError(f"{path} is not a key file: `bsemu clock` makes one where there is none")
    return Key(secret)


def read_or_make_key(path: Path) -> Key:
    """Only its owner can read a new file. Unlike `replacing`, a link never replaces a key that another clock made."""
    if not path.exists():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft, suppress(FileExistsError):
                draft.write(Key.new().secret + b"\n")
                os.link(draft.name, path)
        except OSError as error:
            raise InputError(f"cannot make the key file {path}: {error.strerror}") from None
    return read_key(path)


class Sockets:
    """One participant's sockets."""

    def __init__(self, key: Key) -> None:
        _allow_open_files()
        self._key = key
        self._public = key.public
        self._context = zmq.Context()
        self._context.set(zmq.MAX_SOCKETS, 16_384)
        self._open: list[zmq.Socket] = []
        gate = self._context.socket(zmq.REP)
        gate.bind("inproc://zeromq.zap.01")
        threading.Thread(target=_admit, args=(gate, z85.decode(self._public)), daemon=True).start()

    def plain(self, kind: int) -> zmq.Socket:
        """A socket for use between this process's threads."""
        made = self._context.socket(kind)
        self._open = [*(each for each in self._open if not each.closed), made]
        for option, value in _OPTIONS.items():
            made.set(option, value)
        return made

    def listen(self, kind: int, address: Address) -> tuple[zmq.Socket, Address]:
        server = self.plain(kind)
        server.curve_secretkey, server.curve_server = self._key.secret, True
        try:
            host = socket.gethostbyname(address.host)
            server.bind(f"tcp://{host}:{address.port or '*'}")
        except (OSError, zmq.ZMQError) as error:
            raise RunError(f"cannot listen on {address}: {error.strerror}") from None
        return server, Address.parse(server.get_string(zmq.LAST_ENDPOINT))

    def client(self, kind: int) -> zmq.Socket:
        """A socket that is ready to connect."""
        client = self.plain(kind)
        client.curve_secretkey = self._key.secret
        client.curve_publickey = client.curve_serverkey = self._public
        return client

    def close(self) -> None:
        """Call this once no other thread uses the sockets."""
        for each in self._open:
            each.close()
        self._context.term()


def _allow_open_files() -> None:
    """Each peer takes descriptors, and a shell allows only 256 on macOS and 1,024 on Linux unless asked for more."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < MAX_OPEN_FILES:
        wanted = MAX_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, MAX_OPEN_FILES)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _admit(gate: zmq.Socket, public_key: bytes) -> None:
    """Answer ZeroMQ's question of who may connect (RFC 27). Left unanswered, any client key would do."""
    with gate, suppress(zmq.ContextTerminated):
        while True:
            version, request, *_, mechanism, client_key = gate.recv_multipart()
            admitted = mechanism == b"CURVE" and client_key == public_key
            gate.send_multipart([version, request, b"200" if admitted else b"400", b"", b"", b""])
