"""Where a long line is cut, to be parsed in pieces."""

import re
from collections.abc import Sequence
from itertools import pairwise

from tagstruct.treebank import Sentence
from tagstruct.treebank.spelling import normal_words

WHOLE_WORDS = 400
"""The longest sentence that a chart takes."""
LONG_WORDS = 80
"""A longer line that has full stops inside it is taken for a paragraph."""

_PIECE_WORDS = 40
_FULL_STOP = re.compile("[.!?。！？؟।]+")
_CLOSING = frozenset(["''", "'", ")", "]", "」", "』"])
_PAUSES = ";；", ":：", ",，、"  # From the best place to cut to the worst.


def cut(sentence: Sentence) -> list[Sentence]:
    """The sentence itself, no piece if it has no words, or the sentences of a paragraph."""
    if len(sentence.words) <= LONG_WORDS:
        return [sentence] if sentence.words else []
    pieces = _split_at(sentence, _sentence_ends(normal_words(sentence)))
    return [
        short for piece in pieces for short in (chop(piece) if len(piece.words) > WHOLE_WORDS else [piece])
    ]


def chop(sentence: Sentence) -> list[Sentence]:
    """Short pieces, which end at a pause where they can."""
    words, ends = normal_words(sentence), [0]
    while (limit := ends[-1] + _PIECE_WORDS) < len(words):
        places = range(limit, limit - _PIECE_WORDS // 2, -1)
        pauses = (end for marks in _PAUSES for end in places if words[end - 1] in marks)
        ends.append(next(pauses, limit))
    return _split_at(sentence, ends[1:])


def _sentence_ends(words: Sequence[str]) -> list[int]:
    """The places after a full stop and the quotes and brackets that close with it, short of the end."""
    ends, stopped, closing_of = [0], False, _closing_brackets(words)
    aside_end = 0  # A full stop in brackets that opened in the middle of a sentence does not end that.
    for place, word in enumerate(words):
        is_stop = place > aside_end and word != "..." and bool(_FULL_STOP.fullmatch(word))
        if stopped and not is_stop and word not in _CLOSING:
            if word[0].isalnum() or word in ("``", "`", "(", "[", "「"):
                ends.append(place)
            stopped = False
        stopped = stopped or is_stop
        if place in closing_of and place > ends[-1]:
            aside_end = max(aside_end, closing_of[place])
    return ends[1:]


def _closing_brackets(words: Sequence[str]) -> dict[int, int]:
    """The place where each opening bracket closes, unless that is so far on that it may be another's."""
    closing_of, still_open = {}, []
    for place, word in enumerate(words):
        if word == "(":
            still_open.append(place)
        elif word == ")" and still_open and place - (start := still_open.pop()) <= LONG_WORDS:
            closing_of[start] = place
    return closing_of


def _split_at(sentence: Sentence, ends: Sequence[int]) -> list[Sentence]:
    if not ends:
        return [sentence]
    names = "words", "tags", "fine_tags", "lemmas", "morphology", "offsets"
    columns = {name: column for name in names if (column := getattr(sentence, name))}
    inputs = sentence.columns or {}
    return [
        Sentence(
            **{name: column[start:end] for name, column in columns.items()},
            columns={name: column[start:end] for name, column in inputs.items()},
        )
        for start, end in pairwise([0, *ends, len(sentence.words)])
    ]
