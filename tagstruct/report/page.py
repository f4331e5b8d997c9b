"""The report's tables, and the page that holds them with the pictures."""

import base64
from collections.abc import Sequence
from typing import Any

import jinja2

from tagstruct.grammar.pictures import well_formed
from tagstruct.report import parses, plots
from tagstruct.report.runs import Run

_SCORES = {"f1": "F1", "precision": "precision", "recall": "recall", "las": "LAS", "uas": "UAS"}
_PRUNING_COLUMNS = {
    ("pruning", "arcs_per_word"): "arcs a word",
    ("pruning", "discarded"): "discarded (%)",
    ("pruning", "gold_coverage"): "gold arcs kept (%)",
    **{("pruning", f"oracle_{key}"): f"oracle {_SCORES[key]}" for key in ("f1", "las", "uas")},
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


def render(runs: Sequence[Run], title: str) -> str:
    """A page with no script, and no link to any other file."""
    tables = {key: _scores_by(runs, key, count) for key, count in _BREAKDOWNS.items()}
    return (
        templates()
        .get_template("page.html")
        .render(
            title=title,
            runs=runs,
            scores=_figures(runs, _score_columns(runs)),
            pruning=_figures(runs, _PRUNING_COLUMNS),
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


def _score_columns(runs: Sequence[Run]) -> dict[tuple[str, str], str]:
    """The usual scores, and those of any other layer."""
    others = {key: key.replace("_", " ") for run in runs for key in run.metrics.get("measures", ())}
    names = _SCORES | {"tag_accuracy": "tags"}
    names |= {key: name for key, name in others.items() if key not in names}
    return {(split, key): f"{split} {name}" for split in ("dev", "test") for key, name in names.items()}


def _figures(runs: Sequence[Run], columns: dict[tuple[str, str], str]) -> Table:
    """A row for each run, in the columns that any of them has."""
    values = {name: [run.metrics.get(s, {}).get(key) for run in runs] for (s, key), name in columns.items()}
    kept = [[name, *by_run] for name, by_run in values.items() if any(value is not None for value in by_run)]
    return list(map(list, zip(["run", *(run.name for run in runs)], *kept, strict=True)))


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
