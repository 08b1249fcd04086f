"""Small scenarios, and ways to run them, for the tests of the front."""

import csv
from dataclasses import dataclass

from bsemu.cli import main

SMALL = {
    "duration": "20min",
    "sample": "2min",
    "network": {"rows": 3, "cols": 3, "channels": 21},
    "traffic": {"erlangs": 4},
    "policy": {"name": "fixed"},
}
SMALL_OPTIONS = (
    "--set duration=20min --set sample=2min --set network.rows=3 --set network.cols=3 "
    "--set network.channels=21 --set traffic.erlangs=4"
)
AWKWARD_IDS = ["<b>x</b>", "=1+1", 'a"b', "[red]y", "$z$", "@c,d", "007", "'q"]


def awkward_sites(folder):
    """A scenario whose station IDs look like markup, formulas and numbers."""
    with (folder / "sites.csv").open("w", newline="") as file:
        rows = [(name, place % 3, place // 3) for place, name in enumerate(AWKWARD_IDS)]
        csv.writer(file).writerows([("id", "q", "r"), *rows])
    return SMALL | {"network": {"layout": "sites", "file": str(folder / "sites.csv"), "channels": 21}}


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@dataclass
class Ending:
    status: int
    out: str
    err: str


def command(capsys, line, *more):
    """Run a command line in this process."""
    try:
        main([*line.split(), *map(str, more)])
    except SystemExit as ending:
        return Ending(ending.code, *capsys.readouterr())
    raise AssertionError("the command did not exit")
