"""The tensor back end: outside, backtracking and sampling are all the gradient of inside.

See Eisner (2016), "Inside-outside and forward-backward algorithms are just backprop".
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from tagstruct.charts import semirings
from tagstruct.charts.semirings import Log, Max, Semiring

LogPartition = Callable[[Sequence[Tensor], Tensor], Tensor]
"""From the scores and the lengths, in plain tensor operations."""


@contextmanager
def tracked(scores: Sequence[Tensor], lengths: Tensor) -> Iterator[tuple[list[Tensor], Tensor]]:
    """Copies of the arguments that autograd follows, even under `inference_mode` or inside an operator."""
    with torch.inference_mode(False), torch.enable_grad():
        yield [score.detach().clone().requires_grad_() for score in scores], lengths.clone()


def gradients(total: Tensor, scores: Sequence[Tensor], create_graph: bool = False) -> tuple[Tensor, ...]:
    """The gradient of each sentence's total, or 0 where it has no structure."""
    possible = (total != -math.inf).to(total.dtype)
    return torch.autograd.grad(
        total, scores, possible, retain_graph=True, create_graph=create_graph, materialize_grads=True
    )


def marginalize(
    log_partition: LogPartition, scores: Sequence[Tensor], lengths: Tensor, with_marginals: bool
) -> tuple[Tensor, ...]:
    """The log-partition, followed by the marginals if asked."""
    if not with_marginals:
        return (log_partition([score.detach() for score in scores], lengths),)
    with tracked(scores, lengths) as (scores, lengths):
        total = log_partition(scores, lengths)
        return total.detach(), *gradients(total, scores)


def hessian_product(
    log_partition: LogPartition, scores: Sequence[Tensor], lengths: Tensor, vectors: Sequence[Tensor]
) -> tuple[Tensor, ...]:
    """The gradient of Σ marginals · `vectors`."""
    with tracked(scores, lengths) as (scores, lengths):
        marginals = gradients(log_partition(scores, lengths), scores, create_graph=True)
        terms = [(part * vector.clone()).sum() for part, vector in zip(marginals, vectors, strict=True)]
        total = sum(terms) + scores[0].flatten()[:0].sum()  # The marginals of a lone structure are constants.
        return torch.autograd.grad(total, scores, materialize_grads=True)


def traced_sums(log_partition: LogPartition, scores: Sequence[Tensor], lengths: Tensor) -> tuple[Tensor, ...]:
    """The log-partition and the marginals in plain tensor operations, through which tangents flow."""
    total, pull_back, *_ = torch.func.vjp(lambda *s: log_partition(s, lengths), *scores)
    return total, *pull_back((total != -math.inf).to(total.dtype))


class SemiringChart(NamedTuple):
    """A back end made from a chart's inside pass over any semiring.

    Attributes:
        inside: From a semiring, the scores, the lengths and `single_root` to each sentence's goal item.
        centered: From the scores and lengths to scores near 0, with `-inf` for what is no part, and to the
            score that this takes from every structure. Small items are precise even in float32.
        read: From the first score tensor, with 1 on the parts of a structure, to that structure.
    """

    inside: Callable[..., Tensor]
    centered: Callable[[Sequence[Tensor], Tensor], tuple[list[Tensor], Tensor]]
    read: Callable[[Tensor], Tensor]

    def total(
        self, semiring: Semiring, scores: Sequence[Tensor], lengths: Tensor, single_root: bool
    ) -> Float[Tensor, "semiring batch"]:
        """The semiring's sum over all structures."""
        scores, offset = self.centered(scores, lengths)
        return self.inside(semiring, *map(semiring.convert, scores), lengths, single_root) + offset

    def log_partition(self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool) -> Tensor:
        """The log-partition in plain tensor operations, which can be differentiated any number of times."""
        return self.total(Log, scores, lengths, single_root)[0]

    def marginalize(
        self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool, with_marginals: bool
    ) -> tuple[Tensor, ...]:
        return marginalize(
            partial(self.log_partition, single_root=single_root), scores, lengths, with_marginals
        )

    def decode(self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool) -> tuple[Tensor, ...]:
        possible, structures = self._structures(Max, [0], scores, lengths, single_root)
        return possible[0], structures[0]

    def topk(
        self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool, k: int
    ) -> tuple[Tensor, ...]:
        return self._structures(semirings.k_max(k), range(k), scores, lengths, single_root)

    def sample(
        self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool, count: int, seed: Tensor
    ) -> tuple[Tensor, ...]:
        generator = torch.Generator(lengths.device).manual_seed(int(seed))
        return self._structures(semirings.sampled(generator), [0] * count, scores, lengths, single_root)

    def _structures(
        self,
        semiring: Semiring,
        ranks: Sequence[int],
        scores: Sequence[Tensor],
        lengths: Tensor,
        single_root: bool,
    ) -> tuple[Tensor, Tensor]:
        """For each rank, the structure that the gradient of that entry of the semiring's total marks."""
        others = [score.detach() for score in scores[1:]]
        with tracked(scores[:1], lengths) as (first, lengths):
            totals = self.total(semiring, [*first, *others], lengths, single_root)
            possible = [totals[rank] != -math.inf for rank in ranks]
            structures = [self.read(*gradients(totals[rank], first)) for rank in ranks]
        return torch.stack(possible), torch.stack(structures)
