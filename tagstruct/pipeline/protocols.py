"""What only a few components do. One takes part by having the methods, and need not inherit anything."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol, runtime_checkable

import torch

from tagstruct.pipeline.analysis import Prediction
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.component import Request
from tagstruct.pipeline.problem import Problem
from tagstruct.pipeline.result import Result
from tagstruct.treebank import Sentence


@runtime_checkable
class Encodes(Protocol):
    """Gives `vectors` of this size. Its work ahead on the dev set took so long, which counts in its speed."""

    vector_size: int
    seconds_saved: float

    def start(self, corpora: Iterable[Sequence[Sentence]], keep: Callable[..., dict[str, Any]]) -> object:
        """Get ready for a job's training, dev and test sentences, and return a digest of what else it read.

        `keep(key, make)` gives the dict under that key in the cache, and calls `make` if there is none.
        """


@runtime_checkable
class Searches(Protocol):
    def search(self, batch: Batch) -> Any:
        """It has no chart. So its examples depend on the weights, and cannot be made ahead."""


@runtime_checkable
class ReadsLists(Protocol):
    @staticmethod
    def reads(entry: Sentence) -> bool:
        """Whether it can learn from this entry of a word list, which is a sentence of one word."""


@runtime_checkable
class Inherits(Protocol):
    def inherit(self, earlier: Any, extends: bool) -> bool:
        """Start from its like in an earlier model, and say whether that fitted. Any module may do this.

        Others just have their weights copied. If this model `extends` that one, it is of the same language.
        """


@runtime_checkable
class Calibrates(Protocol):
    def calibrate(self, batches: Iterable[Batch], request: Request) -> None:
        """After learning, adjust to held-out batches, which the earlier components have annotated."""


@runtime_checkable
class Finishes(Protocol):
    def finish(self) -> None:
        """When all is trained, and before it is scored: round its weights. Any module in one may do this."""


@runtime_checkable
class Refuses(Protocol):
    def check(self, request: Request) -> None:
        """Refuse a request that it cannot serve as the last component."""


@runtime_checkable
class Rescues(Protocol):
    def rescue(self, batch: Batch, request: Request) -> Batch:
        """Give analyses to annotated sentences for which none survived pruning."""


@runtime_checkable
class Revises(Protocol):
    def revise(self, results: list[Result]) -> list[Result]:
        """A last word on parses that are whole: joined from their pieces, and with what was given."""


@runtime_checkable
class Explains(Protocol):
    def decisions(self, batch: Batch, request: Request) -> Problem:
        """The problem whose best structure is its prediction for the batch's one sentence."""

    def structures(self, problem: Problem, request: Request) -> Iterator[tuple[torch.Tensor, Prediction]]:
        """The parts and the prediction of that structure, and then of its runners-up."""


@runtime_checkable
class Spells(Protocol):
    def texts(self, batch: Batch) -> Iterable[str]:
        """For `explain`: the texts whose hashes are its attributes and symbols in this annotated batch."""
