"""Tables as LaTeX, for the package booktabs. Users' text stays text."""

from bsemu.results.text import TextTable, printable

_SPELT = str.maketrans(
    {each: f"\\{each}" for each in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " "}
    | {"±": r"$\pm$", "–": "--", "×": r"$\times$", "ρ": r"$\rho$"}
)


def latex(table: TextTable) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(printable(cell).translate(_SPELT) for cell in cells) + r" \\"

    columns = "l" * table.keys + "r" * (len(table.header) - table.keys)
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{printable(table.title).translate(_SPELT)}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            *([line(table.header), r"\midrule"] if any(table.header) else []),
            *map(line, table.rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    )
