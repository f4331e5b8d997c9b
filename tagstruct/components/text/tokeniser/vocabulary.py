"""What any text shows about the words before and after a full stop, even if no one has annotated it."""

from bisect import bisect
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from tagstruct.components.text.tokeniser.multiword import folded
from tagstruct.treebank import Sentence
from tagstruct.treebank.spelling import normal_words

LONGEST_ABBREVIATION = 6  # letters
_FEWEST, _NEARLY_ALWAYS = 3, 0.8
_AFTER_SPEECH, _OFTEN = 3, 0.1
_FAMILIAR, _FAMILIAR_PAIR = 10, 100  # occurrences of a word, and of one of two letters
_SHORT = 4  # letters
_VOWELS = frozenset("aeiouy")


def abbreviations_in(sentences: Sequence[Sentence]) -> list[str]:
    """Short words that nearly always have a full stop (Kiss and Strunk 2006).

    A sentence's last word has one anyway, so that counts for less, and for less still if the word is long.
    """
    times: Counter[str] = Counter()
    with_a_stop: Counter[str] = Counter()
    evidence: dict[str, float] = {}
    for sentence in sentences:
        for word, following in pairwise([*map(folded, sentence.words), ""]):
            times[stem := word.removesuffix(".")] += 1
            if stem != word or following == ".":
                with_a_stop[stem] += 1
                evidence[stem] = evidence.get(stem, 0) + (_FEWEST / 2 if stem != word else 2 / len(stem))
    return sorted(
        stem
        for stem, count in with_a_stop.items()
        if stem.replace(".", "").isalpha() and len(stem) <= LONGEST_ABBREVIATION
        if evidence[stem] >= _FEWEST and count >= _NEARLY_ALWAYS * times[stem]
    )


def reporting_words(sentences: Sequence[Sentence]) -> list[str]:
    """Those that often come just after quoted speech in the same sentence, as `asked` does."""
    times: Counter[str] = Counter()
    after_speech: Counter[str] = Counter()
    for words in map(normal_words, sentences):
        times.update(words)
        for end, (mark, quote) in enumerate(pairwise(words), 2):
            if quote == "''" and mark in (",", "?", "!"):
                after_speech.update(words[end : end + _AFTER_SPEECH])
    return sorted(
        word
        for word, count in after_speech.items()
        if word.isalpha() and word.islower() and count >= max(2, _OFTEN * times[word])
    )


class Vocabulary:
    def __init__(self, counts: Mapping[str, int], abbreviations: Collection[str], reporting: Collection[str]):
        self.counts, self.abbreviations, self.reporting = (
            counts,
            frozenset(abbreviations),
            frozenset(reporting),
        )
        self._in_order = sorted(counts) if abbreviations else []

    def standing(self, form: str) -> str:
        """The attribute of that name. A token with a full stop of its own has one in its value too."""
        word = folded(form).removesuffix(".")
        standing = self._standing(word)
        if standing in ("clipped", "consonants") and not form[1:].islower():
            standing = "short"
        return standing + "." * form.endswith(".")

    def _standing(self, word: str) -> str:
        if word in self.abbreviations:
            return "abbreviation"
        if word in self.reporting:
            return "reporting"
        if not word.isalpha():
            return "initials" if word.replace(".", "").isalpha() else ""
        count = self.counts.get(word, 0)
        if len(word) == 1 or count >= (_FAMILIAR if len(word) > 2 else _FAMILIAR_PAIR):
            return "letter" if len(word) == 1 else "familiar"
        place = bisect(self._in_order, word)
        starts_a_word = any(longer.startswith(word) for longer in self._in_order[place : place + 1])
        lacks_vowels = word.isascii() and _VOWELS.isdisjoint(word)
        if len(word) > LONGEST_ABBREVIATION or not (starts_a_word or lacks_vowels):
            return "short" if len(word) <= _SHORT else "rare"
        return "consonants" if lacks_vowels else "clipped"
