"""A station policy for calls. Try: bsemu compare --policy nominal-first --policy examples/my_policy.py:MyPolicy"""

import numpy as np

from bsemu.policy import compiled


@compiled  # Without this line, the same class runs as plain Python.
class MyPolicy:
    hops, report_size = 3, 1  # Hear one ring past the interferers, and attach one number to each report.

    def __init__(self, courtesy=0.3):
        self.courtesy, self.trouble = courtesy, 0.0

    def choose_take(self, view):
        return view.candidates[np.argmax(self.worths(view))]

    def choose_release(self, view):
        return view.candidates[np.argmin(self.worths(view))]

    def worths(self, view):
        """Reuse channels as tightly as is allowed, and borrow least from neighbours who report blocking."""
        view.report[0] = self.trouble = 0.95 * self.trouble - 0.05 * view.reward
        worths = np.zeros(len(view.candidates))
        for neighbour in range(view.neighbours):
            cost = self.courtesy * (1 + view.reported(neighbour, 0)) * (view.hops(neighbour) < 3)
            for place, channel in enumerate(view.candidates):
                worths[place] += view.neighbour_holds(neighbour, channel) - cost * view.is_nominal_at(
                    neighbour, channel
                )
        return worths
