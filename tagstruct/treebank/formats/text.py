"""Unannotated input: lines of tokens, and raw text, which a tokeniser splits."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from tagstruct.errors import UserError
from tagstruct.text.characters import has_space
from tagstruct.text.tokeniser import Tokeniser
from tagstruct.text.tokens import Surface, Token, moved
from tagstruct.treebank.arrivals import Arrivals, pauses
from tagstruct.treebank.sentence import ALL_LINES, MAX_WORDS, Entry, Sentence

_TOKEN = re.compile(r"\S+", re.ASCII)
_LINE_END = re.compile(r"\r\n?|\n")
_LONGEST_SENTENCE = 40 * MAX_WORDS  # characters
_BATCH_CHARACTERS = 40_000
_LONGEST_PASSAGE = 70_000  # characters
_LOOK_AHEAD = 100  # A sentence's end is settled when so many characters have followed it.


def read_tokens(lines: Iterable[str], name: str, wanted: range) -> Iterator[Entry]:
    """One tokenised sentence a line."""
    after_blank = True
    for number, line in enumerate(lines, 1):
        if number in wanted:
            words = split_at_spaces(line)
            starts = accumulate((len(word) + 1 for word in words), initial=0)
            tokens = (Token(i, i + len(word), (word,)) for i, word in zip(starts, words, strict=False))
            # A line over the limit is about to be refused.
            surface = (
                Surface(" ".join(words), tuple(tokens), after_blank) if len(words) <= MAX_WORDS else None
            )
            yield number, Sentence(words, where=f"{name}, line {number}", surface=surface)
        after_blank = line.isspace()


def split_at_spaces(line: str) -> tuple[str, ...]:
    """Only ASCII white space counts: a no-break space is part of its word."""
    return () if line.isspace() else tuple(_TOKEN.findall(line))


class Passage(NamedTuple):
    """A paragraph or a line of raw text, or as much of a very long paragraph as is split at one time."""

    text: str
    name: str
    document: int
    offset: int
    line: int
    starts_paragraph: bool
    is_finished: bool = True


def read_raw_lines(
    lines: Iterable[str], name: str, wanted: range, tokeniser: Tokeniser, live: bool
) -> Iterator[Entry]:
    """Raw text with one sentence a line."""

    def each_line() -> Iterator[Passage]:
        offset, after_blank = 0, True
        for number, line in enumerate(lines, 1):
            if number in wanted:
                yield Passage(line, name, 0, offset, number, after_blank)
            offset, after_blank = offset + len(line), line.isspace()

    for batch in _batches(Arrivals(each_line()) if live else each_line()):
        texts = [passage.text if len(passage.text) <= _LONGEST_SENTENCE else "" for passage in batch]
        for passage, tokens in zip(batch, tokeniser.tokens(texts), strict=True):
            where = f"{name}, line {passage.line}"
            is_too_long = len(passage.text) > _LONGEST_SENTENCE
            yield passage.line, _too_long(where) if is_too_long else _sentence(passage, tokens, where)


def read_raw_text(
    lines: Iterable[str], name: str, wanted: range, tokeniser: Tokeniser, live: bool
) -> Iterator[Entry]:
    """Running text, in which a sentence may cross a line end but not a blank line."""
    paragraphs = passages(lines, name, wanted=wanted)
    found = split_passages(Arrivals(paragraphs) if live else paragraphs, tokeniser)
    return ((line, item) for _, (line, item) in found if line in wanted)


def passages(
    lines: Iterable[str], name: str, document: int = 0, wanted: range = ALL_LINES
) -> Iterator[Passage]:
    """The paragraphs of running text, less some that have no `wanted` line."""
    held: list[str] = []
    size, offset, first_line, starts_paragraph = 0, 0, 1, True
    for number, line in enumerate(chain(lines, ["\n"]), 1):
        is_blank = line.isspace()
        for part, ends_the_line in [(line, True)] if is_blank else _parts(line):
            held.append(part)
            size += len(part)
            if is_blank or size >= _LONGEST_PASSAGE:
                is_whole = starts_paragraph and is_blank
                if not is_whole or (number >= wanted.start and first_line < wanted.stop):
                    text = "".join(held)
                    yield Passage(text, name, document, offset, first_line, starts_paragraph, is_blank)
                held, size, offset, first_line = [], 0, offset + size, number + ends_the_line
                starts_paragraph = is_blank


def _parts(line: str) -> Iterator[tuple[str, bool]]:
    """A long line is split a part at a time, so that a sentence over the limit is refused early."""
    starts = range(0, max(1, len(line) - 2), _LONGEST_PASSAGE)  # A line end may be two characters.
    for start in starts[:-1]:
        yield line[start : start + _LONGEST_PASSAGE], False
    yield line[starts[-1] :], True


def split_passages(passages: Iterable[Passage], tokeniser: Tokeniser) -> Iterator[tuple[int, Entry]]:
    """Each sentence, after the number of its document."""
    rest = None  # The end of an unfinished passage. Such a one is the last of its batch.
    for batch in _batches(passages):
        if rest:
            batch[0] = rest._replace(text=rest.text + batch[0].text, is_finished=batch[0].is_finished)
        rest = None
        for passage, sentences in zip(batch, tokeniser.sentences([p.text for p in batch]), strict=True):
            text, line, counted = passage.text, passage.line, 0
            for tokens in sentences:
                start, end = tokens[0].start, tokens[-1].end
                line, counted = line + len(_LINE_END.findall(text, counted, start)), start
                where = f"{passage.name}, line {line}"
                if end - start > _LONGEST_SENTENCE:
                    yield passage.document, (line, _too_long(where))
                elif passage.is_finished or (tokens is not sentences[-1] and end + _LOOK_AHEAD < len(text)):
                    yield passage.document, (line, _sentence(passage, tokens, where))
                elif len(tokens) > MAX_WORDS:
                    yield passage.document, (line, _too_long(where, f"{MAX_WORDS:,} words"))
                else:  # This sentence may go on in the next passage.
                    rest = passage._replace(text=text[start:], offset=passage.offset + start, line=line)
                    break
                if passage.starts_paragraph:
                    passage = passage._replace(starts_paragraph=False)


def _batches(passages: Iterable[Passage]) -> Iterator[list[Passage]]:
    """If the input has a fault, what came before it is still given."""
    batch, size = [], 0
    try:
        for passage in passages:
            batch.append(passage)
            size += len(passage.text)
            if size >= _BATCH_CHARACTERS or not passage.is_finished or pauses(passages):
                yield batch
                batch, size = [], 0
    except UserError:
        yield from [batch] if batch else []
        raise
    yield from [batch] if batch else []


def _too_long(where: str, limit: str = "") -> UserError:
    return UserError(f"{where}: a sentence of over {limit or f'{_LONGEST_SENTENCE:,} characters'}; split it")


def _sentence(passage: Passage, tokens: Sequence[Token], where: str) -> Sentence:
    if not tokens:
        return Sentence((), where=where, offsets=())
    text, offset = passage.text, passage.offset
    start, end = tokens[0].start, tokens[-1].end
    space_after = end == len(text) or (text[end].isspace() and has_space(text, end, end + 1))
    starts, ends, by_token = zip(*tokens, strict=True)
    words = tuple(chain.from_iterable(by_token))
    if len(words) != len(tokens):
        starts, ends = zip(*chain.from_iterable(token.word_spans(text) for token in tokens), strict=True)
    return Sentence(
        words,
        where=where,
        offsets=tuple([(offset + i, offset + j) for i, j in zip(starts, ends, strict=True)]),
        surface=Surface(text[start:end], tuple(moved(tokens, -start)), passage.starts_paragraph, space_after),
    )
