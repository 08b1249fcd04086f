"""The report on a training."""

from bsemu.pages.charts import Curve, curves_figure, worth_drawing
from bsemu.pages.page import Page, Section, provenance
from bsemu.results.tables import policy_text
from bsemu.results.training import Training


def training_page(training: Training) -> Page:
    days, figures = [f"{point.days:,.4g}" for point in training.curve], []
    for metric in training.headlines():
        estimates = [point.metrics[metric.name] for point in training.curve]
        curve = Curve(training.policy, days, [each.mean for each in estimates], [each.margin for each in estimates])
        if worth_drawing(curve.y):
            caption = f"{metric.label} on held-out seeds, with 95% intervals."
            labels = {"x_label": "Simulated days of training", "y_label": metric.label, "unit": metric.unit}
            figures.append(curves_figure(f"training-{metric.name}", caption, [curve], **labels))
    results = Section("Learning curve", [], [training.table()], figures)
    subtitle = f"Trained for {training.days:,.4g} simulated days"
    return Page(
        policy_text(training.scenario.policy),
        subtitle,
        [training.verdict()],
        [results, provenance(training.scenario, training.versions)],
    )
