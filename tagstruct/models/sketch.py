"""What a model keeps of the sentences that it has learned, so that they are never scored as new ones.

It is a Bloom filter with one hash, and so small that a quarter of all sentences seem to be in it. So it
cannot confirm any one sentence, but of many it shows the share that was learned.
"""

import base64
import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from tagstruct.text.characters import plain
from tagstruct.treebank import Sentence
from tagstruct.treebank.spelling import canonical_words

_FULLNESS = 0.25
_NO_LETTER = regex.compile(r"[\W_]+")


def letters_of(words: Iterable[str]) -> str:
    """What is the same however a sentence was split into words, typeset or capitalised."""
    text = plain("".join(canonical_words(words))).casefold()
    return _NO_LETTER.sub("", text) or text


@dataclass(frozen=True)
class Sketch:
    """`size` bits, in base 64."""

    size: int
    bits: str

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> "Sketch":
        distinct = {letters_of(sentence.words) for sentence in sentences}
        size = math.ceil(max(1, len(distinct)) / -math.log(1 - _FULLNESS))
        is_set = np.zeros(size, bool)
        is_set[_places(distinct, size)] = True
        return cls(size, base64.b64encode(np.packbits(is_set).tobytes()).decode())

    def look_up(self, distinct: Iterable[str]) -> tuple[np.ndarray, float]:
        """Whether each of these `letters_of` seems to be in it; and how often one that is not would."""
        is_set = np.unpackbits(np.frombuffer(base64.b64decode(self.bits), np.uint8))[: self.size] > 0
        return is_set[_places(distinct, len(is_set))], float(is_set.mean())


def _places(distinct: Iterable[str], size: int) -> list[int]:
    """Every sketch puts a sentence at the same share of its length, so that several say no more than one."""
    digests = (hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in distinct)
    return [int.from_bytes(digest) * size >> 64 for digest in digests]
