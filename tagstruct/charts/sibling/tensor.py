"""McDonald and Pereira's (2006) second-order algorithm, over any semiring.

The paper is "Online learning of approximate dependency parsing algorithms". The items are those of
`eisner/tensor.py`, and one more is kept, so that an arc can be built from the one before it:

    facing[s, t]     the right half of s and the left half of t, which meet between them

Time is O(n³), in O(n) tensor operations.
"""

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
    lengths: Int[Tensor, "batch"],
    single_root: bool,
) -> Float[Tensor, "semiring batch"]:
    one = ones(semiring, arc)
    right, left = Spans(one), Spans(one)
    to_right, to_left, facing = Spans.empty(one), Spans.empty(one), Spans.empty(one)
    previous = Spans.empty(one)  # The items of to_right that another modifier may follow.
    goals = []
    for w, (rightward, leftward) in enumerate(_by_width(sibling), 1):
        # to_right[s, t] = arc[s, t] (left[s + 1, t] sibling[s, s, t]
        #                             + Σ_r to_right[s, r] facing[r, t] sibling[s, r, t])
        under = torch.cat([left.ending[..., :1], semiring.times(previous.starting, facing.ending)], -1)
        new_to_right = semiring.times(arc.diagonal(w, -2, -1), dot(semiring, under, rightward))
        # to_left[s, t] = arc[t, s] (Σ_r facing[s, r] to_left[r, t] sibling[t, r, s]
        #                            + right[s, t - 1] sibling[t, t, s])
        under = torch.cat([semiring.times(facing.starting, to_left.ending), right.starting[..., -1:]], -1)
        new_to_left = semiring.times(arc.diagonal(-w, -2, -1), dot(semiring, under, leftward))
        # facing[s, t] = Σ_r right[s, r] left[r + 1, t]
        facing.add(dot(semiring, right.starting, left.ending))
        # right[s, t] = Σ_r to_right[s, r] right[r, t]   left[s, t] = Σ_r left[s, r] to_left[r, t]
        new_right = dot(semiring, to_right.starting_with(new_to_right), right.ending)
        new_left = dot(semiring, left.starting, to_left.ending_with(new_to_left))

        goals.append(new_right[..., 0])
        right.add(new_right)
        left.add(new_left)
        to_right.add(new_to_right)
        to_left.add(new_to_left)
        previous.add(without_root(new_to_right) if single_root else new_to_right)
    return at_length(goals, lengths)


def _by_width(sibling: Float[Tensor, "semiring batch head sibling mod"]) -> list[tuple[Tensor, ...]]:
    """For each width, `sibling[s, r, t]` and `sibling[t, r, s]` with axes `s` and `r`.

    One lookup serves all widths, because the gradient of each lookup is as large as `sibling`.
    """
    size = sibling.shape[-1]
    position = torch.arange(size, device=sibling.device)
    indices = []
    for w in range(1, size):
        s = position[:-w, None]
        r, t = s + position[:w], s + w
        indices.append(torch.stack([(s * size + r) * size + t, (t * size + r + 1) * size + s]))
    found = sibling.flatten(2).index_select(2, torch.cat([index.flatten() for index in indices]))
    pieces = found.split([index.numel() for index in indices], 2)
    return [piece.unflatten(2, index.shape).unbind(2) for piece, index in zip(pieces, indices, strict=True)]


BACKEND = SemiringChart(inside, parts.centered, parts.marked_heads)
