"""Score a model of English on what its own dev sets do not show.

    python experiments/english.py english

All is at the default setting, on dev sets. Raw text has a blank line between the treebank's paragraphs.
New inflected words are the plural nouns and inflected verbs of GUM whose form EWT's training file lacks.
`--init` also trains the model further on 40 sentences of one of GUM's genres, and scores both on the rest of
that genre and on EWT.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

import runs

import tagstruct
from tagstruct.metrics import score_conll18
from tagstruct.metrics.attachments import score_attachments
from tagstruct.metrics.brackets import score_brackets
from tagstruct.models.parser import Parser
from tagstruct.pipeline.result import Result
from tagstruct.training.raw_text import raw_text_scores
from tagstruct.treebank import Sentence, corpora
from tagstruct.treebank.corpora import english
from tagstruct.treebank.formats.conllu import format_conllu
from tagstruct.treebank.surface import paragraphs

INFLECTED = "NNS", "VBD", "VBG", "VBN", "VBZ"
FEW = 40


def arcs(results: Iterator[Result]) -> list[Sentence]:
    return [
        Sentence(r.words, heads=r.heads, relations=r.relations, surface=r.sentence.surface) for r in results
    ]


def las(parser: Parser, gold: Sequence[Sentence]) -> float:
    return score_attachments(gold, arcs(parser.parse(gold)))["las"]


def las_from_text(parser: Parser, gold: Sequence[Sentence]) -> float:
    return score_conll18(gold, arcs(parser.parse_text(p.text for p in paragraphs(gold))))["LAS"]


def upos(parser: Parser, gold: Sequence[Sentence], recase: Callable[[str], str]) -> float:
    results = parser.parse(list(map(recase, sentence.words)) for sentence in gold)
    pairs = (pair for s, r in zip(gold, results, strict=True) for pair in zip(s.tags, r.tags, strict=True))
    return 100 * fmean(right == found for right, found in pairs)


def new_lemmas(parser: Parser, gold: Sequence[Sentence], train: Sequence[Sentence]) -> float:
    known = {word.lower() for sentence in train for word in sentence.words}
    return 100 * fmean(
        lemma == found
        for s, result in zip(gold, parser.parse(gold), strict=True)
        for word, tag, lemma, found in zip(s.words, s.fine_tags, s.lemmas, result.lemmas, strict=True)
        if tag in INFLECTED and word.lower() not in known
    )


def scores(parser: Parser, ewt: corpora.Splits, gum: Sequence[Sentence]) -> Iterator[tuple[str, float]]:
    yield "LAS from words, EWT", las(parser, ewt.dev)
    yield "LAS from raw text, EWT", las_from_text(parser, ewt.dev)
    yield "LAS from raw text, GUM", las_from_text(parser, gum)
    yield "UPOS, EWT", upos(parser, ewt.dev, str)
    yield "The same in title case", upos(parser, ewt.dev, lambda word: word[0].upper() + word[1:])
    yield "The same in lower case", upos(parser, ewt.dev, str.lower)
    yield "Lemmas of new inflected words, GUM", new_lemmas(parser, gum, ewt.train)
    craft = list(map(Result, english.craft_text(articles=1).dev))
    yield "Sentence F1, CRAFT", raw_text_scores(craft, parser.tokenisation, None)["sentences_f1"]
    wsj = corpora.wsj_sample().dev
    trees = [Sentence(r.words, r.fine_tags, tree=r.tree) for r in parser.parse(s.words for s in wsj)]
    if trees[0].tree:
        yield "Phrase F1 from words, WSJ sample", score_brackets(wsj, trees)["f1"]


def after_init(model: str, genre: str, ewt: Sequence[Sentence], gum: Sequence[Sentence]) -> None:
    sentences = [sentence for sentence in gum if f"GUM_{genre}_" in sentence.file]
    with tempfile.TemporaryDirectory() as folder:
        train = Path(folder, "train.conllu")
        train.write_text("".join(map(format_conllu, sentences[:FEW])), "utf-8")
        runs.train(Path(folder, "run"), f"init={model}", f"data.train={train}", "cache=null")
        parsers = {"before": tagstruct.load(model), "after": tagstruct.load(Path(folder, "run/model"))}
    rows = (
        (name, las(parser, sentences[FEW:]), las(parser, ewt), las_from_text(parser, ewt))
        for name, parser in parsers.items()
    )
    runs.table(["", f"LAS, {genre}", "LAS, EWT", "From raw text"], rows)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    arguments.add_argument("model")
    arguments.add_argument("--init", metavar="GENRE", help="such as whow or conversation")
    args = arguments.parse_args()
    ewt, gum = corpora.ewt(), english.gum().dev
    if args.init:
        after_init(args.model, args.init, ewt.dev, gum)
    else:
        runs.table(["", args.model], scores(tagstruct.load(args.model), ewt, gum))


if __name__ == "__main__":
    main()
