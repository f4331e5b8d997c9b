"""The forward-backward algorithm as a Numba kernel: the recurrence of `tensor.py`, on eight tags at a time.

`chart[table, i, tag]` is about position `i`. The transitions out of position `i` take `tags` rows from
`i * stride` on, one for each earlier tag; `stride` is 0 if all positions share them. Time is O(n tags²).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tagstruct.charts.chain.rules import as_rules
from tagstruct.charts.kernels.host import Kernel, Layout
from tagstruct.charts.kernels.sentence import Arrays, Item, clear, compiled, shared
from tagstruct.charts.kernels.simd import (
    LANES,
    Chart,
    as_scores,
    repeated,
    score_of,
    summed,
    times,
    to_probabilities,
    to_weights,
    weight_of,
    zeros,
)
from tagstruct.runtime.jit import kernel

# BACKWARD and OUT hold the outside weights of FORWARD and TRANSITION, and at last the marginals.
FORWARD, EMISSION, TRANSITION, BACKWARD, OUT, TABLES = range(6)
START = -1  # The position before the first.


@compiled
class ChainSentence(NamedTuple):
    n: int
    tags: int
    stride: int

    def matrices(self) -> int:
        """How many matrices of transitions the sentence uses."""
        return self.n - 1 if self.stride else min(self.n - 1, 1)

    def load(self, chart: Chart, batch: Arrays, b: int) -> None:
        emission, transition = batch[0][b], batch[1][b]
        _load_rows(chart, EMISSION, 0, emission[: self.n])
        for i in range(self.matrices()):
            _load_rows(chart, TRANSITION, i * self.stride, transition[i])

    def center(self, chart: Chart, tilt: float) -> float:
        """Subtract each position's best emission and best transition: every sequence has one of each."""
        taken, uses = 0.0, 1 if self.stride else self.n - 1
        for i in range(self.n):
            taken += _center_rows(chart, EMISSION, i, 1, self.tags, tilt)
        for i in range(self.matrices()):
            taken += uses * _center_rows(chart, TRANSITION, i * self.stride, self.tags, self.tags, 0.0)
        return taken

    def inside(self, chart: Chart) -> float:
        n, tags, stride = self
        for tag in range(0, tags, LANES):
            chart[FORWARD, 0, tag] = chart[EMISSION, 0, tag]
        for i in range(1, n):
            forward, first = chart.cells[FORWARD, i - 1], (i - 1) * stride
            for tag in range(0, tags, LANES):
                # Two running sums, so that neither waits for the other.
                even, odd = zeros(chart), zeros(chart)
                for earlier in range(tags):
                    term = repeated(chart, forward[earlier]) * chart[TRANSITION, first + earlier, tag]
                    even, odd = odd, even + term
                chart[FORWARD, i, tag] = (even + odd) * chart[EMISSION, i, tag]
        total = zeros(chart)
        for tag in range(0, tags, LANES):
            total += chart[FORWARD, n - 1, tag]
        return score_of(chart, summed(total))

    def outside(self, chart: Chart, total: float) -> None:
        """`inside` in reverse, from the inverse of its result: each product passes weight to its factors."""
        n, tags, stride = self
        rows = self.matrices() * tags
        for row in range(rows):
            for tag in range(0, tags, LANES):
                chart[OUT, row, tag] = zeros(chart)
        for tag in range(0, tags, LANES):
            chart[BACKWARD, n - 1, tag] = repeated(chart, weight_of(chart, -total))
        for i in range(n - 1, 0, -1):
            for tag in range(0, tags, LANES):
                chart[EMISSION, i, tag] = chart[EMISSION, i, tag] * chart[BACKWARD, i, tag]
            for earlier in range(tags):
                row, forward = (
                    (i - 1) * stride + earlier,
                    repeated(chart, chart.cells[FORWARD, i - 1, earlier]),
                )
                backward = zeros(chart)
                for tag in range(0, tags, LANES):
                    backward += chart[EMISSION, i, tag] * chart[TRANSITION, row, tag]
                    chart[OUT, row, tag] += chart[EMISSION, i, tag] * forward
                chart.cells[BACKWARD, i - 1, earlier] = summed(backward)
            chart[BACKWARD, i - 1, tags] = zeros(chart)
        for tag in range(0, tags, LANES):
            for i in range(n):
                chart[BACKWARD, i, tag] = to_probabilities(chart[BACKWARD, i, tag] * chart[FORWARD, i, tag])
            for row in range(rows):
                chart[OUT, row, tag] = to_probabilities(chart[OUT, row, tag] * chart[TRANSITION, row, tag])

    def store(self, chart: Chart, marginals: Arrays, b: int) -> None:
        emission, transition = marginals[0][b], marginals[1][b]
        clear(emission[self.n :])
        clear(transition[self.matrices() :])
        _store_rows(chart, BACKWARD, 0, emission[: self.n])
        for i in range(self.matrices()):
            _store_rows(chart, OUT, i * self.stride, transition[i])

    def row(self, chart: Chart, w: int) -> np.ndarray:
        return chart.cells[FORWARD, w - 1, : self.tags]

    # An item is a position and its tag. The goal is one position past the end.

    def goal(self) -> Item:
        return self.n, 0

    def rules(self, item: Item) -> int:
        return self.tags if item[0] > 0 else 0

    def rule(self, chart: Chart, item: Item, earlier: int) -> tuple[float, Item, Item]:
        i, tag = item
        transition = (
            chart.one if i == self.n else chart.cells[TRANSITION, (i - 1) * self.stride + earlier, tag]
        )
        return times(chart, chart.cells[FORWARD, i - 1, earlier], transition), (i - 1, earlier), (START, 0)

    def record(self, item: Item, tags: np.ndarray, step: int) -> None:
        i, tag = item
        if START < i < self.n:
            tags[i] = tag


