"""The sum over all spanning trees, by the matrix-tree theorem (Koo et al. 2007), in log space.

The sum is the determinant of the graph's Laplacian. Ordinary elimination loses every digit of it when a
cycle outscores all trees, as it may under a confident model. So we never form the Laplacian's diagonal, and
eliminate without subtracting, as Grassmann, Taksar and Heyman (1985) do for Markov chains. Removing word k:

    pivot[k]       = Σ_h weight[h, k]                                   over the heads that remain
    weight[h, m]  += weight[h, k] weight[k, m] / pivot[k]               Z = Π_k pivot[k]

For a single root, scale the root's arcs by ε and keep the term of Z that is linear in it. The root then
counts in no pivot, until some word has no other head. That word takes the root's arc, and its own arcs
replace the root's, with no more limit on their number. Time is O(n³), in O(n) tensor operations.
"""

import math
from collections.abc import Sequence
from functools import partial
from types import SimpleNamespace

import torch
from jaxtyping import Float, Int
from torch import Tensor

from tagstruct.charts import autodiff, parts
from tagstruct.charts.semirings import Log, finite
from tagstruct.charts.spanning import edmonds, wilson


def log_partition(
    scores: Sequence[Float[Tensor, "batch head mod"]], lengths: Int[Tensor, "batch"], single_root: bool
) -> Float[Tensor, "batch"]:
    (weight,), total = parts.centered(scores, lengths)
    rooted = torch.full_like(lengths, not single_root, dtype=torch.bool)  # Does the root count in pivots?
    for k in range(weight.shape[1] - 1, 0, -1):
        into, out_of, weight = weight[:, :k, k], weight[:, k, :k], weight[:, :k, :k]
        is_root = torch.arange(k, device=weight.device) == 0
        takes_root = ~rooted & (k <= lengths) & (into[:, 1:] == -math.inf).all(1)
        rooted = rooted | takes_root
        pivot = Log.sum(into.masked_fill(is_root & ~rooted[:, None], -math.inf))
        total = total + pivot.where(k <= lengths, 0.0)

        through = (into - finite(pivot)[:, None])[:, :, None] + out_of[:, None, :]
        weight = weight.masked_fill((is_root & takes_root[:, None])[:, :, None], -math.inf)
        weight = Log.sum(torch.stack([weight, through]), 0)
    return total


def marginalize(
    scores: Sequence[Tensor], lengths: Tensor, single_root: bool, with_marginals: bool
) -> tuple[Tensor, ...]:
    return autodiff.marginalize(
        partial(log_partition, single_root=single_root), scores, lengths, with_marginals
    )


BACKEND = SimpleNamespace(
    log_partition=log_partition,
    marginalize=marginalize,
    decode=edmonds.decode,
    sample=partial(wilson.sample, marginalize),
)
