"""The experiments of Sørnes (2018), on its benchmark. Published numbers are from its tables and its text."""

from collections.abc import Sequence
from functools import partial

from bsemu.reproduce.study import Axis, Lab, Rerun, Study, finding, world_named
from bsemu.results.bound import least_blocking
from bsemu.results.comparison import Estimate
from bsemu.results.reproduction import Finding

NEW, HANDOFF, TOTAL = "blocking_new", "blocking_handoff", "blocking_total"
WITHOUT_HANDOFFS = {"traffic.handoff_probability": 0}
# Twice the standard deviation of one run, which the thesis gives as 0.2 point. Some of its sources made only one.
TOLERANCE_POINTS = 0.4

_KINDS = {NEW: "new calls", HANDOFF: "hand-offs", TOTAL: "total"}
_LOOKING_SARSA = "rs-sarsa,look_ahead=true"

_blocking = partial(finding, unit="fraction", tolerance=TOLERANCE_POINTS)


def _level(rerun: Rerun, label: str, kind: str, published: float | None, at: float | None = None) -> Finding:
    where = f" at {at:g} Erlangs" if at else ""
    return _blocking(f"{label}, {_KINDS[kind]}{where}", published, rerun.estimate(label, kind, at))


def _gap(rerun: Rerun, label: str, base: str, kind: str, published: float | None, at: float | None = None) -> Finding:
    where = f" at {at:g} Erlangs" if at else ""
    measured = rerun.estimate(label, kind, at) - rerun.estimate(base, kind, at)
    return _blocking(f"{label} less {base}, {_KINDS[kind]}{where}", published, measured, difference=True)


def _bound() -> Finding:
    world = world_named("thesis")
    bound = least_blocking(world.plan, world.scenario.traffic.even_load(world.plan.stations))
    return _blocking("Lower bound for any policy", None, Estimate.of([bound]))


def load_axis(erlangs: Sequence[float]) -> Axis:
    return Axis("traffic.erlangs", "Erlangs per station", erlangs)


def earlier_work(lab: Lab) -> Study:
    rows = [
        ("FCA, by Singh and Bertsekas", 21.4, "fixed"),
        ("BDCL, by Singh and Bertsekas", 14.3, "bdcl"),
        ("SB-VNet, by Singh and Bertsekas", 12.3, "sb-vnet,step_decay=1"),
        ("SB-VNet, by Sørnes", 13.8, "sb-vnet,step_decay=1"),
        ("SB-VNet with a decaying step", None, "sb-vnet"),
        ("FCA, by Nie and Haykin", 21.5, "fixed"),
        ("MAXAVAIL, by Nie and Haykin", 20.0, "maxavail"),
        ("MAXAVAIL with random ties", None, "maxavail,ties=random"),
        ("Q-learning, by Nie and Haykin", 19.5, "q-learning"),
        ("FCA, by Brunato et al.", 21.5, "fixed"),
        ("BDCL, by Brunato et al.", 14.2, "bdcl"),
        ("BBB, by Brunato et al.", 13.4, None),
        ("V-SARSA, by Sørnes", 18.6, "v-sarsa"),
        ("TT-SARSA, by Sørnes", 18.6, "tt-sarsa"),
        ("RS-SARSA, by Sørnes", 15.5, "rs-sarsa"),
        ("Random", None, "random"),
    ]
    rerun = lab.rerun("thesis", {policy: policy for _, _, policy in rows if policy}, WITHOUT_HANDOFFS)
    findings = [
        _blocking(label, published, rerun.estimate(policy, NEW) if policy else None)
        for label, published, policy in rows
    ]
    text = (
        "Calls blocked, without hand-offs. The thesis does not define BBB, so that row is quoted. For this table "
        "it ran SB-VNet with a constant step, and it did not reach the figure of that agent's authors either. It "
        "only names MAXAVAIL, which here takes the channel that leaves the most eligible ones in the network. It "
        "gives no formula for Q-learning's reward, nor its step, discount or exploration. Those here are this "
        "project's, chosen for low blocking on other seeds."
    )
    return Study("Table 4.2: earlier work", [text], [rerun], [*findings, _bound()])


