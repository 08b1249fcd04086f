"""The tables of docs/reproduce.md and the README's figure, from the folder that `bsemu reproduce --out` wrote."""

import argparse
import json
import shutil
from pathlib import Path

from bsemu.reproduce.reasons import reasons
from bsemu.results.reproduction import Reproduction
from docs.blocks import ROOT, publish, table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true", help="put the tables and the figure in the manual")
    arguments = parser.parse_args()
    stored = json.loads((arguments.folder / "results.json").read_text(encoding="utf-8"))
    for experiment in stored["experiments"]:
        for finding in experiment["findings"]:
            del finding["verdict"]  # It is computed, and so cannot be given.
    result = Reproduction.model_validate(stored)

    # The first experiment is the stations' own, which the figure shows.
    tables = [experiment.table() for experiment in result.experiments[1:]]
    parts = [f"### {each.title}\n\n{table(each.header, each.rows)}" for each in tables]
    publish("published", "\n\n".join([result.score_text(), *parts]), arguments.write)
    known = reasons(result)
    publish("published reasons", table(known.header, known.rows), arguments.write)
    if arguments.write:
        shutil.copyfile(next(arguments.folder.rglob("headline.svg")), ROOT / "docs/figures/headline.svg")


if __name__ == "__main__":
    main()
