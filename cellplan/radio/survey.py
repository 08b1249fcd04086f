"""Placing users, and working out what each of them hears.

Every site has equally many users for each of its stations, spread evenly over the ground that is nearest to it, as
far as a signal is usable. Each is served by the station that it hears best, which may be at another site.
"""

from typing import Any, NamedTuple

import numpy as np

from cellplan.graph import Graph
from cellplan.layout import Masts
from cellplan.radio.coverage import FULL, Coverage
from cellplan.radio.neighbours import stations_by_site
from cellplan.radio.propagation import NEAREST_M, Propagation, from_decibels, propagation_of, with_defaults
from cellplan.radio.settings import MAX_HEARD, MAX_POINTS, RadioSettings
from cellplan.sites.sphere import flatten, local_axes
from simclock.arrays import Array
from simclock.jit.kernel import inline, jit_methods, kernel
from simclock.streams import Key, derive, uniform

USABLE_MARGIN_DB = 3.0
# Of the sites nearest to its own, so many may serve a user, so many are worked out for each, and so many count at all.
SERVING, _NEAR, _FAR = 16, 48, 256
_MANY_STATIONS, _FEWER_POINTS = 2000, 64
_HEARD_SITES = 40
_ATTEMPTS = 64
_RADIUS_RANK, _RADIUS_SHARE = 6, 0.6  # A site at the edge reaches this share of the way to its sixth neighbour.
_SITES_AT_ONCE = 8192


@jit_methods
class Field(NamedTuple):
    propagation: Propagation
    least_dbm: float  # a usable signal
    clearance_m: float  # around a mast, with no user
    antennas: Array
    stations: Graph  # of each site
    places: Array  # (copies × sites, 3)
    axes: Array  # per site: east and north
    keys: Array  # per site
    radii_m: Array
    near: Array  # per site, the nearest places, itself first
    far: Array  # per site: the power there from the sites beyond those

    def offset(self, site: Any, place: Any) -> tuple[Any, Any]:
        east_m = north_m = 0.0
        for axis in range(3):
            gap_m = self.places[place, axis] - self.places[site, axis]
            east_m += gap_m * self.axes[site, 0, axis]
            north_m += gap_m * self.axes[site, 1, axis]
        return east_m, north_m

    def listen(self, site: Any, places: Array, key: Key, east_m: Any, north_m: Any, who: Array, levels: Array) -> int:
        """List the stations at these places, and their signals at a user so far from the site. Return how many."""
        height_m, depth_m, _ = self.propagation.user(key)
        count = 0
        for place in places:
            other, (mast_east_m, mast_north_m) = place % len(self.keys), self.offset(site, place)
            link = derive(key, self.keys[other])
            for entry in range(self.stations.starts[other], self.stations.starts[other + 1]):
                who[count] = self.stations.members[entry]
                levels[count] = self.propagation.signal_dbm(
                    self.antennas[who[count]], link, east_m - mast_east_m, north_m - mast_north_m, height_m, depth_m
                )
                count += 1
        return count

    def is_nearest(self, site: Any, east_m: Any, north_m: Any) -> bool:
        for place in self.near[site, 1:SERVING]:
            mast_east_m, mast_north_m = self.offset(site, place)
            if mast_east_m * (2 * east_m - mast_east_m) + mast_north_m * (2 * north_m - mast_north_m) > 0:
                return False
        return self.clearance_m <= np.sqrt(east_m * east_m + north_m * north_m) <= self.radii_m[site]


class Scratch(NamedTuple):
    who: Array
    levels: Array  # a row for each of a station's points
    strongest: Array
    order: Array


def survey(masts: Masts, settings: RadioSettings) -> Coverage:
    count, sizes = len(masts.site), np.bincount(masts.site)
    points = settings.points or (MAX_POINTS if count <= _MANY_STATIONS else _FEWER_POINTS)
    field, scratch = field_of(masts, settings, points)
    heard = settings.heard or (MAX_HEARD if sizes.max() > 1 else _HEARD_SITES)
    coverage = Coverage.empty(count, points, min(heard, max(count - 1, 1)))
    coverage.origins_m[:] = flatten(masts.points)[masts.site]
    keys = np.zeros((count, points), np.uint64)
    _place_users(field, masts.site, points * int(sizes.max()), coverage, keys, scratch)
    _measure(field, masts.site, coverage, keys, scratch)
    return coverage


