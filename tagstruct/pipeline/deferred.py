"""The phrases of a model that has dependencies too, which cost nothing until they are asked for."""

import weakref
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.batch import ANALYSES, Batch
from tagstruct.treebank import Sentence

_recent: deque[Batch] = deque(maxlen=12)
"""Results do not hold their batch, whose vectors are large. The latest are kept here, for their phrases."""


class Deferred:
    """An analysis that is found on first use. A copy or a pickle of it is the analysis itself."""

    def __init__(self, find: Callable[[], Analysis]) -> None:
        self._value: Analysis | Callable[[], Analysis] = find

    @property
    def analysis(self) -> Analysis:
        if callable(value := self._value):
            self._value = value = value()
        return value

    def __eq__(self, other: object) -> bool:
        return self.analysis == other

    def __reduce__(self) -> tuple[Any, ...]:
        return Analysis, tuple(self.analysis)


def deferred(
    batch: Batch, parse: Callable[[Batch], Batch], encode: Callable[[list[Sentence]], Batch]
) -> list[Deferred]:
    """For each sentence of an encoded batch, the best analysis that `parse` will give.

    The first to be asked for has them all found. If the batch is gone by then, `encode` makes another, of
    the sentences that are still in use.
    """
    _recent.append(batch)
    encoded, sentences = weakref.ref(batch), list(map(weakref.ref, batch.sentences))
    found: dict[int, Analysis] = {}

    def find(sentence: Sentence) -> Analysis:
        if id(sentence) not in found:
            parsed = parse(encoded() or encode([s for alive in sentences if (s := alive())]))
            pairs = zip(parsed.sentences, parsed.annotations[ANALYSES], strict=True)
            found.update((id(s), analyses[0]) for s, analyses in pairs)
        return found[id(sentence)]

    return [Deferred(partial(find, sentence)) for sentence in batch.sentences]


def now(value: Any) -> Any:
    return value.analysis if isinstance(value, Deferred) else value
