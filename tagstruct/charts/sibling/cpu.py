"""The sibling chart as Numba kernels: the recurrences of `tensor.py`, on eight spans at a time.

`chart[item, w, s]` covers positions `s` to `t = s + w`. An arc's score is folded into each of its sibling
parts, which take the rest of the tables. The part whose sibling is `s + k`, or which has none if `k` is 0, is

    chart[PART + w, k, s]   for the arc s -> t             chart[PART + k, w, s]   for the arc t -> s

These hold scores, then weights, and at last marginals. Time and memory are O(n³), for each thread.
"""

import math

import numpy as np

from tagstruct.charts.host import Kernels
from tagstruct.charts.simd import (
    LANES,
    Chart,
    as_scores,
    score_of,
    to_probabilities,
    to_weights,
    weight_of,
    zeros,
)
from tagstruct.jit import kernel

RIGHT, LEFT, TO_RIGHT, TO_LEFT, FACING, SHIFT, OUT = range(7)  # Item i's outside weight is in OUT + i.
PART = OUT + SHIFT


@kernel
def _load(chart: Chart, arc: np.ndarray, sibling: np.ndarray, n: int, single_root: bool) -> None:
    """Lay the scores out by width, with -inf in the margins.

    A batch's `sibling` outgrows the cache, so it is read in the order of memory, which can be prefetched.
    """
    cells, scores, u = chart.cells, as_scores(chart), np.uintp  # Unsigned indices need no wrapping.
    for h in range(n + 1):
        for r in range(1, h + 1):
            for m in range(r):
                table = PART + r - m if r < h else PART
                cells[u(table), u(h - m), m] = np.float64(arc[h, m]) + sibling[h, u(r), m]
        for k in range(n - h):
            for w in range(k + 1, n + 1 - h):
                cells[u(PART + w), k, h] = np.float64(arc[h, u(h + w)]) + sibling[h, u(h + k), u(h + w)]
    for w in range(1, n + 1):
        for k in range(w):
            scores[PART + w, k, n + 1 - w] = scores[PART + k, w, n + 1 - w] = zeros(scores)
            cells[PART + k, w, 0] = -math.inf
            if single_root and k:
                cells[PART + w, k, 0] = -math.inf


@kernel
def _center(chart: Chart, n: int) -> float:
    """Subtract each modifier's best score from its parts, make them weights, and return the sum taken."""
    scores, shift, total = as_scores(chart), chart.cells[SHIFT, 0], 0.0
    shift[:] = -math.inf
    for w in range(1, n + 1):
        for s in range(0, n + 1 - w, LANES):
            rightward, leftward = zeros(scores), zeros(scores)
            for k in range(w):
                rightward += scores[PART + w, k, s]
                leftward += scores[PART + k, w, s]
            scores[SHIFT, 0, s + w] += rightward
            scores[SHIFT, 0, s] += leftward
    for m in range(len(shift)):
        shift[m] = -shift[m] if shift[m] > -math.inf else 0.0
        total -= shift[m]
    for w in range(1, n + 1):
        for k in range(w):
            for s in range(0, n + 1 - w, LANES):
                scores[PART + w, k, s] = scores[PART + w, k, s] * scores[SHIFT, 0, s + w]
                scores[PART + k, w, s] = scores[PART + k, w, s] * scores[SHIFT, 0, s]
                chart[PART + w, k, s] = to_weights(chart[PART + w, k, s])
                chart[PART + k, w, s] = to_weights(chart[PART + k, w, s])
    return total