def field_of(masts: Masts, settings: RadioSettings, points: int) -> tuple[Field, Scratch]:
    """With room to work out the signals at so many points."""
    field, widest = _field(masts, settings), int(np.bincount(masts.site).max()) * _FAR
    who, order = np.zeros((2, widest), np.int64)
    _find_near_sites(field, scratch := Scratch(who, np.zeros((points, widest)), np.zeros(widest), order))
    return field, scratch


def places_of(masts: Masts) -> Array:
    """The sites in three axes, and then each further copy of a network that wraps around."""
    places = np.zeros((len(masts.shifts), len(masts.points), 3))
    places[:, :, : masts.points.shape[1]] = masts.points
    places[:, :, :2] += masts.shifts[:, None]
    return places.reshape(-1, 3)


def _field(masts: Masts, settings: RadioSettings) -> Field:
    sites, propagation, places = len(masts.points), propagation_of(settings), places_of(masts)
    # A site's random draws follow from where it is, and not from its number.
    millimetres, keys = np.rint(places[:sites] * 1000).astype(np.int64).view(np.uint64), np.zeros(sites, np.uint64)
    for axis in range(3):
        keys = derive(keys, millimetres[:, axis])
    antennas = with_defaults(masts.antennas, settings)
    least_dbm = propagation.noise_dbm + settings.threshold_db + USABLE_MARGIN_DB
    # Twice as far as `macro` carries without shadowing.
    range_m = 2000 * from_decibels(min(antennas["power_dbm"].max() - 134.1 - least_dbm, 60) / 3.76)
    return Field(
        propagation=propagation,
        least_dbm=float(least_dbm),
        clearance_m=NEAREST_M if masts.radius_m > 2 * NEAREST_M else 0.0,
        antennas=antennas,
        stations=stations_by_site(masts.site),
        places=places,
        axes=local_axes(masts.points),
        keys=keys,
        radii_m=np.full(sites, min(masts.radius_m, range_m) if masts.radius_m else -range_m),
        near=np.zeros((sites, min(sites, _NEAR)), np.int64),
        far=np.zeros(sites),
    )


def _find_near_sites(field: Field, scratch: Scratch) -> None:
    """Fill in `near` and `far`, and the radii that are still only limits, which are marked by their sign."""
    from scipy.spatial import KDTree

    tree, sites = KDTree(field.places), len(field.keys)
    for first in range(0, sites, _SITES_AT_ONCE):
        rows = slice(first, min(first + _SITES_AT_ONCE, sites))
        distances_m, places = (
            each.reshape(rows.stop - first, -1) for each in tree.query(field.places[rows], min(sites, _FAR))
        )
        field.near[rows], radii_m = places[:, :_NEAR], field.radii_m[rows]
        spacing_m = distances_m[:, min(_RADIUS_RANK, sites - 1)] if sites > 1 else np.inf
        radii_m[:] = np.where(radii_m > 0, radii_m, np.minimum(-radii_m, _RADIUS_SHARE * spacing_m))
        _sum_far_sites(field, first, np.ascontiguousarray(places[:, _NEAR:]), scratch)


@kernel
def _sum_far_sites(field: Field, first: int, places: Array, scratch: Scratch) -> None:
    """So far off, all of a site's users hear about what one at its mast does."""
    for site in range(first, first + len(places)):
        count = field.listen(site, places[site - first], field.keys[site], 0.0, 0.0, scratch.who, scratch.strongest)
        for entry in range(count):
            field.far[site] += from_decibels(scratch.strongest[entry])


