"""A station policy for flows, in plain Python. Try: bsemu run association --policy examples/my_flow_policy.py"""

from bsemu.policy import HERE, THERE


class LeastWork:
    """Send a flow to the station whose users would need the least airtime, were all files of one size."""

    def __init__(self, centre_cost=0.5):
        self.centre_cost = centre_cost  # A user in the centre is served twice as fast.

    def choose_station(self, view):
        return min((HERE, THERE), key=lambda side: (self.work(view, side), view.random()))

    def work(self, view, side):
        return view.users(side) - (1 - self.centre_cost) * view.centre_users(side)
