"""Text with no annotation: public English prose for a student, and the files of `data=text`.

A string is a paragraph of running text.
"""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Unpack

from tagstruct.errors import UserError
from tagstruct.text.detokenising import detokenised
from tagstruct.treebank import corpora
from tagstruct.treebank.corpora import Options, Splits, downloads, hold_out
from tagstruct.treebank.files import Paths, expand, suffix
from tagstruct.treebank.formats.guessing import SUFFIXES
from tagstruct.treebank.reading import read
from tagstruct.treebank.sentence import Sentence
from tagstruct.treebank.spelling import canonical_words

_FICTION = (
    "austen-persuasion",
    "bryant-stories",
    "chesterton-brown",
    "chesterton-thursday",
    "edgeworth-parents",
)
_TABLE = re.compile(r"\S {2,}\S|\bvs\b|\bnil\b")
_PARTED = re.compile(r"(?<=\w') (?=(?:[tsdm]|ll|re|ve)\b)|(?<=\w-) (?=\w)")  # MASC has `didn ’ t`.
_AS_IN_THE_JOURNAL = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r" ?<[A-Z.]+>", ""),  # a ticker symbol
        (r"[<>]", ""),
        (r"\bmln\b", "million"),
        (r"\b(\d[\d,.]*(?: [mb]illion)?) dlrs?\b", r"$\1"),
        (r"\bdlr(s?)\b", r"dollar\1"),
        (r"\bct(s?)\b", r"cent\1"),
        (r"(\d) pct\b", r"\1%"),
        (r"\bpct\b", "percent"),
        (r"\bstg\b", "pounds"),
        (r"\b(Inc|Corp|Co|Ltd)\b(?!\.|-)", r"\1."),
    ]
]


def financial() -> Iterator[Sentence | str]:
    """The WSJ text of CoNLL 2000, and the prose of Reuters-21578. Both are for research only."""
    yield from corpora.conll2000_words()
    for path in sorted(downloads.from_nltk("reuters").glob("t*/*")):
        _, _, story = html.unescape(path.read_text("latin-1")).partition("\n")
        for lines in re.split(r"\n {6}", story):
            paragraph = re.sub(r"\s*\n\s*", " ", lines.strip())
            if paragraph.endswith((".", '"')) and not _TABLE.search(paragraph):
                for pattern, replacement in _AS_IN_THE_JOURNAL:
                    paragraph = pattern.sub(replacement, paragraph)
                yield paragraph


def varied() -> Iterator[str]:
    """MASC, fiction from Project Gutenberg, and State of the Union addresses. All allow commercial use.

    MASC's articles from the WSJ are left out, since the Penn Treebank scores parsers on them.
    """
    for path in sorted(downloads.from_nltk("masc_tagged").glob("*/*.txt")):
        for line in [] if path.name.startswith("wsj_") else path.read_text("utf-8").splitlines():
            words = canonical_words(word for token in line.split() if (word := token.rpartition("_")[0]))
            yield _PARTED.sub("", detokenised(words)[0])
    for name in _FICTION:
        yield from paragraphs(downloads.from_nltk("gutenberg") / f"{name}.txt")
    for path in sorted(downloads.from_nltk("state_union").glob("*.txt"))[-30:]:
        yield from path.read_text("latin-1").splitlines()


def paragraphs(book: Path) -> list[str]:
    """Without the underscores that stand for italics."""
    return [
        " ".join(part.split()) for part in re.split(r"\n\s*\n", book.read_text("latin-1").replace("_", ""))
    ]


def text(
    train: Paths,
    dev: Paths | None = None,
    test: Paths | None = None,
    format: str | None = None,
    **options: Unpack[Options],
) -> Splits:
    """Just the words of the user's files. A treebank as `dev` or `test` keeps its annotation, for scoring."""

    def sentences(paths: Paths | None, its_format: str | None) -> list[Sentence]:
        found = read(paths, its_format, **options) if paths else ()
        return [s if s.heads or s.tree else _just_words(s) for s in found if s.words]

    def held(paths: Paths | None) -> list[Sentence]:
        is_treebank = bool(paths) and SUFFIXES.get(suffix(expand(paths or ())[0])) in ("trees", "conll")
        return sentences(paths, None if is_treebank else format)

    if not (words := list(map(_just_words, sentences(train, format)))):
        raise UserError("data.train has no sentences")
    words, held_out = (words, held(dev)) if dev else hold_out([words], "the text", "development")
    return Splits(words, held_out, held(test) or None)


def _just_words(sentence: Sentence) -> Sentence:
    """Without its spacing, from which a tokeniser would only learn our own rules."""
    return Sentence(sentence.words, where=sentence.where, file=sentence.file)
