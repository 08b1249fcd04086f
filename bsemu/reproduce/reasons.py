"""What is known about each disagreement with the sources."""

from bsemu.results.reproduction import Reproduction
from bsemu.results.text import TextTable

# By how the finding's label begins.
_REASONS = {
    "SB-VNet, by Singh": "The thesis could not reach this figure either, because the step and the discount were not "
    "disclosed. The thesis's own version has a constant step. A decaying step, which the sb-vnet preset has, comes "
    "closer.",
    "MAXAVAIL": "This is not explained. Breaking ties at random changes nothing, and the published figure is nearer to "
    "that of a random channel. The thesis does not define the rule, so the one here may not be the one that was run.",
    **dict.fromkeys(
        (f"{agent}-SARSA, hand-offs, by Lilith" for agent in ("V", "TT", "RS")),
        "The thesis's own RS-SARSA also blocks fewer hand-offs than Lilith reports. New calls agree for all three "
        "agents, which points to a difference in how hand-offs were simulated.",
    ),
    "Distributed less": "The thesis only sketches the distributed agent. If its “about 1.5%” is relative, that is a "
    "quarter of a point, and agrees.",
    "MDP less SMDP": "This is partly explained. The sign agrees if SMDP has a constant step, as SB-VNet has in "
    "table 4.2.",
    "Average reward less MDP": "The sign agrees, but the size is not explained.",
    "Residual": "The result depends on the step of the average reward. “Residual, fast ρ” uses TDC's 0.06 in place of "
    "the listed 0.00368 and matches the published figure, so the published run may have used that step.",
    "Random less FCA": "The thesis gives this number as approximate. Neither policy has a parameter that could differ.",
    "smallest-workload": "This is not explained. The slides do not define workload. Taken as the airtime that flows "
    "still need, it makes the best of the four policies, not the worst.",
    "Centralized steps": "The distributed estimator's lead is larger than published, and few estimates measure it "
    "only roughly.",
}


def reasons(result: Reproduction) -> TextTable:
    """Disagreements with one reason share a row."""
    labels: dict[str, list[str]] = {}
    for finding in (each for experiment in result.experiments for each in experiment.findings):
        if finding.verdict == "disagrees":
            known = (reason for start, reason in _REASONS.items() if finding.label.startswith(start))
            labels.setdefault(next(known, "No reason is known."), []).append(finding.label)
    rows = [["; ".join(names), reason] for reason, names in labels.items()]
    return TextTable("What is known about the disagreements", ["Result", "Explanation"], rows, keys=2)
