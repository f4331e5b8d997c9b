"""The tags, spines and labels of a treebank, numbered, and which of them go together.

A dependency tree is treated as a derivation in which every word has the same one-level spine and the
labels carry relations. All models then share their stages and their chart.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from tagstruct.errors import UserError
from tagstruct.features.hashing import hash_texts
from tagstruct.features.parts import Table
from tagstruct.grammar import Derivation, Kind, deprojectivize

# No treebank can use these names, since they hold brackets.
ROOT, BARE, WORD, NOTHING = "(root)", "(bare)", "(word)", "(nothing)"
UNKNOWN_TAG = 1

Spine = tuple[str, ...]
Item = TypeVar("Item")


class Label(NamedTuple):
    """An adjunction's triple (parent, head child, top of the modifier), kind and direction.

    A word with no phrase is `BARE` whatever its tag, so that a wrong tag does not rule a label out.
    """

    parent: str
    child: str
    top: str
    kind: int
    rightward: bool
    relation: str = ""


class Analysis(NamedTuple):
    """What a parser finds for one sentence. Only dependency trees have `relations`."""

    derivation: Derivation
    relations: tuple[str, ...] | None = None
    probabilities: tuple[float, ...] | None = None
    log_probability: float | None = None
    fallback: bool = False

    def dependencies(self, labelled: bool) -> tuple[tuple[int, ...], tuple[str, ...] | None]:
        """The heads and relations, with lifted arcs put back."""
        if labelled:
            return deprojectivize(self.derivation.heads, self.relations)
        marked = [tag + mark for tag, mark in zip(self.derivation.tags, self.relations or (), strict=True)]
        return deprojectivize(self.derivation.heads, marked)[0], None

    def labels(self) -> list[Label]:
        d, labels = self.derivation, []
        for m, (head, level, kind) in enumerate(zip(d.heads, d.levels, d.kinds, strict=True)):
            parent, child = _site(d.spines[head - 1] if head else (ROOT,), level, kind)
            relation = self.relations[m] if self.relations else ""
            labels.append(Label(parent, child, _top(d.spines[m]), int(kind), m >= head, relation))
        return labels


def marks_only(marked: Sequence[str], tags: Sequence[str]) -> tuple[str, ...]:
    """An unlabelled model lifts arcs as if tags were relations, and learns only the marks that this adds."""
    return tuple(relation.removeprefix(tag) for relation, tag in zip(marked, tags, strict=True))


def _top(spine: Spine) -> str:
    return spine[-1] if spine else BARE


def _site(spine: Spine, level: int, kind: int) -> tuple[str, str]:
    return spine[level], _top(spine[: level + (kind != Kind.SISTER)])


class Inventory(nn.Module):
    """Number 0 of the tags and of the spines is the root's. Labels 0 and 1 stand for no arc, left and right.

    Attributes:
        levels: Whether each label can attach to each spine at each level.
        fits: Whether a modifier with each label can have each spine.
    """

    levels: Tensor
    fits: Tensor
    heights: Tensor
    kinds: Tensor
    rightward: Tensor
    tag_table: Tensor

    def __init__(
        self,
        tags: Sequence[str],
        spines: Sequence[Sequence[str]],
        labels: Sequence[Sequence],
        tag_classes: Mapping[str, str],
    ) -> None:
        super().__init__()
        self.tags, self.tag_classes = list(tags), dict(tag_classes)
        self.spines = [tuple(spine) for spine in spines]
        self.labels = [Label(*label) for label in labels]
        tables: dict[str, Sequence] = {"tag": self.tags, "spine": self.spines, "label": self.labels}
        self._numbers = {name: {item: i for i, item in enumerate(items)} for name, items in tables.items()}
        self.symbols = self._symbols()

        by_site: dict[tuple[str, str, bool], list[int]] = {}
        for number, label in enumerate(self.labels):
            by_site.setdefault((label.parent, label.child, label.kind == Kind.SISTER), []).append(number)
        levels = torch.zeros(
            (len(self.labels), len(self.spines), max(map(len, self.spines))), dtype=torch.bool
        )
        for number, spine in enumerate(self.spines):
            for level in range(len(spine)):
                for kind in (Kind.SISTER, Kind.OPEN):
                    levels[
                        by_site.get((*_site(spine, level, kind), kind == Kind.SISTER), []), number, level
                    ] = True
        buffers = {
            "levels": levels,
            "fits": self.symbols["label"]["top"][:, None] == self.symbols["spine"]["top"],
            "heights": self.symbols["spine"]["height"],
            "kinds": self.symbols["label"]["kind"],
            "rightward": self.symbols["label"]["direction"].bool(),
            "tag_table": torch.stack([self.symbols["tag"][name] for name in ("name", "coarse", "class")]),
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)

    @classmethod
    def collect(cls, analyses: Sequence[Analysis], tag_classes: Mapping[str, str]) -> "Inventory":
        """All that occurs in `analyses`. The most frequent come first, and so share cache lines."""

        def by_frequency(items: Iterable[Item]) -> list[Item]:
            return [item for item, _ in Counter(items).most_common()]

        tags = by_frequency(tag for analysis in analyses for tag in analysis.derivation.tags)
        spines = by_frequency(spine for analysis in analyses for spine in analysis.derivation.spines)
        labels = by_frequency(label for analysis in analyses for label in analysis.labels())
        nothing = [Label(NOTHING, NOTHING, NOTHING, 0, rightward, NOTHING) for rightward in (False, True)]
        return cls([ROOT, NOTHING, *tags], [(ROOT,), *spines], [*nothing, *labels], tag_classes)

    def to_dict(self) -> dict:
        return {
            "tags": self.tags,
            "spines": self.spines,
            "labels": self.labels,
            "tag_classes": self.tag_classes,
        }

    @property
    def labels_an_arc(self) -> int:
        """How many labels there are, with direction set aside."""
        return len({label._replace(rightward=False) for label in self.labels[2:]})

    def number_tags(self, sentences: Iterable[Sequence[str]]) -> Tensor:
        numbers = self._numbers["tag"]
        rows = [numbers.get(tag, UNKNOWN_TAG) for tags in sentences for tag in (ROOT, *tags)]
        return torch.tensor(rows, dtype=torch.int64, device=self.kinds.device)

    def number(self, analyses: Sequence[Analysis]) -> Table:
        """The columns of `Batch.gold`. A spine or label that is not in the inventory is -1."""
        spines, labels = self._numbers["spine"], self._numbers["label"]
        columns: dict[str, list[int]] = {"spine": [], "head": [], "label": [], "level": []}
        for analysis in analyses:
            derivation = analysis.derivation
            columns["spine"] += [0, *(spines.get(spine, -1) for spine in derivation.spines)]
            columns["head"] += [0, *derivation.heads]
            columns["label"] += [0, *(labels.get(label, -1) for label in analysis.labels())]
            columns["level"] += [0, *derivation.levels]
        tensors = {name: torch.tensor(rows, device=self.kinds.device) for name, rows in columns.items()}
        return {"tag": self.number_tags(analysis.derivation.tags for analysis in analyses), **tensors}

    def _symbols(self) -> dict[str, Table]:
        labels, spines = self.labels, self.spines
        tables = {
            "tag": {
                "name": hash_texts(self.tags),
                "coarse": hash_texts(
                    tag[:2] if len(tag) < 5 and len(self.tags) > 24 else tag for tag in self.tags
                ),
                "class": torch.tensor([self._tag_class(tag) for tag in self.tags], dtype=torch.int32),
            },
            "spine": {
                "top": hash_texts(map(_top, spines)),
                "bottom": hash_texts(_top(spine[:1]) for spine in spines),
                "height": torch.tensor(list(map(len, spines))),
            },
            "label": {
                **{
                    name: hash_texts(getattr(label, name) for label in labels)
                    for name in ("parent", "child", "top", "relation")
                },
                "kind": torch.tensor([label.kind for label in labels]),
                "direction": torch.tensor([int(label.rightward) for label in labels]),
            },
        }
        return {
            name: {"id": torch.arange(len(self._numbers[name])), **table} for name, table in tables.items()
        }

    def _tag_class(self, tag: str) -> int:
        """1 for a verb, 2 for a comma or the like, 3 for a conjunction, or else 0."""
        for number, name in enumerate(("verb", "comma", "conjunction"), 1):
            try:
                if re.fullmatch(self.tag_classes[name], tag):
                    return number
            except re.error as error:
                raise UserError(
                    f"features.tag_classes.{name} is not a regular expression: {error}"
                ) from error
        return 0