def sarsa_with_handoffs(lab: Lab) -> Study:
    policies = {"V-SARSA": "v-sarsa", "TT-SARSA": "tt-sarsa", "RS-SARSA": "rs-sarsa"}
    rerun = lab.rerun("thesis", policies | {"Distributed": "distributed-rs-sarsa"})
    lilith = {"V-SARSA": (20.6, 17.6), "TT-SARSA": (20.4, 16.8), "RS-SARSA": (17.5, 14.2)}
    rows = [(label, "Lilith", pair) for label, pair in lilith.items()] + [("RS-SARSA", "Sørnes", (17.52, 13.5))]
    findings = [
        _blocking(f"{label}, {_KINDS[kind]}, by {author}", published, rerun.estimate(label, kind))
        for label, author, pair in rows
        for kind, published in zip((NEW, HANDOFF), pair, strict=True)
    ]
    text = (
        "Lilith's figures as the thesis quotes them, and the thesis's own for RS-SARSA (section 4.6), which has fewer "
        "hand-offs blocked than Lilith's too. The thesis does not say what follows a station's choice in the "
        "distributed agent; here it is that station's next choice."
    )
    findings.append(_gap(rerun, "Distributed", "RS-SARSA", NEW, 1.5))
    return Study("Table 4.1: SARSA with hand-offs", [text], [rerun], findings)


def returns(lab: Lab) -> Study:
    policies = {"SMDP": "sb-vnet", "MDP": "sb-vnet,returns=mdp", "Average reward": "sb-vnet,returns=average"}
    rerun = lab.rerun("thesis", policies | {"SMDP, constant step": "sb-vnet,step_decay=1"})
    findings = [
        *(_level(rerun, label, HANDOFF, each) for label, each in zip(policies, (8.92, 9.14, 8.96), strict=True)),
        _gap(rerun, "MDP", "SMDP", NEW, -0.5),
        _gap(rerun, "MDP", "SMDP, constant step", NEW, None),
        _gap(rerun, "Average reward", "MDP", NEW, -1.03),
    ]
    text = (
        "Three returns, each by semi-gradients with the thesis's step sizes, with hand-offs. The thesis gives "
        "SB-VNet a decaying step in its appendix and a constant one in table 4.2, so both are here."
    )
    return _in_time("Figure 6.1: returns", text, rerun, findings, NEW, HANDOFF)


def gradients(lab: Lab) -> Study:
    policies = {
        "Semi": "aa-vnet,gradient=semi",
        "Residual": "aa-vnet,gradient=residual",
        "TDC": "aa-vnet",
        "TDC, discounted": "aa-vnet,returns=mdp",
        "Residual, fast ρ": "aa-vnet,gradient=residual,average_step=0.06",
    }
    rerun = lab.rerun("thesis", policies, WITHOUT_HANDOFFS)
    published = (13.29, 13.6, 12.42, None, None)
    findings = [_level(rerun, label, NEW, each) for label, each in zip(policies, published, strict=True)]
    text = (
        "Gradients for average reward, without hand-offs. The thesis gives the first two figures as differences. "
        "“Residual, fast ρ” is not in the thesis: it learns the average reward with TDC's step, 0.06, not 0.00368."
    )
    return _in_time("Figure 6.2: gradients", text, rerun, [*findings, _bound()], NEW)


