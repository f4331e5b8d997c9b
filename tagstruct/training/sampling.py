"""Which sentences each component learns from: those with trees, those with only tags, or a list's entries."""

import random
from collections.abc import Sequence
from itertools import groupby

from tagstruct.pipeline import Component
from tagstruct.pipeline.batch import ANALYSES
from tagstruct.pipeline.pipeline import ComponentSpec
from tagstruct.treebank import Sentence

_OF_TREES = frozenset({"spines", "arcs", "labels", ANALYSES})
_MOST_ENTRIES = 20_000  # All of a list is looked up, and so many of its entries are also examples.


def reads_lists(component: type[Component]) -> bool:
    return component.reads is not Component.reads


def learns_from(component: ComponentSpec, sentence: Sentence) -> bool:
    if sentence._is_entry:
        return component.type.reads(sentence)
    needs_a_tree = sentence._has_only_tags and not sentence.tree and component.type.gives & _OF_TREES
    return not needs_a_tree and component.learns_from(sentence)


def visits_of(
    components: Sequence[ComponentSpec], sentences: Sequence[Sentence], visits: Sequence[int], is_linear: bool
) -> list[int]:
    """How often a pass of this group visits each sentence. A network learns nothing from words alone."""
    entries = [
        number
        for number, sentence in enumerate(sentences)
        if sentence._is_entry and is_linear and all(learns_from(spec, sentence) for spec in components)
    ]
    examples = set(random.Random(0).sample(entries, min(len(entries), _MOST_ENTRIES)))
    return [
        times * (number in examples if s._is_entry else any(learns_from(spec, s) for spec in components))
        for number, (s, times) in enumerate(zip(sentences, visits, strict=True))
    ]


def stretches(sentences: Sequence[Sentence], count: int) -> list[list[int]]:
    """The sentences of so many folds. Each has a stretch of each sort, so that none has all the trees."""

    def sort(number: int) -> tuple[bool, bool]:
        return sentences[number]._has_only_tags, sentences[number]._is_entry

    sorts = [list(numbers) for _, numbers in groupby(sorted(range(len(sentences)), key=sort), sort)]
    count = min(count, len(sorts[0]))
    return [
        sorted(
            n
            for numbers in sorts
            for n in numbers[len(numbers) * k // count : len(numbers) * (k + 1) // count]
        )
        for k in range(count)
    ]
