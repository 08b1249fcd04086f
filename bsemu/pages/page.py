"""One HTML file that needs nothing else, with each of its figures beside it as SVG and its tables as LaTeX."""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import vl_convert
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bsemu.pages.figure import CONFIG, Figure
from bsemu.results.files import write_whole
from bsemu.results.folder import FIGURES, REPORT
from bsemu.results.latex import latex
from bsemu.results.text import TextTable, printable
from bsemu.scenario.model import Scenario
from bsemu.scenario.write import resolved_toml

_HERE = Path(__file__).parent
_MAX_COLUMNS = 8  # that fit across a printed page


@dataclass(frozen=True)
class Section:
    """All text is plain; the page escapes it. An empty section is left out."""

    title: str
    text: Sequence[str] = ()  # paragraphs
    tables: Sequence[TextTable] = ()
    figures: Sequence[Figure] = ()
    listings: Mapping[str, str] = field(default_factory=dict)  # by title; folded away


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    answer: Sequence[str]  # the paragraphs that it opens with
    sections: Sequence[Section]

    def figures(self) -> list[Figure]:
        return [figure for section in self.sections for figure in section.figures]


def provenance(scenario: Scenario, versions: Mapping[str, str], notes: Sequence[str] = ()) -> Section:
    made_with = ", ".join(f"{name} {version}" for name, version in versions.items())
    return Section("How it was made", [*notes, f"With {made_with}."], listings={"Scenario": resolved_toml(scenario)})


def _parts(table: TextTable) -> Iterator[TextTable]:
    """A wide table in several, each with the columns that name the rows."""
    values = len(table.header) - table.keys
    count = max(-(-values // max(_MAX_COLUMNS - table.keys, 1)), 1)
    for part in range(count):
        own = slice(table.keys + values * part // count, table.keys + values * (part + 1) // count)
        header, *rows = (cells[: table.keys] + cells[own] for cells in (table.header, *table.rows))
        yield replace(table, title="" if part else table.title, header=header, rows=rows)


@cache
def _script() -> str:
    vega = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    return f"{vega}\n{(_HERE / 'page.js').read_text(encoding='utf-8')}"


def render(page: Page) -> str:
    environment = Environment(
        loader=FileSystemLoader(_HERE), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"printable": printable, "parts": _parts, "latex": latex}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    figures = page.figures()
    drawings = {
        "config": CONFIG,
        "stations": next((figure.stations for figure in figures if figure.stations), None),
        "charts": [chart for figure in figures for chart in figure.charts],
    }
    return environment.get_template("page.html").render(
        page=page,
        sections=[each for each in page.sections if each.text or each.tables or each.figures or each.listings],
        folder=FIGURES,
        drawings=drawings,
        script=_script(),
        script_hash=base64.b64encode(hashlib.sha256(_script().encode()).digest()).decode(),
    )


def write_page(folder: Path, page: Page) -> None:
    for figure in page.figures():
        write_whole(folder / FIGURES / f"{figure.name}.svg", figure.svg())
    tables = [table for section in page.sections for table in section.tables if table.rows]
    write_whole(folder / FIGURES / "tables.tex", "".join(f"{latex(table)}\n\n" for table in tables))
    write_whole(folder / REPORT, render(page))
