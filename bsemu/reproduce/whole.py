"""Every experiment in turn, and the report on them."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bsemu.backends.interrupt import Interrupts
from bsemu.pages.page import Page, Section, write_page
from bsemu.reproduce import slides, thesis
from bsemu.reproduce.headline import headline
from bsemu.reproduce.reasons import reasons
from bsemu.reproduce.study import FULL, Effort, Lab, Study
from bsemu.results import folder
from bsemu.results.files import write_whole
from bsemu.results.reproduction import Reproduction

EXPERIMENTS = (
    headline,
    thesis.earlier_work,
    thesis.sarsa_with_handoffs,
    thesis.returns,
    thesis.gradients,
    thesis.look_ahead,
    thesis.exploration,
    thesis.loads,
    slides.comparison,
    slides.gradient_accuracy,
    slides.learning,
)

_SOURCES = (
    "The thesis is Torstein Sørnes, “Contributions to centralized dynamic channel allocation reinforcement learning "
    "agents” (2018). The slides are those of Combes, El Bouloumi, Senecal and Altman on association (2013)."
)
_VERDICTS = (
    "Measured numbers are means with 95% intervals, and differences are paired by seed. One agrees if its mean is "
    f"within {thesis.TOLERANCE_POINTS} point of the thesis, or rounds to the slides' number. It disagrees if its "
    "whole interval is further off than that."
)

_QUICK = "This was a quick run, with fewer seeds, loads and estimates than a full one, so its verdicts are rough."

log = logging.getLogger("bsemu")


def reproduce(effort: Effort, out: Path | None = None, overwrite: bool = False, progress: bool = False) -> Reproduction:
    with Interrupts().caught(), folder.reserved(out, overwrite):
        lab, studies = Lab(effort, progress), []
        for experiment in EXPERIMENTS:
            studies.append(experiment(lab))
            log.info("done %d of %d: %s", len(studies), len(EXPERIMENTS), studies[-1].title)
        result = Reproduction(
            seeds=list(range(1, effort.seeds + 1)), experiments=[study.experiment() for study in studies]
        )
        if out:
            with folder.renewing(out) as place:
                write_whole(place / folder.RESULTS, result.model_dump_json(indent=1))
                _write_report(place, result, studies, effort)
    return result


def _write_report(out: Path, result: Reproduction, studies: Sequence[Study], effort: Effort) -> None:
    sections = [Section("Summary", [_VERDICTS], [result.disagreements(), reasons(result)])]
    for study, experiment in zip(studies, result.experiments, strict=True):
        figures, published = study.draw(), any(each.published is not None for each in study.findings)
        sections.append(
            Section(
                study.title,
                study.text,
                [replace(experiment.table(), title="")] * published + list(study.tables),
                figures,
                listings={"Command": "\n".join(experiment.commands)} if experiment.commands else {},
            )
        )
    made_with = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    sections.append(Section("Sources", [_SOURCES, f"Made with {made_with}."]))
    answer = [result.score_text(), *[_QUICK] * (effort != FULL), *(each.summary for each in studies if each.summary)]
    subtitle = f"By bsemu reproduce{' --quick' * (effort != FULL)}, on seeds 1 to {len(result.seeds)}."
    write_page(out, Page("The published results, rerun", subtitle, answer, sections))
