"""Fragments: the stretches of text that tokens are put together from.

A fragment is a run of letters, a run of digits, an address, or any other character with its accents. So
`U.S.-made` has six, and the tokeniser has five gaps to join or leave. In a script whose words the treebank
writes with no spaces between them, each letter is a fragment.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
import regex

from tagstruct.text.characters import is_unspaced
from tagstruct.text.tokens import Span
from tagstruct.treebank.surface import Paragraph

_UNSPACED = 0.01  # A script is unspaced if a token ends between this share of its adjacent letters.
_CACHED = 20_000

# Addresses are found in the text, and all else in a copy that has a class for each character.
_LETTER, _DIGIT, _MARK, _JOINER, _FLAG, _SPACE, _OTHER, _IN_ADDRESS = "a0mjf x@"
_CLASSES = {
    _JOINER: regex.compile("\u200d"),
    _MARK: regex.compile(r"[\p{M}\p{Emoji_Modifier}\u200c]"),
    _FLAG: regex.compile(r"\p{Regional_Indicator}"),
    _DIGIT: regex.compile(r"\d"),
    _LETTER: regex.compile(r"\p{L}"),
}
_FRAGMENT = re.compile(rb"(a[amj]*|(?:@+|0+|ff|[^ ])(?:m|jx?)*)")


@lru_cache(_CACHED)
def kind(character: str) -> str:
    """A letter's script, such as `LATIN` or `CJK`, and any other character's Unicode category."""
    category = unicodedata.category(character)
    return unicodedata.name(character, category).split()[0] if category[0] == "L" else category


def unspaced_scripts(paragraphs: Iterable[Paragraph]) -> list[str]:
    adjacent: Counter[tuple[str, str]] = Counter()
    parted: Counter[tuple[str, str]] = Counter()
    for text, sentences in paragraphs:
        adjacent.update(pairwise(text))
        ends = (token.end for tokens in sentences for token in tokens if token.end < len(text))
        parted.update((text[end - 1], text[end]) for end in ends)
    excess: dict[str, float] = {}
    for (left, right), count in adjacent.items():
        # Japanese words often end where the script changes, so there any pair of letters counts.
        if left.isalpha() and right.isalpha() and (kind(left) == kind(right) or is_unspaced(left)):
            excess[kind(left)] = excess.get(kind(left), 0) + parted[left, right] - _UNSPACED * count
    return sorted(script for script in excess if excess[script] > 0)


def fragments(text: str, unspaced: frozenset[str], whole: Sequence[Span]) -> np.ndarray:
    """`[fragment, 2]`: their starts and ends. The spans to keep `whole` are the text's addresses."""
    classes = bytearray(text.translate({ord(c): _class(c, unspaced) for c in set(text)}), "ascii")
    for start, end in whole:
        classes[start:end] = _IN_ADDRESS.encode() * (end - start)
    gaps_and_fragments = _FRAGMENT.split(bytes(classes))[:-1]
    return np.fromiter(map(len, gaps_and_fragments), np.int64).cumsum().reshape(-1, 2)


@lru_cache(_CACHED)
def _class(character: str, unspaced: frozenset[str]) -> str:
    if character.isspace():
        return _SPACE
    if kind(character) in unspaced:
        return _OTHER
    return next((name for name, pattern in _CLASSES.items() if pattern.match(character)), _OTHER)
