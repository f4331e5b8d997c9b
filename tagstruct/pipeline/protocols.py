"""Roles with no default, which a component or one of its modules takes by having the methods."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol, runtime_checkable

import torch

from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.component import Request
from tagstruct.pipeline.problem import Problem
from tagstruct.treebank import Sentence


@runtime_checkable
class Encodes(Protocol):
    """An encoder that works ahead. On the dev set that took so many seconds, which count in its speed."""

    seconds_saved: float

    def start(self, corpora: Iterable[Sequence[Sentence]], keep: Callable[..., dict[str, Any]]) -> object:
        """Get ready for a job's training, dev and test sentences, and return a digest of what else it read.

        `keep(key, make)` gives the dict under that key in the cache, and calls `make` if there is none.
        """


@runtime_checkable
class Inherits(Protocol):
    def inherit(self, source: Any, extends: bool) -> bool:
        """Start from its like in a source model, and say whether that fitted. Any module may do this.

        Others just have their weights copied. If this model `extends` that one, it is of the same language.
        """


@runtime_checkable
class Finishes(Protocol):
    def finish(self) -> None:
        """When all is trained, and before it is scored: round its weights. Any module in one may do this."""


@runtime_checkable
class Explains(Protocol):
    def decisions(self, batch: Batch, request: Request) -> Problem:
        """The problem whose best structure is its prediction for the batch's one sentence."""

    def structures(self, problem: Problem, request: Request) -> Iterator[tuple[torch.Tensor, Any]]:
        """The parts of that structure and its layer's value, and then those of its runners-up."""
