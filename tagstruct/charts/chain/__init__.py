"""Sequences of tags, scored by each tag and each pair of neighbours."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from tagstruct.charts import checks
from tagstruct.charts.dense import DenseDistribution
from tagstruct.errors import UserError


class Taggings(NamedTuple):
    """Several sequences for each sentence. One that does not exist scores `-inf`, and its tags are all 0."""

    tags: Int[Tensor, "sequence batch position"]
    scores: Float[Tensor, "sequence batch"]


class LinearChain(DenseDistribution[tuple[Tensor, Tensor], Taggings]):
    """A linear-chain CRF (Lafferty, McCallum and Pereira 2001), in O(n tags²) time.

    Args:
        emission: The score of each tag at each position. There is no root: position 0 is the first word.
        transition: The score of tag `to` following tag `from`: one matrix for the whole batch, or one for
            each pair of neighbours.
        lengths: The number of words in each sentence. By default none is padded.
        backend: "numba" or "tensor". By default "numba" on the CPU and "tensor" elsewhere.
    """

    _chart = "chain"
    _backends = ("numba", "tensor")
    _labelled_shape = "a chart with labels: LinearChain has only tags"

    def __init__(
        self,
        emission: Float[Tensor, "batch position tag"],
        transition: Float[Tensor, "from to"] | Float[Tensor, "batch position-1 from to"],
        lengths: checks.Lengths = None,
        backend: str | None = None,
    ) -> None:
        emission, transition = checks.scores(emission=emission, transition=transition)
        if emission.dim() != 3 or emission.shape[1] == 0 or emission.shape[2] == 0:
            raise UserError(
                f"emission has shape {list(emission.shape)}, but must be [batch, position, tag], "
                "with at least one position and one tag"
            )
        batch, positions, tags = emission.shape
        self._shared = transition.dim() == 2
        if self._shared:
            checks.shape("transition", transition, "[from, to]", [tags, tags])
            transition = transition.expand(batch, 1, tags, tags)  # Each sentence needs marginals of its own.
        else:
            axes = "[from, to] or [batch, position - 1, from, to]"
            checks.shape("transition", transition, axes, [batch, positions - 1, tags, tags])
        lengths = checks.lengths(lengths, emission, positions, "emission has a position for each word")
        super().__init__([emission, transition], lengths, True, backend)

    def log_prob(self, tags: Int[Tensor, "*sequence batch position"]) -> Float[Tensor, "*sequence batch"]:
        """The log-probability of a sequence. It is `-inf`, with no gradient, if a part of it is forbidden."""
        return self._log_prob(tags, None)

    def _shaped(self, marginals: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """A shared transition gets its count in the batch."""
        emission, transition = marginals
        return emission, transition.sum((0, 1)) if self._shared else transition

    def _checked(self, structure: Tensor) -> tuple[Tensor, Tensor]:
        last_tag = self._scores[0].shape[2] - 1
        tags = checks.indices("tags", structure, "[batch, position]", self._words(), last_tag)
        return tags, self.lengths > 0

    def _with(self, scores: Sequence[Tensor], lengths: Tensor | None = None) -> Self:
        other = super()._with(scores, lengths)
        other._shared = self._shared
        return other

    def _words(self) -> Bool[Tensor, "batch position"]:
        return torch.arange(self._scores[0].shape[1], device=self.lengths.device) < self.lengths[:, None]

    def _shape(self) -> list[int]:
        return list(self._scores[0].shape[:2])

    def _main_parts(self, structures: Tensor) -> tuple[tuple[Tensor, ...], Tensor]:
        b, position = (torch.arange(size, device=structures.device) for size in structures.shape[-2:])
        return (b[:, None], position, structures), self._words()

    def _other_scores(self, structures: Tensor) -> list[tuple[Tensor, Tensor]]:
        (b, position, tags), words = self._main_parts(structures)
        matrix = position[:1] if self._shared else position[:-1]
        return [(self._scores[1][b, matrix, tags[..., :-1], tags[..., 1:]], words[:, 1:])]

    def _several(self, structures: Tensor, labels: Tensor | None, scores: Tensor) -> Taggings:
        return Taggings(structures, scores)
