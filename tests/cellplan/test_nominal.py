import numpy as np
import pytest
from scipy.stats import poisson

from cellplan.nominal import deal
from tests.cellplan.plans import as_csv, assert_proper, city, interferers, nominal_sets, site_plan


def erlang_b(nominal, erlangs=10):
    channels = np.bitwise_count(nominal).sum(axis=1, dtype=int)
    return np.mean(poisson.pmf(channels, erlangs) / poisson.cdf(channels, erlangs))


@pytest.mark.parametrize(
    ("channels", "distance"), [(1, 3), (5, 3), (64, 2), (70, 3), (129, 4), (1024, 3), (70, 1)]
)
def test_no_station_could_have_another_channel(tmp_path, channels, distance):
    plan = site_plan(tmp_path, as_csv(city(120, seed=channels)), channels=channels, reuse_distance=distance)
    assert_proper(plan)
    nominal = nominal_sets(plan)
    for station, own in enumerate(nominal):
        assert own.union(*(nominal[other] for other in interferers(plan, station))) == set(range(channels))


def test_filling_up_makes_fixed_allocation_a_fair_baseline(tmp_path):
    plan = site_plan(tmp_path, as_csv(city(2000)))
    assert plan.colours.max() < 14
    assert erlang_b(plan.nominal) < 0.37 < 0.48 < erlang_b(deal(plan.colours, 70))
    assert min(map(len, nominal_sets(plan))) >= 70 // (plan.colours.max() + 1)