def look_ahead(lab: Lab) -> Study:
    policies = {
        "VNet": "aa-vnet,look_ahead=false",
        "AA-VNet": "aa-vnet",
        "RS-SARSA": "rs-sarsa",
        "RS-SARSA, HLA": _LOOKING_SARSA,
    }
    rerun = lab.rerun("thesis", policies)
    findings = [
        _gap(rerun, "AA-VNet", "VNet", HANDOFF, -1.46),
        _gap(rerun, "AA-VNet", "VNet", NEW, 0),
        _gap(rerun, "RS-SARSA, HLA", "RS-SARSA", HANDOFF, -7.95),
        _gap(rerun, "RS-SARSA, HLA", "RS-SARSA", NEW, 0.31),
        _gap(rerun, "RS-SARSA, HLA", "RS-SARSA", TOTAL, -0.59),
        _level(rerun, "RS-SARSA, HLA", NEW, 18.0),
        _level(rerun, "RS-SARSA, HLA", HANDOFF, 5.68),
        _gap(rerun, "RS-SARSA, HLA", "AA-VNet", NEW, 3),
    ]
    text = "HLA is hand-off look-ahead, and VNet is AA-VNet without it. A published 0 stands for “insignificant”."
    return _in_time("Figures 6.3 and 6.4: look-ahead", text, rerun, findings, NEW, HANDOFF, TOTAL)


def exploration(lab: Lab) -> Study:
    policies = {
        "AA-VNet": "aa-vnet",
        "AA-VNet, Boltzmann": "aa-vnet,exploration=boltzmann",
        "AA-VNet, nominal": "aa-vnet,exploration=nominal",
        "RS-SARSA": _LOOKING_SARSA,
        "RS-SARSA, greedy": f"{_LOOKING_SARSA},exploration=greedy",
        "RS-SARSA, nominal": f"{_LOOKING_SARSA},exploration=nominal",
    }
    rerun = lab.rerun("thesis", policies)
    findings = [
        _gap(rerun, "AA-VNet, Boltzmann", "AA-VNet", NEW, 0),
        _gap(rerun, "AA-VNet, nominal", "AA-VNet", NEW, 0),
        _gap(rerun, "RS-SARSA, greedy", "RS-SARSA", NEW, 0),
        _gap(rerun, "RS-SARSA, nominal", "RS-SARSA", NEW, -1.53),
        _gap(rerun, "RS-SARSA, nominal", "AA-VNet", HANDOFF, 0),
    ]
    text = (
        "All with look-ahead. AA-VNet is otherwise greedy, and RS-SARSA explores by Boltzmann's law. A published 0 "
        "stands for a difference that the thesis calls insignificant, very slight or eliminated."
    )
    return _in_time("Figure 6.5: exploration", text, rerun, findings, NEW, HANDOFF)


def loads(lab: Lab) -> Study:
    policies = {"AA-VNet": "aa-vnet", "RS-SARSA": _LOOKING_SARSA, "Random": "random", "FCA": "fixed"}
    rerun = lab.rerun("thesis", policies, axis=load_axis(lab.effort.erlangs))
    findings = [
        _gap(rerun, "AA-VNet", "FCA", TOTAL, -9.13, at=10),
        _gap(rerun, "RS-SARSA", "FCA", TOTAL, -6.49, at=10),
        _gap(rerun, "Random", "FCA", HANDOFF, -5, at=10),
        _level(rerun, "AA-VNet", TOTAL, 0, at=6),
        _level(rerun, "FCA", TOTAL, 5, at=6),
    ]
    return Study(
        "Figure 6.6: loads",
        ["With hand-offs, and look-ahead for both learners. The thesis gives the whole numbers as approximate."],
        [rerun],
        findings,
        [rerun.table(f"Blocked, {name} (%)", kind) for kind, name in _KINDS.items()],
        lambda: [rerun.over_axis(f"loads-{kind}", kind) for kind in _KINDS],
    )


def _in_time(title: str, text: str, rerun: Rerun, findings: list[Finding], *kinds: str) -> Study:
    """An experiment whose figures show the blocking so far, against time."""
    name = title.partition(": ")[2]
    tables = [rerun.table("At the end of the run", *kinds)] if len(kinds) > 1 else []
    return Study(
        title, [text], [rerun], findings, tables, lambda: [rerun.over_time(f"{name}-{kind}", kind) for kind in kinds]
    )
