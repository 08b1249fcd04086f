from contextlib import closing

import msgpack
import pytest
import zmq

from bsemu.transport.addresses import LOOPBACK, Address
from bsemu.transport.link import PeerLink, Superseded
from bsemu.transport.sockets import MAX_FRAME_BYTES, Key, Sockets, read_key, read_or_make_key
from simclock.errors import InputError, RunError

KEY = Key.new()


@pytest.fixture
def sockets():
    with closing(Sockets(KEY)) as made:
        yield made


def ended(client, address, *messages):
    """Send, and wait until the other end has hung up."""
    with client.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
        client.connect(f"tcp://{address}")
        for message in messages:
            client.send(message)
        hung_up = monitor.poll(30_000)
        client.disable_monitor()
    client.close()
    return hung_up


@pytest.mark.parametrize("stranger", ["no encryption", "another key", "only the public key", "oversized"])
def test_strangers_are_cut_off_and_others_still_heard(sockets, stranger):
    server, address = sockets.listen(zmq.PULL, Address(LOOPBACK))
    client = sockets.plain(zmq.PUSH) if stranger == "no encryption" else sockets.client(zmq.PUSH)
    if stranger in ("another key", "only the public key"):
        other = Key.new()
        client.curve_secretkey, client.curve_publickey = other.secret, other.public
        client.curve_serverkey = other.public if stranger == "another key" else KEY.public
    assert ended(client, address, bytes(MAX_FRAME_BYTES + 1 if stranger == "oversized" else 5))
    friend = sockets.client(zmq.PUSH)
    friend.connect(f"tcp://{address}")
    friend.send(b"welcome")
    assert server.recv() == b"welcome"


def test_a_link_passes_on_only_its_own_epochs_reports_from_its_peers(sockets):
    link = PeerLink(sockets, Address(LOOPBACK))
    link.join(epoch=7, host=0, peers={1: sockets.listen(zmq.PULL, Address(LOOPBACK))[1]})
    peer = sockets.client(zmq.PUSH)
    peer.connect(f"tcp://{link.address}")
    for message in [b"", b"\xc1", b"\x93\x01", b"\x91" * 5000]:
        peer.send(message)
    for fields in [5, (6, 1, b"old"), (7, 2, b"no peer"), (7, [1], b""), (7, 1, "text"), (7, 1, b"good")]:
        peer.send(msgpack.packb(fields))
    while not (arrived := link.receive(wait=True)):
        pass
    assert arrived == [(1, b"good")]
    link.is_superseded = lambda: True
    with pytest.raises(Superseded):
        link.receive(wait=True)


def test_a_port_in_use_is_named(sockets):
    address = sockets.listen(zmq.PULL, Address(LOOPBACK))[1]
    with pytest.raises(RunError, match=f"cannot listen on {address}"):
        sockets.listen(zmq.PULL, address)


def test_a_key_file_is_private_and_made_once(tmp_path):
    key = read_or_make_key(path := tmp_path / "keys" / "key")
    assert key == read_or_make_key(path) != read_or_make_key(tmp_path / "other")
    assert [(each, each.stat().st_mode & 0o777) for each in path.parent.iterdir()] == [(path, 0o600)]
    assert key.secret.decode() not in repr(key)
    path.write_text("hunter2")
    with pytest.raises(InputError, match="is not a key file"):
        read_key(path)


def test_addresses():
    assert Address.parse("tcp://clock-1.lab:80") == ("clock-1.lab", 80)
    assert str(Address.parse("10.0.0.1")) == "10.0.0.1:5570"
    for text in ("", "*:80", "a:b", "a:70000", "ipc:///x", "a;b:1"):
        with pytest.raises(InputError, match="is not an address"):
            Address.parse(text)
