"""Printing results on standard output."""

import json
import sys
from typing import TYPE_CHECKING, Any

from bsemu.results.text import TextTable, printable

if TYPE_CHECKING:
    from rich.console import RenderableType

    from bsemu.results.run import RunResult
    from bsemu.results.training import Training

_GAP = 2  # between columns
_UNLIMITED_COLUMNS = 10_000  # In a file or a pipe, a row stays on one line.


def show_json(content: Any) -> None:
    print(json.dumps(content, indent=2, allow_nan=False), flush=True)


def show_tables(*tables: TextTable) -> None:
    from rich.console import Console
    from rich.text import Text

    terminal = Console(width=None if sys.stdout.isatty() else _UNLIMITED_COLUMNS)
    for table in tables:
        if table.rows:
            terminal.print(Text(printable(table.title)), style="bold")
            for widths in _fitted(table, terminal.width):
                terminal.print(_drawn(table, widths), "")
            if table.note:
                terminal.print(Text(printable(table.note)), "", sep="\n")


def show_text(*lines: str) -> None:
    print(*map(printable, lines), sep="\n")


def _fitted(table: TextTable, room: int) -> list[dict[int, int | None]]:
    """Each part's columns and widths. So that no number is split, headings wrap, then columns go below."""
    keys: dict[int, int | None] = dict.fromkeys(range(table.keys))
    cells = [max(map(len, column)) for column in zip(*table.rows, strict=True)]
    whole = [max(cell, len(heading)) for cell, heading in zip(cells, table.header, strict=True)]
    if sum(whole) + _GAP * (len(whole) - 1) <= room:
        return [dict.fromkeys(range(len(whole)))]
    parts, left = [], 0
    for place in range(table.keys, len(whole)):
        width = max([cells[place], *map(len, table.header[place].split())])
        if width + _GAP > left:
            parts.append(dict(keys))
            left = room - sum(whole[: table.keys]) - _GAP * (table.keys - 1)
        parts[-1][place] = width
        left -= width + _GAP
    return parts or [keys]


def _drawn(table: TextTable, widths: dict[int, int | None]) -> "RenderableType":
    from rich import box
    from rich.table import Table as Grid
    from rich.text import Text

    grid = Grid(
        box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1), pad_edge=False, show_edge=False, show_header=any(table.header)
    )
    for place, width in widths.items():
        side: Any = "left" if place < table.keys else "right"
        grid.add_column(Text(printable(table.header[place])), justify=side, width=width, overflow="fold")
    for row in table.rows:
        grid.add_row(*(Text(printable(row[place])) for place in widths))
    return grid


def show_run(result: "RunResult | Training", as_json: bool) -> None:
    from bsemu.results.tables import closing_lines, run_table

    if as_json:
        show_json(result.summary())
    elif result.kind == "training":
        show_tables(result.table())
        show_text(result.verdict())
    else:
        show_tables(run_table(result))
        show_text(*closing_lines(result))
