"""Time the parsers of several runs at each setting, taking turns on the dev set of the first.

Times run from sentences in memory to results, with trees built, and leave out compilation. The dev set is
repeated until it is long enough for two threads to share. A compact model is also timed without integers.
"""

import argparse
import gc
import json
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import runs
from bench_parsing import drain, score
from hydra.utils import instantiate

import tagstruct
from tagstruct.models.parser import Parser


def entries(run: Path) -> Iterator[tuple[str, str, Parser]]:
    """Each setting's name in the table, its real name, and a parser."""
    parser = tagstruct.load(run / "model")
    yield from ((setting, setting, parser) for setting in ("accurate", "fast"))
    if "features" in json.loads((run / "config.json").read_bytes())["encoder"]:
        with runs.in_float32():
            list((parser := tagstruct.load(run / "model")).parse([["a"] * 9], setting="fast"))
        yield "fast, float32", "fast", parser


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("runs", type=Path, nargs="+", help="folders of runs on one treebank")
    arguments.add_argument("--words", type=int, default=100_000, help="how many to time")
    arguments.add_argument("--rounds", type=int, default=3)
    args = arguments.parse_args()
    config = json.loads((args.runs[0] / "config.json").read_bytes())
    data = {key: value for key, value in config["data"].items() if key != "unlabelled"}
    dev, keep_tags = instantiate(data).dev, config["tags"] == "given"
    words = sum(len(sentence.words) for sentence in dev)
    copies = math.ceil(args.words / words)
    rows = [(run.name, *entry) for run in args.runs for entry in entries(run)]
    gc.freeze()  # Or else Python's collector would keep searching the gold trees.

    def parse(parser: Parser, setting: str, threads: int) -> None:
        drain(parser.parse(dev * copies, keep_tags=keep_tags, setting=setting, threads=threads))

    jobs = [partial(parse, parser, setting, threads) for *_, setting, parser in rows for threads in (1, 2)]
    times = runs.median_seconds(jobs, args.rounds)
    print(f"On {runs.processor()}.\n")
    runs.table(
        [
            "Run",
            "Setting",
            "Dev F1 or LAS",
            "Words/s on one thread",
            "Against the first",
            "Two threads against one",
        ],
        (
            (
                name,
                shown,
                score(dev, list(parser.parse(dev, keep_tags=keep_tags, setting=setting))),
                round(words * copies / one),
                times[0] / one,
                one / two,
            )
            for (name, shown, setting, parser), one, two in zip(rows, times[::2], times[1::2], strict=True)
        ),
    )


if __name__ == "__main__":
    main()
