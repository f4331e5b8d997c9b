"""The sibling chart as Triton kernels: the recurrences of `tensor.py`, in log space.

An item is filed by its head `h` and its other end `e`, at `h * size + e`, so that one piece of code serves
both directions. With `d` = 1 rightward and -1 leftward:

    complete[h, e]     right[h, e] or left[e, h]
    incomplete[h, e]   to_right[h, e] or to_left[e, h]
    facing[h, e]       the same both ways

Besides the scores and their marginals, memory is O(n²) a sentence.
"""

import math
from collections.abc import Sequence

import torch
import triton
import triton.language as tl
from torch import Tensor

from tagstruct.charts import parts
from tagstruct.charts.kernels.tiles import SPANS, ZERO, backend, dot, launch, plus
from tagstruct.charts.sibling import tensor

COMPLETE, INCOMPLETE, FACING, TABLES = map(tl.constexpr, range(4))


@triton.jit(do_not_specialize=["size"])
def inside(
    arc: tl.tensor,
    sibling: tl.tensor,
    lengths: tl.tensor,
    chart: tl.tensor,
    splits: tl.tensor,
    heads: tl.tensor,
    size: tl.tensor,
    VITERBI: tl.constexpr,
) -> None:
    """Fill `chart`, which starts as 0; for Viterbi, `splits` and `heads` too."""
    b, table = tl.program_id(0).to(tl.int64), size * size
    n = tl.load(lengths + b).to(tl.int32)
    arc, sibling, chart = arc + b * table, sibling + b * table * size, chart + TABLES * b * table
    complete, facing = chart + COMPLETE * table, chart + FACING * table
    if VITERBI:
        splits += TABLES * b * table
    w = 1
    while w <= n:
        first = 0
        while first + w <= n:
            s = first + tl.arange(0, SPANS)
            t = s + w
            valid = t <= n
            # facing[s, t] = Σ_r complete[s, r] complete[t, r + 1]
            rs = tl.where(valid, w, 0)
            new_facing, k = dot(
                rs, complete + s * size + s, 1, complete + t * size + s + 1, 1, VITERBI=VITERBI
            )
            tl.store(facing + s * size + t, new_facing, valid)
            tl.store(facing + t * size + s, new_facing, valid)
            if VITERBI:
                tl.store(splits + FACING * table + s * size + t, s + k, valid)
                tl.store(splits + FACING * table + t * size + s, s + k + 1, valid)
            _inside_one_way(arc, sibling, chart, splits, size, s, t, 1, valid, VITERBI)
            _inside_one_way(arc, sibling, chart, splits, size, t, s, -1, valid, VITERBI)
            first += SPANS
        tl.debug_barrier()
        w += 1
    if VITERBI:
        _backtrack(splits, heads + b * size, tl.where(tl.load(complete + n) == ZERO, 0, n), size)


@triton.jit
def _inside_one_way(
    arc: tl.tensor,
    sibling: tl.tensor,
    chart: tl.tensor,
    splits: tl.tensor,
    size: tl.tensor,
    h: tl.tensor,
    e: tl.tensor,
    d: tl.constexpr,
    valid: tl.tensor,
    VITERBI: tl.constexpr,
) -> None:
    table, cell = size * size, h * size + e
    complete, incomplete, facing = (
        chart + COMPLETE * table,
        chart + INCOMPLETE * table,
        chart + FACING * table,
    )
    r, rs = h + d, tl.where(valid, d * (e - h) - 1, 0)  # The words between h and e.
    arc_to_r, sibling = incomplete + h * size + r, sibling + h * table + e

    # incomplete[h, e] = arc[h, e] (complete[e, h + d] sibling[h, h, e]
    #                               + Σ_r incomplete[h, r] facing[e, r] sibling[h, r, e])
    as_first = tl.load(complete + e * size + r, valid, ZERO) + tl.load(sibling + h * size, valid, ZERO)
    as_later, i = dot(rs, arc_to_r, d, facing + e * size + r, d, sibling + r * size, d * size, VITERBI)
    new_incomplete = tl.load(arc + cell, valid, ZERO) + plus(as_first, as_later, VITERBI)
    tl.store(incomplete + cell, new_incomplete, valid)

    # complete[h, e] = incomplete[h, e] + Σ_r incomplete[h, r] complete[r, e]
    through_r, j = dot(rs, arc_to_r, d, complete + r * size + e, d * size, VITERBI=VITERBI)
    tl.store(complete + cell, plus(new_incomplete, through_r, VITERBI), valid)
    if VITERBI:
        tl.store(splits + INCOMPLETE * table + cell, tl.where(as_later > as_first, r + d * i, h), valid)
        tl.store(splits + COMPLETE * table + cell, tl.where(through_r > new_incomplete, r + d * j, e), valid)


