"""Keeping the treebank's own sentences out of a student's text, or it would be scored on what it has seen.

The text has been through another tokeniser, which may part words and sentences elsewhere. So two sentences
are compared by their letters alone, and count as one if they agree wherever they overlap.
"""

import logging
from collections.abc import Iterable, Iterator

from tagstruct.models.sketch import letters_of
from tagstruct.treebank import Sentence
from tagstruct.treebank.corpora import Splits
from tagstruct.treebank.surface import surface_of

log = logging.getLogger(__name__)

_BLOCK = 12  # letters


def unseen(text: Iterable[Sentence], splits: Splits, sort: str = "unlabelled") -> Iterator[Sentence]:
    treebank, repeated = _Index([*splits.train, *splits.dev, *(splits.test or [])]), 0
    for sentence in text:
        if sentence.words and any(map(treebank.has, _spellings(sentence))):
            repeated += 1
        elif sentence.words:
            yield sentence
    if repeated:
        log.info("left out %d %s sentence(s) that the treebank has too", repeated, sort)


def _spellings(sentence: Sentence) -> set[str]:
    """As it was written, and as its words spell it: `du`, and `de le`."""
    return {letters_of(surface_of(sentence).text.split()), letters_of(sentence.words)}


class _Index:
    """Each sentence is cut into blocks of letters, and filed under each of them."""

    def __init__(self, sentences: Iterable[Sentence]) -> None:
        self.whole = {letters for sentence in sentences for letters in _spellings(sentence)}
        self.places: dict[str, list[tuple[str, int]]] = {}
        for letters in self.whole:
            last = len(letters) - _BLOCK
            for place in (*range(0, last, _BLOCK), last) if last >= 0 else ():
                self.places.setdefault(letters[place : place + _BLOCK], []).append((letters, place))

    def has(self, letters: str) -> bool:
        return letters in self.whole or any(
            _overlap(letters, learned, start - place)
            for start in range(len(letters) - _BLOCK + 1)
            for learned, place in self.places.get(letters[start : start + _BLOCK], ())
        )


def _overlap(first: str, second: str, shift: int) -> bool:
    """Whether they agree, over at least half of the shorter, when the second starts `shift` letters later."""
    rest, other = (first[shift:], second) if shift >= 0 else (second[-shift:], first)
    shared = min(len(rest), len(other))
    return rest[:shared] == other[:shared] and 2 * shared >= min(len(first), len(second))
