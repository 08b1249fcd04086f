"""A search for where a noisy metric crosses a target, in few runs.

It moves over whole *steps*, and a higher step is easier: more channels, or less load.
"""

import math
from collections.abc import Generator, Mapping
from dataclasses import dataclass

from bsemu.results.comparison import Estimate
from cellplan.settings import MAX_CHANNELS

_SCOUTING_SEEDS = 4
_LOAD_STEP, _LOAD_RANGE = 1.005, 1400  # The load is found to half a per cent, and within a factor of 1,000.
_FAR, _NEAR = 0.25, 0.05  # shares of the value: the first stride, and how far the curve reaches on all seeds
_WIDENINGS = 3

# The search asks for some steps on so many seeds, and is sent the metric at each.
Probing = Generator[tuple[list[int], int], list[Estimate], None]


@dataclass(frozen=True)
class Scale:
    start: float  # the value at which the search begins
    is_channels: bool

    @property
    def limits(self) -> tuple[int, int]:
        return (1, MAX_CHANNELS) if self.is_channels else (-_LOAD_RANGE, _LOAD_RANGE)

    def value(self, step: int) -> float:
        return step if self.is_channels else float(f"{self.start / _LOAD_STEP**step:.4g}")

    def stride(self, step: int, share: float) -> int:
        return max(round(step * share if self.is_channels else math.log1p(share) / math.log(_LOAD_STEP)), 1)

    def within(self, step: int) -> int:
        return min(max(step, self.limits[0]), self.limits[1])


class Search:
    def __init__(self, scale: Scale, target: float, seeds: int) -> None:
        self.scale, self.target, self.seeds = scale, target, seeds
        self.tried: dict[int, Estimate] = {}

    def steps(self) -> Probing:
        """A few seeds find the region. All of them then settle the answer, and the ends of its interval."""
        scale, few = self.scale, min(self.seeds, _SCOUTING_SEEDS)
        yield from self._ask([int(scale.start) if scale.is_channels else 0], few)
        yield from self._narrow(few, _FAR, _NEAR)
        hard, easy = self._bracket(few)
        guess = self._between(hard, easy) if hard is not None and easy is not None else hard if easy is None else easy
        assert guess is not None
        near = scale.stride(guess, _NEAR)
        yield from self._ask([guess - near, guess, guess + near], self.seeds)
        yield from self._narrow(self.seeds, _NEAR, 0)
        for widening in range(1, _WIDENINGS + 1):
            if (answer := self.answer()) is not None and self.seeds > 1:
                ends = zip(self.interval(), (-1, 1), strict=True)
                yield from self._ask(
                    [answer + way * near * 2**widening for end, way in ends if end is None], self.seeds
                )

    def answer(self) -> int | None:
        """The least step from which on every one that was tried meets the target."""
        hard, easy = self._bracket(self.seeds)
        return easy if hard is not None or self.scale.is_channels else None

    def is_always_met(self) -> bool:
        return self._bracket(self.seeds)[0] is None

    def interval(self) -> tuple[int | None, int | None]:
        """The answers that the lower and the upper end of the metric's interval would give."""
        known, ends = self._known(self.seeds), []
        for way in (-1, 1):
            values = {
                step: math.inf if each.mean is None else each.mean + way * (each.margin or 0)
                for step, each in known.items()
            }
            hard, easy = _bracket(values, self.target)
            if hard is None or easy is None:
                ends.append(easy if easy == self.scale.limits[0] else None)
            else:
                ends.append(_crossing(values, hard, easy, self.target))
        return (ends[0], ends[1]) if self.seeds > 1 else (None, None)

    def _ask(self, steps: list[int], seeds: int) -> Probing:
        if new := sorted(set(map(self.scale.within, steps)) - self._known(seeds).keys()):
            self.tried |= zip(new, (yield new, seeds), strict=True)

    def _narrow(self, seeds: int, stride_share: float, width_share: float) -> Probing:
        width = math.inf
        while True:
            hard, easy = self._bracket(seeds)
            if hard is None or easy is None:
                end, way = (easy, -1) if hard is None else (hard, 1)
                assert end is not None
                step = self.scale.within(
                    end + way * int(min(self.scale.stride(end, stride_share), self._distance(end, way)))
                )
                if step == end:
                    return
                stride_share = min(2 * stride_share, 0.5 if way < 0 else 1)
            elif easy - hard <= self.scale.stride(easy, width_share):
                return
            else:  # Interpolation can creep up from one side, so a bracket that shrinks slowly is halved.
                step = (
                    (hard + easy) // 2
                    if easy - hard > max(width * 0.7, 4)
                    else min(self._between(hard, easy), easy - 1)
                )
                width = easy - hard
            yield from self._ask([step], seeds)

    def _distance(self, end: int, way: int) -> float:
        """A little more than the steps from `end` to the target, by the trend that leads there."""
        means = self._means(1)
        before = min((step for step in means if (end - step) * way > 0), key=lambda step: abs(step - end), default=end)
        if not (0 < means[end] < math.inf and 0 < means[before] < math.inf and (means[before] - means[end]) * way > 0):
            return math.inf
        share = math.log(means[end] / self.target) / math.log(means[before] / means[end])
        return 1 + math.ceil(1.2 * share * abs(end - before))

    def _known(self, seeds: int) -> dict[int, Estimate]:
        return {step: each for step, each in self.tried.items() if len(each.values) >= seeds}

    def _means(self, seeds: int) -> dict[int, float]:
        return {step: math.inf if each.mean is None else each.mean for step, each in self._known(seeds).items()}

    def _bracket(self, seeds: int) -> tuple[int | None, int | None]:
        return _bracket(self._means(seeds), self.target)

    def _between(self, hard: int, easy: int) -> int:
        return _crossing(self._means(1), hard, easy, self.target)


def _bracket(values: Mapping[int, float], target: float) -> tuple[int | None, int | None]:
    """The last step that misses the target, and the next one."""
    hard = max((step for step, value in values.items() if value > target), default=None)
    return hard, min((step for step in values if hard is None or step > hard), default=None)


def _crossing(values: Mapping[int, float], hard: int, easy: int, target: float) -> int:
    """The first step after `hard` that would meet the target, were the metric's logarithm a straight line."""
    over, under = values[hard], values[easy]
    share = math.log(over / target) / math.log(over / under) if under > 0 and math.isfinite(over) else 0.5
    return min(hard + max(math.ceil(share * (easy - hard)), 1), easy)
