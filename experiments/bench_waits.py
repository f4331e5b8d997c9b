"""Count what parsing a batch on tensors would ask of a GPU: operations, and waits for the device.

    python experiments/bench_waits.py outputs/wsj_sample [--lines]

No GPU is needed; `simulated_device.py` defines the two counts. The sentences all have the same length, and
come from the run's own treebank. The script checks that their analyses are those of the CPU kernels.
"""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import runs
from hydra.utils import instantiate
from simulated_device import DEVICE, simulated

from tagstruct.models import storage
from tagstruct.pipeline import Request
from tagstruct.pipeline.batch import ANALYSES
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.runtime import threads
from tagstruct.treebank import Sentence


class Count(NamedTuple):
    operations: Counter[str]  # By component.
    waits: Counter[str]  # By line.
    differing: int  # The sentences whose analysis is not that of the CPU kernels.


def count(model: Path, sentences: Sequence[Sentence]) -> Count:
    """For one batch, from words on the host to analyses on the host."""

    def load() -> Pipeline:
        return storage.load(model, None, ())

    kernels, pipeline = load(), load()
    request = Request(kernels.spec.prunings["accurate"])
    expected = kernels.annotate(kernels.batch(sentences), request).annotations[ANALYSES]
    with threads.limit(1), simulated() as tally:
        pipeline.place(DEVICE, "tensor")
        tally.reset()
        batch = pipeline.batch(sentences)
        operations = Counter({"words": tally.operations})
        for name, component in pipeline.components.items():
            batch = component.annotate(batch, request)
            operations[name] = tally.operations - operations.total()
    pairs = zip(batch.annotations[ANALYSES], expected, strict=True)
    return Count(operations, tally.waits, sum(actual != wanted for actual, wanted in pairs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path, help="a run's folder, such as outputs/wsj_sample")
    parser.add_argument("--words", type=int, default=25)
    parser.add_argument("--sentences", type=int, nargs="+", default=[8, 256])
    parser.add_argument("--lines", action="store_true", help="also list the lines that wait")
    args = parser.parse_args()
    splits = instantiate(json.loads((args.run / "config.json").read_bytes())["data"])
    alike = [sentence for sentence in [*splits.dev, *splits.train] if len(sentence.words) == args.words]
    if not alike:
        sys.exit(f"The treebank has no sentence of {args.words} words; choose another length with --words.")

    counts = {size: count(args.run / "model", list(islice(cycle(alike), size))) for size in args.sentences}
    last = counts[args.sentences[-1]]
    runs.table(
        ["Sentences", "Waits", "Operations", *last.operations, "Analyses unlike the kernels'"],
        [
            [size, waits.total(), operations.total(), *operations.values(), differing]
            for size, (operations, waits, differing) in counts.items()
        ],
    )
    if args.lines:
        print()
        runs.table(["Line", "Waits"], last.waits.items())


if __name__ == "__main__":
    main()
