"""What each station has heard.

Hosts go on exchanging every true report. Each keeps the last few of every station; and, for each link to an owned
station, a copy of the last one to get through once that has dropped out of those few. Around an event, the
neighbours whose latest report has not arrived are *rewound* to the one that has, so that any policy reads a stale
view from the arrays that it always reads.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.backhaul.links import Links
from bs_agent.host.mailbox import Columns, copy_row, pack, unpack
from bs_agent.host.model import Memory
from bs_agent.host.partition import Partition
from cellplan.graph import Graph, from_sizes
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.jit.kernel import jit_methods

MAX_COPY_BYTES = 8 * 2**30
NO_VERSION = -1
_CLOSED = -1

STATS = np.dtype([("sent", np.int64), ("used", np.int64), ("stale", np.int64), ("age_us", np.float64)])


@jit_methods
class StaleViews(NamedTuple):
    links: Links
    columns: Columns
    keep_us: int  # how long a report is kept after the next was made
    reach: Graph
    listeners: Graph  # for each station, the owned stations that hear it,
    places: Array  # and its place in their reach
    latest: Array  # per station: when its last report was made, and that message's key
    versions: Array  # the kept reports, oldest first; `depth` rows for each station
    made_us: Array  # (stations, depth)
    keys: Array  # (stations, depth): the messages that first carried them
    kept: Array  # how many, per station
    copies: Array  # `width` rows for each owned station
    copied_us: Array  # (owned stations, width): when those were made
    rewound: Array  # the stations rewound now,
    rewound_us: Array  # and when the reports that they show were made
    rewound_count: Array  # one number: how many those are, or _CLOSED
    is_full: Array  # one flag: some station has no room for another report
    stats: Array  # per owned station

    def record(self, station: Any, now_us: Any) -> bool:
        """Keep the station's report, if it is new. Return whether `versions` must grow before the next."""
        station = np.int64(station)
        first, kept = station * self.made_us.shape[1], self.kept[station]
        pack(self.columns, station, self.versions, first + kept, 0)
        if kept and self.is_repeat(first + kept):
            return False
        self.made_us[station, kept], self.keys[station, kept] = now_us, self.links.message(station, now_us)
        self.latest[station, 0], self.latest[station, 1] = now_us, np.int64(self.keys[station, kept])
        if station < len(self.stats):
            self.stats[station]["sent"] += 1
        old = 0
        while old < kept and self.made_us[station, old + 1] + self.keep_us <= now_us:
            self.retire(station, old)
            old += 1
        for version in range(kept + 1 - old if old else 0):
            self.made_us[station, version] = self.made_us[station, version + old]
            self.keys[station, version] = self.keys[station, version + old]
            copy_row(self.versions, first + version + old, self.versions, first + version)
        self.kept[station] = kept + 1 - old
        self.is_full[0] |= self.kept[station] == self.made_us.shape[1]
        return self.is_full[0]

    def is_repeat(self, row: Any) -> bool:
        differs = np.uint64(0)
        for word in range(np.uint64(self.versions.shape[1])):
            differs |= self.versions[np.uint64(row), word] ^ self.versions[np.uint64(row - 1), word]
        return differs == 0

    def retire(self, station: Any, version: int) -> None:
        """Leave a copy with each listener that got this report and may have missed the next."""
        next_us, next_key = self.made_us[station, version + 1], self.keys[station, version + 1]
        for entry in range(self.listeners.starts[station], self.listeners.starts[station + 1]):
            listener = self.listeners.members[entry]
            if self.links.passes(next_key, station, listener, next_us):
                continue
            if self.got_through(station, version, listener, next_us):
                self.copied_us[listener, self.places[entry]] = self.made_us[station, version]
                link = np.int64(listener) * self.copied_us.shape[1] + self.places[entry]
                copy_row(self.versions, station * self.made_us.shape[1] + version, self.copies, link)

    def got_through(self, sender: Any, version: Any, listener: Any, before_us: Any) -> bool:
        """Whether the report passed when it was made, or at a tick before this time."""
        made_us = self.made_us[sender, version]
        if self.links.passes(self.keys[sender, version], sender, listener, made_us):
            return True
        return self.links.any_tick_passes(sender, listener, made_us, before_us)

    def heard_version(self, sender: Any, listener: Any, now_us: Any) -> Any:
        """The newest of the kept reports to have arrived, or NO_VERSION."""
        before_us = now_us - self.links.delay_us + 1
        for version in range(self.kept[sender] - 1, -1, -1):
            if self.made_us[sender, version] < before_us:
                if self.got_through(sender, version, listener, before_us):
                    return version
                before_us = self.made_us[sender, version]
        return NO_VERSION

    def row_at(self, station: Any, time_us: Any) -> Any:
        """The row of `versions` that was the station's true report a short while ago; NO_VERSION before its first."""
        for version in range(self.kept[station] - 1, -1, -1):
            if self.made_us[station, version] <= time_us:
                return np.int64(station) * self.made_us.shape[1] + version
        return NO_VERSION

    def rewind(self, listener: Any, now_us: Any) -> Any:
        """Show the station what it has heard. Return how many were rewound; none if it sees that already."""
        if self.rewound_count[0] != _CLOSED:
            return 0
        listener, count, age_us = np.uint64(listener), 0, 0
        first, end = self.reach.starts[listener], self.reach.starts[listener + np.uint64(1)]
        neighbours = np.int64(end) - first
        for entry in range(first, end):
            sender = self.reach.members[entry]
            made_us, key = self.latest[sender, 0], np.uint64(self.latest[sender, 1])
            if not (made_us + self.links.delay_us <= now_us) & self.links.surely_passes(key, sender, listener):
                made_us, stale = self.show(np.int64(sender), np.int64(listener), np.int64(entry) - first, now_us)
                self.rewound[count], self.rewound_us[count] = sender, made_us
                count += stale
            age_us += now_us - made_us
        stats = self.stats[listener]
        stats["used"] += neighbours
        stats["stale"] += count
        stats["age_us"] += age_us
        self.rewound_count[0] = count
        return count

    def show(self, sender: Any, listener: Any, place: Any, now_us: Any) -> tuple[Any, bool]:
        """Put the report that has arrived in the sender's rows. Return when it was made, and whether it is stale."""
        version = self.heard_version(sender, listener, now_us)
        if version == self.kept[sender] - 1:
            return self.latest[sender, 0], False
        if version == NO_VERSION:
            unpack(self.columns, sender, self.copies, listener * self.copied_us.shape[1] + place, 0)
            return self.copied_us[listener, place], True
        unpack(self.columns, sender, self.versions, sender * self.made_us.shape[1] + version, 0)
        return self.made_us[sender, version], True

    def unwind(self) -> Any:
        """Put the true reports back; return how many of `rewound` that was."""
        count, self.rewound_count[0] = self.rewound_count[0], _CLOSED
        for place in range(count):
            station = self.rewound[place]
            unpack(self.columns, station, self.versions, station * self.made_us.shape[1] + self.kept[station] - 1, 0)
        return count


