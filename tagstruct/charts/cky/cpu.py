"""CKY as a Numba kernel: the recurrence of `tensor.py`, on eight spans at a time.

`chart[table, w, s]` is about the span from gap `s` to gap `s + w`. Time is O(n³) and memory O(n²), a thread.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tagstruct.charts.cky.rules import as_rules
from tagstruct.charts.kernels.host import Kernel, Layout
from tagstruct.charts.kernels.sentence import Arrays, Item, clear, compiled, product, to_shifts
from tagstruct.charts.kernels.simd import (
    LANES,
    Chart,
    as_scores,
    repeated,
    score_of,
    summed,
    to_probabilities,
    to_weights,
    weight_of,
    zeros,
)
from tagstruct.runtime.jit import kernel

# SPAN holds scores, then weights, and at last marginals. OUT holds the outside weights of TREE.
TREE, SPAN, OUT, TABLES = range(4)
_BINARY_TREES = 4  # n words have fewer binary trees than the nth power of this.


@compiled
class CKYSentence(NamedTuple):
    n: int

    def load(self, chart: Chart, batch: Arrays, b: int) -> None:
        """Lay the scores out by width, with -inf in the margins."""
        n, span, scores = self.n, batch[0][b], as_scores(chart)
        for w in range(1, n + 1):
            for s in range(n + 1 - w):
                chart.cells[SPAN, w, s] = span[s, np.uintp(s + w)]
            scores[SPAN, w, n + 1 - w] = zeros(scores)

    def center(self, chart: Chart, tilt: float) -> float:
        """Every tree has each single word, and n - 1 wider spans, from which the best of those is taken."""
        n, scores = self.n, as_scores(chart)
        taken, peaks = 0.0, zeros(scores)
        for s in range(n):
            word = chart.cells[SPAN, 1, s]
            taken += 0.0 if word == -math.inf else word
            chart.cells[SPAN, 1, s] = chart.zero if word == -math.inf else chart.one
        chart[SPAN, 1, n] = zeros(chart)
        for w in range(2, n + 1):
            for s in range(0, n + 1 - w, LANES):
                peaks += scores[SPAN, w, s]
        peak = chart.cells[SPAN, 0, :1]
        peak[0] = summed(peaks)
        taken += (n - 1) * to_shifts(peak, tilt)
        shift = repeated(scores, peak[0])
        for w in range(2, n + 1):
            for s in range(0, n + 1 - w, LANES):
                scores[SPAN, w, s] = scores[SPAN, w, s] * shift
                chart[SPAN, w, s] = to_weights(chart[SPAN, w, s])
        return taken

    def inside(self, chart: Chart) -> float:
        n = self.n
        for w in range(1, n + 1):
            for s in range(0, n + 1 - w, LANES):
                children = zeros(chart) if w > 1 else repeated(chart, chart.one)
                for k in range(1, w):
                    children += chart[TREE, k, s] * chart[TREE, w - k, s + k]
                chart[TREE, w, s] = children * chart[SPAN, w, s]
            chart[TREE, w, n + 1 - w] = zeros(chart)
        return score_of(chart, chart.cells[TREE, n, 0])

    def outside(self, chart: Chart, total: float) -> None:
        """`inside` in reverse, from the inverse of its result: each product passes weight to its factors."""
        n = self.n
        for w in range(1, n + 1):
            for s in range(0, n + 1 - w + LANES, LANES):
                chart[OUT, w, s] = zeros(chart)
        chart.cells[OUT, n, 0] = weight_of(chart, -total)
        for w in range(n, 0, -1):
            for s in range(0, n + 1 - w, LANES):
                children = chart[OUT, w, s] * chart[SPAN, w, s]
                chart[SPAN, w, s] = to_probabilities(chart[OUT, w, s] * chart[TREE, w, s])
                for k in range(1, w):
                    chart[OUT, k, s] += children * chart[TREE, w - k, s + k]
                    chart[OUT, w - k, s + k] += children * chart[TREE, k, s]

    def store(self, chart: Chart, marginals: Arrays, b: int) -> None:
        n, span = self.n, marginals[0][b]
        clear(span)
        for w in range(1, n + 1):
            for s in range(n + 1 - w):
                span[s, np.uintp(s + w)] = chart.cells[SPAN, w, s]

    def row(self, chart: Chart, w: int) -> np.ndarray:
        return chart.cells[TREE, w, : self.n + 1 - w]

    def goal(self) -> Item:
        return TREE, 0, self.n

    def rules(self, item: Item) -> int:
        _, s, t = item
        return t - s - 1

    def rule(self, chart: Chart, item: Item, k: int) -> tuple[float, Item, Item]:
        _, s, t = item
        first, second = (TREE, s, s + k + 1), (TREE, s + k + 1, t)
        return product(chart, first, second), first, second

    def record(self, item: Item, spans: np.ndarray, step: int) -> None:
        _, spans[step, 0], spans[step, 1] = item


@kernel
def _run(job: Any, chart: Chart, sentences: np.ndarray, scores: Arrays, lengths: np.ndarray, _: bool) -> None:
    for b in sentences:
        job.run(CKYSentence(lengths[b]), chart, scores, b)


def _layout(span: tuple[int, ...]) -> Layout:
    gaps = span[1]
    return Layout((TABLES, gaps, gaps), (2 * (gaps - 1) - 1, 2), gaps**3 // 3, _BINARY_TREES)


BACKEND = Kernel(_run, _layout, as_rules)
