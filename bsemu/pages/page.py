"""One HTML file that needs nothing else, with each of its figures beside it as SVG."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bsemu.pages.canvas import Figure
from bsemu.results.files import write_whole
from bsemu.results.folder import FIGURES, REPORT
from bsemu.results.text import TextTable, printable
from bsemu.scenario.model import Scenario
from bsemu.scenario.write import resolved_toml


@dataclass(frozen=True)
class Section:
    """All text is plain; the page escapes it. An empty section is left out."""

    title: str
    text: Sequence[str] = ()  # paragraphs
    tables: Sequence[TextTable] = ()
    figures: Sequence[Figure] = ()  # side by side
    wide_figures: Sequence[Figure] = ()
    listings: Mapping[str, str] = field(default_factory=dict)  # by title; folded away


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    sections: Sequence[Section]


def provenance(scenario: Scenario, versions: Mapping[str, str], notes: Sequence[str] = ()) -> Section:
    made_with = ", ".join(f"{name} {version}" for name, version in versions.items())
    return Section("How it was made", [*notes, f"With {made_with}."], listings={"Scenario": resolved_toml(scenario)})


def render(page: Page) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    environment.filters["address"] = lambda svg: f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    sections = [
        each for each in page.sections if each.text or each.tables or each.figures or each.wide_figures or each.listings
    ]
    return environment.get_template("page.html").render(page=page, sections=sections, folder=FIGURES)


def write_page(folder: Path, page: Page) -> None:
    for section in page.sections:
        for figure in (*section.figures, *section.wide_figures):
            write_whole(folder / FIGURES / f"{figure.name}.svg", figure.svg)
    write_whole(folder / REPORT, render(page))
