"""Where sentences end in text that has no punctuation, such as a transcript of speech."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import regex

_MARK = regex.compile(r"\p{Terminal_Punctuation}+")
_LONGEST_LINE, _LONGEST_CLAUSE = 40, 100  # In writing: a sentence with no mark, and a run between two.
_LONGEST, _SHORTEST = 30, 3
_LIKELY = -1.0  # An end is seldom more likely than not, so one that scores above this is taken.


def unpunctuated(forms: Sequence[str], first: int, end: int) -> Iterator[range]:
    """The long stretches with no mark, among the tokens `[first, end)` that were taken for a sentence."""
    if end - first > _LONGEST_LINE:
        marks = [row for row in range(first, end) if not forms[row].isalnum() and _MARK.fullmatch(forms[row])]
        for before, after in pairwise([first - 1, *marks, end]):
            if after - before - 1 > _LONGEST_CLAUSE or not marks:
                yield range(before + 1, after)


def likeliest_ends(scores: np.ndarray) -> Iterator[int]:
    """The tokens of a stretch that end its sentences. It is cut at its best place, and so on in each half."""
    pieces = [(0, len(scores))]
    while pieces:
        first, end = pieces.pop()
        if end - first >= 2 * _SHORTEST:
            best = first + _SHORTEST - 1 + int(scores[first + _SHORTEST - 1 : end - _SHORTEST].argmax())
            if scores[best] > _LIKELY or end - first > _LONGEST:
                pieces += (first, best + 1), (best + 1, end)
                yield best
