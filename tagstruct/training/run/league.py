"""The table with which `+experiment=league` ends."""

import json
import statistics
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from tagstruct.tables import Cell, as_markdown, spread
from tagstruct.training.run.sweep import without_seed

_HEADING = "Parser", "Dev UAS", "Dev LAS", "Training, seconds", "Words/s on one thread", "Seeds"


class PrintTable(Callback):
    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        print(table(Path(config.hydra.sweep.dir)))


def table(folder: Path) -> str:
    """In Markdown: every finished run in a sweep's folder, earlier ones too, from the least accurate up."""
    by_entry: dict[str, list[dict[str, Any]]] = {}
    for path in sorted(folder.glob("*entry=*/metrics.json")):
        name = without_seed(path.parent.name).replace("entry=", "")
        if "dev" in (metrics := json.loads(path.read_bytes())):
            by_entry.setdefault(name, []).append(metrics)

    def accuracy(name: str) -> float:
        return statistics.fmean(run["dev"].get("las", run["dev"]["uas"]) for run in by_entry[name])

    rows: list[list[Cell]] = [list(_HEADING)]
    for name in sorted(by_entry, key=accuracy):
        runs = by_entry[name]
        scores = [
            spread([run["dev"][key] for run in runs]) if key in runs[0]["dev"] else None
            for key in ("uas", "las")
        ]
        times = [run["seconds"] for run in runs], [run["pruning"]["tokens_per_second"] for run in runs]
        rows.append([name, *scores, *(spread(values, ",.0f") for values in times), len(runs)])
    has_seeds = any(len(runs) > 1 for runs in by_entry.values())
    return as_markdown([row if has_seeds else row[:-1] for row in rows]).rstrip()
