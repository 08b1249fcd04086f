import numpy as np
import pytest
from scipy import stats

from bs_agent.backhaul.links import Rounds
from bs_agent.calls.traffic import ARRIVE, END, LEAVE, CallTraffic
from bs_agent.reselection import Reselection
from cellplan.graph import from_pairs
from cellplan.radio.coverage import Coverage
from simclock.demand import Demand, steady
from simclock.events import EVENT, ORDER, TIMER
from simclock.schedule import Schedule
from simclock.settings import HOUR_US
from simclock.sources.poisson import PoissonArrivals
from simclock.sources.timers import Timers

RING = from_pairs(5, np.arange(5), np.roll(np.arange(5), 1))


def schedule(demand=None, intervals_us=None, **traffic):
    demand = demand or steady(np.array([0.1, 0.1, 0.2, 0.001, 0]))
    calls = CallTraffic(**traffic).calls(
        Reselection(RING, np.zeros((0, 2), int), RING, Coverage.empty(0, 0, 0), 1.0), Rounds()
    )
    return Schedule(
        [
            Timers(np.zeros(0, EVENT), intervals_us or {}, np.arange(5)),
            PoissonArrivals(calls, 7, np.arange(5), demand.load, demand),
        ],
        5,
    )


def times_s(events, kind, station=None):
    chosen = events[
        (events["kind"] == kind)
        & (events["leg"] == 0)
        & ((events["station"] == station) if station is not None else True)
    ]
    return chosen["time_us"] / 1e6


def test_arrivals_are_poisson_at_each_stations_own_rate():
    events = schedule().next_batch(200 * HOUR_US)
    for station, rate in enumerate([0.1, 0.1, 0.2, 0.001]):
        assert stats.kstest(np.diff(times_s(events, ARRIVE, station)) * rate, "expon").pvalue > 0.001
    assert len(times_s(events, ARRIVE, 4)) == 0
    per_minute = [
        np.bincount((times_s(events, ARRIVE, station) // 60).astype(int), minlength=12000) for station in (0, 1)
    ]
    assert stats.pearsonr(*per_minute).pvalue > 0.001


def test_calls_last_and_move_as_set():
    events = schedule().next_batch(100 * HOUR_US)
    events = np.sort(
        events[np.isin(events["call"], events["call"][events["kind"] == END])], order=["call", "leg", "kind"]
    )
    kinds, legs, lasted_s = events["kind"][:-1], events["leg"][:-1], np.diff(events["time_us"]) / 1e6
    assert stats.kstest(lasted_s[(kinds == ARRIVE) & (legs == 0)] / 180, "expon").pvalue > 0.001
    assert stats.kstest(lasted_s[(kinds == ARRIVE) & (legs == 1)] / 60, "expon").pvalue > 0.001
    assert stats.binomtest(sum(kinds == LEAVE), sum((kinds == ARRIVE) & (legs == 0)), 0.15).pvalue > 0.001
    leaving = events[events["kind"] == LEAVE]
    ways = np.bincount((leaving["other"].astype(int) - leaving["station"]) % 5)
    assert ways[[0, 2, 3]].sum() == 0
    assert stats.chisquare(ways[[1, 4]]).pvalue > 0.001


def test_arrivals_follow_the_demand_curve():
    levels = np.array([[1.0, 0.25, 0.0]])
    demand = Demand(np.ones(5), np.zeros(5, np.int32), levels, np.array([0, 1, 3]) * HOUR_US, 4 * HOUR_US)
    hours = np.bincount(
        (times_s(schedule(demand).next_batch(8 * HOUR_US), ARRIVE) // 3600).astype(int) % 4, minlength=4
    )
    np.testing.assert_allclose(hours, np.array([1, 0.25, 0.25, 0]) * 2 * 5 * 3600, rtol=0.04)


@pytest.mark.parametrize(("per_second", "call_duration", "end_us"), [(0.1, "3min", 5 * HOUR_US), (900, "5us", 10**7)])
def test_batches_and_seeking_change_nothing_and_ties_keep_the_total_order(per_second, call_duration, end_us):
    def fresh():
        return schedule(steady(np.full(5, per_second)), {TIMER: end_us // 700}, call_duration=call_duration)

    whole, batched, sought = fresh().next_batch(end_us), fresh(), fresh()
    np.testing.assert_array_equal(whole, np.sort(whole, order=ORDER))
    assert (whole["kind"] == TIMER).sum() == 5 * 701
    ends_us = [*np.sort(np.random.default_rng(0).integers(1, end_us, 40)).tolist(), end_us]
    np.testing.assert_array_equal(np.concatenate([batched.next_batch(each).copy() for each in ends_us]), whole)
    sought.seek(ends_us[30], end_us // 50)
    np.testing.assert_array_equal(sought.next_batch(end_us), whole[whole["time_us"] >= ends_us[30]])
