"""Who is in touch with whom, and what a station may assume of an interferer that is not.

Without leases, a channel lent before a cut would stay lent until the cut healed. So a lender takes its nominal
channels back once it has not heard from the borrower for a whole lease. Ticks say when their sender last heard from
each interferer, and at every review a borrower leaves the channels of any lender that could do so before the next.
Time that a station spent down counts, on both sides, as time in touch.
"""

import math
from typing import Any, NamedTuple

from bs_agent.backhaul.links import NEVER, Links
from bs_agent.backhaul.settings import BackhaulSettings
from simclock.jit.kernel import jit_methods

REVIEWS_PER_LEASE = 3
_FALSE_SILENCE = 1e-4  # how often mere loss may look like a cut


@jit_methods
class Leases(NamedTuple):
    links: Links
    lease_us: int
    review_us: int
    patience_us: int

    def is_silent(self, other: Any, station: Any, now_us: Any) -> bool:
        """Whether so many ticks are missing that a claim would go unanswered too."""
        since_us = now_us - self.patience_us
        if since_us <= 0 or self.links.last_tick_heard(other, station, since_us, now_us) != NEVER:
            return False
        return max(self.links.last_down_us(other, now_us), self.links.last_down_us(station, now_us)) < since_us

    def has_expired(self, borrower: Any, lender: Any, report_us: Any, now_us: Any) -> bool:
        """Whether the lender may take its channels back. `report_us` is when the report that it has was made."""
        since_us = now_us - self.lease_us
        if max(report_us, self.links.last_down_us(lender, now_us)) >= since_us:
            return False
        return self.links.last_tick_heard(borrower, lender, since_us, now_us) == NEVER

    def may_expire(self, borrower: Any, lender: Any, now_us: Any) -> bool:
        """Whether, for all that the borrower knows, `has_expired` could hold by its next review."""
        since_us = now_us + self.review_us - self.lease_us
        if max(self.links.last_down_us(lender, now_us), 0) >= since_us:
            return False
        told_us = self.links.last_tick_heard(lender, borrower, since_us, now_us)
        return told_us == NEVER or self.links.last_tick_heard(borrower, lender, since_us, told_us) == NEVER

    def may_have_lent(self, lender: Any, other: Any, now_us: Any) -> bool:
        """Claims skip a station that is down, so one that returns must hear from each interferer again."""
        down_us = self.links.last_down_us(lender, now_us)
        if down_us == NEVER or down_us < now_us - self.lease_us or self.links.is_down(other, now_us):
            return False
        return self.links.last_tick_heard(other, lender, down_us, now_us) == NEVER


def leases_of(links: Links, backhaul: BackhaulSettings) -> Leases:
    missing = math.ceil(math.log(_FALSE_SILENCE) / math.log(backhaul.loss)) if 0 < backhaul.loss < 1 else 1
    patience_us = min(links.delay_us + (missing + 1) * backhaul.refresh, backhaul.lease // 3)
    return Leases(links, backhaul.lease, backhaul.lease // REVIEWS_PER_LEASE, patience_us)
