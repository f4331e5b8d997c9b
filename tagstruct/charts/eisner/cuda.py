"""Eisner's algorithm as Triton kernels: the recurrences of `tensor.py`, in log space.

In every table the span `s..t` is at `(t - s) * size + s`. Memory is O(n²) a sentence.
"""

import math
from collections.abc import Sequence

import torch
import triton
import triton.language as tl
from torch import Tensor

from tagstruct.charts import parts
from tagstruct.charts.eisner import tensor
from tagstruct.charts.kernels.tiles import SPANS, ZERO, backend, dot, launch, plus


@triton.jit
def _backtrack(splits: tl.tensor, heads: tl.tensor, n: tl.tensor, size: tl.tensor) -> None:
    """Each word descends from the goal, through the complete items that cover it, until it finds its arc."""
    first = 1
    while first <= n:
        word = first + tl.arange(0, SPANS)
        h, end, seeking = word * 0, word * 0 + n, word <= n
        while tl.max(seeking.to(tl.int32)) > 0:
            table = tl.where(h < end, 0, size * size)
            m = tl.load(splits + table + tl.abs(end - h) * size + tl.minimum(h, end), seeking, 0)
            tl.store(heads + word, h, seeking & (m == word))
            seeking = seeking & (m != word)
            s, t = tl.minimum(h, m), tl.maximum(h, m)
            r = tl.load(splits + 2 * size * size + (t - s) * size + s, seeking, 0)
            under_arc = (s < word) & (word < t)
            h = tl.where(under_arc, tl.where(word <= r, s, t), m)
            end = tl.where(under_arc, tl.where(word <= r, r, r + 1), end)
        first += SPANS


@triton.jit(do_not_specialize=["size", "single_root"])
def inside(
    arc: tl.tensor,
    lengths: tl.tensor,
    chart: tl.tensor,
    totals: tl.tensor,
    splits: tl.tensor,
    heads: tl.tensor,
    size: tl.tensor,
    single_root: tl.tensor,
    VITERBI: tl.constexpr,
) -> None:
    """Fill `chart`, whose items of width 0 are 0, and `totals`; for Viterbi, `splits` and `heads` too."""
    b, table = tl.program_id(0).to(tl.int64), size * size
    n = tl.load(lengths + b).to(tl.int32)
    arc, right = arc + b * table, chart + 4 * b * table
    left, to_right, to_left = right + table, right + 2 * table, right + 3 * table
    wider, narrower = size, 1 - size  # The steps from s..t to s..t + 1, and to s + 1..t.
    w = 1
    while w <= n:
        first = 0
        while first + w <= n:
            s = first + tl.arange(0, SPANS)
            t, span, valid = s + w, w * size + s, s + w <= n
            count, after = tl.where(valid, w, 0), span + narrower
            facing, k = dot(count, right + s, wider, left + after, narrower, VITERBI=VITERBI)
            new_to_right = facing + tl.load(arc + s * size + t, valid, ZERO)
            new_to_left = facing + tl.load(arc + t * size + s, valid, ZERO)
            # The term whose arc covers the whole span is not in the chart yet, and is added below.
            new_right, i = dot(
                count - 1, to_right + s + wider, wider, right + after, narrower, VITERBI=VITERBI
            )
            new_left, j = dot(count - 1, left + s + wider, wider, to_left + after, narrower, VITERBI=VITERBI)
            if VITERBI:
                split = splits + 3 * b * table + span
                tl.store(split, tl.where(new_right > new_to_right, s + 1 + i, t), valid)
                tl.store(split + table, tl.where(new_left > new_to_left, s + 1 + j, s), valid)
                tl.store(split + 2 * table, s + k, valid)
            new_right, new_left = plus(new_right, new_to_right, VITERBI), plus(new_left, new_to_left, VITERBI)
            tl.store(right + span, tl.where((single_root != 0) & (s == 0) & (w < n), ZERO, new_right), valid)
            tl.store(left + span, new_left, valid)
            tl.store(to_right + span, new_to_right, valid)
            tl.store(to_left + span, new_to_left, valid)
            first += SPANS
        tl.debug_barrier()
        w += 1
    total = tl.load(right + n * size)
    tl.store(totals + b, total)
    if VITERBI:
        _backtrack(splits + 3 * b * table, heads + b * size, tl.where(total == ZERO, 0, n), size)


