"""Means over seeds, with 95% confidence intervals by Student's t."""

from collections.abc import Sequence

import numpy as np

from bsemu.results.measure import Value, as_list
from bsemu.results.run import Record
from bsemu.results.text import NO_VALUE, UNDECIDED, number_text
from simclock.arrays import Array

CONFIDENCE = 0.95


def mean_and_margin(values: Array) -> tuple[Array, Array]:
    """Over the first axis. One seed with no value leaves no mean, since the rest are a biased sample."""
    from scipy.special import stdtrit

    seeds, mean = len(values), values.mean(axis=0)
    if seeds == 1:
        return mean, np.full_like(mean, np.nan)
    quantile = stdtrit(seeds - 1, (1 + CONFIDENCE) / 2)
    return mean, quantile * values.std(axis=0, ddof=1) / np.sqrt(seeds)


class Estimate(Record):
    """`mean` ± `margin`. There is no margin for one seed, and no mean if a seed has no value."""

    mean: float | None
    margin: float | None
    values: list[float | None]  # by seed

    @classmethod
    def of(cls, values: Sequence[Value] | Array) -> "Estimate":
        numbers = np.array(values, float)
        mean, margin = as_list(np.array(mean_and_margin(numbers)))
        return cls(mean=mean, margin=margin, values=as_list(numbers))

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference, seed by seed."""
        return Estimate.of(np.array(self.values, float) - np.array(other.values, float))

    def text(self, unit: str, sign: str = "") -> str:
        """Such as "12.48 ± 0.05", in the metric's shown unit; the mean alone if the seeds do not differ."""
        if unit == "flag" and not sign:
            counts = {"": self.values.count(1), f"{UNDECIDED} in ": self.values.count(None)}
            return "; ".join(f"{what}{count} of {len(self.values)}" for what, count in counts.items() if count) or "no"
        if self.mean is None:
            missing = self.values.count(None)
            return NO_VALUE if missing == len(self.values) else f"none in {missing} of {len(self.values)}"
        mean = number_text(self.mean, unit, sign)
        return f"{mean} ± {number_text(self.margin, unit, like=self.mean)}" if self.margin else mean


class Band(Record):
    """An estimate at each sample time."""

    mean: list[float | None]
    margin: list[float | None]

    @classmethod
    def of(cls, series_by_seed: Sequence[Sequence[float | None]]) -> "Band":
        mean, margin = mean_and_margin(np.array(series_by_seed, float))
        return cls(mean=as_list(mean), margin=as_list(margin))
