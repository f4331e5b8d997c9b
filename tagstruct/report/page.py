"""The report's tables, and the page that holds them with the pictures."""

import base64
from collections.abc import Sequence
from typing import Any

import jinja2

from tagstruct.grammar.pictures import well_formed
from tagstruct.report import parses, plots
from tagstruct.report.runs import Run
from tagstruct.report.scores import SCORES, figures, score_table
from tagstruct.report.seeds import by_seed

_PRUNING_COLUMNS = {
    ("pruning", "arcs_per_word"): "arcs a word",
    ("pruning", "discarded"): "discarded (%)",
    ("pruning", "gold_coverage"): "gold arcs kept (%)",
    **{("pruning", f"oracle_{key}"): f"oracle {SCORES[key]}" for key in ("f1", "las", "uas")},
    ("pruning", "tokens_per_second"): "tokens/s",
    ("dev", "fallbacks"): "fallbacks",
}
_BREAKDOWNS = {"label": "gold", "length": "sentences", "arc_length": "gold", "depth": "gold"}

Table = list[list[Any]]
"""The first row is the heading."""


def templates() -> jinja2.Environment:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters |= {"source": _source, "cell": _cell}
    return pages


def render(runs: Sequence[Run], title: str, baseline: str | None = None) -> str:
    """A page with no script, and no link to any other file."""
    runs = by_seed(runs)
    tables = {key: _scores_by(runs, key, count) for key, count in _BREAKDOWNS.items()}
    return (
        templates()
        .get_template("page.html")
        .render(
            title=title,
            runs=runs,
            scores=score_table(runs, baseline),
            pruning=figures(runs, _PRUNING_COLUMNS),
            settings=[
                ["setting", *(run.name for run in runs)],
                *([key, *(str(run.varied[key]) for run in runs)] for key in runs[0].varied),
            ],
            thresholds=plots.by_threshold(runs) and plots.thresholds(runs),
            curves=plots.learning_curves(runs),
            breakdowns={
                key.replace("_", " "): (plots.scores_by(runs, key, [row[0] for row in rows[1:]]), rows)
                for key, rows in tables.items()
                if rows[1:]
            },
            picture=parses.picture,
        )
    )


def _scores_by(runs: Sequence[Run], key: str, count: str) -> Table:
    """A column for each run. The counts are those of the first run that has the row."""
    rows: dict[str, list[Any]] = {}
    for number, run in enumerate(runs):
        for row in run.rows_by(key):
            rows.setdefault(row[key], [row[key], row[count], *[None] * len(runs)])[2 + number] = row["score"]
    names = rows if key == "label" else sorted(rows, key=_start_of_range)
    return [[key.replace("_", " "), count, *(run.name for run in runs)], *(rows[name] for name in names)]


def _start_of_range(name: str) -> int:
    """Of `3-4` or `11+`. The root's arcs, which have no length, come first."""
    return int(name.rstrip("+").partition("-")[0]) if name != "root" else 0


def _source(svg: str) -> str:
    """As an image, a picture can neither run a script nor share its styles and IDs with the page."""
    return "data:image/svg+xml;base64," + base64.b64encode(well_formed(svg).encode()).decode()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 1000 else f"{value:.2f}"
    return "" if value is None else str(value)
