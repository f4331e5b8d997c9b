"""The tags, spines and labels of a treebank, numbered, and which of them go together."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn

from tagstruct.errors import UserError
from tagstruct.features.hashing import hash_texts
from tagstruct.features.parts import Symbols, Table
from tagstruct.grammar.derivation import Kind
from tagstruct.pipeline.analysis import NOTHING, ROOT, Analysis, Label, Spine, site_of, top_of
from tagstruct.treebank.sentence import TOP

ROOT_TAG, UNKNOWN_TAG, FIRST_TAG = range(3)
ROOT_SPINE, FIRST_SPINE = range(2)
NO_ARC_LEFT, NO_ARC_RIGHT, FIRST_LABEL = range(3)

Item = TypeVar("Item")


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
        self.relations = [label.relation for label in self.labels]
        tables: dict[str, Sequence] = {"tag": self.tags, "spine": self.spines, "label": self.labels}
        self._numbers = {name: {item: i for i, item in enumerate(items)} for name, items in tables.items()}
        self.symbols = self._symbols()
        buffers = {
            "levels": self._levels(),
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
        """All that occurs in `analyses`, or would if they were lowered. The most frequent come first."""

        def by_frequency(items: Iterable[Item | None]) -> list[Item]:
            return [item for item, _ in Counter(items).most_common() if item is not None]

        tags = by_frequency(tag for analysis in analyses for tag in analysis.derivation.tags)
        spines = by_frequency(spine for analysis in analyses for spine in analysis.spines())
        labels = by_frequency(label for analysis in analyses for label in analysis.labels())
        labels = list(dict.fromkeys([*labels, *(lowered for label in labels for lowered in label.lowered())]))
        nothing = [Label(NOTHING, NOTHING, NOTHING, 0, rightward, NOTHING) for rightward in (False, True)]
        return cls([ROOT, NOTHING, *tags], [(ROOT,), *spines], [*nothing, *labels], tag_classes)

    def extended(self, more: "Inventory") -> "Inventory":
        """With those symbols of another that it lacks, after its own."""
        tags, spines, labels = (
            list(numbers | more._numbers[name]) for name, numbers in self._numbers.items()
        )
        return Inventory(tags, spines, labels, more.tag_classes)

    def is_sound(self) -> bool:
        """Whether it is laid out as `collect` leaves it, which the components take on trust."""
        names = [*self.tags, *(level for spine in self.spines for level in spine)]
        names += [name for label in self.labels for name in (label.parent, label.child, label.top)]
        names += [label.relation for label in self.labels]
        return (
            all(isinstance(name, str) for name in names)
            and self.tags[:FIRST_TAG] == [ROOT, NOTHING]
            and len(self.tags) > FIRST_TAG
            and self.spines[ROOT_SPINE] == (ROOT,)
            and self.labels[NO_ARC_LEFT].parent == self.labels[NO_ARC_RIGHT].parent == NOTHING
            and all(type(label.kind) is int and label.kind in set(Kind) for label in self.labels)
            and all(isinstance(label.rightward, bool) for label in self.labels)
        )

    def has_trees(self) -> bool:
        """Whether some word has been seen under the root."""
        on_root = {label.kind for label in self.labels if label.parent == ROOT}
        return len(self.spines) > FIRST_SPINE and on_root == {Kind.SISTER}

    def to_dict(self) -> dict:
        return {name: getattr(self, name) for name in ("tags", "spines", "labels", "tag_classes")}

    @property
    def labels_an_arc(self) -> int:
        """How many labels there are, with direction set aside."""
        return len({label._replace(rightward=False) for label in self.labels[FIRST_LABEL:]})

    @property
    def sides(self) -> Tensor:
        """`[side, label]`: whether it is for an arc to the left, one to the right, or one from the root."""
        on_root = self.levels[:, ROOT_SPINE, 0]
        return torch.stack([~on_root & ~self.rightward, ~on_root & self.rightward, on_root])

    @property
    def usual_phrase(self) -> Spine:
        """The most frequent spine that is not bare."""
        return next((spine for spine in self.spines[FIRST_SPINE:] if spine), (TOP,))

    def count_known(self, tags: Iterable[str]) -> int:
        return sum(map(self._numbers["tag"].__contains__, tags))

    def number_tags(self, sentences: Iterable[Sequence[str | None]]) -> Tensor:
        numbers = self._numbers["tag"]
        rows = [numbers.get(tag, UNKNOWN_TAG) for tags in sentences for tag in (ROOT, *tags)]
        return torch.tensor(rows, dtype=torch.int64, device=self.kinds.device)

    def number(self, analyses: Sequence[Analysis]) -> Table:
        """The columns of `Batch.gold`. A spine or label that is not in the inventory is -1."""
        spines, labels = self._numbers["spine"], self._numbers["label"]
        columns: dict[str, list[int]] = {"spine": [], "head": [], "label": [], "level": []}
        for analysis in analyses:
            derivation = analysis.derivation
            columns["spine"] += [0, *(spines.get(spine, -1) for spine in analysis.spines())]
            columns["head"] += [0, *derivation.heads]
            columns["label"] += [0, *(labels.get(label, -1) for label in analysis.labels())]
            columns["level"] += [0, *derivation.levels]
        tensors = {name: torch.tensor(rows, device=self.kinds.device) for name, rows in columns.items()}
        return {"tag": self.number_tags(analysis.derivation.tags for analysis in analyses), **tensors}

    def _levels(self) -> Tensor:
        labels_at: dict[tuple[str, str, bool], list[int]] = {}
        for number, label in enumerate(self.labels):
            labels_at.setdefault((label.parent, label.child, label.kind == Kind.SISTER), []).append(number)
        tallest = max(map(len, self.spines))
        levels = torch.zeros((len(self.labels), len(self.spines), tallest), dtype=torch.bool)
        for number, spine in enumerate(self.spines):
            for level in range(len(spine)):
                for kind in (Kind.SISTER, Kind.OPEN):
                    labels = labels_at.get((*site_of(spine, level, kind), kind == Kind.SISTER), [])
                    levels[labels, number, level] = True
        return levels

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
                "top": hash_texts(map(top_of, spines)),
                "bottom": hash_texts(top_of(spine[:1]) for spine in spines),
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
        return {name: Symbols(list(self._numbers[name]), **table) for name, table in tables.items()}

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
