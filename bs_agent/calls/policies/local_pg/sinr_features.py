"""What `local-pg` sees of a channel under the rule "sinr": for one call, and as if the station did not hold it.

A station is *open* if no call bars it from the channel. A *holder* is another station's call on the channel that hears
this station. Slacks are shares of the greatest budget; see `bs_agent.calls.rules.sinr`.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.policies.local_pg.contention import ContentionEstimate
from bs_agent.calls.rules.sinr import HEARD, INTERFERERS, WHOLE
from bs_agent.calls.spectrum import NO_CHANNEL, has
from bs_agent.calls.traffic import point_of
from bs_agent.host.partition import Partition
from simclock.arrays import Array, aligned_zeros
from simclock.events import Event
from simclock.jit.kernel import jit_methods
from simclock.jit.maths import count_bits, lowest_bit
from simclock.jit.simd import Vector, below, put, root, row16, row64, where, zeros16

# In the order of the lanes, with the starting weights. docs/radio.md has the command that makes them.
_TABLE = {
    "losers": 1.45,
    "losers_root": -3.02,
    "losers_with_4": -10.62,
    "losers_with_12": -5.43,
    "nearly_losers": -0.59,
    "barred": -0.2,
    "slack": -3.16,
    "slack_root": 2.55,
    "number_if_weak": 1.84,
    "unlike_holders": -0.33,
    "holders_interfering": 2.56,
    "most_slack_taken": -1.42,
    "holders": 0.5,
    "open_interferers": 0.31,
    "number": 1.09,
    "nominal": 0.11,
}
SINR_FEATURES, SINR_WEIGHTS = tuple(_TABLE), tuple(_TABLE.values())
_LOSERS, _ROOT, _WITH_4, _WITH_12, _NEARLY, _BARRED, _SLACK, _SLACK_ROOT, _IF_WEAK, _UNLIKE = range(10)
_NEAR, _MOST_TAKEN, _HOLDERS, _OPEN, _NUMBER, _NOMINAL = range(10, 16)
_OPEN_NOW, _FEW, _SOME = range(3)
_SPAN = np.float32(4)  # Shares are multiplied by this, so that they vary about as much as the counts do.


@jit_methods
class SinrFeatures(NamedTuple):
    estimate: ContentionEstimate  # No feature uses its contention, which does harm here.
    weakness: Array  # per owned station and point: the share of the station's points that have a better geometry
    masks: Array  # for each of the station's parts: those open on the channel at hand, and those short of channels
    values: Array  # 16 lanes for each candidate

    def narrow(self, spectrum: Any, event: Event, count: int) -> int:
        return count

    def fill(self, spectrum: Any, event: Event, count: int, freed: Any) -> None:
        """At a departure, a candidate has its call's features there, less those that it would have on `freed`."""
        station, rule = event["station"], spectrum.rule
        for part in rule.around.parts_of(station):
            eligible, row = row64(spectrum.eligible, rule.around.blocks[part]), self.row_of(rule, station, part)
            self.masks[row, _FEW], self.masks[row, _SOME] = below(eligible, 5), below(eligible, 13)
        for place in range(np.uint64(count)):
            channel = spectrum.candidates[place]
            if channel == freed:
                put(self.values, place, zeros16())
                continue
            point, slack = point_of(event), rule.offered[channel]
            if freed != NO_CHANNEL:
                point, slack = rule.points[station, channel], np.int64(rule.slacks[station, channel])
            of_channel, usual = self.of_channel(spectrum, station, channel, freed != NO_CHANNEL)
            put(self.values, place, self.with_call(spectrum, station, of_channel, usual, point, slack))
        if freed != NO_CHANNEL:
            of_channel, usual = self.of_channel(spectrum, station, np.uint16(freed), True)
            for place in range(np.uint64(count)):
                channel = spectrum.candidates[place]
                if channel != freed:
                    point, slack = rule.points[station, channel], rule.offered[channel]
                    moved = self.with_call(spectrum, station, of_channel, usual, point, slack)
                    put(self.values, place, row16(self.values, place) - moved)

    def row_of(self, rule: Any, station: Any, part: Any) -> Any:
        return np.uint64(part) - np.uint64(rule.around.starts[station])

    def of_channel(self, spectrum: Any, station: Any, channel: Any, is_held: bool) -> tuple[Vector, Any]:
        """The features that no call's place affects, and the near holders' mean slack. This also notes who is open."""
        rule, most, slacks, holders, near, open_ones = spectrum.rule, 0, 0, 0, 0, 0
        for part in rule.around.parts_of(station):
            block, left = rule.around.blocks[part], rule.listeners_on(spectrum, part, channel)
            holders += count_bits(left)
            left &= rule.around.masks[part, INTERFERERS]  # Looking up every holder's gain would double the work.
            near += count_bits(left)
            while left:
                other, gain = rule.gain_at(station, part, lowest_bit(left), channel)
                slack = max(rule.slacks[other, channel] + gain * is_held, gain)
                share: Any = np.int64(np.float32(np.int32(gain << 10)) / np.float32(np.int32(slack + 1)))
                most, slacks = max(most, share), slacks + slack
                left &= left - 1
            is_open = spectrum.clear[0, block, channel]
            if is_held:
                is_open |= spectrum.clear[1, block, channel] & rule.over(
                    part, rule.points[station, channel], rule.slacks[station, channel]
                )
            self.masks[self.row_of(rule, station, part), _OPEN_NOW] = is_open & rule.around.masks[part, HEARD]
            open_ones += count_bits(is_open & rule.around.masks[part, INTERFERERS])
        values = where(1 << _NEAR, np.float32(near), zeros16())
        values = where(1 << _MOST_TAKEN, np.float32(most) * (_SPAN / np.float32(1024)), values)
        values = where(1 << _HOLDERS, np.float32(holders), values)
        values = where(1 << _OPEN, np.float32(open_ones), values)
        values = where(
            1 << _NUMBER | 1 << _IF_WEAK, np.float32(channel) * _SPAN / np.float32(spectrum.channels), values
        )
        values = where(1 << _NOMINAL, np.float32(has(spectrum.nominal, station, channel)), values)
        return values, np.float32(slacks + WHOLE // 2) / np.float32(near + 1)

    def with_call(self, spectrum: Any, station: Any, values: Vector, usual: Any, point: Any, slack: Any) -> Vector:
        rule, losers, few, some, nearly, barred = spectrum.rule, 0, 0, 0, 0, 0
        for part in rule.around.parts_of(station):
            row, over = self.row_of(rule, station, part), rule.over(part, point, slack)
            lost = over & self.masks[row, _OPEN_NOW]
            losers, barred = losers + count_bits(lost), barred + count_bits(over)
            few, some = few + count_bits(lost & self.masks[row, _FEW]), some + count_bits(lost & self.masks[row, _SOME])
            nearly += count_bits(rule.over(part, point, slack >> 2) & self.masks[row, _OPEN_NOW])
        share = np.float32(max(slack, 0)) * (_SPAN / np.float32(WHOLE))
        values = where(1 << _LOSERS, np.float32(losers), values)
        values = where(1 << _ROOT, root(np.float32(losers)), values)
        values = where(1 << _WITH_4, np.float32(few), values)
        values = where(1 << _WITH_12, np.float32(some), values)
        values = where(1 << _NEARLY, np.float32(nearly), values)
        values = where(1 << _BARRED, np.float32(barred), values)
        values = where(1 << _SLACK, share, values)
        values = where(1 << _SLACK_ROOT, root(share * _SPAN), values)
        values = where(1 << _IF_WEAK, values * (self.weakness[station, point] * np.float32(2) - np.float32(1)), values)
        return where(1 << _UNLIKE, abs(share - usual * (_SPAN / np.float32(WHOLE))), values)


def sinr_features_for(partition: Partition, estimate: ContentionEstimate) -> SinrFeatures:
    coverage, owned = partition.coverage, partition.owned
    summed = np.where(coverage.in_use()[:owned], coverage.gains[:owned].sum(axis=2, dtype=np.int64), 1 << 40)
    ranks = np.argsort(np.argsort(summed, axis=1, kind="stable"), axis=1)
    weakness = (ranks / np.maximum(coverage.counts[:owned, None], 1)).astype(np.float32)
    masks = np.zeros((1 + int(partition.topology.heard.sizes().max()), 3), np.int64)
    return SinrFeatures(estimate, weakness, masks, aligned_zeros((partition.channels, 16), np.float32))
