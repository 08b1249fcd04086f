from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simclock.clock import TRACED_EVENTS, WINDOW_S, Clock, Throttle, Timetable
from simclock.settings import DAY_US, HOUR_US, SECOND_US

ONE_DAY = Timetable(DAY_US, 0, DAY_US)


class Wall:
    def __init__(self):
        self.seconds = 0.0

    def __call__(self):
        return self.seconds


def ends_of(clock, wall, times_real_time):
    """Run every window on a machine of this speed, and wait as the clock asks."""
    ends_us = [clock.time_us]
    while not clock.finished:
        with clock.window() as until_us:
            wall.seconds += (until_us - clock.time_us) / SECOND_US / times_real_time
        wall.seconds += clock.ahead_s()
        ends_us.append(until_us)
    return ends_us


@given(st.integers(2, 500), st.integers(0, 499), st.integers(1, 600), st.none() | st.integers(1, 100))
def test_windows_end_at_the_warm_up_at_every_sample_and_at_the_end(duration_us, warmup_us, sample_us, window_us):
    timetable, wall = Timetable(duration_us, warmup_us % duration_us, sample_us), Wall()
    ends_us = ends_of(Clock(timetable, 9, 1e7, window_us=window_us, now=wall), wall, 1)
    stops_us = {*range(0, duration_us, sample_us), timetable.warmup_us, duration_us} - {0}
    assert {end_us for end_us in ends_us[1:] if timetable.stops_at(end_us)} == stops_us
    assert ends_us[-1] == duration_us
    assert all(0 < end - start <= (window_us or duration_us) for start, end in pairwise(ends_us))


@pytest.mark.parametrize("times_real_time", [200, 5000])
def test_windows_settle_on_a_length_of_wall_time(times_real_time):
    wall = Wall()
    ends_us = ends_of(Clock(ONE_DAY, 49, 6, now=wall), wall, times_real_time)
    walls_s = [(end - start) / SECOND_US / times_real_time for start, end in pairwise(ends_us)]
    assert walls_s[5:-1] == pytest.approx([WINDOW_S] * (len(walls_s) - 6))


def test_a_traced_window_holds_a_bounded_number_of_events():
    wall = Wall()
    ends_us = ends_of(Clock(ONE_DAY, 49, 100, traced=True, now=wall), wall, 1e9)
    assert max(end - start for start, end in pairwise(ends_us)) == TRACED_EVENTS / 100 * SECOND_US


def test_pacing_holds_the_speed_in_short_steps():
    wall = Wall()
    ends_us = ends_of(Clock(Timetable(HOUR_US, 0, HOUR_US), 49, 6, speed=60, now=wall), wall, 1000)
    assert wall.seconds == pytest.approx(60)
    assert len(ends_us) > 60 / WINDOW_S


def test_a_hold_up_is_not_made_good_in_a_burst():
    wall = Wall()
    clock = Clock(Timetable(HOUR_US, 0, HOUR_US), 49, 6, speed=60, now=wall)
    wall.seconds = 1000
    ends_of(clock, wall, 1000)
    assert wall.seconds == pytest.approx(1060, abs=2)


@pytest.mark.parametrize(("cost_s", "times"), [(0.01, 99), (1, 15)])
def test_a_chore_is_regular_unless_it_would_exceed_its_share(cost_s, times):
    wall, done = Wall(), 0
    throttle = Throttle(interval_s=3, share=0.05, now=wall)
    while wall.seconds < 300:
        wall.seconds += 0.001
        if throttle.due:
            with throttle.doing():
                wall.seconds += cost_s
                done += 1
    assert done == times
