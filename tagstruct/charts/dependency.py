"""Distributions over dependency trees. A tree is the head of each position, with the root at 0."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from tagstruct.charts import checks, parts
from tagstruct.charts.dense import DenseDistribution
from tagstruct.charts.distribution import Marginals
from tagstruct.charts.library import is_plain

_SECOND_ORDER = {"sibling": "[batch, head, sibling, mod]", "grandchild": "[batch, head, mod, child]"}
_NAMES = "arc", *_SECOND_ORDER


class Trees(NamedTuple):
    """Several trees for each sentence. One that does not exist scores `-inf`, and its heads are all 0."""

    heads: Int[Tensor, "tree batch position"]
    labels: Int[Tensor, "tree batch position"] | None
    scores: Float[Tensor, "tree batch"]


class TreeDistribution(DenseDistribution[Marginals, Trees]):
    """Its scores are a prefix of `(arc, sibling, grandchild)`, and `lengths` does not count the root."""

    _labelled_shape = "arc scores of shape [batch, head, mod, label]"
    _projective: ClassVar[bool] = True

    def __init__(
        self, scores: Sequence[Tensor], lengths: checks.Lengths, single_root: bool, backend: str | None
    ) -> None:
        arc, *others = checks.scores(**dict(zip(_NAMES, scores, strict=False)))
        checks.square("arc", arc, "head, mod", "head and mod both count the root and at least one word")
        for (name, axes), other in zip(_SECOND_ORDER.items(), others, strict=False):
            checks.shape(name, other, axes, [*arc.shape[:3], arc.shape[1]])
        reason = "lengths counts words, and the first position of arc is the root"
        super().__init__(
            [arc, *others], checks.lengths(lengths, arc, arc.shape[1] - 1, reason), single_root, backend
        )

    @property
    def single_root(self) -> bool:
        """Whether the root takes exactly one modifier, or any number."""
        return self._single_root

    def log_prob(
        self,
        heads: Int[Tensor, "*tree batch position"],
        labels: Int[Tensor, "*tree batch position"] | None = None,
    ) -> Float[Tensor, "*tree batch"]:
        """The log-probability of a tree, over all its labellings if `labels` is left out.

        It is `-inf`, with no gradient, if `heads` is not a tree of this chart or has a forbidden part.
        """
        return self._log_prob(heads, labels)

    def _checked(self, structure: Tensor) -> tuple[Tensor, Tensor]:
        words = parts.words(self.lengths, self._scores[0].shape[1])
        heads = checks.indices("heads", structure, "[batch, position]", words, self.lengths[:, None])
        return heads, self._is_tree(heads)

    def _is_tree(self, heads: Tensor) -> Bool[Tensor, "batch"]:
        kind = self.single_root, self._projective
        if self.backend != "numba" or not is_plain([heads, self.lengths]):
            return parts.is_tree(heads, self.lengths, *kind)
        from tagstruct.charts.kernels import host, trees  # Other back ends need not wait for Numba.

        return host.tensors([trees.are_trees(*host.arrays([heads, self.lengths]), *kind)], heads.device)[0]

    def _shape(self) -> list[int]:
        return list(self._scores[0].shape[:2])

    def _is_part(self) -> Bool[Tensor, "batch head mod"]:
        return parts.arcs(self.lengths, self._scores[0].shape[1])

    def _main_parts(self, structures: Tensor) -> tuple[tuple[Tensor, ...], Tensor]:
        batch, size = structures.shape[-2:]
        b, mod = torch.arange(batch, device=structures.device), torch.arange(size, device=structures.device)
        return (b[:, None], structures, mod), parts.words(self.lengths, size)

    def _other_scores(self, structures: Tensor) -> list[tuple[Tensor, Tensor]]:
        others = self._scores[1:]
        return parts.second_order_scores(others, self.lengths, structures) if others else []

    def _several(self, structures: Tensor, labels: Tensor | None, scores: Tensor) -> Trees:
        return Trees(structures, labels, scores)
