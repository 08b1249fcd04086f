"""Reports on their way between hosts.

A report is a row of 32-bit words: the station's number in the whole network, a seal that names the event, and the
station's rows of the reported arrays. A message is any number of reports.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from bs_agent.piece import Piece
from cellplan.graph import Graph, from_sizes
from simclock.arrays import Array, grown
from simclock.events import Event, key_of
from simclock.kernel import compiled, inline

_HEADER = 2
_NONE = -1
_OUTBOX_REPORTS = 256

Columns = tuple[Array, ...]


@inline
def pack(columns: Columns, station: Any, rows: Array, row: Any, offset: int) -> None:
    """Copy a station's report into a row of words."""
    for column in columns:
        for word in range(column.shape[1]):
            rows[row, offset + word] = column[station, word]
        offset += column.shape[1]


@inline
def unpack(columns: Columns, station: Any, rows: Array, row: Any, offset: int) -> None:
    for column in columns:
        for word in range(column.shape[1]):
            column[station, word] = rows[row, offset + word]
        offset += column.shape[1]


@inline
def _seal(event: Event) -> Any:
    return np.uint32(key_of(event, event["time_us"]) >> np.uint64(32))


@compiled
class Inbox(NamedTuple):
    """Reports that have arrived, in a queue for each station."""

    rows: Array
    senders: Array  # per row: the host that sent it, or _NONE once it is used up
    following: Array  # per row: the next in its station's queue
    ends: Array  # per station: its queue's first and last row
    marks: Array  # how many rows are filed, and how many there are
    foreign: Array  # the foreign stations' numbers in the whole network, in rising order
    foreign_rows: Array  # and their rows on this host
    owner: Array

    def file_new(self) -> bool:
        """Queue the rows that have come since the last call; return whether there were any."""
        first, self.marks[0] = self.marks[0], self.marks[1]
        for row in range(first, self.marks[1]):
            place = min(np.searchsorted(self.foreign, self.rows[row, 0]), len(self.foreign) - 1)
            station = self.foreign_rows[place]
            if self.foreign[place] != self.rows[row, 0] or self.owner[station] != self.senders[row]:
                self.senders[row] = _NONE
                continue
            if self.ends[station, 0] == _NONE:
                self.ends[station, 0] = row
            else:
                self.following[self.ends[station, 1]] = row
            self.ends[station, 1], self.following[row] = row, _NONE
        return first < self.marks[1]

    def apply(self, event: Event, columns: Columns) -> bool:
        """Copy the report on this event into its station's rows, if it has arrived. Drop any that is not it."""
        station = event["station"]
        while self.ends[station, 0] != _NONE:
            row = self.ends[station, 0]
            self.ends[station, 0], self.senders[row] = self.following[row], _NONE
            if self.rows[row, 1] == _seal(event):
                unpack(columns, station, self.rows, row, _HEADER)
                return True
        return False


@compiled
class Outbox(NamedTuple):
    """Reports that wait to be sent, for each peer."""

    rows: Array  # _OUTBOX_REPORTS for each peer
    used: Array  # per peer
    due: Array  # per peer: how many to send now, which is all or none
    audience: Graph  # the peers that hear each own station
    patient: Array  # per peer: whether its reports can wait until it needs them
    peer_of: Array  # per station
    numbers: Array

    def is_heard(self, station: Any) -> bool:
        return self.audience.starts[station] < self.audience.starts[np.int64(station) + 1]

    def publish(self, events: Array, position: int, columns: Columns) -> bool:
        """Post the report on an own event. Return whether some peer's rows are now full."""
        station = np.int64(events[position]["station"])
        full = waiting = False
        for entry in range(self.audience.starts[station], self.audience.starts[station + 1]):
            peer = np.int64(self.audience.members[entry])
            row = peer * _OUTBOX_REPORTS + self.used[peer]
            self.rows[row, 0], self.rows[row, 1] = self.numbers[station], _seal(events[position])
            pack(columns, station, self.rows, row, _HEADER)
            self.used[peer] += 1
            full |= self.used[peer] == _OUTBOX_REPORTS
            waiting |= self.patient[peer]
            if self.due[peer] or not self.patient[peer] or self.used[peer] == _OUTBOX_REPORTS:
                self.due[peer] = self.used[peer]
        if waiting:
            self.release_needed(events, position)
        return full

    def release_needed(self, events: Array, position: int) -> None:
        """Between one-station hosts, send only to those with an event before the next one here: half as many."""
        for later in range(position + 1, len(events)):
            peer = self.peer_of[events[later]["station"]]
            if peer == _NONE:
                return
            self.due[peer] = self.used[peer]
        for peer in range(len(self.due)):
            self.due[peer] = self.used[peer]


