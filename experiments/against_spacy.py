"""Time a model from raw text to CoNLL-U, beside spaCy's small English pipeline without its entities.

    python experiments/against_spacy.py english

It needs spaCy and its `en_core_web_sm`. Each round gives every entry the same paragraphs, which none has seen
before, so that no cache of words is warmer than in real use. Ours also writes its tables, and spaCy's only
fills its `Doc`. A single sentence is a call of its own. All but the last run on one thread.
"""

import argparse
import gc
import os
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

os.environ["OMP_NUM_THREADS"] = "1"

import runs
import spacy

import tagstruct
from tagstruct.models.parser import Parser
from tagstruct.treebank import format_tree
from tagstruct.treebank.corpora import downloads, unlabelled

BOOK = "chesterton-ball.txt"  # It is not in `unlabelled.varied`.
ROUNDS = 6
SENTENCES, SENTENCE_WORDS = 200, range(15, 26)

Entry = Callable[[Sequence[str]], object]


def ours(
    parser: Parser, texts: Sequence[str], phrases: bool = False, threads: int = 1, **options: str
) -> None:
    for result in parser.parse_text(texts, threads=threads, **options):
        result.to_conllu()
        if phrases:
            format_tree(result.tree)


def seconds(entry: Entry, texts: Sequence[str]) -> float:
    start = time.perf_counter()
    entry(texts)
    return time.perf_counter() - start


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    arguments.add_argument("model")
    model = arguments.parse_args().model
    book = unlabelled.paragraphs(downloads.from_nltk("gutenberg") / BOOK)
    warm_up, book = book[:20], book[20:]
    parts = [book[len(book) * k // ROUNDS : len(book) * (k + 1) // ROUNDS] for k in range(ROUNDS)]

    nlp = spacy.load("en_core_web_sm", exclude=["ner"])
    entries: dict[str, Entry] = {"spaCy": lambda texts: list(nlp.pipe(texts))}
    settings: dict[str, dict[str, Any]] = {"accurate": {}, "fast": {"setting": "fast"}}
    settings |= {"accurate, with phrases": {"phrases": True}, "accurate, on two threads": {"threads": 2}}
    entries |= {name: partial(ours, tagstruct.load(model), **options) for name, options in settings.items()}
    for entry in entries.values():
        entry(warm_up)
    gc.freeze()  # Or else each entry would pay for the collector's search of the others' objects.

    rounds = [{name: seconds(entry, part) for name, entry in entries.items()} for part in parts]
    words = sum(map(len, map(nlp.make_doc, book)))
    other = unlabelled.paragraphs(downloads.from_nltk("gutenberg") / "melville-moby_dick.txt")[500:900]
    found = tagstruct.load(model).parse_text(other)
    sentences = [result.text for result in found if len(result.words) in SENTENCE_WORDS][:SENTENCES]
    singles = [{name: seconds(entry, [text]) for name, entry in entries.items()} for text in sentences]

    def row(name: str) -> tuple[object, ...]:
        total, single = (
            sum(seconds_of[name] for seconds_of in rounds),
            statistics.median(seconds_of[name] for seconds_of in singles),
        )
        of_spacy = (
            sum(seconds_of["spaCy"] for seconds_of in rounds),
            statistics.median(seconds_of["spaCy"] for seconds_of in singles),
        )
        return name, round(words / total), of_spacy[0] / total, 1000 * single, single / of_spacy[1]

    print(f"{words:,} words, on {runs.processor()}.\n")
    runs.table(["", "Words/s", "Times as fast", "One sentence, ms", "Times as long"], map(row, entries))


if __name__ == "__main__":
    main()
