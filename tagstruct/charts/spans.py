"""The items of a tensor chart, filled one width at a time.

Nothing is written in place, so autograd differentiates a chart as it would any other function.
"""

import math

import torch
from jaxtyping import Float, Int
from torch import Tensor

from tagstruct.charts.semirings import Semiring


class Spans:
    """One kind of item, arranged for building all the spans `s..t` of the next width.

    Along its last axis, `starting[..., s, :]` lists the items on `s..r` and `ending[..., s, :]` those on
    `r..t`, both by rising `r`. A sum over split points is then a dot product of the two.
    """

    def __init__(self, narrowest: Float[Tensor, "semiring batch start"]) -> None:
        self.starting, self.ending = narrowest[..., :-1, None], narrowest[..., 1:, None]

    @classmethod
    def empty(cls, like: Float[Tensor, "semiring batch start"]) -> "Spans":
        """For items that have no spans of width 0."""
        spans = cls(like)
        spans.starting, spans.ending = spans.starting[..., :0], spans.ending[..., :0]
        return spans

    def starting_with(self, widest: Float[Tensor, "semiring batch start"]) -> Tensor:
        """`starting`, followed by the items on all of `s..t`."""
        return torch.cat([self.starting, widest[..., None]], -1)

    def ending_with(self, widest: Float[Tensor, "semiring batch start"]) -> Tensor:
        """The items on all of `s..t`, followed by `ending`."""
        return torch.cat([widest[..., None], self.ending], -1)

    def add(self, widest: Float[Tensor, "semiring batch start"]) -> None:
        """Take in the items of this width, and move on to the next."""
        self.starting, self.ending = (
            self.starting_with(widest)[..., :-1, :],
            self.ending_with(widest)[..., 1:, :],
        )


def ones(semiring: Semiring, arc: Float[Tensor, "semiring batch head mod"]) -> Tensor:
    """The semiring's one at each position."""
    return semiring.one_(arc.new_empty(arc.shape[:-1]))


def dot(semiring: Semiring, *factors: Tensor) -> Tensor:
    """The semiring's sum, over the last axis, of the product of the factors."""
    return semiring.sum(semiring.times(*factors))


def without_root(items: Float[Tensor, "semiring batch *other start"]) -> Tensor:
    """`items`, with zero for those that start at the root."""
    return torch.cat([torch.full_like(items[..., :1], -math.inf), items[..., 1:]], -1)


def at_length(goals: list[Tensor], lengths: Int[Tensor, "batch"]) -> Float[Tensor, "semiring batch"]:
    """Each sentence's own goal item, from the goal items of widths 1, 2, ..."""
    return torch.stack(goals, -1).take_along_dim(lengths[None, :, None] - 1, -1)[..., 0]
