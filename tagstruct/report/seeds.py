"""Runs that differ only in their seed, as one row."""

import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tagstruct.report.runs import Run

_SEED = re.compile(r"(^|[,/])seed=-?\d+(?=$|[,/])")
FOLDS = "folds"
_AVERAGED = "dev", "test", "pruning"


@dataclass(frozen=True)
class Row(Run):
    """It looks like one run, whose scores are the means. Its worst parses are those of the first seed."""

    seeds: Sequence[Run]

    def values(self, section: str, key: str) -> list[float]:
        """That figure of each seed that has it, or of each of its folds."""
        return [scores[key] for scores in self._records(section) if key in scores]

    def keys(self, section: str) -> list[str]:
        return [key for scores in self._records(section) for key in scores]

    def _records(self, section: str) -> list[Mapping[str, float]]:
        if section != FOLDS:
            return [run.metrics.get(section, {}) for run in self.seeds]
        return [fold for run in self.seeds for fold in run.metrics.get("cross_validation", {}).get(FOLDS, ())]


def by_seed(runs: Sequence[Run]) -> list[Row]:
    """Runs with the same seed are no independent evidence, and stay apart. So do those of other dev sets."""
    groups: list[list[Run]] = []
    for run in runs:
        for group in groups:
            is_new = all(run.varied.get("seed") != other.varied.get("seed") for other in group)
            is_alike = _settings(run) == _settings(group[0]) and run.measure == group[0].measure
            if is_new and is_alike and all(run.is_scored_as(group[0], split) for split in ("dev", "test")):
                group.append(run)
                break
        else:
            groups.append([run])
    return [Row(_name(g), g[0].settings, _settings(g[0]), _mean_metrics(g), g) for g in groups]


def _settings(run: Run) -> dict[str, Any]:
    return {key: value for key, value in run.varied.items() if key != "seed"}


def _name(group: Sequence[Run]) -> str:
    if len(group) == 1:
        return group[0].name
    names = list(dict.fromkeys(_SEED.sub("", run.name).strip(",/") for run in group))
    return " + ".join(filter(None, names)) or "all seeds"


def _mean_metrics(group: Sequence[Run]) -> Mapping[str, Any]:
    metrics = dict(group[0].metrics)
    if len(group) == 1:
        return metrics
    for section in filter(metrics.get, _AVERAGED):
        metrics[section] = _mean([run.metrics[section] for run in group if section in run.metrics])
    metrics["breakdown"] = dict(metrics["breakdown"])
    for key in "label", "length", "arc_length", "depth":
        rows: dict[str, list[Mapping[str, Any]]] = {}
        for run in group:
            for row in run.rows_by(key):
                rows.setdefault(row[key], []).append(row)
        metrics["breakdown"][f"by_{key}"] = list(map(_mean, rows.values()))
    return metrics


def _mean(records: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """A value that is the same in all, such as a name or a count of sentences, stays as it is."""
    by_key = {key: [record[key] for record in records if key in record] for key in records[0]}
    return {
        key: values[0] if len(set(values)) == 1 else statistics.fmean(values)
        for key, values in by_key.items()
    }
