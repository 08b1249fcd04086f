import pickle
import random

import msgpack
import numpy as np
import pytest

from bs_agent.host.trace import TRACE
from bsemu.transport.codec import PART_BYTES, Decoder, Spool, encode
from bsemu.transport.messages import Answer, Beat, Run

ARRAYS = {
    "large": np.arange(PART_BYTES // 3, dtype=np.uint64).reshape(-1, 1),
    "strided": np.arange(90_000.0).reshape(300, 300).T,
    "text": np.array(["a", "=1+1", "Zürich"]),
    "scalar": np.array(7),
    "empty": np.zeros((0, 3), np.float32),
    "records": np.ones(5000, TRACE),
}


def frames_of(message):
    return [[bytes(frame) for frame in frames] for frames in encode(message)]


def test_arrays_arrive_whole_and_writable_with_beats_between_their_parts():
    decoder, (*first, last) = Decoder(), frames_of(Answer(epoch=3, rows=ARRAYS))
    for frames in first:
        assert max(map(len, frames)) <= PART_BYTES
        assert decoder.feed(frames) is None
        assert decoder.feed(*frames_of(Beat(name="x"))) == Beat(name="x")
    rows = decoder.feed(last).rows
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(rows[name], array, strict=True)
        assert rows[name].flags.writeable


def test_spooled_arrays_are_filled_on_request():
    decoder = Decoder()
    decoder.spool = Spool()
    *_, answer = map(decoder.feed, frames_of(Answer(epoch=3, rows=ARRAYS)))
    answer.rows["large"].fill(0)
    decoder.spool.fill()
    np.testing.assert_equal(answer.rows, ARRAYS)


def answer_holding(*description):
    array = msgpack.ExtType(1, msgpack.packb(description))
    return msgpack.packb({"kind": "answer", "epoch": 1, "rows": {"a": array}})


@pytest.mark.parametrize(
    "frame",
    [
        b"",
        pickle.dumps(Run(until_us=5)),
        msgpack.packb({"kind": "run", "until_us": "5"}),
        msgpack.packb({"kind": "unheard of"}),
        msgpack.packb({"kind": "beat", "name": "x" * 1000}),
        b"\x91" * 5000,
        answer_holding("|O", [1], bytes(8)),
        answer_holding("<i8", [2], bytes(8)),
        answer_holding("<i8", [2**60], None),
    ],
    ids=range(9),
)
def test_what_is_malformed_is_dropped(frame):
    decoder = Decoder()
    assert decoder.feed([frame]) is None
    assert decoder.feed([b"", frame]) is None
    assert decoder.feed(*frames_of(Run(until_us=5))) == Run(until_us=5)


def test_a_stranger_cannot_make_the_clock_hold_large_arrays():
    decoder = Decoder(takes_parts=False)
    assert not any(map(decoder.feed, frames_of(Answer(epoch=3, rows=ARRAYS))))


def test_damaged_frames_raise_nothing():
    rng, [[frame]] = (random.Random(1), frames_of(Answer(epoch=3, rows={"a": np.arange(4), "b": np.ones(2, TRACE)})))
    outcomes = set()
    for _ in range(3000):
        damaged = bytearray(frame)
        damaged[rng.randrange(len(frame))] = rng.randrange(256)
        outcomes.add(type(Decoder().feed([bytes(damaged)])))
    assert outcomes == {Answer, type(None)}
