"""The forward algorithm, over any semiring.

    forward[i, tag]  the sequences over positions 0 to i that end in `tag`

The goal is the sum of `forward[n - 1]`. Time is O(n tags²), in O(n) tensor operations. `transition` has a
matrix for each pair of neighbours, or one for them all.
"""

import math
from collections.abc import Sequence

import torch
from jaxtyping import Float, Int
from torch import Tensor

from tagstruct.charts.autodiff import SemiringChart
from tagstruct.charts.semirings import Semiring, lowered
from tagstruct.charts.spans import at_length, dot


def inside(
    semiring: Semiring,
    emission: Float[Tensor, "semiring batch position tag"],
    transition: Float[Tensor, "semiring batch matrix from to"],
    lengths: Int[Tensor, "batch"],
    single_root: bool,
) -> Float[Tensor, "semiring batch"]:
    emissions, transitions = emission.unbind(2), transition.mT.unbind(2)
    forward = emissions[0]
    goals = [semiring.sum(forward)]
    for i in range(1, len(emissions)):
        # forward[i, to] = emission[i, to] Σ_from forward[i - 1, from] transition[from, to]
        matrix = transitions[i - 1 if len(transitions) > 1 else 0]
        forward = semiring.times(emissions[i], dot(semiring, forward[:, :, None], matrix))
        goals.append(semiring.sum(forward))
    return at_length(goals, lengths)


def centered(scores: Sequence[Tensor], lengths: Int[Tensor, "batch"]) -> tuple[list[Tensor], Tensor]:
    """Subtract each position's best emission and best transition: every sequence has one of each."""
    emission, transition = scores
    word = torch.arange(emission.shape[1], device=lengths.device) < lengths[:, None]
    matrices = transition.shape[1]
    if matrices > word.shape[1] - 1:  # There is one position, so the shared matrix is not used.
        transition = transition[:, :0]
    used = word[:, 1 : 1 + matrices, None, None]
    emission, of_emissions = lowered(emission.where(word[..., None], -math.inf), (2,))
    transition, of_transitions = lowered(transition.where(used, -math.inf), (2, 3))
    return [emission, transition], of_emissions + of_transitions * (lengths - 1 if matrices == 1 else 1)


def marked_tags(marks: Float[Tensor, "batch position tag"]) -> Int[Tensor, "batch position"]:
    """The tags that are marked with 1."""
    return marks.max(-1).indices


BACKEND = SemiringChart(inside, centered, marked_tags)
