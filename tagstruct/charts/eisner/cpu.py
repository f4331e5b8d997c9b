"""Eisner's algorithm as Numba kernels: the recurrences of `tensor.py`, on eight spans at a time.

`chart[item, w, s]` covers positions `s` to `s + w`. Time is O(n³) and memory O(n²), for each thread.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tagstruct.charts.eisner.rules import as_rules
from tagstruct.charts.kernels.host import PROJECTIVE_TREES, Kernel, Layout
from tagstruct.charts.kernels.sentence import Arrays, Item, clear, compiled, product, to_shifts
from tagstruct.charts.kernels.simd import (
    LANES,
    Chart,
    as_scores,
    score_of,
    to_probabilities,
    to_weights,
    weight_of,
    zeros,
)
from tagstruct.runtime.jit import kernel

# The ARC tables hold scores, then weights, and at last marginals. Item i's outside weight is in OUT + i.
RIGHT, LEFT, TO_RIGHT, TO_LEFT, ARC_RIGHT, ARC_LEFT, SHIFT, OUT = range(8)


@compiled
class EisnerSentence(NamedTuple):
    n: int
    single_root: bool

    def load(self, chart: Chart, batch: Arrays, b: int) -> None:
        """Lay the scores out by width, with -inf in the margins."""
        n, arc = self.n, batch[0][b]
        scores, u = as_scores(chart), np.uintp  # Unsigned indices need no wrapping.
        for w in range(1, n + 1):
            rightward, leftward = chart.cells[ARC_RIGHT, w], chart.cells[ARC_LEFT, w]
            for s in range(u(n + 1 - w)):
                rightward[s], leftward[s] = arc[s, s + u(w)], arc[s + u(w), s]
            scores[ARC_RIGHT, w, n + 1 - w] = scores[ARC_LEFT, w, n + 1 - w] = zeros(scores)
            chart.cells[ARC_LEFT, w, 0] = -math.inf

    def center(self, chart: Chart, tilt: float) -> float:
        """Subtract each modifier's best score from its arcs: every tree has one of them."""
        n, scores, shift = self.n, as_scores(chart), chart.cells[SHIFT, 0]
        shift[:] = -math.inf
        for w in range(1, n + 1):
            for s in range(0, n + 1 - w, LANES):
                scores[SHIFT, 0, s + w] += scores[ARC_RIGHT, w, s]
            for s in range(0, n + 1 - w, LANES):
                scores[SHIFT, 0, s] += scores[ARC_LEFT, w, s]
        taken = to_shifts(shift, tilt)
        for w in range(1, n + 1):
            for s in range(0, n + 1 - w, LANES):
                scores[ARC_RIGHT, w, s] = scores[ARC_RIGHT, w, s] * scores[SHIFT, 0, s + w]
                scores[ARC_LEFT, w, s] = scores[ARC_LEFT, w, s] * scores[SHIFT, 0, s]
                chart[ARC_RIGHT, w, s] = to_weights(chart[ARC_RIGHT, w, s])
                chart[ARC_LEFT, w, s] = to_weights(chart[ARC_LEFT, w, s])
        return taken

    def inside(self, chart: Chart) -> float:
        n, cells = self.n, chart.cells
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
            if self.single_root and w < n:
                cells[RIGHT, w, 0] = chart.zero
        return score_of(chart, cells[RIGHT, n, 0])

    def outside(self, chart: Chart, total: float) -> None:
        """`inside` in reverse, from the inverse of its result: each product passes weight to its factors."""
        n = self.n
        for item in range(OUT, OUT + ARC_RIGHT):
            for w in range(n + 1):
                for s in range(0, n + 1 - w + LANES, LANES):
                    chart[item, w, s] = zeros(chart)
        chart.cells[OUT + RIGHT, n, 0] = weight_of(chart, -total)
        for w in range(n, 0, -1):
            if self.single_root and w < n:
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

    def store(self, chart: Chart, marginals: Arrays, b: int) -> None:
        n, arc, u = self.n, marginals[0][b], np.uintp
        clear(arc)
        for w in range(1, n + 1):
            rightward, leftward = chart.cells[ARC_RIGHT, w], chart.cells[ARC_LEFT, w]
            for s in range(u(n + 1 - w)):
                arc[s, s + u(w)], arc[s + u(w), s] = rightward[s], leftward[s]

    def row(self, chart: Chart, w: int) -> np.ndarray:
        return chart.cells[RIGHT, w, : self.n + 1 - w]

    def goal(self) -> Item:
        return RIGHT, 0, self.n

    def rules(self, item: Item) -> int:
        _, s, t = item
        return t - s

    def rule(self, chart: Chart, item: Item, k: int) -> tuple[float, Item, Item]:
        kind, s, t = item
        r = s + k
        if kind == RIGHT:
            first, second = (TO_RIGHT, s, r + 1), (RIGHT, r + 1, t)
        elif kind == LEFT:
            first, second = (LEFT, s, r), (TO_LEFT, r, t)
        else:
            first, second = (RIGHT, s, r), (LEFT, r + 1, t)
        return product(chart, first, second), first, second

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
        job.run(EisnerSentence(lengths[b], single_root), chart, scores, b)


def _layout(arc: tuple[int, ...]) -> Layout:
    size = arc[1]
    return Layout((OUT + ARC_RIGHT, size, size), (size,), size**3, PROJECTIVE_TREES)


BACKEND = Kernel(_run, _layout, as_rules)
