"""Generated blocks in the README and the manual.

A block starts with a line such as `<!-- generated: keys backhaul -->` and ends with `<!-- end -->`. To add one, write
its first line alone. `python -m docs.reference` fills those of keys and metrics, and the benchmarks those of results.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^<!-- generated: ([^\n]+) -->$(?:(?:(?!<!--).)*<!-- end -->)?", re.DOTALL | re.MULTILINE)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def filled(text: str, content: Callable[[str], str | None]) -> str:
    """The text with each block made afresh from its name, except where `content` gives None."""

    def fill(block: re.Match[str]) -> str:
        body = content(block[1])
        return block[0] if body is None else f"<!-- generated: {block[1]} -->\n\n{body}\n\n<!-- end -->"

    return BLOCK.sub(fill, text)


def rewrite(content: Callable[[str], str | None]) -> None:
    for page in PAGES:
        old = page.read_text(encoding="utf-8")
        if (new := filled(old, content)) != old:
            page.write_text(new, encoding="utf-8", newline="\n")


def publish(name: str, body: str, write: bool) -> None:
    """Print a result; with `write`, also put it in the block `results NAME`."""
    name, body = f"results {name}", re.sub(r"(?<= )-(?=\d)", "−", body)
    print(f"{name}\n\n{body}\n", flush=True)
    if write:
        if not any(name in BLOCK.findall(page.read_text(encoding="utf-8")) for page in PAGES):
            raise SystemExit(f"No page has the line <!-- generated: {name} -->")
        rewrite({name: body}.get)
