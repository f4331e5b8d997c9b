"""Time a model on a GPU beside the CPU, and count the sentences that it parses otherwise there.

    python experiments/bench_devices.py english [FILE]

The sentences are those of a treebank's file, by default the demo's, repeated until they are long enough to
share out. Times run from words to heads, and leave out compilation. All the entries take turns.
"""

import argparse
import gc
import math
from functools import partial

import runs
import torch

import tagstruct
from tagstruct.models.parser import Parser
from tagstruct.runtime import threads
from tagstruct.treebank import corpora, read

Words = tuple[str, ...]


def heads(parser: Parser, sentences: list[Words], count: int) -> list[tuple[int, ...]]:
    return [result.heads for result in parser.parse(sentences, threads=count)]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    arguments.add_argument("model")
    arguments.add_argument("file", nargs="?")
    arguments.add_argument("--device", default="cuda")
    arguments.add_argument("--backends", nargs="+", default=["numba", "triton"], help="to try on the device")
    arguments.add_argument("--words", type=int, default=150_000, help="how many to time")
    args = arguments.parse_args()
    once = [sentence.words for sentence in (read(args.file) if args.file else corpora.demo().train)]
    sentences = once * math.ceil(args.words / sum(map(len, once)))
    places = [("cpu", "numba"), *((args.device, backend) for backend in args.backends)]
    parsers = [tagstruct.load(args.model, device, backend=backend) for device, backend in places]
    found = [heads(parser, once, 1) for parser in parsers]
    gc.freeze()

    counts = 1, threads.cores()
    jobs = [partial(heads, parser, sentences, count) for parser in parsers for count in counts]
    speeds = [round(sum(map(len, sentences)) / seconds) for seconds in runs.median_seconds(jobs)]
    differing = [sum(one != other for one, other in zip(found[0], trees, strict=True)) for trees in found]
    name = torch.cuda.get_device_name(args.device) if args.device != "cpu" else "no GPU"
    print(f"{len(once):,} sentences; {name}, beside {runs.processor()}; torch {torch.__version__}.\n")
    runs.table(
        ["Device", "Back end", "Words/s on one thread", f"on {counts[1]}", "Sentences unlike the CPU's"],
        [(*place, *speeds[2 * i : 2 * i + 2], differing[i]) for i, place in enumerate(places)],
    )


if __name__ == "__main__":
    main()