@triton.jit
def _backtrack(splits: tl.tensor, heads: tl.tensor, n: tl.tensor, size: tl.tensor) -> None:
    """Each word descends from the goal, through the items that cover it, until it finds its arc.

    An item that splits at r has a near half and a far half:

        complete[h, e]      incomplete[h, r]    complete[r, e]
        incomplete[h, e]    incomplete[h, r]    facing[r, e], or complete[e, r + d] if r = h
        facing[h, e]        complete[h, r]      complete[e, r + d]
    """
    first = 1
    while first <= n:
        word = first + tl.arange(0, SPANS)
        item, h, e, seeking = word * 0 + COMPLETE, word * 0, word * 0 + n, word <= n
        while tl.max(seeking.to(tl.int32)) > 0:
            r = tl.load(splits + (item * size + h) * size + e, seeking, 0)
            d = tl.where(h < e, 1, -1)
            near, turns = d * (word - r) <= 0, (item == FACING) | (r == h)
            near_item = tl.where(item == FACING, COMPLETE, INCOMPLETE)
            far_item = tl.where((item == INCOMPLETE) & (r != h), FACING, COMPLETE)
            item = tl.where(near, near_item, far_item)
            h, e = tl.where(near, h, tl.where(turns, e, r)), tl.where(near, r, tl.where(turns, r + d, e))
            found = seeking & (item == INCOMPLETE) & (e == word)
            tl.store(heads + word, h, found)
            seeking = seeking & ~found
        first += SPANS


@triton.jit(do_not_specialize=["size"])
def outside(
    arc: tl.tensor,
    sibling: tl.tensor,
    lengths: tl.tensor,
    chart: tl.tensor,
    outer: tl.tensor,
    size: tl.tensor,
) -> None:
    """From the widest spans down, each item gathers outside weight from the items that were built on it.

    `outer` starts as `-inf`. For an incomplete item it gets the outside weight times that of the arc.
    """
    b, table = tl.program_id(0).to(tl.int64), size * size
    n = tl.load(lengths + b).to(tl.int32)
    arc, sibling = arc + b * table, sibling + b * table * size
    chart, outer = chart + TABLES * b * table, outer + TABLES * b * table
    w = tl.where(tl.load(chart + COMPLETE * table + n) == ZERO, 0, n)
    while w > 0:
        first = 0
        while first + w <= n:
            s = first + tl.arange(0, SPANS)
            t = s + w
            valid = t <= n
            out_facing = plus(
                _outside_one_way(arc, sibling, chart, outer, size, n, s, t, 1, valid),
                _outside_one_way(arc, sibling, chart, outer, size, n, t, s, -1, valid),
            )
            tl.store(outer + FACING * table + s * size + t, out_facing, valid)
            tl.store(outer + FACING * table + t * size + s, out_facing, valid)
            first += SPANS
        tl.debug_barrier()
        w -= 1


