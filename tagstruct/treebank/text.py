"""Unannotated input: lines of tokens, and raw text, which NLTK splits in the Penn Treebank's way."""

import re
from collections.abc import Iterable, Iterator

from nltk.tokenize import NLTKWordTokenizer
from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

from tagstruct.errors import UserError
from tagstruct.treebank.sentence import MAX_WORDS, Sentence

_TOKEN = re.compile(r"\S+", re.ASCII)
_DOUBLE_QUOTE = re.compile("\"|``|''")
# NLTK's rules for clitics and sentence ends know straight quotes. One for one, so that offsets hold.
_STRAIGHT = str.maketrans("“”’", '""\'')
_LONGEST_SENTENCE = 40 * MAX_WORDS  # characters

# Punkt's trained tables are a download. These stand in for them.
_ABBREVIATIONS = """
    mr mrs ms messrs dr prof rev gen gov sen rep lt col capt sgt st jr sr mt ave blvd
    inc corp co ltd bros dept univ jan feb apr aug sep sept oct nov dec
    e.g i.e etc vs cf al approx fig figs eq vol pp ph.d a.m p.m u.s u.s.a u.k u.n d.c n.y calif fla
"""
_SENTENCE_STARTERS = "the this that these there it he she we they but however"
_PARAMETERS = PunktParameters()
_PARAMETERS.abbrev_types.update(_ABBREVIATIONS.split())
_PARAMETERS.sent_starters.update(_SENTENCE_STARTERS.split())
_PUNKT = PunktSentenceTokenizer(_PARAMETERS)
_TREEBANK = NLTKWordTokenizer()


def read_tokens(lines: Iterable[str], name: str) -> Iterator[Sentence]:
    """One sentence a line, split at ASCII white space: a no-break space is part of its word."""
    for number, line in enumerate(lines, 1):
        words = () if line.isspace() else tuple(_TOKEN.findall(line))
        yield Sentence(words, where=f"{name}, line {number}")


def read_raw_lines(lines: Iterable[str], name: str) -> Iterator[Sentence | UserError]:
    """Raw text with one sentence a line."""
    offset = 0
    for number, line in enumerate(lines, 1):
        yield _tokenise(line, offset, f"{name}, line {number}")
        offset += len(line)


def read_raw_text(lines: Iterable[str], name: str) -> Iterator[Sentence | UserError]:
    """Running text, in which a sentence may cross a line end but not a blank line."""
    text, offset, number = "", 0, 1  # what is not yet split, and where it starts

    def drain(final: bool) -> Iterator[Sentence | UserError]:
        nonlocal text, offset, number
        spans = _sentence_spans(text)
        # The last sentence may go on in the next line, unless it is too long already.
        held = spans and not final and len(text) - spans[-1][0] <= _LONGEST_SENTENCE
        rest = spans.pop()[0] if held else len(text)
        counted = 0
        for start, end in spans:
            number, counted = number + text.count("\n", counted, start), start
            yield _tokenise(text[start:end], offset + start, f"{name}, line {number}")
        text, offset, number = text[rest:], offset + rest, number + text.count("\n", counted, rest)

    for line in lines:
        text += line
        if line.isspace() or len(text) > 2 * _LONGEST_SENTENCE:
            yield from drain(final=line.isspace())
    yield from drain(final=True)


def _sentence_spans(text: str) -> list[tuple[int, int]]:
    text = text.translate(_STRAIGHT)
    spans: list[tuple[int, int]] = []
    for start, end in _PUNKT.span_tokenize(text):
        if spans and text[spans[-1][1] - 1] in "\"')]" and text[start].islower():  # "Stop!" she said.
            start = spans.pop()[0]
        if start < end:
            spans.append((start, end))
    return spans


def _tokenise(text: str, offset: int, where: str) -> Sentence | UserError:
    """NLTK decides where the words are; their characters are the user's own."""
    if len(text) > _LONGEST_SENTENCE:
        return UserError(f"{where}: a sentence of over {_LONGEST_SENTENCE:,} characters; split it")
    straight = text.translate(_STRAIGHT)
    spans = []
    end = 0
    for token in _TREEBANK.tokenize(straight.replace("…", " … ")):
        if token in ("``", "''") and (quote := _DOUBLE_QUOTE.search(straight, end)):
            start, end = quote.span()
        else:
            start = straight.index(token, end)
            end = start + len(token)
        spans.append((start, end))
    return Sentence(
        tuple(text[start:end] for start, end in spans),
        where=where,
        offsets=tuple((offset + start, offset + end) for start, end in spans),
    )
