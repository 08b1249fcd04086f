"""A station policy for calls. Try: bsemu compare --policy nominal-first --policy examples/my_policy.py"""

from bsemu.policy import compiled


@compiled  # Without this line, the same class runs as plain Python.
class MyPolicy:
    hops, report_size = 3, 1  # Hear one ring past the interferers, and attach one number to each report.

    def __init__(self, courtesy=0.3):
        self.courtesy, self.trouble = courtesy, 0.0

    def choose_take(self, view):
        return max(self.worths(view))[1]

    def choose_release(self, view):
        return min(self.worths(view))[1]

    def worths(self, view):
        """Reuse channels as tightly as is allowed, and borrow least from neighbours who report blocking."""
        view.report[0] = self.trouble = 0.95 * self.trouble - 0.05 * view.reward
        worths = [0.0] * len(view.candidates)
        for other in range(view.neighbours):
            cost = self.courtesy * (1 + view.reported(other, 0)) * (view.hops(other) < 3)
            for place, channel in enumerate(view.candidates):
                worths[place] += view.neighbour_holds(other, channel) - cost * view.is_nominal_at(other, channel)
        return [(worths[place], channel) for place, channel in enumerate(view.candidates)]
