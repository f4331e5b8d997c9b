"""Eisner's algorithm as Numba kernels: the recurrences of `tensor.py`, on eight spans at a time.

`chart[item, w, s]` covers positions `s` to `s + w`. Time is O(n³) and memory O(n²), for each thread.
"""

import math

import numpy as np

from tagstruct.charts.host import Kernels
from tagstruct.charts.simd import LANES, Chart, from_score, to_probability, zeros
from tagstruct.jit import kernel

# The ARC tables hold scores, then weights, and at last marginals. Item i's outside weight is in OUT + i.
RIGHT, LEFT, TO_RIGHT, TO_LEFT, ARC_RIGHT, ARC_LEFT, OUT = range(7)


@kernel
def _load(chart: Chart, arc: np.ndarray, n: int, shift: np.ndarray) -> float:
    """Lay the arcs out by width, each less its modifier's best score. Return the sum of those."""
    cells, total = chart.cells, 0.0
    for m in range(n + 1):
        shift[m] = -math.inf
    for h in range(n + 1):
        own = shift[h]
        for m in range(n + 1):
            shift[m] = arc[h, m] if arc[h, m] > shift[m] else shift[m]
        shift[h] = own
    for m in range(1, n + 1):
        shift[m] = shift[m] if shift[m] > -math.inf else 0.0
        total += shift[m]
    for w in range(1, n + 1):
        for s in range(n + 1 - w):
            t = np.uintp(s + w)
            cells[ARC_RIGHT, w, s] = arc[s, t] - shift[t]
            cells[ARC_LEFT, w, s] = arc[t, s] - shift[s]
        cells[ARC_LEFT, w, 0] = -math.inf
        for lane in range(LANES):
            s = np.uintp(n + 1 - w + lane)
            cells[ARC_RIGHT, w, s] = cells[ARC_LEFT, w, s] = -math.inf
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
            chart[ARC_RIGHT, w, s] = from_score(chart[ARC_RIGHT, w, s])
            chart[ARC_LEFT, w, s] = from_score(chart[ARC_LEFT, w, s])
            to_right, to_left = facing * chart[ARC_RIGHT, w, s], facing * chart[ARC_LEFT, w, s]
            chart[TO_RIGHT, w, s], chart[RIGHT, w, s] = to_right, right + to_right
            chart[TO_LEFT, w, s], chart[LEFT, w, s] = to_left, left + to_left
        for item in range(ARC_RIGHT):
            chart[item, w, n + 1 - w] = zeros(chart)
        if single_root and w < n:
            cells[RIGHT, w, 0] = chart.zero
    return cells[RIGHT, n, 0]


@kernel
def _outside(chart: Chart, n: int, single_root: bool, inverse: float) -> None:
    """`_inside` in reverse, from the inverse of its result: each product passes weight to its factors."""
    for item in range(OUT, OUT + ARC_RIGHT):
        for w in range(n + 1):
            for s in range(0, n + 1 - w + LANES, LANES):
                chart[item, w, s] = zeros(chart)
    chart.cells[OUT + RIGHT, n, 0] = inverse
    for w in range(n, 0, -1):
        if single_root and w < n:
            chart.cells[OUT + RIGHT, w, 0] = chart.zero
        for s in range(0, n + 1 - w, LANES):
            right, left = chart[OUT + RIGHT, w, s], chart[OUT + LEFT, w, s]
            to_right, to_left = chart[OUT + TO_RIGHT, w, s] + right, chart[OUT + TO_LEFT, w, s] + left
            facing = to_right * chart[ARC_RIGHT, w, s] + to_left * chart[ARC_LEFT, w, s]
            chart[ARC_RIGHT, w, s] = to_probability(to_right * chart[TO_RIGHT, w, s])
            chart[ARC_LEFT, w, s] = to_probability(to_left * chart[TO_LEFT, w, s])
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
    shift = np.empty(arc.shape[1])
    for b in sentences:
        _load(chart, arc[b], lengths[b], shift)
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
    shift, logarithmic = np.empty(arc.shape[1]), chart.one == 0
    for b in sentences:
        n = lengths[b]
        offset = _load(chart, arc[b], n, shift)
        total = _inside(chart, n, single_root)
        if total <= floor[b] or (math.isnan(total) and not logarithmic):
            log_partition[b] = -math.inf
            continue
        log_partition[b] = offset + (total if logarithmic else math.log(total))
        if len(marginals):
            _outside(chart, n, single_root, -total if logarithmic else 1 / total)
            for w in range(1, n + 1):
                for s in range(n + 1 - w):
                    marginals[b, s, np.uintp(s + w)] = chart.cells[ARC_RIGHT, w, s]
                    marginals[b, np.uintp(s + w), s] = chart.cells[ARC_LEFT, w, s]


_KERNELS = Kernels(_viterbi, _inside_outside, tables=lambda size: OUT + ARC_RIGHT)
decode, marginalize = _KERNELS.decode, _KERNELS.marginalize
