"""Matching the words of two analyses of one text, which may differ in their tokens and sentences.

With its spaces removed the text is the same in both, so a token is a span of it. Plain words match if their
spans do. The words of a multiword token have no spans of their own, and match by their spelling.
This is the alignment of the CoNLL 2018 shared task (Zeman et al. 2018).
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

import regex

from tagstruct.metrics.alignment import Mismatch
from tagstruct.text.characters import visible
from tagstruct.text.tokens import Span
from tagstruct.treebank import Sentence
from tagstruct.treebank.surface import surface_of

_SPACES = regex.compile(r"\s+")
_SHOWN = 20  # characters


class Word(NamedTuple):
    """A word, with the span of its token."""

    start: int
    end: int
    spelling: str
    in_multiword: bool


@dataclass
class Text:
    """The characters of some sentences without their spaces, and what they were split into."""

    characters: str = ""
    sentences: list[Sentence] = field(default_factory=list)
    sentence_spans: list[Span] = field(default_factory=list)
    token_spans: list[Span] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)

    @classmethod
    def of(cls, sentences: Iterable[Sentence]) -> "Text":
        text, forms, end = cls(sentences=[sentence for sentence in sentences if sentence.words]), [], 0
        for sentence in text.sentences:
            surface, sentence_start = surface_of(sentence), end
            for token in surface.tokens:
                form = _SPACES.sub("", visible(surface.text[token.start : token.end]))
                start, end = end, end + len(form)
                forms.append(form)
                text.token_spans.append((start, end))
                is_multiword = len(token.words) > 1
                spellings = token.words if is_multiword else (form,)
                text.words += [
                    Word(start, end, visible(spelling).lower(), is_multiword) for spelling in spellings
                ]
            text.sentence_spans.append((sentence_start, end))
        text.characters = "".join(forms)
        return text

    def sentence_at(self, character: int) -> int:
        return max(0, bisect_right(self.sentence_spans, character, key=lambda span: span[0]) - 1)

    def quote(self, character: int, name: str) -> str:
        """The text from that character on, with its place, for a message."""
        if character == len(self.characters):
            return f"the end of the {name} text"
        where = self.sentences[self.sentence_at(character)].where or name
        return f"{self.characters[character : character + _SHOWN]!r} ({where})"


def match_words(gold: Text, predicted: Text) -> dict[int, int]:
    """For each predicted word that has one, the number of its gold word."""
    if gold.characters != predicted.characters:
        pairs = zip_longest(gold.characters, predicted.characters)
        same = next(i for i, (a, b) in enumerate(pairs) if a != b)
        raise Mismatch(
            f"{predicted.quote(same, 'predicted')} stands for {gold.quote(same, 'gold')}; "
            "spaces aside, the tokens of both must spell the same text"
        )
    truths, guesses = gold.words, predicted.words
    matches = {}
    g = p = 0
    while g < len(truths) and p < len(guesses):
        truth, guess = truths[g], guesses[p]
        if truth.in_multiword or guess.in_multiword:
            gold_region, predicted_region = _multiword_region(truths, guesses, g, p)
            spellings = (
                [truths[i].spelling for i in gold_region],
                [guesses[j].spelling for j in predicted_region],
            )
            matches.update({predicted_region[j]: gold_region[i] for i, j in _common_subsequence(*spellings)})
            g, p = gold_region.stop, predicted_region.stop
        elif (truth.start, truth.end) == (guess.start, guess.end):
            matches[p] = g
            g, p = g + 1, p + 1
        elif truth.start <= guess.start:
            g += 1
        else:
            p += 1
    return matches


def _multiword_region(truths: list[Word], guesses: list[Word], g: int, p: int) -> tuple[range, range]:
    """The words of each side in the shortest stretch, from these two on, that cuts no multiword token."""
    truth, guess = truths[g], guesses[p]
    opener = truth if truth.in_multiword else guess
    # A plain word that began before the stretch is not in it.
    g += not truth.in_multiword and truth.start < opener.start
    p += not guess.in_multiword and guess.start < opener.start
    first_g, first_p, end = g, p, opener.end

    def is_inside(words: list[Word], i: int) -> bool:
        return i < len(words) and (words[i].start < end if words[i].in_multiword else words[i].end <= end)

    while is_inside(truths, g) or is_inside(guesses, p):
        if p == len(guesses) or (g < len(truths) and truths[g].start <= guesses[p].start):
            word, g = truths[g], g + 1
        else:
            word, p = guesses[p], p + 1
        if word.in_multiword:
            end = max(end, word.end)
    return range(first_g, g), range(first_p, p)


def _common_subsequence(first: Sequence[str], second: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The positions in each of a longest common subsequence."""
    longest = [[0] * (len(second) + 1) for _ in range(len(first) + 1)]  # that of first[i:] and second[j:]
    for i in reversed(range(len(first))):
        for j in reversed(range(len(second))):
            if first[i] == second[j]:
                longest[i][j] = 1 + longest[i + 1][j + 1]
            else:
                longest[i][j] = max(longest[i + 1][j], longest[i][j + 1])
    i = j = 0
    while i < len(first) and j < len(second):
        if first[i] == second[j]:
            yield i, j
            i, j = i + 1, j + 1
        elif longest[i][j] == longest[i + 1][j]:
            i += 1
        else:
            j += 1
