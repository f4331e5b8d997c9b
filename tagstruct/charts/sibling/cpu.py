"""The sibling chart as Numba kernels: the recurrences of `tensor.py`, on eight spans at a time.

`chart[item, w, s]` covers positions `s` to `t = s + w`. An arc's score is folded into each of its sibling
parts, which take the rest of the tables. The part whose sibling is `s + k`, or which has none if `k` is 0, is

    chart[PART + w, k, s]   for the arc s -> t             chart[PART + k, w, s]   for the arc t -> s

These hold scores, then weights, and at last marginals. Time and memory are O(n³), for each thread.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tagstruct.charts.kernels.host import PROJECTIVE_TREES, Kernel, Layout
from tagstruct.charts.kernels.sentence import Arrays, Item, clear, compiled, product, to_shifts
from tagstruct.charts.kernels.simd import (
    LANES,
    Chart,
    as_scores,
    score_of,
    times,
    to_probabilities,
    to_weights,
    weight_of,
    zeros,
)
from tagstruct.charts.sibling.rules import as_rules
from tagstruct.runtime.jit import kernel

RIGHT, LEFT, TO_RIGHT, TO_LEFT, FACING, SHIFT, OUT = range(7)  # Item i's outside weight is in OUT + i.
PART = OUT + SHIFT


@compiled
class SiblingSentence(NamedTuple):
    n: int
    single_root: bool

    def load(self, chart: Chart, batch: Arrays, b: int) -> None:
        """Lay the scores out by width, with -inf in the margins.

        A batch's `sibling` outgrows the cache, so it is read in the order of memory, which can be prefetched.
        """
        n, arc, sibling = self.n, batch[0][b], batch[1][b]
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
                if self.single_root and k:
                    cells[PART + w, k, 0] = -math.inf

    def center(self, chart: Chart, tilt: float) -> float:
        """Subtract each modifier's best score from its parts: every tree has one of them."""
        n, scores, shift = self.n, as_scores(chart), chart.cells[SHIFT, 0]
        shift[:] = -math.inf
        for w in range(1, n + 1):
            for s in range(0, n + 1 - w, LANES):
                rightward, leftward = zeros(scores), zeros(scores)
                for k in range(w):
                    rightward += scores[PART + w, k, s]
                    leftward += scores[PART + k, w, s]
                scores[SHIFT, 0, s + w] += rightward
                scores[SHIFT, 0, s] += leftward
        taken = to_shifts(shift, tilt)
        for w in range(1, n + 1):
            for k in range(w):
                for s in range(0, n + 1 - w, LANES):
                    scores[PART + w, k, s] = scores[PART + w, k, s] * scores[SHIFT, 0, s + w]
                    scores[PART + k, w, s] = scores[PART + k, w, s] * scores[SHIFT, 0, s]
                    chart[PART + w, k, s] = to_weights(chart[PART + w, k, s])
                    chart[PART + k, w, s] = to_weights(chart[PART + k, w, s])
        return taken

    def inside(self, chart: Chart) -> float:
        n = self.n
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

    def outside(self, chart: Chart, total: float) -> None:
        """`inside` in reverse, from the inverse of its result: each product passes weight to its factors."""
        n = self.n
        for item in range(OUT, PART):
            for w in range(n + 1):
                for s in range(0, n + 1 - w + LANES, LANES):
                    chart[item, w, s] = zeros(chart)
        chart.cells[OUT + RIGHT, n, 0] = weight_of(chart, -total)
        for w in range(n, 0, -1):
            for s in range(0, n + 1 - w, LANES):
                right, left = chart[OUT + RIGHT, w, s], chart[OUT + LEFT, w, s]
                facing = chart[OUT + FACING, w, s]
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

    def store(self, chart: Chart, marginals: Arrays, b: int) -> None:
        """`load` in reverse, for the marginals. Those of the arcs have replaced their outside weights."""
        n, cells, u = self.n, chart.cells, np.uintp
        arc, sibling = marginals[0][b], marginals[1][b]
        clear(arc)
        clear(sibling[n + 1 :])
        for h in range(n + 1):
            clear(sibling[h])  # One head at a time, so that these lines are still in the cache below.
            for r in range(1, h + 1):
                for m in range(r):
                    sibling[h, u(r), m] = cells[u(PART + r - m if r < h else PART), u(h - m), m]
            for k in range(n - h):
                for w in range(k + 1, n + 1 - h):
                    sibling[h, u(h + k), u(h + w)] = cells[u(PART + w), k, h]
        for w in range(1, n + 1):
            for s in range(n + 1 - w):
                arc[s, u(s + w)], arc[u(s + w), s] = cells[OUT + TO_RIGHT, w, s], cells[OUT + TO_LEFT, w, s]

    def row(self, chart: Chart, w: int) -> np.ndarray:
        return chart.cells[RIGHT, w, : self.n + 1 - w]

    def goal(self) -> Item:
        return RIGHT, 0, self.n

    def rules(self, item: Item) -> int:
        _, s, t = item
        return t - s

    def rule(self, chart: Chart, item: Item, k: int) -> tuple[float, Item, Item]:
        kind, s, t = item
        r, part = s + k, chart.one
        if kind == RIGHT:
            first, second = (TO_RIGHT, s, r + 1), (RIGHT, r + 1, t)
        elif kind == LEFT:
            first, second = (LEFT, s, r), (TO_LEFT, r, t)
        elif kind == FACING:
            first, second = (RIGHT, s, r), (LEFT, r + 1, t)
        elif kind == TO_RIGHT:
            first, second = ((TO_RIGHT, s, r), (FACING, r, t)) if k else ((RIGHT, s, s), (LEFT, s + 1, t))
            part = chart.cells[PART + t - s, k, s]
        else:
            first, second = ((FACING, s, r), (TO_LEFT, r, t)) if k else ((RIGHT, s, t - 1), (LEFT, t, t))
            part = chart.cells[PART + k, t - s, s]
        return times(chart, product(chart, first, second), part), first, second

    def record(self, item: Item, heads: np.ndarray, step: int) -> None:
        kind, s, t = item
        if kind == TO_RIGHT:
            heads[t] = s
        elif kind == TO_LEFT:
            heads[s] = t


@kernel
def _run(
    job: Any, chart: Chart, sentences: np.ndarray, scores: Arrays, lengths: np.ndarray, single_root: bool
) -> None:
    for b in sentences:
        job.run(SiblingSentence(lengths[b], single_root), chart, scores, b)


def _layout(arc: tuple[int, ...], sibling: tuple[int, ...]) -> Layout:
    size = arc[1]
    return Layout((PART + size, size, size), (size,), size**3, PROJECTIVE_TREES)


BACKEND = Kernel(_run, _layout, as_rules)
