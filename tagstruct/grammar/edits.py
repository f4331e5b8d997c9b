"""Edits: the rules that turn a word into its lemma."""

from collections.abc import Collection
from typing import NamedTuple

_DOTLESS = 0.05


class Edit(NamedTuple):
    """Replace a word's start and its end, and keep the stem between them.

    From `gesagt` to `sagen` it is `ge` to nothing and `t` to `en`, and so it takes `gefragt` to `fragen`.
    Edits are about words in lower case, and one of `Alphabet.casings` then gives the lemma its capitals.
    """

    old_start: str
    new_start: str
    old_end: str
    new_end: str

    @classmethod
    def between(cls, word: str, lemma: str) -> "Edit":
        """The stem is the longest stretch that the two share, or the first of several."""
        for length in range(min(len(word), len(lemma)), 0, -1):
            for i in range(len(word) - length + 1):
                if (j := lemma.find(word[i : i + length])) >= 0:
                    return cls(word[:i], lemma[:j], word[i + length :], lemma[j + length :])
        return cls("", "", word, lemma)

    def fits(self, word: str) -> bool:
        leaves_a_stem = len(word) > len(self.old_start) + len(self.old_end)
        return leaves_a_stem and word.startswith(self.old_start) and word.endswith(self.old_end)

    def apply(self, word: str) -> str:
        """The stem keeps any capitals that it has."""
        return self.new_start + word[len(self.old_start) : len(word) - len(self.old_end)] + self.new_end


def lower(word: str) -> str:
    """In lower case, with every letter in its place: Python's own makes two characters of `İ`."""
    return word.replace("İ", "i").lower()


class Alphabet(NamedTuple):
    """How a treebank's letters change case. Where it has a dotless `ı`, that is the small letter of `I`."""

    has_dotless_i: bool = False

    @classmethod
    def of(cls, lemmas: Collection[str]) -> "Alphabet":
        """A few Turkish names among other words do not count."""
        return cls(sum("ı" in lemma for lemma in lemmas) > _DOTLESS * sum("i" in lemma for lemma in lemmas))

    def lower(self, word: str) -> str:
        return (word.replace("I", "ı") if self.has_dotless_i else word).replace("İ", "i").lower()

    def upper(self, word: str) -> str:
        return (word.replace("i", "İ") if self.has_dotless_i else word).upper()

    def casings(self, word: str) -> tuple[str, str, str, str]:
        """The ways to case a lemma: in lower case, as the word had it, capitalised, and in capitals."""
        if word.isascii() and not self.has_dotless_i:
            return word.lower(), word, word.capitalize(), word.upper()
        return self.lower(word), word, self.upper(word[:1]) + self.lower(word[1:]), self.upper(word)
