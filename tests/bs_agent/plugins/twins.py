"""Built-in policies, written as a user would write them."""

from bsemu.policy import HERE, THERE, compiled


@compiled
class NominalFirst:
    def choose_take(self, view):
        candidates = view.candidates
        for channel in candidates:
            if view.is_nominal(channel):
                return channel
        return candidates[-1]

    def choose_release(self, view):
        highest = 0
        for channel in view.candidates:
            highest = max(highest, channel + (not view.is_nominal(channel)) * view.channels)
        return highest % view.channels


@compiled
class Random:
    def choose_take(self, view):
        return view.candidates[int(view.random() * len(view.candidates))]


@compiled
class ShortestQueue:
    def choose_station(self, view):
        here, there = view.users(HERE), view.users(THERE)
        return THERE if (there < here) | ((there == here) & (view.random() < 0.5)) else HERE
