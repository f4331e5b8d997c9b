"""CKY as Triton kernels: the recurrence of `tensor.py`, in log space.

In every table the span from gap `s` to gap `t` is at `s * size + t`. Memory is O(n²) a sentence.
"""

import math
from collections.abc import Sequence

import torch
import triton
import triton.language as tl
from torch import Tensor

from tagstruct.charts.cky import tensor
from tagstruct.charts.kernels.tiles import SPANS, ZERO, backend, dot, launch, plus


@triton.jit(do_not_specialize=["size"])
def inside(
    span: tl.tensor,
    lengths: tl.tensor,
    tree: tl.tensor,
    splits: tl.tensor,
    spans: tl.tensor,
    size: tl.tensor,
    VITERBI: tl.constexpr,
) -> None:
    """Fill `tree`, which starts as a copy of `span`; for Viterbi, `splits` and the best `spans` too."""
    b, table = tl.program_id(0).to(tl.int64), size * size
    n = tl.load(lengths + b).to(tl.int32)
    span, tree = span + b * table, tree + b * table
    w = 2
    while w <= n:
        first = 0
        while first + w <= n:
            s = first + tl.arange(0, SPANS)
            t = s + w
            cell, valid = s * size + t, t <= n
            # tree[s, t] = span[s, t] Σ_r tree[s, r] tree[r, t]
            r, rs = s + 1, tl.where(valid, w - 1, 0)
            children, k = dot(rs, tree + s * size + r, 1, tree + r * size + t, size, VITERBI=VITERBI)
            tl.store(tree + cell, children + tl.load(span + cell, valid, ZERO), valid)
            if VITERBI:
                tl.store(splits + b * table + cell, r + k, valid)
            first += SPANS
        tl.debug_barrier()
        w += 1
    if VITERBI:
        most = 2 * (size - 1) - 1
        _backtrack(splits + b * table, spans + b * most * 2, tl.where(tl.load(tree + n) == ZERO, 0, n), size)


@triton.jit
def _backtrack(splits: tl.tensor, spans: tl.tensor, n: tl.tensor, size: tl.tensor) -> None:
    """Each place in the list of spans descends from the goal, until it meets the span that has that place."""
    first = 0
    while first < 2 * n - 1:
        wanted = first + tl.arange(0, SPANS)
        exists = wanted < 2 * n - 1
        s, t, place = wanted * 0, wanted * 0 + n, wanted * 0
        seeking = exists & (place != wanted)
        while tl.max(seeking.to(tl.int32)) > 0:
            r = tl.load(splits + s * size + t, seeking, 0)
            right_child = place + 2 * (r - s)  # It follows this span, and the 2 (r - s) - 1 on the left.
            go_left, go_right = seeking & (wanted < right_child), seeking & (wanted >= right_child)
            s, t = tl.where(go_right, r, s), tl.where(go_left, r, t)
            place = tl.where(go_right, right_child, tl.where(go_left, place + 1, place))
            seeking = exists & (place != wanted)
        tl.store(spans + 2 * wanted, s, exists)
        tl.store(spans + 2 * wanted + 1, t, exists)
        first += SPANS


@triton.jit(do_not_specialize=["size"])
def outside(
    span: tl.tensor,
    lengths: tl.tensor,
    tree: tl.tensor,
    out_children: tl.tensor,
    marginals: tl.tensor,
    size: tl.tensor,
) -> None:
    """From the widest spans down, each gathers outside weight from the pairs of children that it is in."""
    b, table = tl.program_id(0).to(tl.int64), size * size
    n = tl.load(lengths + b).to(tl.int32)
    span, tree = span + b * table, tree + b * table
    out_children, marginals = out_children + b * table, marginals + b * table
    total = tl.load(tree + n)
    w = tl.where(total == ZERO, 0, n)
    while w > 0:
        first = 0
        while first + w <= n:
            s = first + tl.arange(0, SPANS)
            t = s + w
            cell, valid = s * size + t, t <= n
            # Parents are s..u for each u after t, and q..t for each q before s.
            us, qs = tl.where(valid, n - t, 0), tl.where(valid, s, 0)
            as_left = dot(us, out_children + cell + 1, 1, tree + t * size + t + 1, 1)[0]
            as_right = dot(qs, out_children + t, size, tree + s, size)[0]
            out_tree = tl.where(w == n, -total, plus(as_left, as_right))
            tl.store(out_children + cell, out_tree + tl.load(span + cell, valid, ZERO), valid)
            tl.store(marginals + cell, tl.exp(out_tree + tl.load(tree + cell, valid, ZERO)), valid)
            first += SPANS
        tl.debug_barrier()
        w -= 1


def decode(scores: Sequence[Tensor], lengths: Tensor, single_root: bool) -> tuple[Tensor, ...]:
    """Whether each sentence has a tree, and the spans of its best one."""
    span, _, tree = _prepare(scores, lengths)
    spans = lengths.new_zeros(len(span), 2 * (span.shape[1] - 1) - 1, 2)
    launch(inside, span, lengths, tree, torch.empty_like(tree, dtype=torch.int32), spans, VITERBI=True)
    return _goals(tree, lengths) != -math.inf, spans


def marginalize(
    scores: Sequence[Tensor], lengths: Tensor, single_root: bool, with_marginals: bool
) -> tuple[Tensor, ...]:
    """The log-partition, followed by the marginals if asked."""
    span, offset, tree = _prepare(scores, lengths)
    launch(inside, span, lengths, tree, None, None, VITERBI=False)
    total = offset + _goals(tree, lengths)
    if not with_marginals:
        return (total,)
    marginals = torch.zeros_like(tree)
    launch(outside, span, lengths, tree, torch.empty_like(tree), marginals)
    return total, marginals


def _prepare(scores: Sequence[Tensor], lengths: Tensor) -> tuple[Tensor, ...]:
    """The centred scores and their offset, and a chart in which the single words are done."""
    (span,), offset = tensor.centered([scores[0].detach()], lengths)
    return span, offset, span.clone(memory_format=torch.contiguous_format)


def _goals(tree: Tensor, lengths: Tensor) -> Tensor:
    return tree[:, 0].gather(1, lengths[:, None])[:, 0]


BACKEND = backend(decode, marginalize, tensor.BACKEND)
