"""Labels for structures that are already found. Given its part, a label depends on nothing else."""

import math

import torch
from jaxtyping import Float, Int
from torch import Tensor

from tagstruct.charts.library import operator
from tagstruct.charts.semirings import finite


def sample(
    scores: Float[Tensor, "*tree part label"], generator: torch.Generator | None = None
) -> Int[Tensor, "*tree part"]:
    """A label for each part, by the Gumbel-max trick."""
    return (scores - finite(scores.amax(-1, keepdim=True)) + gumbel_noise(scores, generator)).argmax(-1)


def gumbel_noise(scores: Tensor, generator: torch.Generator | None) -> Tensor:
    if generator is None:
        uniform = torch.rand_like(scores)
    else:
        uniform = torch.rand(scores.shape, generator=generator, device=generator.device).to(scores)
    return -(-uniform.clamp(min=1e-30).log()).log()


def _like_best(totals: Tensor, scores: Tensor) -> list[Tensor]:
    indices = [scores.new_empty(shape, dtype=torch.long) for shape in (totals.shape, scores.shape[:3])]
    return [totals.new_empty(totals.shape), *indices]


@operator("(Tensor totals, Tensor scores) -> Tensor[]", _like_best)
def best_labellings(
    totals: Float[Tensor, "k batch"], scores: Float[Tensor, "k batch part label"]
) -> list[Tensor]:
    """The k best labelled trees: their scores, which of the given trees each labels, and their labels.

    `totals` scores the k best trees under their best labels, and no other tree can be needed. Labels are
    chosen part by part. A partial choice scores as its best completion does, so a beam of k loses nothing.
    """
    k, batch, parts, labels = scores.shape
    losses = finite(scores.amax(-1, keepdim=True)) - scores
    b = torch.arange(batch, device=scores.device)
    tree = torch.arange(k, device=scores.device)[:, None].expand(k, batch)
    chosen = tree.new_zeros(k, batch, parts)
    for part in range(parts):
        options = (totals[..., None] - losses[tree, b, part]).where(totals[..., None] != -math.inf, -math.inf)
        totals, option = options.transpose(1, 2).flatten(0, 1).topk(k, dim=0)
        tree, chosen = tree[option // labels, b], chosen[option // labels, b]
        chosen[:, :, part] = option % labels
    return [totals.contiguous(), tree.contiguous(), chosen.contiguous()]
