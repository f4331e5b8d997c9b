"""Which entries of a score tensor are parts of some tree, and which are the parts of a given tree.

A chart's score tensors are always a prefix of `(arc, sibling, grandchild)`. Position 0 is the root.
"""

import math
from collections.abc import Sequence

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor


def words(lengths: Int[Tensor, "batch"], size: int) -> Bool[Tensor, "batch position"]:
    """The positions that hold a word: neither the root nor padding."""
    position = torch.arange(size, device=lengths.device)
    return (position > 0) & (position <= lengths[:, None])


def masked(scores: Sequence[Tensor], lengths: Int[Tensor, "batch"]) -> list[Tensor]:
    """The scores with `-inf` in padding and in every entry that is not a part. Arcs may have labels."""
    arc, *others = scores
    i = torch.arange(arc.shape[1], device=arc.device)
    word = words(lengths, len(i))
    is_arc = (word | (i == 0))[:, :, None] & word[:, None, :] & (i[:, None] != i)
    results = [arc.where(is_arc if arc.dim() == 3 else is_arc[..., None], -math.inf)]
    if len(others) > 0:
        h, s, m = i[:, None, None], i[:, None], i
        inside = ((h <= s) & (s < m)) | ((m < s) & (s <= h))
        results.append(others[0].where(is_arc[:, :, None, :] & inside, -math.inf))
    if len(others) > 1:
        h, m, c = i[:, None, None], i[:, None], i
        same_side = (c - h) * (m - h) > 0
        results.append(others[1].where(is_arc[..., None] & is_arc[:, None] & same_side, -math.inf))
    return results


def tree_score(
    scores: Sequence[Tensor], lengths: Int[Tensor, "batch"], heads: Int[Tensor, "batch position"]
) -> Float[Tensor, "batch"]:
    """The sum of the unlabelled scores of the parts of `heads`, in float64. `heads` is 0 outside words."""
    arc, *others = scores
    word = words(lengths, heads.shape[1])
    total = _sum(arc.gather(1, heads[:, None])[:, 0], word)
    if others:
        b = torch.arange(len(heads), device=heads.device)[:, None]
        m = torch.arange(heads.shape[1], device=heads.device)
        reach = m - heads
        # inner[b, m, s]: s modifies m's head too, from between the two.
        inner = (heads[:, :, None] == heads[:, None]) & word[:, :, None] & word[:, None]
        inner &= (reach[:, :, None] * reach[:, None] > 0) & (reach.abs()[:, None] < reach.abs()[:, :, None])
        sibling = heads + reach.sign() * (inner * reach.abs()[:, None]).amax(2)
        total = total + _sum(others[0][b, heads, sibling, m], word)
        if len(others) > 1:
            outermost = word & (heads > 0) & ~inner.any(1)
            total = total + _sum(others[1][b, heads.gather(1, heads), heads, m], outermost)
    return total


def is_tree(
    heads: Int[Tensor, "batch position"], lengths: Int[Tensor, "batch"], single_root: bool, projective: bool
) -> Bool[Tensor, "batch"]:
    """Whether `heads`, which is 0 outside words, is a tree of the given kind."""
    size = heads.shape[1]
    word, ancestors = words(lengths, size), heads
    for _ in range(size.bit_length()):
        ancestors = ancestors.gather(1, ancestors)
    valid = (ancestors == 0).all(1)
    if single_root:
        valid &= (word & (heads == 0)).sum(1) == 1
    if projective:
        m = torch.arange(size, device=heads.device) * word
        s, t = heads.minimum(m)[:, :, None], heads.maximum(m)[:, :, None]
        valid &= ~((s < s.mT) & (s.mT < t) & (t < t.mT)).any((1, 2))
    return valid


def _sum(scores: Float[Tensor, "batch position"], used: Bool[Tensor, "batch position"]) -> Tensor:
    return scores.where(used, 0.0).sum(1, dtype=torch.float64)
