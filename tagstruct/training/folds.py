"""Cross-validation: each stretch of a treebank meets a parser that has learned from the rest."""

import logging
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from tagstruct.errors import UserError
from tagstruct.treebank import Sentence

log = logging.getLogger(__name__)


def folds(sentences: Sequence[Sentence], count: int) -> Iterator[tuple[list[Sentence], list[Sentence]]]:
    """The rest and the stretch. Stretches keep most documents whole, so their rare words are really new."""
    if count > len(sentences):
        raise UserError(f"{len(sentences)} sentence(s) are too few for {count} folds")
    for k in range(count):
        start, end = len(sentences) * k // count, len(sentences) * (k + 1) // count
        log.info("fold %d of %d", k + 1, count)
        yield [*sentences[:start], *sentences[end:]], list(sentences[start:end])


def summary(scores: Sequence[dict[str, float]]) -> dict[str, Any]:
    """The folds' scores, with the mean and the sample standard deviation of those that all have."""
    columns = {
        name: [own[name] for own in scores] for name in scores[0] if all(name in own for own in scores)
    }
    return {
        "folds": list(scores),
        "mean": {name: statistics.fmean(column) for name, column in columns.items()},
        "deviation": {name: statistics.stdev(column) for name, column in columns.items()},
    }
