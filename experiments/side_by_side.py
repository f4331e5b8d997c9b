"""Time the parsers of several runs on one thread, taking turns on the dev set of the first.

Times run from sentences in memory to results, with trees built, and leave out compilation.
"""

import argparse
import gc
import json
from functools import partial
from pathlib import Path

import runs
from bench_parsing import drain
from hydra.utils import instantiate

import tagstruct
from tagstruct.models.parser import Parser


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("runs", type=Path, nargs="+", help="folders of runs on one treebank")
    args = arguments.parse_args()
    config = json.loads((args.runs[0] / "config.json").read_bytes())
    dev = instantiate(config["data"]).dev
    parsers = [tagstruct.load(run / "model") for run in args.runs]
    gc.freeze()  # Or else Python's collector would keep searching the gold trees.

    def parse(parser: Parser) -> None:
        drain(parser.parse(dev, keep_tags=config["tags"] == "given", threads=1))

    times = runs.median_seconds([partial(parse, parser) for parser in parsers])
    tokens = sum(len(sentence.words) for sentence in dev)
    runs.table(
        ["Run", "tokens/s", "against the first"],
        (
            (run.name, round(tokens / seconds), f"{times[0] / seconds:.3g}")
            for run, seconds in zip(args.runs, times, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