@kernel
def _inside(chart: Chart, n: int) -> float:
    for s in range(n + 1 + LANES):
        chart.cells[RIGHT, 0, s] = chart.cells[LEFT, 0, s] = chart.one
    for w in range(1, n + 1):
        for s in range(0, n + 1 - w, LANES):
            facing, right, left = chart[LEFT, w - 1, s + 1], zeros(chart), zeros(chart)
            to_right = chart[LEFT, w - 1, s + 1] * chart[PART + w, 0, s]
            to_left = chart[RIGHT, w - 1, s] * chart[PART, w, s]
            for k in range(1, w):
                to_right += chart[TO_RIGHT, k, s] * chart[FACING, w - k, s + k] * chart[PART + w, k, s]
                to_left += chart[FACING, k, s] * chart[TO_LEFT, w - k, s + k] * chart[PART + k, w, s]
                facing += chart[RIGHT, k, s] * chart[LEFT, w - k - 1, s + k + 1]
                right += chart[TO_RIGHT, k, s] * chart[RIGHT, w - k, s + k]
                left += chart[LEFT, k, s] * chart[TO_LEFT, w - k, s + k]
            chart[TO_RIGHT, w, s], chart[RIGHT, w, s] = to_right, right + to_right
            chart[TO_LEFT, w, s], chart[LEFT, w, s] = to_left, left + to_left
            chart[FACING, w, s] = facing
        for item in range(SHIFT):
            chart[item, w, n + 1 - w] = zeros(chart)
    return score_of(chart, chart.cells[RIGHT, n, 0])


@kernel
def _outside(chart: Chart, n: int, total: float) -> None:
    """`_inside` in reverse, from the inverse of its result: each product passes weight to its factors."""
    for item in range(OUT, PART):
        for w in range(n + 1):
            for s in range(0, n + 1 - w + LANES, LANES):
                chart[item, w, s] = zeros(chart)
    chart.cells[OUT + RIGHT, n, 0] = weight_of(chart, -total)
    for w in range(n, 0, -1):
        for s in range(0, n + 1 - w, LANES):
            right, left, facing = chart[OUT + RIGHT, w, s], chart[OUT + LEFT, w, s], chart[OUT + FACING, w, s]
            to_right, to_left = chart[OUT + TO_RIGHT, w, s] + right, chart[OUT + TO_LEFT, w, s] + left
            chart[OUT + TO_RIGHT, w, s] = to_probabilities(to_right * chart[TO_RIGHT, w, s])
            chart[OUT + TO_LEFT, w, s] = to_probabilities(to_left * chart[TO_LEFT, w, s])
            rightward, leftward = to_right * chart[PART + w, 0, s], to_left * chart[PART, w, s]
            chart[OUT + LEFT, w - 1, s + 1] += facing + rightward
            chart[OUT + RIGHT, w - 1, s] += leftward
            chart[PART + w, 0, s] = to_probabilities(rightward * chart[LEFT, w - 1, s + 1])
            chart[PART, w, s] = to_probabilities(leftward * chart[RIGHT, w - 1, s])
            for k in range(1, w):
                j, r = w - k, s + k
                rightward, leftward = to_right * chart[PART + w, k, s], to_left * chart[PART + k, w, s]
                after, before = rightward * chart[FACING, j, r], leftward * chart[FACING, k, s]
                chart[PART + w, k, s] = to_probabilities(after * chart[TO_RIGHT, k, s])
                chart[PART + k, w, s] = to_probabilities(before * chart[TO_LEFT, j, r])
                chart[OUT + TO_RIGHT, k, s] += after + right * chart[RIGHT, j, r]
                chart[OUT + TO_LEFT, j, r] += before + left * chart[LEFT, k, s]
                chart[OUT + FACING, j, r] += rightward * chart[TO_RIGHT, k, s]
                chart[OUT + FACING, k, s] += leftward * chart[TO_LEFT, j, r]
                chart[OUT + RIGHT, k, s] += facing * chart[LEFT, j - 1, r + 1]
                chart[OUT + LEFT, j - 1, r + 1] += facing * chart[RIGHT, k, s]
                chart[OUT + RIGHT, j, r] += right * chart[TO_RIGHT, k, s]
                chart[OUT + LEFT, k, s] += left * chart[TO_LEFT, j, r]


@kernel
def _store(cells: np.ndarray, n: int, arc: np.ndarray, sibling: np.ndarray) -> None:
    """`_load` in reverse, for the marginals. Those of the arcs have replaced their outside weights."""
    u = np.uintp
    arc[:], sibling[n + 1 :] = 0, 0
    for h in range(n + 1):
        sibling[h] = 0  # One head at a time, so that these lines are still in the cache below.
        for r in range(1, h + 1):
            for m in range(r):
                sibling[h, u(r), m] = cells[u(PART + r - m if r < h else PART), u(h - m), m]
        for k in range(n - h):
            for w in range(k + 1, n + 1 - h):
                sibling[h, u(h + k), u(h + w)] = cells[u(PART + w), k, h]
    for w in range(1, n + 1):
        for s in range(n + 1 - w):
            arc[s, u(s + w)], arc[u(s + w), s] = cells[OUT + TO_RIGHT, w, s], cells[OUT + TO_LEFT, w, s]


