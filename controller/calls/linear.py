"""A linear value over Singh and Bertsekas's features, at a cost per event that is the same on any network.

The features x are, for each station, how many stations within twice the interference range use each channel,
and how many channels are eligible (Sørnes 2018, equation 5.13). Every learning step adds multiples of x, of
the next x and of 1 to all the weights, yet few features change. So the weights are kept as θ = b + A·x + R,
and TDC's correction as v = c + B·x, with numbers A, B and R. A step changes those, and b and c only where x
changes.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.spectrum import Spectrum
from bs_agent.host.model import Memory
from bs_agent.host.partition import Partition
from bs_agent.host.sets import NO_SET, StationSets, group
from bs_agent.host.state import State
from simclock.arrays import Array, aligned_zeros
from simclock.jit.kernel import jit_methods, kernel
from simclock.jit.maths import count_bits
from simclock.jit.simd import put, root, row16, total, where, zeros16

_B, _X, _C = range(3)
_FAR, _NEAR = range(2)
_LANES = 16

_FACTORS = ("on_features", "on_all", "correction_on_features")  # A, R and B
_PRODUCTS = ("value", "correction_by_features", "square", "total")  # θ·x, v·x, x·x and 1·x
SUMS = np.dtype([(name, np.float64) for name in _FACTORS + _PRODUCTS])


class Shift(NamedTuple):
    """The change Δ in the features, multiplied by θ, by v, by x, by itself and by 1."""

    weights: float
    correction: float
    features: float
    itself: float
    total: float


@jit_methods
class LinearValue(NamedTuple):
    around: StationSets  # in blocks of 16
    table: Array  # (blocks, channels + 1, 3, 16): b, x and c; the last feature counts eligible channels
    sums: Array  # one SUMS
    stations: int

    def affected(self, spectrum: Spectrum, part: Any, channel: Any, holding: Any) -> tuple[Any, Any]:
        """Masks of the stations that count this use of the channel, and whose eligibility hangs on it."""
        block = np.int64(self.around.blocks[part])
        clear = spectrum.clear[holding, np.uint64(block >> 2), np.uint64(channel)] >> _LANES * (block & 3)
        return self.around.masks[part, _FAR], self.around.masks[part, _NEAR] & clear

    def worth(self, spectrum: Spectrum, station: Any, channel: Any, holding: Any) -> Any:
        """How much the value gains by the station holding the channel."""
        on_features, lanes, count = np.float32(self.sums[0]["on_features"]), zeros16(), 0
        for part in self.around.parts_of(station):
            far, losers = self.affected(spectrum, part, channel, holding)
            block = self.around.blocks[part]
            uses = row16(self.table, (block, channel, _B)) + row16(self.table, (block, channel, _X)) * on_features
            last = spectrum.channels
            eligible = row16(self.table, (block, last, _B)) + row16(self.table, (block, last, _X)) * on_features
            lanes += where(far, uses, 0) - where(losers, eligible, 0)
            count += count_bits(far) - count_bits(losers)
        return np.float64(total(lanes)) + self.sums[0]["on_all"] * count

    def measure(self, spectrum: Spectrum, station: Any, channel: Any, change: int) -> Shift:
        """Of a change that the spectrum has already seen."""
        if change == 0:
            return Shift(0.0, 0.0, 0.0, 0.0, 0.0)
        b, x, c, rising, falling, last = zeros16(), zeros16(), zeros16(), 0, 0, spectrum.channels
        for part in self.around.parts_of(station):
            far, losers = self.affected(spectrum, part, channel, np.int64(change > 0))
            block, table = self.around.blocks[part], self.table
            b += where(far, row16(table, (block, channel, _B)), 0) - where(losers, row16(table, (block, last, _B)), 0)
            x += where(far, row16(table, (block, channel, _X)), 0) - where(losers, row16(table, (block, last, _X)), 0)
            c += where(far, row16(table, (block, channel, _C)), 0) - where(losers, row16(table, (block, last, _C)), 0)
            rising, falling = rising + count_bits(far), falling + count_bits(losers)
        sums, features = self.sums[0], change * np.float64(total(x))
        weights = change * (np.float64(total(b)) + sums["on_all"] * (rising - falling)) + sums["on_features"] * features
        correction = change * np.float64(total(c)) + sums["correction_on_features"] * features
        return Shift(
            weights, correction, features, np.float64(rising + falling), np.float64(change * (rising - falling))
        )

    def update(self, spectrum: Spectrum, station: Any, channel: Any, change: int, shift: Shift, steps: Any) -> None:
        """Move x on by the measured change. With steps (p, q, r, s): θ += p·x + q·x′ + r, and v += s·x."""
        on_before, on_after, on_all, on_correction = steps
        sums = self.sums[0]
        sums["on_features"] += on_before
        sums["correction_on_features"] += on_correction
        sums["correction_by_features"] += on_correction * (sums["square"] + shift.features) + shift.correction
        sums["value"] += shift.weights + on_before * (sums["square"] + shift.features)
        sums["square"] += 2 * shift.features + shift.itself
        sums["total"] += shift.total
        sums["value"] += on_after * sums["square"] + on_all * sums["total"]
        if change:
            for part in self.around.parts_of(station):
                far, losers = self.affected(spectrum, part, channel, np.int64(change > 0))
                self.step_features(self.around.blocks[part], channel, far, change)
                self.step_features(self.around.blocks[part], spectrum.channels, losers, -change)
        sums["on_features"] += on_after
        sums["on_all"] += on_all

    def step_features(self, block: Any, feature: Any, stations: Any, change: int) -> None:
        """Change x, and b and c so that θ and v stay as they are."""
        table, step = self.table, where(stations, change, zeros16())
        on_features, on_correction = self.sums[0]["on_features"], self.sums[0]["correction_on_features"]
        put(table, (block, feature, _X), row16(table, (block, feature, _X)) + step)
        put(table, (block, feature, _B), row16(table, (block, feature, _B)) - step * np.float32(on_features))
        put(table, (block, feature, _C), row16(table, (block, feature, _C)) - step * np.float32(on_correction))


def linear_value(partition: Partition) -> tuple[LinearValue, Memory]:
    near, counted = partition.neighbours.in_rings(1), partition.neighbours.in_rings(2)
    set_of = np.where(near, np.uint8(_NEAR), np.where(counted, np.uint8(_FAR), np.uint8(NO_SET)))
    around = group(partition.neighbours.graph, partition.owned, set_of, sets=3, itself=2, block=_LANES)
    around.masks[:, _FAR] |= around.masks[:, _NEAR]
    around.masks[:, _NEAR] |= around.masks[:, 2]
    table = aligned_zeros((-(-partition.owned // _LANES), partition.channels + 1, 3, _LANES), np.float32)
    table[:, -1, _X] = partition.channels
    sums = np.zeros(1, SUMS)
    sums["square"], sums["total"] = partition.owned * partition.channels**2, partition.owned * partition.channels
    if "weights" in partition.given.rows:
        stations = np.arange(partition.owned)
        table[stations // _LANES, :, _B, stations % _LANES] = partition.given.rows["weights"]
        sums["value"] = partition.channels * math.fsum(table[:, -1, _B].ravel())
    memory = Memory(private={"row": np.arange(partition.owned)}, whole={name: sums[name] for name in SUMS.names or ()})
    return LinearValue(around, table, sums, partition.owned), memory | Memory(whole={"table": table})


def dense_weights(state: State) -> Array:
    """θ, with a row per station."""
    table, whole = state.whole["table"], state.whole
    weights = table[:, :, _B] + whole["on_features"] * table[:, :, _X] + whole["on_all"]
    return weights.transpose(0, 2, 1).reshape(-1, table.shape[1])[state.rows["row"]]


def weight_norms(value: LinearValue) -> Array:
    """The length of each station's row of θ, in one pass that copies no weights."""
    norms = np.empty((len(value.table), _LANES), np.float32)
    _fill_norms(value.table, value.sums, norms)
    return norms.reshape(-1)[: value.stations]


@kernel
def _fill_norms(table: Array, sums: Array, norms: Array) -> None:
    on_features, on_all = np.float32(sums[0]["on_features"]), np.float32(sums[0]["on_all"])
    for block in range(len(table)):
        squares = zeros16()
        for feature in range(table.shape[1]):
            weights = row16(table, (block, feature, _B)) + row16(table, (block, feature, _X)) * on_features + on_all
            squares += weights * weights
        put(norms, block, root(squares))
