"""What the projective charts gain from being written over semirings: k-best trees and samples."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor

from tagstruct.charts import autodiff, backends, checks, semirings
from tagstruct.charts.distribution import Marginals, TreeDistribution


class Trees(NamedTuple):
    """Several trees for each sentence. One that does not exist scores `-inf`, and its heads are all 0."""

    heads: Int[Tensor, "tree batch position"]
    labels: Int[Tensor, "tree batch position"] | None
    scores: Float[Tensor, "tree batch"]


class ProjectiveDistribution(TreeDistribution[Marginals]):
    """A distribution over trees with no crossing arcs. Its own methods run tensor code on any back end."""

    _projective = True

    def topk(self, k: int) -> Trees:
        """The `k` best trees, best first. With labelled arcs, trees may differ in their labels alone."""
        checks.count("k", k)
        return self._trees(semirings.k_max(k), range(k))

    def sample(self, count: int) -> Trees:
        """`count` exact and independent samples, drawn with torch's random number generator."""
        checks.count("count", count)
        return self._trees(semirings.sampled(), [0] * count)

    def _trees(self, semiring: semirings.Semiring, ranks: Sequence[int]) -> Trees:
        """One tree for each rank: the one that the gradient of that entry of the semiring's total marks."""
        recurrence = backends.load(self._package, "tensor").recurrence
        others = [score.detach() for score in self._scores[1:]]
        heads: list[Tensor] = []
        labels: list[Any] = []
        with autodiff.tracked(self._scores[:1], self.lengths) as (arc, lengths):
            totals = recurrence.total(semiring, [*arc, *others], lengths, self.single_root)
            for rank in ranks:
                (marks,) = autodiff.gradients(totals[rank], arc)
                heads.append(autodiff.marked_heads(marks.sum(3) if self._labelled else marks))
                labels.append(marks.sum(1).argmax(-1) if self._labelled else None)
        scores = torch.stack([self._score(*tree) for tree in zip(heads, labels, strict=True)])
        scores = self._rounded(scores.where(totals[list(ranks)] != -math.inf, -math.inf))
        return Trees(torch.stack(heads), torch.stack(labels) if self._labelled else None, scores)
