"""The report's plots, each as the text of an SVG file."""

import io
import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tagstruct.report.runs import Run
from tagstruct.report.seeds import Row

Arguments = ParamSpec("Arguments")

_STYLE: Any = {
    "svg.fonttype": "none",  # The browser sets the text, so it may be in any script.
    "svg.hashsalt": "tagstruct",
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
_COLUMNS, _WIDTH, _HEIGHT = 3, 3.5, 2.5
_MARKERS = "osD^vph"
_DASHES = "-", "--", ":"
_UNITS = {"length": "words", "arc_length": "words from the head", "depth": "arcs from the root"}
_PLOTTED_LABELS = 15
_FOLLOW_ALPHA = "pruner.alpha", "pruner.floor"


def svg(draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    """Make a function that draws a figure return it as SVG."""

    @wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            draw(*args, **kwargs).savefig(text := io.StringIO(), format="svg", metadata={"Date": None})
        return text.getvalue()

    return drawn


def by_threshold(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """The runs that differ only in `pruner.alpha`, under their other settings. Empty if alpha is fixed."""
    series: dict[tuple[str, ...], list[Run]] = {}
    pruned = [run for run in runs if "pruner.alpha" in run.varied and "alpha" in run.metrics["pruning"]]
    for run in sorted(pruned, key=lambda run: run.varied["pruner.alpha"]):
        others = tuple(f"{key}={value}" for key, value in run.varied.items() if key not in _FOLLOW_ALPHA)
        series.setdefault(others, []).append(run)
    # One choice, such as an optimizer, may set many keys, and then the folder has the shorter name.
    return {
        min(", ".join(others), f"as {members[0].name}", key=len): members
        for others, members in series.items()
    }


@svg
def thresholds(runs: Sequence[Run]) -> Figure:
    """What each value of `pruner.alpha` keeps, and what that costs and gains."""
    series, score = by_threshold(runs), _measure(runs)
    panels: dict[str, Callable[[Run], float]] = {
        "Labelled arcs kept a word": lambda run: run.metrics["pruning"]["arcs_per_word"],
        "Labelled arcs discarded (%)": lambda run: run.metrics["pruning"]["discarded"],
        "Gold arcs kept (%)": lambda run: run.metrics["pruning"]["gold_coverage"],
        f"Oracle {score}": lambda run: run.metrics["pruning"][f"oracle_{run.measure}"],
        f"Dev {score}": lambda run: run.metrics["dev"][run.measure],
        "Tokens a second, on one core": lambda run: run.metrics["pruning"]["tokens_per_second"],
    }
    figure, grid = _grid(len(panels))
    for axes, (title, value) in zip(grid, panels.items(), strict=True):
        for number, members in enumerate(series.values()):
            axes.plot(
                [run.varied["pruner.alpha"] for run in members], list(map(value, members)), **_line(number)
            )
        alphas = sorted({run.varied["pruner.alpha"] for members in series.values() for run in members})
        axes.set(title=title, xlabel="pruner.alpha", xscale="log")
        axes.set_xticks(alphas, [f"{alpha:g}" for alpha in alphas])
        axes.minorticks_off()
    return _with_legend(figure, series)


@svg
def learning_curves(runs: Sequence[Row]) -> Figure:
    """A panel for each figure that a stage reports after a pass, with the dev scores first.

    Of several seeds the line is the mean, in a band of one standard deviation.
    """
    curves: dict[tuple[str, str], dict[int, list[list[float]]]] = {}
    for number, row in enumerate(runs):
        for stage, records in (item for run in row.seeds for item in run.metrics["history"].items()):
            hidden = {"pass", "duality gap"} if "loss" in records[0] else {"pass"}
            for name in (name for name in records[0] if name not in hidden):
                by_row = curves.setdefault((stage, name), {})
                by_row.setdefault(number, []).append([record[name] for record in records])
    figure, grid = _grid(len(curves))
    scored_on_dev = {stage for stage, name in curves if name.startswith("dev")}
    order = sorted(curves, key=lambda key: (not key[1].startswith("dev"), key[0] not in scored_on_dev))
    for axes, (stage, name) in zip(grid, order, strict=True):
        for number, by_seed in curves[stage, name].items():
            values = np.array(list(zip(*by_seed, strict=False)))
            passes, mean = range(1, len(values) + 1), values.mean(1)
            axes.plot(passes, mean, **_line(number))
            if len(by_seed) > 1:
                deviation = values.std(1, ddof=1)
                axes.fill_between(
                    passes, mean - deviation, mean + deviation, color=f"C{number}", alpha=0.15, lw=0
                )
        title = f"dev {name[4:].upper()}" if name.startswith("dev ") else f"{name} a word"
        axes.set(title=f"{stage}: {title}", xlabel="pass")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return _with_legend(figure, [run.name for run in runs])


@svg
def scores_by(runs: Sequence[Run], key: str, values: Sequence[str]) -> Figure:
    """Dev scores by label, length, arc_length or depth, for the first of these `values`."""
    figure, values = Figure((_COLUMNS * _WIDTH, 1.2 * _HEIGHT)), values[:_PLOTTED_LABELS]
    axes = figure.subplots()
    for number, run in enumerate(runs):
        scores = {row[key]: row["score"] for row in run.rows_by(key)}
        shift = 0.5 * ((number + 0.5) / len(runs) - 0.5) if key == "label" else 0
        axes.plot(
            [place + shift for place in range(len(values))],
            [scores.get(value, math.nan) for value in values],
            **_line(number, joined=key != "label"),
        )
    slanted: Any = {"rotation": 30, "ha": "right"} if max(map(len, values), default=0) > 8 else {}
    axes.set_xticks(range(len(values)), values, **slanted)
    axes.set(ylabel=f"Dev {_measure(runs)}", xlabel=_UNITS.get(key, ""))
    return _with_legend(figure, [run.name for run in runs])


def _measure(runs: Sequence[Run]) -> str:
    return " or ".join(dict.fromkeys(run.measure.upper() for run in runs))


def _grid(panels: int) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(panels / _COLUMNS)
    figure = Figure((_COLUMNS * _WIDTH, rows * _HEIGHT))
    return figure, [figure.add_subplot(rows, _COLUMNS, number + 1) for number in range(panels)]


def _line(number: int, joined: bool = True) -> dict[str, Any]:
    """A run looks the same in every plot. Hollow markers and dashes show through where curves coincide."""
    return {
        "color": f"C{number}",
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 4 + 2 * (number % 4),
        "fillstyle": "none",
        "linestyle": _DASHES[number % len(_DASHES)] if joined else "none",
    }


def _with_legend(figure: Figure, names: Iterable[str]) -> Figure:
    if len(names := list(names)) > 1:
        columns = max(1, 130 // (max(map(len, names)) + 10))
        figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(names) / columns))
        lines = [matplotlib.lines.Line2D([], [], **_line(number)) for number in range(len(names))]
        figure.legend(lines, names, loc="outside upper left", ncols=columns)
    return figure
