"""Time a trained run's parser on its dev set: each setting, one thread against two, and longer input.

Times run from sentences in memory to results, with trees built, and leave out compilation. Threads take
the input thousands of words at a time, so a dev set is repeated until it is long enough to share out.
"""

import argparse
import gc
import json
import math
import resource
import time
from collections import deque
from collections.abc import Iterable
from functools import partial
from itertools import chain, repeat
from pathlib import Path

import runs
from hydra.utils import instantiate

import tagstruct
from tagstruct.metrics.attachments import score_attachments
from tagstruct.metrics.brackets import score_brackets
from tagstruct.pipeline.result import Result
from tagstruct.treebank import Sentence


def drain(results: Iterable[Result]) -> None:
    deque((result.tree for result in results), maxlen=0)


def score(gold: list[Sentence], results: list[Result]) -> float:
    found = [Sentence(r.words, r.tags, heads=r.heads, relations=r.relations, tree=r.tree) for r in results]
    return score_brackets(gold, found)["f1"] if results[0].tree else score_attachments(gold, found)["las"]


def peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("run", type=Path, help="a run's folder, such as outputs/craft")
    arguments.add_argument(
        "--long", action="store_true", help="also time ten times the text, and long sentences"
    )
    arguments.add_argument(
        "--words", type=int, default=150_000, help="how many to time; fewer for an encoder"
    )
    args = arguments.parse_args()
    config = json.loads((args.run / "config.json").read_bytes())
    start = time.perf_counter()
    parser = tagstruct.load(args.run / "model")
    print(f"The model loads in {time.perf_counter() - start:.2f} s.\n")
    dev = instantiate(config["data"]).dev
    gc.freeze()  # Or else Python's collector would keep searching the gold trees.
    parse, tokens = partial(parser.parse, keep_tags=config["tags"] == "given"), sum(len(s.words) for s in dev)
    copies = math.ceil(args.words / tokens)

    def row(setting: str) -> tuple[object, ...]:
        accuracy = score(dev, list(parse(dev, setting=setting)))
        jobs = [lambda n=n: drain(parse(dev * copies, setting=setting, threads=n)) for n in (1, 2)]
        one, two = runs.median_seconds(jobs)
        return setting, accuracy, round(tokens * copies / one), one / two

    runs.table(
        ["Setting", "F1 or LAS", "tokens/s on one thread", "two threads against one"],
        map(row, ("accurate", "fast")),
    )
    if args.long:

        def seconds(sentences: Iterable, **options: bool) -> float:
            start = time.perf_counter()
            drain(parse(sentences, **options))
            return time.perf_counter() - start

        once, before = seconds(dev), peak()
        tenfold = seconds(chain.from_iterable(repeat(dev, 10)))
        growth = f"{tenfold / once:.1f} times as long, in {peak() / before:.2f} times the memory"
        print(f"\nTen times the text: {growth}.")
        for length in (400, 5000):
            slowest = max(
                seconds([[word] * length], keep_tags=False) for word in ("buffalo", "of", ",", "is")
            )
            print(f"One word {length} times: at most {slowest:.1f} s.")


if __name__ == "__main__":
    main()
