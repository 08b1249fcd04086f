import numpy as np
import pytest
from scipy import stats

from bsemu.results.comparison import Band, Estimate, mean_and_margin
from bsemu.results.text import printable, value_text


def test_the_interval_and_the_paired_difference_are_students():
    first, second = np.random.default_rng(1).normal(size=(2, 7))
    difference = Estimate.of(first) - Estimate.of(second)
    low, high = stats.ttest_rel(first, second).confidence_interval()
    assert (difference.mean - difference.margin, difference.mean + difference.margin) == pytest.approx((low, high))


def test_nineteen_intervals_in_twenty_hold_the_true_mean():
    mean, margin = mean_and_margin(np.random.default_rng(2).normal(size=(4, 20_000)))
    assert np.mean(abs(mean) < margin) == pytest.approx(0.95, abs=0.006)


def test_one_seed_has_no_interval():
    assert Estimate.of([0.125]).margin is None
    assert Estimate.of([0.125]).text("fraction") == "12.50"


def test_a_seed_without_a_value_leaves_no_mean():
    estimate = Estimate.of([1.0, None, 3.0])
    assert (estimate.mean, estimate.text("seconds")) == (None, "none in 1 of 3")
    assert Band.of([[1.0, None], [3.0, 2.0]]).mean == [2.0, None]


def test_a_small_value_never_reads_as_zero():
    assert value_text(3e-6, "fraction") == "0.0003 %"
    assert Estimate.of([0, 0, 0, 1]).text("count").startswith("0.250")
    assert Estimate.of([False, True]).text("flag") == "1 of 2"


def test_control_characters_are_spelled_out():
    assert printable("é\x1b[2J") == "é\\x1b[2J"