class Post:
    """A host's two boxes, and the way in and out of them for messages."""

    def __init__(self, piece: Piece, report_words: int) -> None:
        peers, peer_of = np.unique(piece.owner[piece.own : piece.heard], return_inverse=True)
        self.peers: list[int] = peers.tolist()
        width = _HEADER + report_words
        self._report_bytes = 4 * width
        peer_of = np.concatenate([np.full(piece.own, _NONE), peer_of])
        self.outbox = Outbox(
            rows=np.zeros((len(peers) * _OUTBOX_REPORTS, width), np.uint32),
            used=np.zeros(len(peers), np.int64),
            due=np.zeros(len(peers), np.int64),
            audience=_audience(piece, peer_of, len(peers)),
            patient=(piece.host_sizes[peers] == 1) & (piece.own == 1),
            peer_of=peer_of,
            numbers=piece.index,
        )
        foreign_rows = piece.own + np.argsort(piece.index[piece.own : piece.heard])
        self.inbox = Inbox(
            rows=np.zeros((1, width), np.uint32),
            senders=np.full(1, _NONE),
            following=np.zeros(1, np.int64),
            ends=np.full((piece.heard, 2), _NONE),
            marks=np.zeros(2, np.int64),
            foreign=piece.index[foreign_rows].astype(np.uint32),
            foreign_rows=foreign_rows,
            owner=piece.owner,
        )
        self._outgoing = self.outbox.rows.reshape(-1).data.cast("B") if self.peers else memoryview(b"")
        self._arrived = 0
        self._make_room(1024)

    def accept(self, messages: Iterable[tuple[int, bytes]]) -> None:
        for peer, reports in messages:
            count, excess = divmod(len(reports), self._report_bytes)
            if excess:
                continue
            if self._arrived + count > len(self.inbox.rows):
                self._make_room(count)
            first, self._arrived = self._arrived, self._arrived + count
            self._incoming[first * self._report_bytes : self._arrived * self._report_bytes] = reports
            self.inbox.senders[first : self._arrived] = peer
        self.inbox.marks[1] = self._arrived

    def dispatch(self) -> Iterator[tuple[int, bytes]]:
        """The messages to send now, each with its peer."""
        due, used = self.outbox.due, self.outbox.used
        for peer in due.nonzero()[0].tolist():
            first = peer * _OUTBOX_REPORTS * self._report_bytes
            reports = self._outgoing[first : first + due.item(peer) * self._report_bytes].tobytes()
            due[peer] = used[peer] = 0
            yield self.peers[peer], reports

    def _make_room(self, count: int) -> None:
        """Drop the rows that are used up, and have the rest filed again."""
        inbox = self.inbox
        kept = np.flatnonzero(inbox.senders[: self._arrived] != _NONE)
        length = max(len(inbox.rows), 2 * (len(kept) + count))
        rows, senders = grown(inbox.rows[kept], length), grown(inbox.senders[kept], length)
        self.inbox = inbox._replace(rows=rows, senders=senders, following=np.zeros(length, np.int64))
        self._incoming = rows.reshape(-1).data.cast("B")
        self._arrived = len(kept)
        inbox.ends[len(inbox.ends) - len(inbox.foreign) :] = _NONE
        inbox.marks[:] = 0, self._arrived


def _audience(piece: Piece, peer_of: Array, peers: int) -> Graph:
    graph = piece.neighbourhoods.graph
    entries = np.flatnonzero(graph.members[: graph.starts[piece.own]] >= piece.own)
    stations = np.searchsorted(graph.starts, entries, side="right") - 1
    stations, listeners = np.divmod(
        np.unique(stations * peers + peer_of[graph.members[entries]]), max(peers, 1)
    )
    return from_sizes(np.bincount(stations, minlength=piece.own), listeners)
