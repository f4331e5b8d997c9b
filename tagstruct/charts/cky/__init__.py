"""Binary constituency trees, scored by their spans."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from tagstruct.charts import checks
from tagstruct.charts.cky.tensor import is_span
from tagstruct.charts.dense import DenseDistribution


class Bracketings(NamedTuple):
    """Several trees for each sentence. One that does not exist scores `-inf`, and its spans are all 0."""

    spans: Int[Tensor, "tree batch span 2"]
    labels: Int[Tensor, "tree batch span"] | None
    scores: Float[Tensor, "tree batch"]


class CKY(DenseDistribution[Tensor, Bracketings]):
    """Binary trees scored by their spans (Stern, Andreas and Klein 2017), in O(n³) time.

    A tree over n words is a list of its 2n - 1 spans as `(start, end)`, single words included, and then
    padding. Those that this class returns list a span before its children, from left to right.

    Args:
        span: The score of each span, or of each span and label. `start` and `end` are the gaps between words,
            from 0 to n, so word i is the span (i, i + 1).
        lengths: The number of words in each sentence. By default none is padded.
        backend: "numba", "tensor" or "triton". By default the fastest for the device.
    """

    _chart = "cky"
    _backends = ("numba", "tensor", "triton")
    _labelled_shape = "span scores of shape [batch, start, end, label]"

    def __init__(
        self,
        span: Float[Tensor, "batch start end *label"],
        lengths: checks.Lengths = None,
        backend: str | None = None,
    ) -> None:
        (span,) = checks.scores(span=span)
        checks.square(
            "span", span, "start, end", "start and end both count the gaps around at least one word"
        )
        lengths = checks.lengths(lengths, span, span.shape[1] - 1, "n words have n + 1 gaps in span")
        super().__init__([span], lengths, True, backend)

    def log_prob(
        self, spans: Int[Tensor, "*tree batch span 2"], labels: Int[Tensor, "*tree batch span"] | None = None
    ) -> Float[Tensor, "*tree batch"]:
        """The log-probability of a tree, with its spans in any order, over all labellings if none is given.

        It is `-inf`, with no gradient, if the spans are not those of a binary tree, or one is forbidden.
        """
        return self._log_prob(spans, labels)

    def _checked(self, structure: Tensor) -> tuple[Tensor, Tensor]:
        used = self._used()
        both = used[..., None].expand(-1, -1, 2)
        spans = checks.indices("spans", structure, "[batch, span, 2]", both, self.lengths[:, None, None])
        start, end = spans[..., :1], spans[..., 1:]
        crossing = (start < start.mT) & (start.mT < end) & (end < end.mT)
        repeated = ((start == start.mT) & (end == end.mT)).triu(1)
        # 2n - 1 different spans that do not cross can only be a binary tree.
        wrong = (crossing | repeated | (start >= end)) & used[..., None]
        return spans, ~wrong.flatten(1).any(1)

    def _used(self) -> Bool[Tensor, "batch span"]:
        return torch.arange(self._shape()[1], device=self.lengths.device) < 2 * self.lengths[:, None] - 1

    def _shape(self) -> list[int]:
        batch, gaps = self._scores[0].shape[:2]
        return [batch, 2 * (gaps - 1) - 1, 2]

    def _is_part(self) -> Bool[Tensor, "batch start end"]:
        return is_span(self.lengths, self._scores[0].shape[1])

    def _main_parts(self, structures: Tensor) -> tuple[tuple[Tensor, ...], Tensor]:
        b = torch.arange(self.lengths.shape[0], device=structures.device)
        return (b[:, None], structures[..., 0], structures[..., 1]), self._used()

    def _several(self, structures: Tensor, labels: Tensor | None, scores: Tensor) -> Bracketings:
        return Bracketings(structures, labels, scores)
