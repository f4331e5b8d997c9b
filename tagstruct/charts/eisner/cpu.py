"""Eisner's algorithm as Numba kernels: the recurrences of `tensor.py`, on eight spans at a time.

`chart[item, w, s]` covers positions `s` to `s + w`. Time is O(n³) and memory O(n²), for each thread.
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

# The ARC tables hold scores, then weights, and at last marginals. Item i's outside weight is in OUT + i.
RIGHT, LEFT, TO_RIGHT, TO_LEFT, ARC_RIGHT, ARC_LEFT, SHIFT, OUT = range(8)


@kernel
def _load(chart: Chart, arc: np.ndarray, n: int) -> None:
    """Lay the scores out by width, with -inf in the margins."""
    scores = as_scores(chart)
    for w in range(1, n + 1):
        for s in range(n + 1 - w):
            t = np.uintp(s + w)
            chart.cells[ARC_RIGHT, w, s], chart.cells[ARC_LEFT, w, s] = arc[s, t], arc[t, s]
        scores[ARC_RIGHT, w, n + 1 - w] = scores[ARC_LEFT, w, n + 1 - w] = zeros(scores)
        chart.cells[ARC_LEFT, w, 0] = -math.inf


@kernel
def _center(chart: Chart, n: int) -> float:
    """Subtract each modifier's best score from its arcs, and return the sum of those."""
    scores, shift, total = as_scores(chart), chart.cells[SHIFT, 0], 0.0
    shift[:] = -math.inf
    for w in range(1, n + 1):
        for s in range(0, n + 1 - w, LANES):
            scores[SHIFT, 0, s + w] += scores[ARC_RIGHT, w, s]
        for s in range(0, n + 1 - w, LANES):
            scores[SHIFT, 0, s] += scores[ARC_LEFT, w, s]
    for m in range(len(shift)):
        shift[m] = -shift[m] if shift[m] > -math.inf else 0.0
        total -= shift[m]
    for w in range(1, n + 1):
        for s in range(0, n + 1 - w, LANES):
            scores[ARC_RIGHT, w, s] = scores[ARC_RIGHT, w, s] * scores[SHIFT, 0, s + w]
            scores[ARC_LEFT, w, s] = scores[ARC_LEFT, w, s] * scores[SHIFT, 0, s]
            chart[ARC_RIGHT, w, s] = to_weights(chart[ARC_RIGHT, w, s])
            chart[ARC_LEFT, w, s] = to_weights(chart[ARC_LEFT, w, s])
    return total


@kernel
def _inside(chart: Chart, n: int, single_root: bool) -> float:
    cells = chart.cells
    for s in range(n + 1 + LANES):
        cells[RIGHT, 0, s] = cells[LEFT, 0, s] = chart.one
    for w in range(1, n + 1):
        for s in range(0, n + 1 - w, LANES):
            facing, right, left = chart[LEFT, w - 1, s + 1], zeros(chart), zeros(chart)
            for k in range(1, w):
                facing += chart[RIGHT, k, s] * chart[LEFT, w - k - 1, s + k + 1]
                right += chart[TO_RIGHT, k, s] * chart[RIGHT, w - k, s + k]
                left += chart[LEFT, k, s] * chart[TO_LEFT, w - k, s + k]
            to_right, to_left = facing * chart[ARC_RIGHT, w, s], facing * chart[ARC_LEFT, w, s]
            chart[TO_RIGHT, w, s], chart[RIGHT, w, s] = to_right, right + to_right
            chart[TO_LEFT, w, s], chart[LEFT, w, s] = to_left, left + to_left
        for item in range(ARC_RIGHT):
            chart[item, w, n + 1 - w] = zeros(chart)
        if single_root and w < n:
            cells[RIGHT, w, 0] = chart.zero
    return score_of(chart, cells[RIGHT, n, 0])


