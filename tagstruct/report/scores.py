"""The table of scores: a row for each setting, over its seeds, and its difference from a baseline."""

import logging
import statistics
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import yaml

from tagstruct.errors import UserError
from tagstruct.metrics.significance import across_seeds, terms_of
from tagstruct.report.runs import Run
from tagstruct.report.seeds import FOLDS, Row
from tagstruct.sizes import for_size
from tagstruct.tables import Cell, spread

log = logging.getLogger(__name__)

SCORES = {"f1": "F1", "precision": "precision", "recall": "recall", "las": "LAS", "uas": "UAS"}
Columns = dict[tuple[str, str], str]
"""The title of each figure, by its section and key in a run's metrics."""

_SPLITS = "dev", "test"
_SECTIONS = *_SPLITS, FOLDS, "dev_text", "pruning", "training"
_LEAST_P = 0.001


def score_table(
    rows: Sequence[Row], baseline: str | None = None, numbers: bool = False, columns: Sequence[str] = ()
) -> list[list[Cell]]:
    """With `numbers`, each cell has just one, as a spreadsheet needs. `columns` names the figures."""
    others = {key: key.replace("_", " ") for row in rows for key in row.metrics.get("measures", ())}
    names = SCORES | {"tag_accuracy": "tags"}
    names |= {key: name for key, name in others.items() if key not in names}
    usual = {(s, key): f"{s} {name}" for s in (*_SPLITS, FOLDS) for key, name in names.items()}
    shown = _chosen(rows, columns, usual) if columns else usual
    table = figures(rows, shown, numbers)
    if baseline:
        rows, measure = _on_one_measure(rows)
        baselines = _baselines(rows, baseline)
        splits = [split for split in _SPLITS if any(split == section for section, _ in shown)] or _SPLITS
        for split in (split for split in splits if any(split in row.metrics for row in rows)):
            interval = [f"{split} low", f"{split} high"] if numbers else [f"{split} 95% interval"]
            table[0] += [f"{split} {measure}difference", *interval, f"{split} p"]
            for line, row, other in zip(table[1:], rows, baselines, strict=True):
                line += _difference(other, row, split, numbers) or [None] * (2 + len(interval))
    return table


def _chosen(rows: Sequence[Row], names: Sequence[str], titles: Columns) -> Columns:
    """A figure is named by its key, in every section that has it, or as `section.key` in one."""
    known = dict.fromkeys((s, key) for s in _SECTIONS for row in rows for key in row.keys(s))
    chosen: Columns = {}
    for name in names:
        section, _, key = name.lower().rpartition(".")
        found = [(s, k) for s, k in known if k.lower() == key and section in ("", s)]
        if not found:
            sections, keys = (", ".join(dict.fromkeys(place[i] for place in known)) for i in (0, 1))
            raise UserError(f"no run has {name}; the figures are {keys}, in the sections {sections}")
        chosen |= {place: titles.get(place, " ".join(place).replace("_", " ")) for place in found}
    return chosen


def figures(rows: Sequence[Row], columns: Columns, numbers: bool = False) -> list[list[Cell]]:
    """In the columns that any of the rows has."""
    table: list[list[Cell]] = [["run", *(row.name for row in rows)]]
    has_seeds = any(len(row.seeds) > 1 for row in rows)
    if has_seeds or numbers:
        table.append(["seeds", *(len(row.seeds) for row in rows)])
    for place, title in columns.items():
        by_row = [row.values(*place) for row in rows]
        if any(by_row) and numbers:
            table.append([title, *(statistics.fmean(values) if values else None for values in by_row)])
            table.append(
                [
                    f"{title} deviation",
                    *(statistics.stdev(values) if values[1:] else None for values in by_row),
                ]
            )
        elif any(by_row):
            table.append([title, *(_shown(values) if values else None for values in by_row)])
    return list(map(list, zip(*table, strict=True)))


def _shown(values: Sequence[float]) -> str:
    is_count = len(values) == 1 and isinstance(values[0], int)
    return spread(values, ",.0f" if is_count or min(values) >= 1000 else ".2f")


