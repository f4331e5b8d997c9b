"""Tables for a terminal and for other programs, in which users' text stays text."""

import csv
import io
import re
import statistics
from collections.abc import Callable, Mapping, Sequence

from tabulate import tabulate

Cell = str | int | float | None
Table = Sequence[Sequence[Cell]]
"""The first row is the heading. A float is shown with two decimals, and None as nothing."""

_MARKDOWN = re.compile(r"[\\`*_\[\]>|&~$#!]|<(?! )|^[-+=](?=\s|[-+=]|$)|(?<=\d)[.)](?= |$)")
_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # After a row's end, these would be its arguments.
)


def spread(values: Sequence[float], form: str = ".2f") -> str:
    """The mean, and the standard deviation if there are several."""
    deviation = f" ± {statistics.stdev(values):{form}}" if len(values) > 1 else ""
    return f"{statistics.mean(values):{form}}{deviation}"


def as_text(table: Table, align: str = "right") -> str:
    """In columns, of which the first is aligned to the left."""
    rows = [list(map(_on_one_line, row)) for row in table]
    return tabulate(rows, tablefmt="plain", disable_numparse=True, stralign=align, colalign=["left"])


def markdown_text(cell: Cell) -> str:
    return _MARKDOWN.sub(lambda mark: "\\" + mark[0], _on_one_line(cell))


def as_markdown(table: Table) -> str:
    heading, *rows = (list(map(markdown_text, row)) for row in table)
    return "".join(f"| {' | '.join(row)} |\n" for row in (heading, ["---"] * len(heading), *rows))


def as_latex(table: Table) -> str:
    """It needs no package."""
    heading, *rows = (
        " & ".join(_on_one_line(cell).translate(_LATEX) for cell in row) + r" \\" for row in table
    )
    start = rf"\begin{{tabular}}{{l{'r' * (len(table[0]) - 1)}}}"
    return "\n".join([start, r"\hline", heading, r"\hline", *rows, r"\hline", r"\end{tabular}"]) + "\n"


def as_csv(table: Table) -> str:
    """Numbers are not rounded. A text that a spreadsheet would take for a formula starts with `'`."""

    def safe(cell: Cell) -> Cell:
        text = _on_one_line(cell)
        return cell if not isinstance(cell, str) else "'" * text.startswith(("=", "+", "-", "@")) + text

    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(safe, row) for row in table)
    return text.getvalue()


def _on_one_line(cell: Cell) -> str:
    text = "" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell)
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


FORMATS: Mapping[str, Callable[[Table], str]] = {"csv": as_csv, "markdown": as_markdown, "latex": as_latex}
