"""Pseudo-rehearsal (Robins 1995): a network that goes on learning also repeats its own earlier answers.

A model holds no text, so the sentences are made up, from the words of its lexicon. They need not make sense:
what matters is that the new network reads all those words as the earlier one did.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from tagstruct.features.lexicon import Lexicon
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.training.cache import Cache
from tagstruct.training.transfer.distillation import Teacher, labelled
from tagstruct.treebank.sentence import REHEARSED, Sentence

_MOST_WORDS = 30_000
_LONGEST = 25  # words
_CAPITALS = 0.1
_SAMPLE = 200  # sentences


def rehearsal(pipeline: Pipeline, new: Sequence[Sentence]) -> list[Sentence]:
    """Made-up sentences with the model's analyses, in the terms of the `new` ones. None, if it reads tags."""
    lexicon = pipeline.spec.lexicon
    if lexicon.given or lexicon.inputs:
        return []
    teacher = Teacher(pipeline, "the source model", None, Cache(), with_vectors=new[0]._vectors is None)

    def analysed(text: Iterable[Sentence]) -> list[Sentence]:
        return [labelled(s, layers) if layers else s for s, layers in teacher.analyse(list(text))]

    rehearsed = [s for s in analysed(_made_up(lexicon, random.Random(0))) if s.heads or s.tree or s.columns]
    sample = [sentence for sentence in new if not sentence.is_partial][:_SAMPLE]
    guessed = analysed(Sentence(sentence.words) for sentence in sample)
    for column in "relations", "tags", "fine_tags":
        if names := _new_names(column, guessed, sample, rehearsed):
            rehearsed = [_renamed(sentence, column, names) for sentence in rehearsed]
    return rehearsed


def _new_names(
    column: str, guessed: Sequence[Sentence], gold: Sequence[Sentence], rehearsed: Sequence[Sentence]
) -> dict[str, str]:
    """The labels that the new sentences mostly replace with one that the model never gives."""
    known = {label for sentence in (*guessed, *rehearsed) for label in getattr(sentence, column) or ()}
    rights: dict[str, Counter[str]] = defaultdict(Counter)
    for guess, sentence in zip(guessed, gold, strict=True):
        for label, right in zip(getattr(guess, column) or (), getattr(sentence, column) or (), strict=False):
            rights[label][right] += 1
    return {
        label: right
        for label, counts in rights.items()
        for right, times in counts.items()
        if right not in known and times > max(1, counts.total() / 2)
    }


def _renamed(sentence: Sentence, column: str, names: Mapping[str, str]) -> Sentence:
    labels: Any = tuple(names.get(label, label) for label in getattr(sentence, column))
    return replace(sentence, **{column: labels})


def _made_up(lexicon: Lexicon, rng: random.Random) -> Iterator[Sentence]:
    vocabulary, totals = list(lexicon.counts), list(accumulate(lexicon.counts.values()))
    left = min(_MOST_WORDS, sum(lexicon.counts.values()))
    while left > 0:
        words = rng.choices(vocabulary, cum_weights=totals, k=rng.randint(1, _LONGEST))
        words = [w.capitalize() if not i or rng.random() < _CAPITALS else w for i, w in enumerate(words)]
        yield Sentence(tuple(words), _corpus=REHEARSED)
        left -= len(words)
