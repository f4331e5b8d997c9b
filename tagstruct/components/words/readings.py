"""A word's *reading* is its part of speech, its fine tag and its features at once.

Choosing them together keeps them consistent, and every set of features is one that the treebank has.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from torch import Tensor

from tagstruct.features.inflection import in_order
from tagstruct.features.listed import bonuses, listed_symbols, readings_listed
from tagstruct.pipeline import Column
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import Candidates
from tagstruct.pipeline.component import Setup
from tagstruct.pipeline.given import filled_in, given_column
from tagstruct.pipeline.inventory import ROOT_TAG
from tagstruct.runtime.memo import Memo
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import UNKNOWN

CONTRADICTION = -1e3
"""The score for going against a column that is to be kept."""


class Reading(NamedTuple):
    tag: str
    fine_tag: str
    features: str


class _Features(Column):
    def gold(self, sentence: Sentence) -> Sequence[str]:
        return list(map(in_order, sentence.morphology or ()))


class Readings(list[Reading]):
    """A treebank's readings, after the root's.

    Attributes:
        layers: The fine tags and the features, as far as any reading has them.
    """

    def __init__(self, setup: Setup, readings: Sequence[Sequence[str]]) -> None:
        root_tag, self._lexicon = setup.inventory.tags[ROOT_TAG], setup.lexicon
        super().__init__([Reading(root_tag, UNKNOWN, UNKNOWN), *(Reading(*reading) for reading in readings)])
        self._numbers: dict[tuple[str, ...], int] = {reading: number for number, reading in enumerate(self)}
        _, self._fine_tags, self._features = zip(*self, strict=True)
        self._listed = Memo[str, list[int]](self._numbers_listed)
        self._matching = Memo[tuple[str | None, ...], list[int]](self._numbers_matching)
        self._has_fine_tags = set(self._fine_tags) != {UNKNOWN}
        self.layers = [Column("fine_tags", "fine_tag_accuracy")] * self._has_fine_tags
        self.layers += [_Features("morphology", "feature_accuracy")] * (set(self._features) != {UNKNOWN})

    def gold(self, batch: Batch) -> list[int]:
        """Each token's."""
        numbers: list[int] = []
        for sentence in batch.sentences:
            numbers += 0, *map(self._numbers.__getitem__, _readings(sentence, self._has_fine_tags))
        return numbers

    def columns(self, batch: Batch, chosen: Sequence[int]) -> dict[str, list[tuple[str, ...]]]:
        """Each sentence's fine tags and features: those of its tokens' readings, or any that are kept."""
        texts = {"fine_tags": self._fine_tags, "morphology": self._features}
        return {name: filled_in(batch, name, batch.named(texts[name], chosen)) for name in texts}

    def bonuses(self, batch: Batch, options: Candidates, is_network: bool) -> Tensor:
        """For the options that a word list has."""
        return bonuses(self.listed(batch), options.token, options.value, is_network)

    def listed(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Each token with each reading that a word list has for it."""
        return listed_symbols(map(self._lexicon.spell, batch.sentences), self._listed.__getitem__)

    def _numbers_listed(self, form: str) -> list[int]:
        listed = filter(any, readings_listed(self._lexicon.listed, form))
        return list({number for cells in listed for number in self._matching[tuple(cells)]})

    def _numbers_matching(self, *cells: str | None) -> list[int]:
        return [
            number
            for number, reading in enumerate(self)
            if all(cell in (None, value) for cell, value in zip(cells, reading, strict=True))
        ]

    def penalties(self, batch: Batch, options: Candidates) -> Tensor:
        """For each option, a `CONTRADICTION` for each of the sentence's own columns that it goes against."""
        fine_tags = [cell for column in given_column(batch, "fine_tags") for cell in (None, *column)]
        features = [
            cell and in_order(cell)
            for column in given_column(batch, "morphology")
            for cell in (None, *column)
        ]
        counts = [
            (fine_tags[token] not in (None, self._fine_tags[number]))
            + (features[token] not in (None, self._features[number]))
            for token, number in zip(options.token.tolist(), options.value.tolist(), strict=True)
        ]
        return CONTRADICTION * options.token.new_tensor(counts)


def readings_of(sentences: Sequence[Sentence]) -> list[list[str]]:
    """The most frequent first. Where a treebank has a single column of tags, there are no fine tags."""
    has_fine_tags = any(s.fine_tags and s.fine_tags != s.tags for s in sentences)
    counts = Counter(reading for s in sentences for reading in _readings(s, has_fine_tags))
    return [list(reading) for reading, _ in counts.most_common()]


def _readings(sentence: Sentence, with_fine_tags: bool) -> Iterator[tuple[str, str, str]]:
    empty = (UNKNOWN,) * len(sentence.words)
    fine_tags = sentence.fine_tags if with_fine_tags else None
    return zip(
        sentence.tags or empty, fine_tags or empty, map(in_order, sentence.morphology or empty), strict=True
    )