@triton.jit
def _outside_one_way(
    arc: tl.tensor,
    sibling: tl.tensor,
    chart: tl.tensor,
    outer: tl.tensor,
    size: tl.tensor,
    n: tl.tensor,
    h: tl.tensor,
    e: tl.tensor,
    d: tl.constexpr,
    valid: tl.tensor,
) -> tl.tensor:
    """Do `complete[h, e]` and `incomplete[h, e]`, and return what `facing[h, e]` gets from this direction."""
    table, cell, down = size * size, h * size + e, d * size
    complete, incomplete, facing = (
        chart + COMPLETE * table,
        chart + INCOMPLETE * table,
        chart + FACING * table,
    )
    out_complete, out_incomplete = outer + COMPLETE * table, outer + INCOMPLETE * table
    # A parent reaches to some u beyond e, or is headed by some q behind h.
    u, us = e + d, tl.where(valid, n - e if d == 1 else e, 0)
    q, qs = h - d, tl.where(valid, h if d == 1 else n - h, 0)
    arc_from_q = incomplete + q * size + h

    in_facing = dot(us, outer + FACING * table + cell + d, d, complete + u * size + u, down)[0]
    in_complete = dot(qs, out_complete + q * size + e, -down, arc_from_q, -down)[0]
    under_first_arc = tl.load(out_incomplete + u * size + h, us > 0, ZERO)
    under_first_arc += tl.load(sibling + u * table + u * size + h, us > 0, ZERO)
    new_complete = plus(plus(in_facing, in_complete), under_first_arc)
    new_complete = tl.where((h == 0) & (e == n), -tl.load(complete + n), new_complete)
    tl.store(out_complete + cell, new_complete, valid)

    in_complete = dot(us, out_complete + cell + d, d, complete + e * size + u, d)[0]
    part = sibling + h * table + e * size + u
    under_next_arc = dot(us, out_incomplete + cell + d, d, facing + e * size + u, d, part, d)[0]
    new_incomplete = plus(plus(new_complete, in_complete), under_next_arc)
    tl.store(out_incomplete + cell, new_incomplete + tl.load(arc + cell, valid, ZERO), valid)

    part = sibling + q * table + cell
    return dot(qs, out_incomplete + q * size + e, -down, arc_from_q, -down, part, -d * table)[0]


def decode(scores: Sequence[Tensor], lengths: Tensor, single_root: bool) -> tuple[Tensor, ...]:
    """Whether each sentence has a tree, and the heads of its best one."""
    arc, sibling, _, chart = _prepare(scores, lengths, single_root)
    splits, heads = torch.empty_like(chart, dtype=torch.int32), lengths.new_zeros(arc.shape[:2])
    launch(inside, arc, sibling, lengths, chart, splits, heads, VITERBI=True)
    return _goals(chart, lengths) != -math.inf, heads


def marginalize(
    scores: Sequence[Tensor], lengths: Tensor, single_root: bool, with_marginals: bool
) -> tuple[Tensor, ...]:
    """The log-partition, followed by the marginals if asked."""
    arc, sibling, offset, chart = _prepare(scores, lengths, single_root)
    launch(inside, arc, sibling, lengths, chart, None, None, VITERBI=False)
    total = offset + _goals(chart, lengths)
    if not with_marginals:
        return (total,)
    outer = torch.full_like(chart, -math.inf)
    launch(outside, arc, sibling, lengths, chart, outer)

    # A sibling part is in one rule, so its marginal is that rule's. An arc's is the sum of its parts'.
    complete, incomplete, facing = chart.unbind(1)
    m = torch.arange(arc.shape[1], device=arc.device)
    h = m[:, None]
    under_arc = incomplete[:, :, :, None] + facing[:, None]
    under_arc[:, m, m] = complete[:, m, h + (m - h).sign()]
    marginals = under_arc.add_(sibling).add_(outer[:, INCOMPLETE.value, :, None]).exp_()
    return total, marginals.sum(2), marginals


def _prepare(scores: Sequence[Tensor], lengths: Tensor, single_root: bool) -> tuple[Tensor, ...]:
    """The centred scores and their offset, and room for the chart."""
    (arc, sibling), offset = parts.centered([score.detach() for score in scores], lengths)
    if single_root:
        sibling[:, 0, 1:] = -math.inf
    return arc, sibling, offset, arc.new_zeros(len(arc), TABLES.value, *arc.shape[1:])


def _goals(chart: Tensor, lengths: Tensor) -> Tensor:
    return chart[:, COMPLETE.value, 0].gather(1, lengths[:, None])[:, 0]


BACKEND = backend(decode, marginalize, tensor.BACKEND)