@triton.jit(do_not_specialize=["size", "single_root"])
def outside(
    arc: tl.tensor,
    lengths: tl.tensor,
    chart: tl.tensor,
    outer: tl.tensor,
    marginals: tl.tensor,
    size: tl.tensor,
    single_root: tl.tensor,
) -> None:
    """From the widest spans down, each item gathers outside weight from the items that were built on it."""
    b, table = tl.program_id(0).to(tl.int64), size * size
    n = tl.load(lengths + b).to(tl.int32)
    arc, marginals = arc + b * table, marginals + b * table
    right, out_right = chart + 4 * b * table, outer + 3 * b * table
    left, to_right, to_left = right + table, right + 2 * table, right + 3 * table
    out_left, out_facing = out_right + table, out_right + 2 * table
    later, earlier = size, size - 1  # The steps from s..t to s..t + 1, and to s - 1..t.
    total = tl.load(right + n * size)
    w = tl.where(total == ZERO, 0, n)
    while w > 0:
        first = 0
        while first + w <= n:
            s = first + tl.arange(0, SPANS)
            t, span, valid = s + w, w * size + s, s + w <= n
            # Parents are s..u for each u after t, and q..t for each q before s.
            to_u, us = span + later, tl.where(valid, n - t, 0)
            from_q, qs = span + earlier, tl.where(valid, s, 0)
            new_right = plus(
                dot(us, out_facing + to_u, later, left + t + 1, later)[0],
                dot(qs, out_right + from_q, earlier, to_right + s + earlier, earlier)[0],
            )
            new_right = tl.where((single_root != 0) & (s == 0), ZERO, new_right)
            new_right = tl.where(valid & (w == n), -total, new_right)
            new_left = plus(
                dot(qs, out_facing + from_q, earlier, right + s - 1, earlier)[0],
                dot(us, out_left + to_u, later, to_left + t + later, later)[0],
            )
            new_to_right = plus(new_right, dot(us, out_right + to_u, later, right + t + later, later)[0])
            new_to_left = plus(new_left, dot(qs, out_left + from_q, earlier, left + s + earlier, earlier)[0])
            rightward, leftward = s * size + t, t * size + s
            new_facing = plus(
                new_to_right + tl.load(arc + rightward, valid, ZERO),
                new_to_left + tl.load(arc + leftward, valid, ZERO),
            )
            tl.store(out_right + span, new_right, valid)
            tl.store(out_left + span, new_left, valid)
            tl.store(out_facing + span, new_facing, valid)
            tl.store(
                marginals + rightward, tl.exp(new_to_right + tl.load(to_right + span, valid, ZERO)), valid
            )
            tl.store(marginals + leftward, tl.exp(new_to_left + tl.load(to_left + span, valid, ZERO)), valid)
            first += SPANS
        tl.debug_barrier()
        w -= 1


def decode(scores: Sequence[Tensor], lengths: Tensor, single_root: bool) -> tuple[Tensor, ...]:
    """Whether each sentence has a tree, and the heads of its best one."""
    arc, _, chart, totals = _prepare(scores, lengths)
    splits = torch.empty_like(chart[:, :3], dtype=torch.int32, memory_format=torch.contiguous_format)
    heads = lengths.new_zeros(arc.shape[:2])
    launch(inside, arc, lengths, chart, totals, splits, heads, single_root=int(single_root), VITERBI=True)
    return totals != -math.inf, heads


def marginalize(
    scores: Sequence[Tensor], lengths: Tensor, single_root: bool, with_marginals: bool
) -> tuple[Tensor, ...]:
    """The log-partition, followed by the marginals if asked."""
    arc, offset, chart, totals = _prepare(scores, lengths)
    launch(inside, arc, lengths, chart, totals, None, None, single_root=int(single_root), VITERBI=False)
    if not with_marginals:
        return (offset + totals,)
    outer, marginals = arc.new_empty(len(arc), 3, *arc.shape[1:]), torch.zeros_like(arc)
    launch(outside, arc, lengths, chart, outer, marginals, single_root=int(single_root))
    return offset + totals, marginals


def _prepare(scores: Sequence[Tensor], lengths: Tensor) -> tuple[Tensor, ...]:
    """The centred arcs and their offset, and room for the chart and its totals."""
    (arc,), offset = parts.centered([scores[0].detach()], lengths)
    return arc.contiguous(), offset, arc.new_zeros(len(arc), 4, *arc.shape[1:]), arc.new_empty(len(arc))


BACKEND = backend(decode, marginalize, tensor.BACKEND)