@kernel
def _best_split(cells: np.ndarray, item: int, s: int, t: int) -> int:
    """The `r` of the best term in the recurrence for `item`; the head itself for an arc with no sibling."""
    w = t - s
    best, split = -math.inf, t if item in (RIGHT, TO_LEFT) else s
    for k in range(w):
        j, r = w - k, s + k
        if item == RIGHT:
            score, r = cells[TO_RIGHT, k + 1, s] + cells[RIGHT, j - 1, r + 1], r + 1
        elif item == LEFT:
            score = cells[LEFT, k, s] + cells[TO_LEFT, j, r]
        elif item == FACING:
            score = cells[RIGHT, k, s] + cells[LEFT, j - 1, r + 1]
        elif item == TO_RIGHT:
            under = cells[TO_RIGHT, k, s] + cells[FACING, j, r] if k else cells[LEFT, w - 1, s + 1]
            score = under + cells[PART + w, k, s]
        else:
            under = cells[FACING, k, s] + cells[TO_LEFT, j, r] if k else cells[RIGHT, w - 1, s]
            score, r = under + cells[PART + k, w, s], r if k else t
        if score > best:
            best, split = score, r
    return split


@kernel
def _backtrack(cells: np.ndarray, n: int, heads: np.ndarray) -> None:
    """Follow the best splits down from the goal. Finding these few again is cheaper than storing all."""
    pending = [(RIGHT, 0, n)]
    while pending:
        item, s, t = pending.pop()
        if s == t:
            continue
        r = _best_split(cells, item, s, t)
        if item == RIGHT:
            first, second = (TO_RIGHT, s, r), (RIGHT, r, t)
        elif item == LEFT:
            first, second = (LEFT, s, r), (TO_LEFT, r, t)
        elif item == FACING:
            first, second = (RIGHT, s, r), (LEFT, r + 1, t)
        elif item == TO_RIGHT:
            first, second, heads[t] = (TO_RIGHT, s, r), (FACING, r, t) if r > s else (LEFT, s + 1, t), s
        else:
            first, second, heads[s] = (FACING, s, r) if r < t else (RIGHT, s, t - 1), (TO_LEFT, r, t), t
        pending.append(first)
        pending.append(second)


@kernel
def _viterbi(
    chart: Chart,
    sentences: np.ndarray,
    arc: np.ndarray,
    sibling: np.ndarray,
    lengths: np.ndarray,
    single_root: bool,
    possible: np.ndarray,
    heads: np.ndarray,
) -> None:
    for b in sentences:
        _load(chart, arc[b], sibling[b], lengths[b], single_root)
        possible[b] = _inside(chart, lengths[b]) != -math.inf
        if possible[b]:
            _backtrack(chart.cells, lengths[b], heads[b])


@kernel
def _inside_outside(
    chart: Chart,
    sentences: np.ndarray,
    arc: np.ndarray,
    sibling: np.ndarray,
    lengths: np.ndarray,
    single_root: bool,
    floor: np.ndarray,
    log_partition: np.ndarray,
    arc_marginals: np.ndarray,
    sibling_marginals: np.ndarray,
) -> None:
    for b in sentences:
        n = lengths[b]
        _load(chart, arc[b], sibling[b], n, single_root)
        offset = _center(chart, n)
        total = _inside(chart, n)
        if total <= floor[b]:
            continue
        log_partition[b] = offset + total
        if len(arc_marginals):
            _outside(chart, n, total)
            _store(chart.cells, n, arc_marginals[b], sibling_marginals[b])


_KERNELS = Kernels(_viterbi, _inside_outside, tables=lambda size: PART + size)
decode, marginalize = _KERNELS.decode, _KERNELS.marginalize
