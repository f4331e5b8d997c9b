"""Unannotated input: lines of tokens, and raw text, which a tokeniser splits."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

from tagstruct.errors import UserError
from tagstruct.treebank.sentence import MAX_WORDS, Entry, Sentence, Surface, Token
from tagstruct.treebank.tokeniser import Tokeniser

_TOKEN = re.compile(r"\S+", re.ASCII)
_LINE_END = re.compile(r"\r\n?|\n")
_LONGEST_SENTENCE = 40 * MAX_WORDS  # characters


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


def read_raw_lines(lines: Iterable[str], name: str, wanted: range, tokeniser: Tokeniser) -> Iterator[Entry]:
    """Raw text with one sentence a line."""
    offset, after_blank = 0, True
    for number, line in enumerate(lines, 1):
        if number in wanted:
            where = f"{name}, line {number}"
            if len(line) > _LONGEST_SENTENCE:
                yield number, _too_long(where)
            else:
                yield number, _sentence(line, tokeniser.tokens(line), offset, where, after_blank)
        offset, after_blank = offset + len(line), line.isspace()


def read_raw_text(lines: Iterable[str], name: str, wanted: range, tokeniser: Tokeniser) -> Iterator[Entry]:
    """Running text, in which a sentence may cross a line end but not a blank line."""
    text, offset, number = "", 0, 1  # what is not yet split, and where it starts
    starts_paragraph = True

    def drain(final: bool, last_line: int) -> Iterator[Entry]:
        nonlocal text, offset, number, starts_paragraph
        is_unwanted = final and (last_line < wanted.start or number >= wanted.stop)
        sentences = [] if is_unwanted or not text.strip() else tokeniser.sentences(text)
        # The last sentence may go on in the next line, unless it is too long already.
        held = sentences and not final and len(text) - sentences[-1][0].start <= _LONGEST_SENTENCE
        rest = sentences.pop()[0].start if held else len(text)
        counted = 0
        for tokens in sentences:
            start, end = tokens[0].start, tokens[-1].end
            number, counted = number + len(_LINE_END.findall(text, counted, start)), start
            where = f"{name}, line {number}"
            if number in wanted and end - start > _LONGEST_SENTENCE:
                yield number, _too_long(where)
            elif number in wanted:
                yield number, _sentence(text, tokens, offset, where, starts_paragraph)
            starts_paragraph = False
        number += len(_LINE_END.findall(text, counted, rest))
        text, offset, starts_paragraph = text[rest:], offset + rest, starts_paragraph or final

    last_line = 0
    for last_line, line in enumerate(lines, 1):
        text += line
        if line.isspace() or len(text) > 2 * _LONGEST_SENTENCE:
            yield from drain(line.isspace(), last_line)
    yield from drain(True, last_line)


def _too_long(where: str) -> UserError:
    return UserError(f"{where}: a sentence of over {_LONGEST_SENTENCE:,} characters; split it")


def _sentence(
    text: str, tokens: Sequence[Token], offset: int, where: str, starts_paragraph: bool
) -> Sentence:
    """The sentence of these tokens in a text, which itself starts at `offset` in its file."""
    if not tokens:
        return Sentence((), where=where, offsets=())
    start, end = tokens[0].start, tokens[-1].end
    space_after = end == len(text) or text[end].isspace()
    own_tokens = tuple([token.moved(-start) for token in tokens])
    return Sentence(
        tuple([word for token in tokens for word in token.words]),
        where=where,
        offsets=tuple([(offset + i, offset + j) for token in tokens for i, j in _word_spans(text, token)]),
        surface=Surface(text[start:end], own_tokens, starts_paragraph, space_after),
    )


def _word_spans(text: str, token: Token) -> Iterable[tuple[int, int]]:
    """Words that spell their token, as `do` and `n't` do, each have their part. Others have all of it."""
    if len(token.words) > 1 and "".join(token.words) == text[token.start : token.end]:
        return pairwise(accumulate(map(len, token.words), initial=token.start))
    return [(token.start, token.end)] * len(token.words)
