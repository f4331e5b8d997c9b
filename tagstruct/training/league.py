"""The table with which `+experiment=league` ends."""

import json
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

_HEADING = "Parser", "Dev UAS", "Dev LAS", "Training, seconds", "Words/s on one thread"


class PrintTable(Callback):
    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        print(table(Path(config.hydra.sweep.dir)))


def table(folder: Path) -> str:
    """In Markdown: every finished run in a sweep's folder, earlier ones too, from the least accurate up."""
    paths = folder.glob("*entry=*/metrics.json")
    runs = {path.parent.name.replace("entry=", ""): json.loads(path.read_bytes()) for path in paths}
    rows = [_HEADING, ("---",) * len(_HEADING)]
    for name, metrics in sorted(runs.items(), key=lambda run: run[1]["dev"].get("las", run[1]["dev"]["uas"])):
        uas, las = (f"{metrics['dev'][key]:.2f}" if key in metrics["dev"] else "" for key in ("uas", "las"))
        rows.append(
            (name, uas, las, f"{metrics['seconds']:,.0f}", f"{metrics['pruning']['tokens_per_second']:,.0f}")
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
