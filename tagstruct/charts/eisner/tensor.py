"""Eisner's (1996) algorithm, "Three new probabilistic models for dependency parsing", over any semiring.

Each item covers positions `s` to `t`, both included:

    right[s, t]      s with all its descendants up to t         left[s, t]      its mirror image, under t
    to_right[s, t]   the arc s -> t and all that lies under it  to_left[s, t]   the same for t -> s

The goal is `right[0, n]`. Time is O(n³), in O(n) tensor operations.
"""

from jaxtyping import Float, Int
from torch import Tensor

from tagstruct.charts import parts
from tagstruct.charts.autodiff import SemiringChart
from tagstruct.charts.semirings import Semiring
from tagstruct.charts.spans import Spans, at_length, dot, ones, without_root


def inside(
    semiring: Semiring,
    arc: Float[Tensor, "semiring batch head mod"],
    lengths: Int[Tensor, "batch"],
    single_root: bool,
) -> Float[Tensor, "semiring batch"]:
    one = ones(semiring, arc)
    right, left, to_right, to_left = Spans(one), Spans(one), Spans.empty(one), Spans.empty(one)
    goals = []
    for w in range(1, arc.shape[-1]):
        # facing[s, t] = Σ_r right[s, r] left[r + 1, t]
        facing = dot(semiring, right.starting, left.ending)
        # to_right[s, t] = facing[s, t] arc[s, t]        to_left[s, t] = facing[s, t] arc[t, s]
        new_to_right = semiring.times(facing, arc.diagonal(w, -2, -1))
        new_to_left = semiring.times(facing, arc.diagonal(-w, -2, -1))
        # right[s, t] = Σ_r to_right[s, r] right[r, t]   left[s, t] = Σ_r left[s, r] to_left[r, t]
        new_right = dot(semiring, to_right.starting_with(new_to_right), right.ending)
        new_left = dot(semiring, left.starting, to_left.ending_with(new_to_left))

        goals.append(new_right[..., 0])
        right.add(without_root(new_right) if single_root else new_right)  # A lone root takes no second arc.
        left.add(new_left)
        to_right.add(new_to_right)
        to_left.add(new_to_left)
    return at_length(goals, lengths)


BACKEND = SemiringChart(inside, parts.centered, parts.marked_heads)
