"""Which entries of a dependency chart's scores are parts of some tree, and which are those of a given tree.

A chart's score tensors are always a prefix of `(arc, sibling, grandchild)`. Position 0 is the root.
"""

import math
from collections.abc import Sequence

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from tagstruct.charts.semirings import lowered

_DOUBLINGS = 16  # Each step goes twice as far up a tree, and no chart holds a sentence of 2¹⁶ words.


def words(lengths: Int[Tensor, "batch"], size: int) -> Bool[Tensor, "batch position"]:
    """The positions that hold a word: neither the root nor padding."""
    position = torch.arange(size, device=lengths.device)
    return (position > 0) & (position <= lengths[:, None])


def arcs(lengths: Int[Tensor, "batch"], size: int) -> Bool[Tensor, "batch head mod"]:
    """The pairs of positions that an arc can join."""
    i, word = torch.arange(size, device=lengths.device), words(lengths, size)
    return (word | (i == 0))[:, :, None] & word[:, None, :] & (i[:, None] != i)


def centered(scores: Sequence[Tensor], lengths: Int[Tensor, "batch"]) -> tuple[list[Tensor], Tensor]:
    """Scores with each modifier's best at 0 and `-inf` for what is no part, and the score taken from a tree.

    Every word has one arc and one sibling part, so the distribution is unchanged. The number of grandchild
    parts varies, so those stay as they are.
    """
    arc, *others = scores
    i, is_arc = torch.arange(arc.shape[1], device=arc.device), arcs(lengths, arc.shape[1])
    arc, offset = lowered(arc.where(is_arc, -math.inf), (1,))
    results = [arc]
    if len(others) > 0:
        h, s, m = i[:, None, None], i[:, None], i
        inside = ((h <= s) & (s < m)) | ((m < s) & (s <= h))
        sibling, taken = lowered(others[0].where(is_arc[:, :, None, :] & inside, -math.inf), (1, 2))
        results.append(sibling)
        offset = offset + taken
    if len(others) > 1:
        h, m, c = i[:, None, None], i[:, None], i
        same_side = (c - h) * (m - h) > 0
        results.append(others[1].where(is_arc[..., None] & is_arc[:, None] & same_side, -math.inf))
    return results, offset


def marked_heads(marks: Float[Tensor, "batch head mod"]) -> Int[Tensor, "batch position"]:
    """The heads of the tree whose arcs are marked with 1."""
    return marks.max(-2).indices


def second_order_scores(
    others: Sequence[Tensor], lengths: Int[Tensor, "batch"], heads: Int[Tensor, "*tree batch position"]
) -> list[tuple[Tensor, Tensor]]:
    """Each word's sibling score, then its score as a grandchild, each with the words that have one."""
    word = words(lengths, heads.shape[-1])
    b = torch.arange(lengths.shape[0], device=heads.device)[:, None]
    m = torch.arange(heads.shape[-1], device=heads.device)
    side, reach = (m - heads).sign(), (m - heads).abs()
    # inner[b, m, s]: s modifies m's head too, from between the two.
    inner = (heads[..., None] == heads[..., None, :]) & word[:, :, None] & word[:, None]
    inner = inner & (side[..., None] == side[..., None, :]) & (reach[..., None, :] < reach[..., None])
    sibling = heads + side * (inner * reach[..., None, :]).amax(-1)
    results = [(others[0][b, heads, sibling, m], word)]
    if len(others) > 1:
        outermost = word & (heads > 0) & ~inner.any(-2)
        results.append((others[1][b, heads.gather(-1, heads), heads, m], outermost))
    return results


def is_tree(
    heads: Int[Tensor, "batch position"], lengths: Int[Tensor, "batch"], single_root: bool, projective: bool
) -> Bool[Tensor, "batch"]:
    """Whether `heads`, which is 0 outside words, is a tree of the given kind."""
    size = heads.shape[1]
    word, ancestors = words(lengths, size), heads
    for _ in range(_DOUBLINGS if torch.compiler.is_compiling() else size.bit_length()):
        ancestors = ancestors.gather(1, ancestors)
    valid = (ancestors == 0).all(1)
    if single_root:
        valid &= (word & (heads == 0)).sum(1) == 1
    if projective:
        m = torch.arange(size, device=heads.device) * word
        s, t = heads.minimum(m)[:, :, None], heads.maximum(m)[:, :, None]
        valid &= ~((s < s.mT) & (s.mT < t) & (t < t.mT)).any((1, 2))
    return valid
