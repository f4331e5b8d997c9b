"""Pseudo-rehearsal (Robins 1995): a network that goes on learning also repeats its own earlier answers.

A model holds no text, so the sentences are made up, from the words of its lexicon. They need not make sense:
what matters is that the new network reads all those words as the earlier one did.
"""

import random
from collections.abc import Iterator
from itertools import accumulate

from tagstruct.features.lexicon import Lexicon
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.training.cache import Cache
from tagstruct.training.transfer.distillation import Teacher, labelled
from tagstruct.treebank.sentence import REHEARSED, Sentence

_MOST_WORDS = 30_000
_LONGEST = 25  # words
_CAPITALS = 0.1


def rehearsal(pipeline: Pipeline, with_vectors: bool) -> list[Sentence]:
    """Made-up sentences with the model's analyses. There are none if it reads more than words."""
    lexicon = pipeline.spec.lexicon
    teacher = Teacher(pipeline, "the source model", None, Cache(), with_vectors)
    text = [] if lexicon.given or lexicon.inputs else list(_made_up(lexicon, random.Random(0)))
    return [labelled(sentence, layers) for sentence, layers in teacher.analyse(text) if layers]


def _made_up(lexicon: Lexicon, rng: random.Random) -> Iterator[Sentence]:
    vocabulary, totals = list(lexicon.counts), list(accumulate(lexicon.counts.values()))
    left = min(_MOST_WORDS, sum(lexicon.counts.values()))
    while left > 0:
        words = rng.choices(vocabulary, cum_weights=totals, k=rng.randint(1, _LONGEST))
        words = [w.capitalize() if not i or rng.random() < _CAPITALS else w for i, w in enumerate(words)]
        yield Sentence(tuple(words), _corpus=REHEARSED)
        left -= len(words)
