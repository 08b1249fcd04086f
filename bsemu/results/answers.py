"""The sentences with which a report opens: who did better, by how much, and whether that is more than chance."""

from collections import Counter
from collections.abc import Sequence

from bs_agent.metrics import Metric
from bsemu.results.comparison import Case, Comparison, Estimate, point_text, ranked
from bsemu.results.measure import headlines
from bsemu.results.run import RunResult
from bsemu.results.tables import side_labels
from bsemu.results.text import listed, scale_of, unit_of_difference, value_text

_MAX_POINTS_TOLD = 6


def comparison_answer(comparison: Comparison) -> list[str]:
    metric, points = headlines(comparison.shown_metrics())[0], comparison.by_point()
    if len(points) == 1:
        return [_at_point(points[0], metric)]
    told = [f"At {point_text(cases[0].point)}: {_at_point(cases, metric)}" for cases in points]
    if len(comparison.policies) == 1 or len(comparison.seeds) == 1:
        return told if len(told) <= _MAX_POINTS_TOLD else [told[0], told[-1]]
    wins = Counter(_clear_winner(cases, metric) for cases in points)
    parts = [f"{policy} at {count}" for policy, count in wins.most_common() if policy]
    parts += [f"none at {wins['']}"] * ("" in wins)
    summary = f"Of the sweep's {len(points)} points, the significantly best on “{metric.label}” is {listed(parts)}."
    return [summary, *(told if len(told) <= _MAX_POINTS_TOLD else [told[0], told[-1]])]


def _clear_winner(cases: Sequence[Case], metric: Metric) -> str:
    best, *others = ranked(cases, metric.name)
    own = best.metrics[metric.name]
    leads = [(other.metrics[metric.name] - own).is_clear() or _is_unstable(other) for other in others]
    return best.policy if own.mean is not None and all(leads) else ""


def _is_unstable(case: Case) -> bool:
    return "unstable" in case.metrics and 1 in case.metrics["unstable"].values


def _at_point(cases: Sequence[Case], metric: Metric) -> str:
    order = [case for case in ranked(cases, metric.name) if case.metrics[metric.name].mean is not None]
    unstable = [case.policy for case in cases if _is_unstable(case)]
    overload = f" The network is unstable under {listed(unstable)}." if unstable else ""
    if not order:
        return overload.strip() or f"“{metric.label}” has no value, since some run was offered no traffic."
    best, own = order[0].policy, order[0].metrics[metric.name]
    if len(order) == 1:
        return f"Under {best}, “{metric.label}” is {_with_unit(own, metric.unit)}.{overload}"
    rival, theirs = order[1].policy, order[1].metrics[metric.name]
    lead, value = theirs - own, f"on “{metric.label}”, with {_with_unit(own, metric.unit)}"
    if not any(lead.values):
        return f"{best} and {rival} are tied {value}.{overload}"
    size = (
        f"{_with_unit(lead, unit_of_difference(metric.unit))}, or {100 * (lead.mean or 0) / (theirs.mean or 1):.2g}%,"
    )
    if lead.margin is None:
        doubt = "One seed cannot tell whether that is significant"
    else:
        doubt = f"The difference is {'' if lead.is_clear() else 'not '}significant at the 95% level"
    after = ", the next best" * (len(order) > 2)
    return f"{best} did best {value}: {size} less than {rival}{after}. {doubt}.{overload}"


def _with_unit(estimate: Estimate, unit: str) -> str:
    return f"{estimate.text(unit)} {scale_of(unit)[1]}".strip()


def run_answer(result: RunResult) -> list[str]:
    metrics, parts = headlines(result.shown_metrics()), []
    for label, score in zip(side_labels(result).values(), result.scores().values(), strict=True):
        if score.metrics.get("unstable"):
            parts.append(f"Under {label}, the network is unstable.")
            continue
        busy = next((each for each in metrics if each.in_busy_hour), None)
        also = (
            f" “{busy.label}” is {value_text(score.metrics[busy.name], busy.unit)}, from {result.busy_hour}."
            if busy
            else ""
        )
        value = value_text(score.metrics[metrics[0].name], metrics[0].unit)
        parts.append(f"Under {label}, “{metrics[0].label}” is {value}.{also}")
    values = [score.metrics[metrics[0].name] for score in result.scores().values()]
    if len(values) == 2 and values[0] is not None and values[1] is not None and values[0] != values[1]:
        better = "The stations" if values[0] < values[1] else "The controller"
        lead = value_text(abs(values[0] - values[1]), unit_of_difference(metrics[0].unit))
        parts.insert(0, f"{better} did better, by {lead}.")
        parts.append("One run cannot tell whether that is significant; bsemu compare can.")
    return [" ".join(parts)]
