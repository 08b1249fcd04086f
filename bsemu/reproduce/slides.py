"""The experiments of Combes et al. (2013), on their 19 cells. Published numbers are from the slides' text."""

from bs_agent.flows.policies.local_pg.softmax import FEATURES
from bsemu.pages.charts import Curve, curves_figure, time_axis
from bsemu.pages.figure import Figure
from bsemu.reproduce.study import Axis, Lab, Study, finding, world_named
from bsemu.results.comparison import Case, Estimate
from bsemu.results.text import value_text
from bsemu.world import World, build_host
from controller.flows.accuracy import Accuracy, accuracy
from simclock.settings import SECOND_US

TIME, OUTAGE = "transfer_time_s", "outage"
# The slides round to whole seconds and to tens of per cent.
_SECONDS, _POINTS = 0.5, 5
_MBPS = 100
_LEARNER = "local-pg,init=zero,cost=outage,learn_after=30min"
_ESTIMATORS = {"global": "Centralized", "local": "Distributed", "critic": "Local critic"}


def comparison(lab: Lab) -> Study:
    published = {
        "best-peak-rate": (7, 60),
        "smallest-workload": (7, 60),
        "best-data-rate": (4, 10),
        "shortest-queue": (4, 10),
    }
    axis = Axis("traffic.mbps", "Traffic (Mbps)", lab.effort.mbps)
    rerun = lab.rerun("association", {policy: policy for policy in published}, axis=axis)
    findings = [
        finding(f"{policy}, {kind}", number, rerun.estimate(policy, metric, _MBPS), unit, tolerance)
        for policy, (seconds, outage) in published.items()
        for kind, number, metric, unit, tolerance in (
            ("transfer time", seconds, TIME, "seconds", _SECONDS),
            ("outage", outage, OUTAGE, "fraction", _POINTS),
        )
    ]
    text = (
        f"The slides' numbers are for {_MBPS} Mbps. Outage is the share of users at or below 1 Mbps. The slides do not "
        "define workload, which here is the airtime that a station's flows still need. On this network "
        "best-data-rate and shortest-queue are one policy, so their curves coincide."
    )
    return Study(
        "Slides: policies",
        [text],
        [rerun],
        findings,
        [rerun.table("Transfer time (s)", TIME), rerun.table("Users in outage (%)", OUTAGE)],
        lambda: [rerun.over_axis(f"policies-{metric}", metric) for metric in (TIME, OUTAGE)],
    )


def gradient_accuracy(lab: Lab) -> Study:
    found = accuracy(world_named("association"), lab.effort.estimates, lab.effort.max_steps)
    steps = {name: each.steps_to(0.95) for name, each in found.items()}
    findings = [
        finding(f"{label}: steps to 95%", None, Estimate.of([steps[name]]), "count", 0)
        for name, label in _ESTIMATORS.items()
    ]
    ratio = steps["global"] / steps["local"] if steps["global"] and steps["local"] else None
    findings.append(finding("Centralized steps over distributed", 10, Estimate.of([ratio]), "number", 5))
    text = (
        f"The share of {lab.effort.estimates} estimates at zero weights that point uphill, by the exact gradient. The "
        "centralized and distributed estimators are the slides'; the local critic is the default of local-pg. "
        "These numbers have no interval, and are rough. A dash means that 95% was not reached in the steps run."
    )
    return Study("Slides: accuracy", [text], [], findings, draw=lambda: [_accuracy_figure(found, lab.effort.estimates)])


def _accuracy_figure(found: dict[str, Accuracy], estimates: int) -> Figure:
    return curves_figure(
        "accuracy",
        f"Estimates of the gradient that point uphill, of {estimates}, against their length.",
        [Curve(label, found[name].steps / 1000, found[name].right) for name, label in _ESTIMATORS.items()],
        x_label="Thousands of steps",
        y_label="Pointing uphill",
        unit="fraction",
        levels={"95%": 0.95},
        log_x=True,
    )


def learning(lab: Lab) -> Study:
    slides = {"Slides' estimator": f"{_LEARNER},estimator=slides", "shortest-queue": "shortest-queue"}
    critic = {"Local critic": _LEARNER, "Critic, reversed": f"{_LEARNER},step=-0.01"}
    days = lab.rerun("association", slides, {"duration": "8d", "warmup": "7d", "sample": "6h"})
    hours = lab.rerun("association", critic, {"duration": "10h", "warmup": "8h", "sample": "10min"})
    findings = [
        finding(f"{label}, final outage", None, rerun.estimate(label, OUTAGE), "fraction", 0)
        for rerun in (days, hours)
        for label in rerun.cases
    ]
    first, *_, last = days.cases["Slides' estimator"][0].series.each[OUTAGE].mean
    text = (
        f"From zero weights at {_MBPS} Mbps, with outage as the cost. Learning starts after 30 minutes, when the "
        "network is congested. The slides' text gives no number: it says that outage falls almost monotonically, and "
        "fast enough for traffic that changes by the hour. The reversed gradient is a control, which should fail."
    )
    summary = (
        "The slides give no number for learning, but expect an hour to be enough. With their estimator, outage goes "
        f"from {value_text(first, 'fraction')} to {value_text(last, 'fraction')} over eight days. With the local "
        f"critic it is {value_text(hours.estimate('Local critic', OUTAGE).mean, 'fraction')} after eight hours."
    )
    return Study(
        "Slides: learning",
        [text, summary],
        [days, hours],
        findings,
        [days.table("On the eighth day", OUTAGE), hours.table("In the ninth and tenth hours", OUTAGE)],
        lambda: [
            days.over_time("learning-outage", OUTAGE, so_far=False),
            _weights_figure(days.cases["Slides' estimator"][0]),
            hours.over_time("learning-critic", OUTAGE, so_far=False),
        ],
        summary,
    )


def _weights_figure(case: Case) -> Figure:
    """A comparison keeps no weights, so this runs the first seed again."""
    world = World(case.scenario)
    host, means = build_host(case.scenario, world.partition(world.owners(1), 0), trace=False), []
    for time_s in case.series.time_s:
        host.run(round(time_s * SECOND_US))
        means.append(host.counters()["weight"].mean(axis=0))
    x, x_label = time_axis(case.series.time_s)
    curves = [Curve(name, x, y) for name, y in zip(FEATURES, zip(*means, strict=True), strict=True)]
    caption = "The weights under the slides' estimator on the first seed, averaged over the stations."
    return curves_figure("learning-weights", caption, curves, x_label=x_label, y_label="Weight")
