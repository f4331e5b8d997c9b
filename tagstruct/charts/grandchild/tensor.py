"""Carreras's (2007) algorithm, "Experiments with a higher-order projective dependency parser".

The items are those of `eisner/tensor.py`, but a half also records its head's outermost modifier:

    right[c, s, t]   s with all its descendants up to t, where c is its last modifier, or s if it has none
    left[c, s, t]    its mirror image, under t

Whatever uses a half sums `c` out, scoring it as a sibling or as a grandchild. Unlike the paper, we keep no
label in the items, since only arcs have labels. Time is O(n⁴), in O(n) tensor operations.
"""

import math

import torch
from jaxtyping import Float, Int
from torch import Tensor

from tagstruct.charts import parts
from tagstruct.charts.autodiff import SemiringChart
from tagstruct.charts.semirings import Semiring
from tagstruct.charts.spans import Spans, at_length, dot, ones, without_root


def inside(
    semiring: Semiring,
    arc: Float[Tensor, "semiring batch head mod"],
    sibling: Float[Tensor, "semiring batch head sibling mod"],
    grandchild: Float[Tensor, "semiring batch head mod child"],
    lengths: Int[Tensor, "batch"],
    single_root: bool,
) -> Float[Tensor, "semiring batch"]:
    def close(halves: Tensor, scores: Tensor) -> Tensor:
        """Σ_c halves[c, s, r] scores[c, s, r]"""
        return dot(semiring, halves.movedim(2, -1), scores.movedim(2, -1))

    one, same = ones(semiring, arc), torch.eye(arc.shape[-1], dtype=torch.bool, device=arc.device)
    bare = one[:, :, None].where(same, -math.inf)
    grandchild = grandchild.where(~same, one[..., None, None])  # Having no modifier scores nothing.
    right, left, to_right, to_left = Spans(bare), Spans(bare), Spans.empty(one), Spans.empty(one)
    under_right, under_left = Spans.empty(bare), Spans.empty(bare)  # grandchild[s, t, c] and [t, s, c]
    goals = []
    for w in range(1, arc.shape[-1]):
        rightward, leftward = grandchild.diagonal(w, 2, 3), grandchild.diagonal(-w, 2, 3)
        # to_right[s, t] = arc[s, t] Σ_r (Σ_c right[c, s, r] sibling[s, c, t])
        #                                (Σ_c left[c, r + 1, t] grandchild[s, t, c])
        head = close(right.starting, sibling.diagonal(w, 2, 4)[..., None])
        mod = close(left.ending, rightward[..., None])
        new_to_right = semiring.times(arc.diagonal(w, 2, 3), dot(semiring, head, mod))
        # to_left[s, t] is its mirror image.
        head = close(left.ending, sibling.diagonal(-w, 2, 4)[..., None])
        mod = close(right.starting, leftward[..., None])
        new_to_left = semiring.times(arc.diagonal(-w, 2, 3), dot(semiring, head, mod))
        # right[m, s, t] = to_right[s, m] Σ_c right[c, m, t] grandchild[s, m, c]
        outer = close(right.ending, under_right.starting_with(rightward))
        new_right = semiring.times(to_right.starting_with(new_to_right), outer)
        # left[m, s, t] = to_left[m, t] Σ_c left[c, s, m] grandchild[t, m, c]
        outer = close(left.starting, under_left.ending_with(leftward))
        new_left = semiring.times(to_left.ending_with(new_to_left), outer)

        goals.append(semiring.sum(new_right[:, :, 0]))
        new_right = _by_position(new_right, 1)
        right.add(without_root(new_right) if single_root else new_right)
        left.add(_by_position(new_left, 0))
        to_right.add(new_to_right)
        to_left.add(new_to_left)
        under_right.add(rightward)
        under_left.add(leftward)
    return at_length(goals, lengths)


def _by_position(
    halves: Float[Tensor, "semiring batch start offset"], first: int
) -> Float[Tensor, "semiring batch position start"]:
    """Index halves by their outermost modifier's position, `start + first + offset`."""
    *shape, starts, width = halves.shape
    position = torch.arange(starts + width, device=halves.device)
    index = (position[:starts, None] + first + position[:width]).expand_as(halves)
    return halves.new_full((*shape, starts, len(position)), -math.inf).scatter(-1, index, halves).mT


BACKEND = SemiringChart(inside, parts.centered, parts.marked_heads)
