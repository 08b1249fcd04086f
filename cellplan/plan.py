"""A cell plan: all that the rest of the program knows about space."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cellplan.graph import Graph
from cellplan.layout import Masts, SiteRows
from cellplan.radio.coverage import Coverage
from cellplan.topology import Topology
from simclock.arrays import Array


@dataclass(frozen=True)
class CellPlan:
    """Stations are numbered from 0, in the order of `ids`."""

    ids: Array  # the user's own IDs, as NumPy text
    positions: Array  # float64 (stations, 2), east and north, for drawing and for the split into hosts
    topology: Topology
    channels: int
    colours: Array  # int32 per station; no two interferers share one
    nominal: Array  # see `cellplan.channels.sets`
    order: Array  # the stations, with near ones near each other; empty under a lattice's reuse pattern
    site: Array  # per station: a number that the sectors of one site share
    in_metres: bool = False  # whether the positions are real ones
    axial: Array | None = None  # the cells of a hexagonal grid, without radio
    antennas: Array | None = None  # under radio; see `cellplan.radio.propagation.ANTENNA`
    coverage: Coverage | None = None  # under radio
    masts: Masts | None = None  # under radio
    by_sinr: bool = False  # whether calls' own SINR says which channels are eligible, and not `interferers`
    rows: SiteRows | None = None  # of the user's site list
    aliases: dict[str, int] = field(default_factory=dict)  # merged sectors' IDs; -1 for rows filtered out
    notes: tuple[str, ...] = ()  # what the user should know about how the input was understood
    channel_notes: tuple[str, ...] = ()  # the same for the nominal channels
    idle_keys: dict[str, str] = field(
        default_factory=dict
    )  # keys of [network] or [radio] that have no effect here, and why

    @property
    def stations(self) -> int:
        return len(self.ids)

    @property
    def has_sectors(self) -> bool:
        return int(self.site.max()) + 1 < self.stations

    @cached_property
    def first_rows(self) -> Array:
        """Each station's first row among `rows`."""
        assert self.rows is not None
        return np.unique(self.rows.station, return_index=True)[1]

    @property
    def degrees(self) -> Array | None:
        """Each station's longitude and latitude, if the site list has those."""
        return None if self.rows is None or self.rows.degrees is None else self.rows.degrees[self.first_rows]

    @property
    def has_reuse_pattern(self) -> bool:
        """Whether the colours are the classic ones of a lattice."""
        return len(self.order) == 0

    def can_hand_off(self, stations: Array, targets: Array) -> Array:
        """Whether every policy hears from each station to its target: they are adjacent, or interfere."""
        pairs = self._near_pairs
        wanted = stations.astype(np.int64) * self.stations + targets
        return pairs[np.searchsorted(pairs[:-1], wanted)] == wanted

    @cached_property
    def _near_pairs(self) -> Array:
        first, second = np.hstack([self.adjacency.pairs(), self.interferers.pairs()]).astype(np.int64)
        return np.append(np.unique(first * self.stations + second), -1)

    @property
    def adjacency(self) -> Graph:
        """Between whom calls are handed off and flows are shared. Each row is in rising order."""
        return self.topology.adjacency

    @cached_property
    def interferers(self) -> Graph:
        """Who may not use a channel at the same time."""
        return self.topology.interferers()
