"""The tensor back end: outside, backtracking and sampling are all the gradient of inside.

See Eisner (2016), "Inside-outside and forward-backward algorithms are just backprop". A chart supplies
only `inside(semiring, *scores, lengths, single_root)`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor

from tagstruct.charts import parts
from tagstruct.charts.semirings import Log, Max, Semiring, finite


@contextmanager
def tracked(scores: Sequence[Tensor], lengths: Tensor) -> Iterator[tuple[list[Tensor], Tensor]]:
    """Copies of the arguments that autograd follows, even under `no_grad` or `inference_mode`."""
    with torch.inference_mode(False), torch.enable_grad():
        yield [score.detach().clone().requires_grad_() for score in scores], lengths.clone()


def gradients(total: Tensor, scores: Sequence[Tensor], create_graph: bool = False) -> tuple[Tensor, ...]:
    """The gradient of each sentence's total, or 0 where it has no tree."""
    possible = (total != -math.inf).to(total.dtype)
    return torch.autograd.grad(
        total, scores, possible, retain_graph=True, create_graph=create_graph, materialize_grads=True
    )


def centered(scores: Sequence[Tensor], lengths: Tensor) -> tuple[list[Tensor], Float[Tensor, "batch"]]:
    """Masked scores with each modifier's best at 0, and the float64 score that this takes from each tree.

    Every word has one arc and one sibling part, so the distribution is unchanged, and items stay small
    enough to be precise in float32. The number of grandchild parts varies, so those stay as they are.
    """
    results, offset = parts.masked(scores, lengths), torch.zeros_like(lengths, dtype=torch.float64)
    arc_axes = (1, 3) if scores[0].dim() == 4 else (1,)
    for i, axes in enumerate([arc_axes, (1, 2)][: len(scores)]):
        shift = finite(results[i].detach().amax(axes, keepdim=True))
        results[i] = results[i] - shift
        offset = offset + shift.flatten(1).sum(1, dtype=torch.float64)
    return results, offset


def marked_heads(marks: Float[Tensor, "*batch head mod"]) -> Int[Tensor, "*batch position"]:
    """The heads of the tree whose arcs are marked with 1."""
    return marks.max(-2).indices


class Recurrence(NamedTuple):
    """A back end made from a chart's inside pass over any semiring."""

    inside: Callable[..., Tensor]

    def total(
        self, semiring: Semiring, scores: Sequence[Tensor], lengths: Tensor, single_root: bool
    ) -> Float[Tensor, "semiring batch"]:
        """The semiring's sum over all trees, in float64. Arcs may have labels."""
        scores, offset = centered(scores, lengths)
        arc, *others = map(semiring.convert, scores)
        if arc.dim() == 5:
            arc = semiring.sum(arc)
        return self.inside(semiring, arc, *others, lengths, single_root) + offset

    def log_partition(self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool) -> Tensor:
        """The log-partition in plain tensor operations, which can be differentiated any number of times."""
        return self.total(Log, scores, lengths, single_root)[0]

    def decode(self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool) -> tuple[Tensor, Tensor]:
        """Whether each sentence has a tree, and the heads of its best one."""
        with tracked(scores[:1], lengths) as (arc, lengths):
            best = self.total(Max, [*arc, *(score.detach() for score in scores[1:])], lengths, single_root)[0]
            return best != -math.inf, marked_heads(*gradients(best, arc))


def marginalize(
    log_partition: Callable[..., Tensor],
    scores: Sequence[Tensor],
    lengths: Tensor,
    single_root: bool,
    with_marginals: bool,
) -> tuple[Tensor, ...]:
    """The log-partition, followed by the marginals if asked."""
    if not with_marginals:
        return (log_partition(scores, lengths, single_root),)
    with tracked(scores, lengths) as (scores, lengths):
        total = log_partition(scores, lengths, single_root)
        return total.detach(), *gradients(total, scores)
