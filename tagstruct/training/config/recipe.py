"""A recipe: all that decides the trained weights, but the data."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from tagstruct.optim import Learner
from tagstruct.pipeline import Component
from tagstruct.pipeline.candidates import Pruning
from tagstruct.pipeline.formalisms import Formalism
from tagstruct.pipeline.pipeline import ComponentSpec
from tagstruct.sizes import SIZES, for_size
from tagstruct.tables import as_text

_HEADING = "component", "type", "scorer", "group", "learner", "passes", "batch_tokens", "folds", "set by"
_NOTES = """Of several numbers, the next applies from {} training words on.
The last column is the key that sets the passes.
Training skips a component that has nothing to learn from the data."""

FEW_WORDS = 10_000
WARM_START_NOTE = (
    f"In a warm start on under {FEW_WORDS:,} words, linear taggers and pruners take twice the passes, "
    "in batches a third the size."
)


class Schedule(NamedTuple):
    """With what to learn, for how many passes, from how many words a step, and in how many folds."""

    learner: Callable[[Iterable[Any]], Learner]
    passes: int
    batch_tokens: int
    folds: int = 0

    def with_more_steps(self) -> "Schedule":
        """A few sentences would give too few steps to correct inherited linear weights."""
        return self._replace(passes=2 * self.passes, batch_tokens=max(1, self.batch_tokens // 3))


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
        passes_key: The key of the config from which its passes come.
    """

    name: str
    members: Mapping[str, Member]
    schedules: Sequence[Schedule]
    pruning: Pruning
    passes_key: str

    def schedule(self, words: int) -> Schedule:
        return for_size(list(self.schedules), words)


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

    def table(self) -> str:
        """What `--plan` prints."""
        rows: list[Sequence[str]] = [_HEADING]
        for group in self.groups:
            learner, *numbers = zip(*group.schedules, strict=True)
            for name in group.members:
                spec = self.components[name]
                learns = spec.scorer or len(group.members) > 1 or spec.type.example is not Component.example
                how = _named(learner[0]), *map(_by_size, numbers), group.passes_key
                if not learns:
                    how = ("-",) * len(how)
                together = group.name if len(group.members) > 1 else "-"
                rows.append((name, _named(spec.make), _named(spec.scorer), together, *how))
        sizes = ", ".join(f"{size:,}" for size in SIZES)
        return f"{as_text(rows, align='left')}\n\n{_NOTES.format(sizes)}"


def _named(make: Any) -> str:
    """Gradient descent goes by its loss and its optimizer."""
    if not isinstance(make, partial):
        return "-"
    inner = [value for value in (*make.args, *make.keywords.values()) if isinstance(value, partial)]
    return "+".join(map(_named, inner)) or getattr(make.func, "__name__", "?")


def _by_size(values: Sequence[int]) -> str:
    return (
        _by_size(values[:-1]) if len(values) > 1 and values[-1] == values[-2] else ",".join(map(str, values))
    )