def stale_views_of(links: Links, partition: Partition, reported: Memory, recall_us: int) -> StaleViews:
    """`reported` is the part of the reports that crosses the backhaul. True reports can be recalled for `recall_us`."""
    reach, columns, depth = partition.neighbours.graph, reported.report_columns(), 2
    sizes = reach.sizes()[: partition.owned]
    width, words = max(int(sizes.max()), 1), reported.report_words()
    if partition.owned * width * (words + 2) * 4 > MAX_COPY_BYTES:
        raise InputError(f"backhaul: one host would keep over {MAX_COPY_BYTES >> 30} GiB of reports; use more hosts")
    senders = reach.members[: sizes.sum()]
    rows = np.flatnonzero(np.arange(width) < sizes[:, None])
    copies = np.zeros((partition.owned * width, words), np.uint32)
    copies[rows] = np.hstack(columns)[senders]  # How every station starts is known to all.
    listeners, places = np.divmod(rows[np.argsort(senders, kind="stable")], width)
    return StaleViews(
        links=links,
        columns=columns,
        keep_us=links.delay_us + recall_us,
        reach=reach,
        listeners=from_sizes(np.bincount(senders, minlength=partition.with_halo), listeners),
        places=places.astype(np.uint32),
        latest=np.zeros((partition.with_halo, 2), np.int64),
        versions=np.zeros((partition.with_halo * depth, words), np.uint32),
        made_us=np.zeros((partition.with_halo, depth), np.int64),
        keys=np.zeros((partition.with_halo, depth), np.uint64),
        kept=np.zeros(partition.with_halo, np.int64),
        copies=copies,
        copied_us=np.zeros((partition.owned, width), np.int64),
        rewound=np.zeros(width, np.int64),
        rewound_us=np.zeros(width, np.int64),
        rewound_count=np.full(1, _CLOSED),
        is_full=np.zeros(1, bool),
        stats=np.zeros(partition.owned, STATS),
    )