@kernel
def _place_users(field: Field, site_of: Array, rounds: int, coverage: Coverage, keys: Array, scratch: Scratch) -> None:
    """Sites take turns, so that a station that fills up has had its fair share from each."""
    room, levels = keys.shape[1], scratch.strongest
    for turn in range(rounds):
        for site in range(len(field.keys)):
            stations = field.stations.starts[site + 1] - field.stations.starts[site]
            is_due = (turn + 1) * stations * room // rounds > turn * stations * room // rounds
            for attempt in range(_ATTEMPTS if is_due else 0):
                key = derive(derive(field.keys[site], turn), attempt)
                east_m, north_m = (
                    (2 * uniform(key, -2) - 1) * field.radii_m[site],
                    (2 * uniform(key, -3) - 1) * field.radii_m[site],
                )
                if not field.is_nearest(site, east_m, north_m):
                    continue
                best = 0
                for entry in range(
                    field.listen(site, field.near[site, :SERVING], key, east_m, north_m, scratch.who, levels)
                ):
                    best = entry if levels[entry] > levels[best] else best
                if levels[best] - field.propagation.user(key)[2] < field.least_dbm:
                    continue
                server = scratch.who[best]
                for place in field.near[site, :SERVING]:
                    if place % len(field.keys) == site_of[server] and coverage.counts[server] < room:
                        point = coverage.points[server, coverage.counts[server]]
                        mast_east_m, mast_north_m = field.offset(site, place)
                        point["east_m"], point["north_m"] = east_m - mast_east_m, north_m - mast_north_m
                        keys[server, coverage.counts[server]] = key
                        coverage.counts[server] += 1
                        break
                break


@kernel
def _measure(field: Field, site_of: Array, coverage: Coverage, keys: Array, scratch: Scratch) -> None:
    who, gains, strongest = scratch.who, scratch.levels, scratch.strongest
    for station in range(len(site_of)):
        site, kept, count = site_of[station], 0, 0
        for place in range(coverage.counts[station]):
            point, key = coverage.points[station, place], keys[station, place]
            east_m, north_m = np.float64(point["east_m"]), np.float64(point["north_m"])
            count = field.listen(site, field.near[site], key, east_m, north_m, who, gains[kept])
            own_dbm, best_dbm = 0.0, -np.inf
            for entry in range(count):
                own_dbm = gains[kept, entry] if who[entry] == station else own_dbm
                best_dbm = max(best_dbm, gains[kept, entry])
            if best_dbm > own_dbm:  # A station further off serves it better after all.
                continue
            for entry in range(count):
                gains[kept, entry] = 0.0 if who[entry] == station else from_decibels(gains[kept, entry] - own_dbm)
                strongest[entry] = max(strongest[entry], gains[kept, entry]) if kept else gains[kept, entry]
            point = coverage.points[station, kept]
            point["east_m"], point["north_m"] = east_m, north_m
            point["signal_dbm"] = own_dbm - field.propagation.user(key)[2]
            point["noise"] = from_decibels(field.propagation.noise_dbm - point["signal_dbm"])
            point["rest"] = field.far[site] * from_decibels(-own_dbm)
            kept += 1
        coverage.counts[station] = kept
        _keep_strongest(station, count if kept else 0, coverage, scratch)


@inline
def _keep_strongest(station: int, count: int, coverage: Coverage, scratch: Scratch) -> None:
    """A station hears those that come nearest to its own signal at any of its points."""
    order, strongest = scratch.order, scratch.strongest
    for entry in range(count):
        place = entry
        while place and strongest[order[place - 1]] < strongest[entry]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = entry
    for rank in range(count):
        entry = order[rank]
        is_heard = rank < coverage.heard.shape[1] and strongest[entry] > 0
        if is_heard:
            coverage.heard[station, rank] = scratch.who[entry]
        for place in range(coverage.counts[station]):
            if is_heard:
                coverage.gains[station, place, rank] = np.int64(min(scratch.levels[place, entry], 1.0) * FULL + 0.5)
            else:
                coverage.points[station, place]["rest"] += scratch.levels[place, entry]
