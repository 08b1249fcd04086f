"""Printing results on standard output."""

import json
import sys
from typing import TYPE_CHECKING, Any

from bsemu.results.text import Table, printable

if TYPE_CHECKING:
    from bsemu.results.run import RunResult

_UNLIMITED_COLUMNS = 10_000  # In a file or a pipe, a row stays on one line.


def show_json(content: Any) -> None:
    print(json.dumps(content, indent=2, allow_nan=False), flush=True)


def show_tables(*tables: Table) -> None:
    from rich import box, console, table, text

    terminal = console.Console(width=None if sys.stdout.isatty() else _UNLIMITED_COLUMNS)

    def plain(cell: str) -> text.Text:
        return text.Text(printable(cell))

    for each in tables:
        if not each.rows:
            continue
        drawn = table.Table(
            box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, show_header=any(each.header)
        )
        for place, heading in enumerate(each.header):
            drawn.add_column(
                plain(heading), justify="left" if place < each.keys else "right", overflow="fold"
            )
        for row in each.rows:
            drawn.add_row(*map(plain, row))
        terminal.print(plain(each.title), style="bold")
        terminal.print(drawn)
        terminal.print()


def show_run(result: "RunResult", as_json: bool) -> None:
    from bsemu.results.tables import run_table, speed_text

    if as_json:
        show_json(result.summary())
    else:
        show_tables(run_table(result))
        print(speed_text(result))
