"""Finding finished runs, and what tells them apart."""

import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tagstruct.errors import UserError
from tagstruct.metrics.labels import OF_GIVEN_COLUMNS
from tagstruct.models.migrations.renamed import with_todays_names

log = logging.getLogger(__name__)

_SECTIONS = "pruning", "history", "breakdown"


@dataclass(frozen=True)
class Run:
    """`settings` is its config by dotted keys, and `varied` has those on which the runs' configs differ."""

    name: str
    settings: Mapping[str, Any]
    varied: Mapping[str, Any]
    metrics: Mapping[str, Any]

    @property
    def measure(self) -> str:
        """The headline score, such as f1 or las."""
        return self.metrics["breakdown"]["measure"]

    def is_scored_as(self, other: "Run", split: str) -> bool:
        """Whether on the same sentences with the same gold, or on none, as far as their records tell."""
        records = self.metrics, other.metrics
        first, second = (m.get(split, {}) | m.get("by_sentence", {}).get(split, {}) for m in records)
        keys = "sentences", "tokens", "digest", *["gold_digest"] * (self.measure == other.measure)
        shared = [key for key in keys if key in first and key in second]
        return bool(first) == bool(second) and all(first[key] == second[key] for key in shared)

    def rows_by(self, key: str) -> list[dict[str, Any]]:
        """By label, length, arc_length or depth. Phrases, and runs of version 0.1, lack the last two."""
        return self.metrics["breakdown"].get(f"by_{key}", [])


def read_runs(folders: Iterable[Path]) -> list[Run]:
    """The finished runs in these folders and directly below them, in the order of their settings."""
    found = list(dict.fromkeys(run for folder in folders for run in _finished(folder)))
    configs = [dict(_flat(_read(run / "config.json"))) for run in found]
    keys = dict.fromkeys(key for config in configs for key in config)
    varied = [key for key in keys if _varies(key, configs)]
    above = os.path.commonpath([run.parent for run in found])
    runs = [
        Run(
            os.path.relpath(run, above),
            config,
            {key: config.get(key) for key in varied},
            _metrics(run, config),
        )
        for run, config in zip(found, configs, strict=True)
    ]
    return sorted(runs, key=_order)


def _metrics(run: Path, config: Mapping[str, Any]) -> dict[str, Any]:
    """Before version 0.4, a run recorded 100 for the columns that it was given."""
    metrics = _read(run / "metrics.json", _SECTIONS)
    metrics["training"] = {"seconds": metrics.get("seconds", 0.0)}
    for split in filter(metrics.get, ("dev", "test")) if config.get("tags") == "given" else ():
        metrics[split] = {key: score for key, score in metrics[split].items() if key not in OF_GIVEN_COLUMNS}
    return metrics


def _varies(key: str, configs: list[dict[str, Any]]) -> bool:
    """A key that only some versions have is no difference between them."""
    versions = {_version(config) for config in configs if key in config}
    # How a component's line is written may differ too, so lines are compared within a version.
    groups = [{version} for version in versions] if key.startswith("model.components.") else [versions]
    by_group = ([config.get(key) for config in configs if _version(config) in group] for group in groups)
    return any(value != values[0] for values in by_group for value in values)


def _version(config: dict[str, Any]) -> tuple[bool, bool]:
    """Version 0.2 was the first to list components, and 0.3 gave the tokeniser a section."""
    return any(key.startswith("model.components.") for key in config), "tokeniser.passes" in config


def _finished(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder; give the output folder of a run or a sweep")
    runs = []
    for candidate in (folder, *sorted(filter(Path.is_dir, folder.iterdir()))):
        if (candidate / "metrics.json").exists():
            runs.append(candidate.resolve())
        elif (candidate / "config.json").exists():
            log.warning("%s has not finished, and is left out", candidate)
    if not runs:
        raise UserError(f"{folder} has no finished run; give the output folder of a run or a sweep")
    return runs


def _read(path: Path, sections: Iterable[str] = ()) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes(), object_hook=with_todays_names)
    except ValueError:
        record = None
    if not isinstance(record, dict) or not all(isinstance(record.get(name), dict) for name in sections):
        raise UserError(f"{path} is damaged or not from this version; repeat its training command")
    return record


def _flat(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _order(run: Run) -> list[tuple[float, str]]:
    return [
        (value, "") if isinstance(value, int | float) else (0, str(value)) for value in run.varied.values()
    ]