@kernel
def _outside(chart: Chart, n: int, single_root: bool, total: float) -> None:
    """`_inside` in reverse, from the inverse of its result: each product passes weight to its factors."""
    for item in range(OUT, OUT + ARC_RIGHT):
        for w in range(n + 1):
            for s in range(0, n + 1 - w + LANES, LANES):
                chart[item, w, s] = zeros(chart)
    chart.cells[OUT + RIGHT, n, 0] = weight_of(chart, -total)
    for w in range(n, 0, -1):
        if single_root and w < n:
            chart.cells[OUT + RIGHT, w, 0] = chart.zero
        for s in range(0, n + 1 - w, LANES):
            right, left = chart[OUT + RIGHT, w, s], chart[OUT + LEFT, w, s]
            to_right, to_left = chart[OUT + TO_RIGHT, w, s] + right, chart[OUT + TO_LEFT, w, s] + left
            facing = to_right * chart[ARC_RIGHT, w, s] + to_left * chart[ARC_LEFT, w, s]
            chart[ARC_RIGHT, w, s] = to_probabilities(to_right * chart[TO_RIGHT, w, s])
            chart[ARC_LEFT, w, s] = to_probabilities(to_left * chart[TO_LEFT, w, s])
            chart[OUT + LEFT, w - 1, s + 1] += facing
            for k in range(1, w):
                chart[OUT + RIGHT, k, s] += facing * chart[LEFT, w - k - 1, s + k + 1]
                chart[OUT + LEFT, w - k - 1, s + k + 1] += facing * chart[RIGHT, k, s]
                chart[OUT + TO_RIGHT, k, s] += right * chart[RIGHT, w - k, s + k]
                chart[OUT + RIGHT, w - k, s + k] += right * chart[TO_RIGHT, k, s]
                chart[OUT + LEFT, k, s] += left * chart[TO_LEFT, w - k, s + k]
                chart[OUT + TO_LEFT, w - k, s + k] += left * chart[LEFT, k, s]


@kernel
def _split(cells: np.ndarray, first: int, second: int, s: int, t: int, low: int, high: int, gap: int) -> int:
    """The `r` from `low` up to `high` with the best sum of `first` on `s..r` and `second` on `r + gap..t`."""
    best, split = -math.inf, low
    for r in range(low, high):
        score = cells[first, r - s, s] + cells[second, t - r - gap, r + gap]
        if score > best:
            best, split = score, r
    return split


@kernel
def _backtrack(cells: np.ndarray, n: int, heads: np.ndarray) -> None:
    """Follow the best splits down from the goal. Finding these few again is cheaper than storing all."""
    pending = [(0, n)]  # Complete items, as (head, far end).
    while pending:
        h, end = pending.pop()
        if h == end:
            continue
        if h < end:
            m = _split(cells, np.intp(TO_RIGHT), np.intp(RIGHT), h, end, h + 1, end + 1, np.intp(0))
        else:
            m = _split(cells, np.intp(LEFT), np.intp(TO_LEFT), end, h, end, h, np.intp(0))
        heads[m] = h
        s, t = min(h, m), max(h, m)
        r = _split(cells, np.intp(RIGHT), np.intp(LEFT), s, t, s, t, np.intp(1))
        pending.append((m, end))
        pending.append((s, r))
        pending.append((t, r + 1))


@kernel
def _viterbi(
    chart: Chart,
    sentences: np.ndarray,
    arc: np.ndarray,
    lengths: np.ndarray,
    single_root: bool,
    possible: np.ndarray,
    heads: np.ndarray,
) -> None:
    for b in sentences:
        _load(chart, arc[b], lengths[b])
        possible[b] = _inside(chart, lengths[b], single_root) != -math.inf
        if possible[b]:
            _backtrack(chart.cells, lengths[b], heads[b])


@kernel
def _inside_outside(
    chart: Chart,
    sentences: np.ndarray,
    arc: np.ndarray,
    lengths: np.ndarray,
    single_root: bool,
    floor: np.ndarray,
    log_partition: np.ndarray,
    marginals: np.ndarray,
) -> None:
    for b in sentences:
        n = lengths[b]
        _load(chart, arc[b], n)
        offset = _center(chart, n)
        total = _inside(chart, n, single_root)
        if total <= floor[b]:
            continue
        log_partition[b] = offset + total
        if len(marginals):
            _outside(chart, n, single_root, total)
            marginals[b] = 0
            for w in range(1, n + 1):
                for s in range(n + 1 - w):
                    marginals[b, s, np.uintp(s + w)] = chart.cells[ARC_RIGHT, w, s]
                    marginals[b, np.uintp(s + w), s] = chart.cells[ARC_LEFT, w, s]


_KERNELS = Kernels(_viterbi, _inside_outside, tables=lambda size: OUT + ARC_RIGHT)
decode, marginalize = _KERNELS.decode, _KERNELS.marginalize
