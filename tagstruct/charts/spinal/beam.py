"""What pruning leaves of a batch, and the higher-order parts that can be built from it."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import torch
from jaxtyping import Int
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.errors import UserError

SISTER, OPEN, JOIN = range(3)
LEFT, RIGHT = range(2)
NONE = -1


@dataclass(frozen=True)
class Beam:
    """The surviving spines, arcs and attachments of a batch, in flat tensors.

    Tokens are numbered through the batch, and each sentence starts with its root, which is a head like any
    other and needs a spine too. Two arcs may join the same tokens: they stand for different labels.

    Attributes:
        lengths: The number of words in each sentence.
        spine_token: The token of each spine, sorted.
        arc_head, arc_mod: The tokens of each arc, sorted by head.
        attachment_arc: The arc of each attachment, sorted. An attachment is a way in which the arc may
            meet its head: at `attachment_level` of `attachment_spine`, and with `attachment_kind` 0 as a
            sister, 1 opening a copy of the level, or 2 joining the open copy.
        fit_arc: The arc of each fit, sorted. A fit is a spine, `fit_spine`, that the modifier may have
            under this arc.
    """

    lengths: Int[Tensor, " batch"]
    spine_token: Int[Tensor, " spine"]
    arc_head: Int[Tensor, " arc"]
    arc_mod: Int[Tensor, " arc"]
    attachment_arc: Int[Tensor, " attachment"]
    attachment_spine: Int[Tensor, " attachment"]
    attachment_level: Int[Tensor, " attachment"]
    attachment_kind: Int[Tensor, " attachment"]
    fit_arc: Int[Tensor, " fit"]
    fit_spine: Int[Tensor, " fit"]

    @property
    def roots(self) -> Tensor:
        """Each sentence's root token, followed by the number of tokens."""
        return ragged.starts_of(self.lengths + 1)

    @property
    def tokens(self) -> int:
        return sum(self._lengths) + len(self._lengths)

    @property
    def longest(self) -> int:
        return max(self._lengths, default=0)

    @cached_property
    def _lengths(self) -> list[int]:
        return self.lengths.tolist()

    def places(self) -> tuple[Tensor, Tensor]:
        """Each token's sentence, and its position there."""
        return ragged.expand(self.lengths + 1, rows=self.tokens)

    def work(self) -> Int[Tensor, " batch"]:
        """A rough bound on each sentence's rules: the pairs of items that can meet, times its length."""
        on_spine = ragged.counts_of(self.attachment_spine, len(self.spine_token))
        fits = ragged.counts_of(self.fit_arc, len(self.arc_head))
        pairs = on_spine * (on_spine + ragged.counts_of(self.fit_spine, len(on_spine)))
        pairs.index_add_(0, self.attachment_spine, fits.index_select(0, self.attachment_arc))
        sentence = self.places()[0][self.spine_token]
        return torch.zeros_like(self.lengths).index_add_(0, sentence, pairs) * self.lengths

    def check(self) -> None:
        """Refuse a beam that breaks the rules above, so that no wrong index reaches a kernel."""
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        sizes: dict[str, int] = {}
        for name, column in columns.items():
            rows = name.split("_")[0]
            _require(column.dim() == 1 and column.dtype == torch.int64, f"{name} must be an int64 vector")
            _require(len(column) == sizes.setdefault(rows, len(column)), f"{name} needs {sizes[rows]} rows")
        _require(min(self._lengths, default=1) >= 1, "lengths must be at least 1")

        sizes.update(token=self.tokens, head=self.tokens, mod=self.tokens, kind=JOIN + 1)
        conditions = {}
        for name, column in columns.items():
            if (size := sizes.get(name.partition("_")[2])) is not None and len(column):
                low, high = column.aminmax()
                conditions[f"{name} must be from 0 to {size - 1}"] = (low >= 0) & (high < size)
        for name in ("spine_token", "arc_head", "attachment_arc", "fit_arc"):
            conditions[f"{name} must be sorted"] = columns[name].diff() >= 0
        _require_all(conditions)

        sentence, position = self.places()
        head, mod, token = self.arc_head, self.arc_mod, self.spine_token
        conditions = {
            "an arc joins two tokens of one sentence": (sentence[head] == sentence[mod]) & (head != mod),
            "the root is never a modifier": position[mod] > 0,
            "an attachment is to its head's spine": token[self.attachment_spine] == head[self.attachment_arc],
            "a fit is a spine of its arc's modifier": token[self.fit_spine] == mod[self.fit_arc],
        }
        _require_all(conditions)


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise UserError(f"In a beam, {rule}.")


def _require_all(conditions: dict[str, Tensor]) -> None:
    """Each rule must hold in every row. They are read together, which takes one wait for a GPU."""
    outcomes = torch.stack([condition.all() for condition in conditions.values()]).tolist()
    for rule, holds in zip(conditions, outcomes, strict=True):
        _require(holds, rule)


class Siblings(NamedTuple):
    """An arc, and the head's previous arc on that side, or -1 if this is the first."""

    arc: Tensor
    previous: Tensor


class Grandchildren(NamedTuple):
    """An arc, and the modifier's outermost arc on a side (0 left, 1 right), or -1 if it has none there."""

    arc: Tensor
    child: Tensor
    side: Tensor


class Edges(NamedTuple):
    """An arc, and the last token of the modifier's phrase on a side (0 left, 1 right)."""

    arc: Tensor
    token: Tensor
    side: Tensor
