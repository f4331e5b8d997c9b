"""Parse a TAG run's dev text in paragraphs, one a line, and score them against their sentences' brackets.

Then time lines that are no prose, and see what the treebank's own long sentences lose by being cut.
"""

import argparse
import json
import random
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import runs
from hydra.utils import instantiate
from nltk import Tree

import tagstruct
from tagstruct.metrics.brackets import score_brackets
from tagstruct.models import decoding, long_lines
from tagstruct.models.parser import Parser
from tagstruct.pipeline import Request
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import TOP

LENGTHS = 100, 150, 200, 300, 400, 420, 1_000, 5_000
ODD_LENGTHS = 80, 200, 400, 5_000
TIMED_WORDS = 4_000


def paragraphs(sentences: Sequence[Sentence], most: int) -> Iterator[Sentence]:
    """Runs of whole sentences, of up to `most` words each, with all their trees under one `TOP`."""
    runs_of_sentences: list[list[Sentence]] = [[]]
    for sentence in sentences:
        if runs_of_sentences[-1] and sum(len(s.words) for s in (*runs_of_sentences[-1], sentence)) > most:
            runs_of_sentences.append([])
        runs_of_sentences[-1].append(sentence)
    for run in runs_of_sentences:
        tree = Tree(TOP, [child for sentence in run for child in sentence.tree])
        words, tags = zip(*tree.pos(), strict=True)
        yield Sentence(words, tags, tree=tree)


def f1(gold: Sequence[Sentence], trees: Sequence[Tree]) -> float:
    predicted = [Sentence(*zip(*tree.pos(), strict=True), tree=tree) for tree in trees]
    return score_brackets(gold, predicted)["f1"]


def timed(parser: Parser, lines: Sequence[Sentence]) -> tuple[list[Tree], int]:
    """The trees, and the words parsed in a second of CPU time."""
    start = time.process_time()
    trees = [result.tree for result in parser.parse([line.words for line in lines], threads=1)]
    return trees, round(sum(len(line.words) for line in lines) / (time.process_time() - start))


def odd_lines(dev: Sequence[Sentence]) -> dict[str, list[str]]:
    numbers, prose = random.Random(0), [word for sentence in dev for word in sentence.words]
    return {
        "numbers": [f"{numbers.uniform(0, 100):.1f}" for _ in prose],
        "`*`": ["*"] * len(prose),
        "`buffalo`": ["buffalo"] * len(prose),
        "prose without punctuation": [word for word in prose if word[0].isalnum()],
    }


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("run", type=Path, help="a run's folder, such as outputs/wsj_sample")
    arguments.add_argument("--long", nargs="+", default=[], help="files of trees with real long sentences")
    args = arguments.parse_args()
    parser = tagstruct.load(args.run / "model")
    dev = instantiate(json.loads((args.run / "config.json").read_bytes())["data"]).dev
    timed(parser, dev[:50])  # This loads the kernels.

    def row(name: object, lines: Sequence[Sentence]) -> list[object]:
        trees, speed = timed(parser, lines)
        return [name, f1(lines, trees), speed]

    rows = [("one sentence", dev), *((length, list(paragraphs(dev, length))) for length in LENGTHS)]
    runs.table(["Words a line", "F1", "Words/s"], (row(*named) for named in rows))

    def speed(words: Sequence[str], length: int) -> int:
        starts = range(0, max(1, TIMED_WORDS // length) * length, length)
        return timed(parser, [Sentence(tuple(words[start : start + length])) for start in starts])[1]

    print()
    runs.table(
        ["Words/s on lines of", *map(str, ODD_LENGTHS)],
        ([name, *(speed(words, n) for n in ODD_LENGTHS)] for name, words in odd_lines(dev).items()),
    )

    every = tagstruct.treebank.read(args.long) if args.long else ()
    if long := [s for s in every if long_lines.LONG_WORDS < len(s.words) <= long_lines.WHOLE_WORDS]:
        pipeline, words = parser._pipeline, [Sentence(sentence.words) for sentence in long]
        request = Request(pipeline.spec.prunings["accurate"])
        whole = decoding.predict(pipeline, words, request, cut=lambda sentence: [sentence])
        uncut = f1(long, [result.tree for result in whole])
        print(f"\n{len(long)} real long sentences: F1 {row('', long)[1]:.2f}, and {uncut:.2f} if never cut.")


if __name__ == "__main__":
    main()
