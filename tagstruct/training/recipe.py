"""A recipe: all that decides the trained weights, but the data."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tagstruct.optim import Learner
from tagstruct.pipeline.candidates import Pruning
from tagstruct.pipeline.formalisms import Formalism
from tagstruct.pipeline.pipeline import ComponentSpec

SIZES = 50_000, 150_000, 400_000
"""The training words at which a treebank takes the next of a schedule's values."""


class Schedule(NamedTuple):
    """With what to learn, for how many passes, from how many words a step, and in how many folds."""

    learner: Callable[[Iterable[Any]], Learner]
    passes: int
    batch_tokens: int
    folds: int = 0


class Member(NamedTuple):
    """How a component takes part in its group's learning.

    Attributes:
        lr: A learning rate of its own.
        cost: Multiplies the cost of its wrong parts, and so the margin that it is asked for.
        joins_at: The share of the passes that go by before it starts to learn.
    """

    lr: float | None = None
    cost: float = 1.0
    joins_at: float = 0.0


@dataclass(frozen=True)
class Group:
    """Consecutive components that learn together on the sum of their losses. Most learn alone.

    Attributes:
        schedules: One for each size of treebank.
        pruning: The thresholds under which they learn, and annotate the corpus for later components.
    """

    name: str
    members: Mapping[str, Member]
    schedules: Sequence[Schedule]
    pruning: Pruning

    def schedule(self, words: int) -> Schedule:
        return self.schedules[sum(words >= size for size in SIZES)]


@dataclass(frozen=True)
class Recipe:
    """Attributes:
    asked: Those attributes of the formalism that are not to follow the data.
    prunings: The settings of the finished parser.
    tag_classes, lexicon: The keys of those names in `conf/features`.
    """

    formalism: type[Formalism]
    asked: Mapping[str, bool]
    components: Mapping[str, ComponentSpec]
    groups: Sequence[Group]
    prunings: Mapping[str, Pruning]
    tag_classes: Mapping[str, str]
    lexicon: Mapping[str, int]
    given_tags: bool = False
    seed: int = 0
    device: str = "cpu"
    backend: str | None = None
    gold_weight: int = 1
