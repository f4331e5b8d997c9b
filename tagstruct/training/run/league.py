"""The table with which `+experiment=league` ends."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from tagstruct.report.runs import read_runs
from tagstruct.report.scores import figures
from tagstruct.report.seeds import by_seed
from tagstruct.tables import as_markdown

_COLUMNS = {
    ("dev", "uas"): "Dev UAS",
    ("dev", "las"): "Dev LAS",
    ("training", "seconds"): "Training, seconds",
    ("pruning", "tokens_per_second"): "Words/s on one thread",
}


class PrintTable(Callback):
    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        print(end=table(Path(config.hydra.sweep.dir)))


def table(folder: Path) -> str:
    """In Markdown: every finished run in a sweep's folder, earlier ones too, from the least accurate up."""
    rows = by_seed([run for run in read_runs([folder]) if "entry=" in run.name and "dev" in run.metrics])
    rows.sort(key=lambda row: row.metrics["dev"][row.measure])
    heading, *lines = figures([replace(row, name=row.name.replace("entry=", "")) for row in rows], _COLUMNS)
    return as_markdown([["Parser", *heading[1:]], *lines])
