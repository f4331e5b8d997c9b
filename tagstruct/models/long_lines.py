"""Long lines are parsed in pieces, and the analyses joined."""

import re
from collections.abc import Sequence
from dataclasses import fields
from itertools import accumulate, pairwise
from typing import Any

from tagstruct.grammar.derivation import Derivation, Kind
from tagstruct.pipeline.analysis import Analysis
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import TOP
from tagstruct.treebank.spelling import normal_words

WHOLE_WORDS = 400
"""The longest sentence that a chart takes."""
LONG_WORDS = 80
"""A longer line that has full stops inside it is taken for a paragraph."""

_PIECE_WORDS = 40
_FULL_STOP = re.compile("[.!?。！？؟।]+")
_CLOSING = frozenset(["''", "'", ")", "]", "」", "』"])
_PAUSES = ";；", ":：", ",，、"  # From the best place to cut to the worst.
_OF_A_JOINING_ARC = {"relations": "dep", "probabilities": 0.0, "relation_probabilities": 0.0}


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


def join(pieces: Sequence[Analysis]) -> Analysis:
    """One analysis, in which the later pieces hang from the first one's root, at a new level `TOP`."""

    def in_a_row(name: str, owners: Sequence[object] = pieces) -> list[Any]:
        return [value for owner in owners for value in getattr(owner, name) or ()]

    derivations = [piece.derivation for piece in pieces]
    words = {field.name: in_a_row(field.name, derivations) for field in fields(Derivation)}
    arcs = {name: values for name in _OF_A_JOINING_ARC if (values := in_a_row(name))}
    starts = list(accumulate((len(derivation.words) for derivation in derivations[:-1]), initial=0))
    heads = [head and head + start for d, start in zip(derivations, starts, strict=True) for head in d.heads]
    root, *later_roots = (m for m, head in enumerate(heads) if head == 0)
    words["heads"], top = heads, len(words["spines"][root])
    words["spines"][root] += (TOP,)
    for m in later_roots:
        heads[m], words["levels"][m], words["kinds"][m] = root + 1, top, Kind.SISTER
        for name, column in arcs.items():
            column[m] = _OF_A_JOINING_ARC[name]
    of_phrases = {
        (label, start + first, start + end): probability
        for piece, start in zip(pieces, starts, strict=True)
        for (label, first, end), probability in (piece.phrase_probabilities or {}).items()
    }
    known = [piece.log_probability for piece in pieces if piece.log_probability is not None]
    return Analysis(
        Derivation(**{name: tuple(column) for name, column in words.items()}),
        log_probability=sum(known) if len(known) == len(pieces) else None,
        fallback=True,
        phrase_probabilities=of_phrases or None,
        **{name: tuple(column) for name, column in arcs.items()},  # type: ignore[arg-type]
    )
