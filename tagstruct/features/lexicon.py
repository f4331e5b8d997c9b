"""The attributes that a word has before it is tagged."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np
import torch

from tagstruct.features.hashing import hash_text
from tagstruct.features.parts import Tokens
from tagstruct.treebank import canonical_words

_DIGITS = str.maketrans("123456789", "0" * 9)
_REPEATS = re.compile(r"(.)\1+")
_CACHED_WORDS = 200_000

ATTRIBUTES = (
    *("form", "word", "shape", "case", "common", "frequent", "usual"),
    *(f"prefix{n}" for n in range(1, 5)),
    *(f"suffix{n}" for n in range(1, 6)),
)


def _normal(form: str) -> str:
    return form.lower().translate(_DIGITS)


class Lexicon:
    """What the training text says about words.

    `form` is the word as written, and `word` is in lower case with every digit 0. `common` and `frequent`
    are `word` if it is at least that common, and otherwise its shape and ending, and nothing, respectively.
    """

    def __init__(self, counts: Mapping[str, int], usual: Mapping[str, str], common: int, frequent: int) -> None:
        self.counts, self.usual, self.common, self.frequent = counts, usual, common, frequent
        self._row = lru_cache(_CACHED_WORDS)(self._hashes)
        self._root = np.full(len(ATTRIBUTES), hash_text("(root)"), np.int32).tobytes()

    @classmethod
    def collect(cls, sentences: Iterable[tuple[Sequence[str], Sequence[str]]], common: int, frequent: int) -> "Lexicon":
        tags: dict[str, Counter[str]] = {}
        for words, own in sentences:
            for form, tag in zip(canonical_words(words), own, strict=True):
                tags.setdefault(_normal(form), Counter())[tag] += 1
        counts = {word: n.total() for word, n in tags.items() if n.total() >= min(common, frequent)}
        usual = {w: " ".join(sorted(t for t, k in tags[w].items() if k >= 0.1 * n)) for w, n in counts.items()}
        return cls(counts, usual, common, frequent)

    def to_dict(self) -> dict:
        return {"counts": self.counts, "usual": self.usual, "common": self.common, "frequent": self.frequent}

    def tokens(self, sentences: Sequence[Sequence[str]], device: torch.device) -> Tokens:
        rows = []
        for words in sentences:
            rows.append(self._root)
            rows += map(self._row, canonical_words(words))
        table = np.frombuffer(b"".join(rows), np.int32).reshape(-1, len(ATTRIBUTES)).T.copy()
        lengths = torch.tensor(list(map(len, sentences)), device=device)
        return Tokens.of(lengths, dict(zip(ATTRIBUTES, torch.from_numpy(table).to(device), strict=True)))

    def _hashes(self, form: str) -> bytes:
        return np.array(list(map(hash_text, self.attributes(form))), np.int32).tobytes()

    def attributes(self, form: str) -> list[str]:
        """The text of each of `ATTRIBUTES`."""
        word = _normal(form)
        letters = ("A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in form)
        shape, count = _REPEATS.sub(r"\1", "".join(letters)), self.counts.get(word, 0)
        common = word if count >= self.common else f"{shape[:4]} {word[-2:]}"
        frequent = word if count >= self.frequent else ""
        usual = self.usual.get(word, f"{shape[:4]} {word[-2:]}")
        affixes = [word[:n] for n in range(1, 5)] + [word[-n:] for n in range(1, 6)]
        return [form, word, shape, shape[:1], common, frequent, usual, *affixes]