def _on_one_measure(rows: Sequence[Row]) -> tuple[Sequence[Row], str]:
    """Parsers of one dev set whose headline scores differ are compared by UAS, which all have."""
    records = [run.metrics.get("by_sentence", {}).get("dev", {}) for row in rows for run in row.seeds]
    is_shared = all("uas" in record and record["digest"] == records[0]["digest"] for record in records)
    if len({row.measure for row in rows}) == 1 or not is_shared:
        return rows, ""

    def by_uas(run: Run) -> dict[str, Any]:
        terms = {
            split: of_split | of_split["uas"] | {"gold_digest": None}
            for split, of_split in run.metrics["by_sentence"].items()
        }
        return {**run.metrics, "by_sentence": terms, "breakdown": {"measure": "uas"}}

    def scored_by_uas(row: Row) -> Row:
        seeds = [replace(run, metrics=by_uas(run)) for run in row.seeds]
        return replace(row, metrics=by_uas(row), seeds=seeds)

    return list(map(scored_by_uas, rows)), "UAS "


def _baselines(rows: Sequence[Row], setting: str) -> list[Row | None]:
    """For each row, the one with that setting and the same dev set that is most like it in all else."""
    key, equals, text = setting.partition("=")
    if not equals:
        raise UserError(f"--baseline takes KEY=VALUE, such as optimizer=perceptron, not {setting!r}")
    values: list[object] = [text]
    for convert in float, yaml.safe_load:
        with suppress(ValueError, yaml.YAMLError):
            values.append(convert(text))  # type: ignore[operator]

    def values_in(row: Row) -> list[Any]:
        """With that of its treebank's size, if the setting is a list by size."""
        found = [row.settings[name] for name in (key, f"{key}.name") if name in row.settings]
        if found and isinstance(found[0], list) and found[0] and "training_words" in row.metrics:
            found.append(for_size(found[0], row.metrics["training_words"]))
        return found

    def has_it(row: Row) -> bool:
        return setting.lstrip("+") in _pieces(row) or any(value in values for value in values_in(row))

    if not (found := list(filter(has_it, rows))):
        shown = (f"{row.name} ({values_in(row)[-1]})" if values_in(row) else row.name for row in rows)
        raise UserError(f"no row has {setting}; the rows are {'; '.join(shown)}")
    if len(found) == len(rows):
        raise UserError(f"every row has {setting}, so none is left to compare with it; name one that differs")

    def likeness(row: Row, other: Row) -> tuple[int, int]:
        same = sum(value == other.varied.get(name) for name, value in row.varied.items())
        return same, len(_pieces(row) & _pieces(other))

    def baseline_of(row: Row) -> Row | None:
        if any(row is other for other in found):
            return None
        comparable = [other for other in found if _are_comparable(row, other, "dev")]
        if not comparable:
            log.warning("%s gets no difference, as no row with %s was scored alike", row.name, setting)
        ranked = sorted(comparable, key=lambda other: likeness(row, other), reverse=True)
        if len(ranked) > 1 and likeness(row, ranked[0]) == likeness(row, ranked[1]):
            raise UserError(f"both {ranked[0].name} and {ranked[1].name} could be the baseline of {row.name}")
        return ranked[0] if ranked else None

    return list(map(baseline_of, rows))


def _pieces(row: Row) -> set[str]:
    return set(row.name.replace("/", ",").split(","))


def _are_comparable(first: Row, second: Row, split: str) -> bool:
    """Whether they were scored on the same sentences, as far as their records tell."""
    runs = [*first.seeds, *second.seeds]
    if first.measure != second.measure or not all(split in run.metrics for run in runs):
        return False
    return all(run.is_scored_as(runs[0], split) for run in runs)


def _difference(baseline: Row | None, row: Row, split: str, numbers: bool) -> list[Cell] | None:
    """There is no interval for a single sentence, nor for a run from before 0.3, which records none."""
    if not baseline or not _are_comparable(baseline, row, split):
        return None
    is_recorded = all(split in run.metrics.get("by_sentence", ()) for run in (*baseline.seeds, *row.seeds))
    if not is_recorded or _terms(row, split).shape[1] < 2:
        gain = row.metrics[split][row.measure] - baseline.metrics[split][row.measure]
        return [gain, None, None, None] if numbers else [f"{gain:+.2f}", None, None]
    test = across_seeds(_terms(baseline, split), _terms(row, split))
    if numbers:
        return [test[key] for key in ("difference", "low", "high", "p_value")]
    p = f"< {_LEAST_P}" if test["p_value"] < _LEAST_P else f"{test['p_value']:.3f}"
    return ["{difference:+.2f}".format(**test), "{low:+.2f} to {high:+.2f}".format(**test), p]


def _terms(row: Row, split: str) -> np.ndarray:
    return np.stack([terms_of(run.metrics["by_sentence"][split]) for run in row.seeds])