@shared
def _load_rows(chart: Chart, table: int, first: int, rows: np.ndarray) -> None:
    """Copy scores into a table from row `first` on, with -inf in the margins."""
    scores, tags = as_scores(chart), rows.shape[1]
    for i in range(len(rows)):
        cells = chart.cells[table, first + i]
        for tag in range(tags):
            cells[tag] = rows[i, tag]
        scores[table, first + i, tags] = zeros(scores)


@shared
def _store_rows(chart: Chart, table: int, first: int, rows: np.ndarray) -> None:
    for i in range(len(rows)):
        cells = chart.cells[table, first + i]
        for tag in range(rows.shape[1]):
            rows[i, tag] = cells[tag]


@shared
def _center_rows(chart: Chart, table: int, first: int, rows: int, tags: int, tilt: float) -> float:
    """Shift some rows so that their best score is `tilt`, make them weights, and return the score taken."""
    scores = as_scores(chart)
    peaks = zeros(scores)
    for row in range(first, first + rows):
        for tag in range(0, tags, LANES):
            peaks += scores[table, row, tag]
    peak = summed(peaks)
    taken = peak - tilt if peak > -math.inf else 0.0
    for row in range(first, first + rows):
        for tag in range(0, tags, LANES):
            scores[table, row, tag] = scores[table, row, tag] * repeated(scores, -taken)
            chart[table, row, tag] = to_weights(chart[table, row, tag])
    return taken


@kernel
def _run(job: Any, chart: Chart, sentences: np.ndarray, scores: Arrays, lengths: np.ndarray, _: bool) -> None:
    matrices, tags = scores[1].shape[1:3]
    for b in sentences:
        job.run(ChainSentence(lengths[b], tags, 0 if matrices == 1 else tags), chart, scores, b)


def _layout(emission: tuple[int, ...], transition: tuple[int, ...]) -> Layout:
    _, positions, tags = emission
    rows = max(positions, transition[1] * tags)
    return Layout((TABLES, rows, tags), (positions,), 2 * positions * tags**2, tags)


BACKEND = Kernel(_run, _layout, as_rules)
