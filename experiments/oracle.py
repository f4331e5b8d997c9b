"""What a trained TAG run's pruner keeps of its dev set, at thresholds and caps other than its own."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import runs
from hydra.utils import instantiate

from tagstruct.models import storage
from tagstruct.pipeline.candidates import Threshold
from tagstruct.training.evaluation import Evaluator

THRESHOLDS = [(1e-2, 10, 10, 30), (1e-3, 10, 10, 30), (4e-4, 10, 20, 70), (2e-4, 10, 20, 70)]
FIGURES = "arcs_per_word", "discarded", "gold_coverage", "oracle_recall", "oracle_f1"


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("run", type=Path, help="a run's folder, such as outputs/wsj_sample")
    run = arguments.parse_args().run
    config, pipeline = json.loads((run / "config.json").read_bytes()), storage.load(run / "model")
    dev, evaluator = instantiate(config["data"]).dev, Evaluator(pipeline, config["tags"] == "given")

    def row(alpha: float, *caps: int) -> list[object]:
        own, pruning = (Threshold(alpha, cap) for cap in caps), evaluator.request.pruning
        thresholds = dict(zip(("spines", "arcs", "labels"), own, strict=True))
        pruning = pruning._replace(thresholds={**pruning.thresholds, **thresholds})
        pipeline.spec = replace(pipeline.spec, prunings={"accurate": pruning})
        figures = evaluator.pruning_figures(dev)
        return [f"{alpha:.0e}", ", ".join(map(str, caps)), *(figures[name] for name in FIGURES)]

    header = ["alpha", "caps: spines, arcs, labels", *(name.replace("_", " ") for name in FIGURES)]
    runs.table(header, (row(*threshold) for threshold in THRESHOLDS))


if __name__ == "__main__":
    main()
