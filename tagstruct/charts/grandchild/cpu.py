"""The grandchild chart as a Numba kernel: the recurrences of `tensor.py`, on eight spans at a time.

Each width `w` has a group of tables, and `chart[GROUP * w + kind, j, s]` covers positions `s` to `t = s + w`.
The row `j` is a distance from the head of the half or of the arc:

    RIGHT, LEFT                      to the half's outermost modifier, or 0 if it has none
    TO_RIGHT, TO_LEFT                always 0
    SIBLING_RIGHT, SIBLING_LEFT      to the arc's sibling, or 0 if it has none; the arc's score is folded in
    CHILD_RIGHT, CHILD_LEFT          to the arc's grandchild, or `w` for a side of the modifier that has none

Parts hold scores and then weights. `OUT + kind` holds outside weights, and for parts at last the marginals.
Time is O(n⁴) and memory O(n³), for each thread.
"""

from typing import Any, NamedTuple

import numpy as np

from tagstruct.charts.kernels.host import PROJECTIVE_TREES, Kernel, Layout
from tagstruct.charts.kernels.sentence import Arrays, Item, clear, compiled, shared, to_shifts
from tagstruct.charts.kernels.simd import (
    LANES,
    Chart,
    as_scores,
    first_lane,
    repeated,
    score_of,
    times,
    to_probabilities,
    to_weights,
    weight_of,
    zeros,
)
from tagstruct.runtime.jit import kernel

RIGHT, LEFT, TO_RIGHT, TO_LEFT, SIBLING_RIGHT, SIBLING_LEFT, CHILD_RIGHT, CHILD_LEFT, OUT = range(9)
GROUP = 2 * OUT
SIBLING_SHIFT, CHILD_SHIFT = SIBLING_RIGHT, CHILD_RIGHT  # No arc has width 0, so these tables are free.


class Closing(NamedTuple):
    """A half, and the parts that score its outermost modifier: `chart[part, row + step * j, part_start]`."""

    half: int
    width: int
    start: int
    part: int
    row: int
    step: int
    part_start: int


@shared
def _under_arc(arc: int, w: int, s: int, k: int) -> tuple[Closing, Closing]:
    """The right half on `s..s + k` and the left half on the rest, under an arc of width `w` from `s`."""
    group, rest = GROUP * w, w - k - 1
    if arc == TO_RIGHT:
        right = Closing(RIGHT, k, s, group + SIBLING_RIGHT, 0, 1, s)
        return right, Closing(LEFT, rest, s + k + 1, group + CHILD_RIGHT, w, -1, s)
    right = Closing(RIGHT, k, s, group + CHILD_LEFT, w, -1, s)
    return right, Closing(LEFT, rest, s + k + 1, group + SIBLING_LEFT, 0, 1, s)


@shared
def _beyond_arc(half: int, w: int, s: int, k: int) -> tuple[int, int, Closing]:
    """The table and start of a half's outermost arc, of width `k`, and the modifier's half beyond it."""
    group = GROUP * k
    if half == RIGHT:
        return group + TO_RIGHT, s, Closing(RIGHT, w - k, s + k, group + CHILD_RIGHT, k, 1, s)
    return group + TO_LEFT, s + w - k, Closing(LEFT, w - k, s, group + CHILD_LEFT, k, 1, s + w - k)


@shared
def _close(chart: Chart, closing: Closing) -> Any:
    """Sum out a half's outermost modifier."""
    half, width, start, part, row, step, part_start = closing
    total = zeros(chart)
    for j in range(min(width, 1), width + 1):
        total += chart[GROUP * width + half, j, start] * chart[part, row + step * j, part_start]
    return total


@shared
def _open(chart: Chart, closing: Closing, weight: Any) -> Any:
    """`_close`, while passing its outside weight on to the half and to the parts."""
    half, width, start, part, row, step, part_start = closing
    table, total = GROUP * width + half, zeros(chart)
    for j in range(min(width, 1), width + 1):
        item, closer = chart[table, j, start], chart[part, row + step * j, part_start]
        chart[OUT + table, j, start] += weight * closer
        chart[OUT + part, row + step * j, part_start] += weight * item
        total += item * closer
    return total


@shared
def _cell(kind: int, h: int, m: int, other: int) -> tuple[Any, Any, Any]:
    """The place of the arc from `h` to `m` with its sibling or grandchild. `kind` is the rightward one."""
    u = np.uintp  # Unsigned indices need no wrapping.
    if h < m:
        return u(GROUP * (m - h) + kind), u(other - h), u(h)
    return u(GROUP * (h - m) + kind + 1), u(h - other), u(m)


@shared
def _rows(kind: int, w: int, n: int) -> int:
    """How many rows a table uses."""
    if kind >= CHILD_RIGHT:
        return n + 1
    return 1 if kind in (TO_RIGHT, TO_LEFT) else w + 1


@shared
def _zero_rows(chart: Chart, table: int, rows: int, spans: int) -> None:
    for j in range(rows):
        for s in range(0, spans + LANES, LANES):
            chart[table, j, s] = zeros(chart)


@compiled
class GrandchildSentence(NamedTuple):
    n: int
    single_root: bool

    def load(self, chart: Chart, batch: Arrays, b: int) -> None:
        """Lay the scores out by width, with -inf wherever there is no part."""
        n, arc, sibling, grandchild = self.n, batch[0][b], batch[1][b], batch[2][b]
        for w in range(1, n + 1):
            for kind in range(SIBLING_RIGHT, OUT):
                _zero_rows(as_scores(chart), GROUP * w + kind, _rows(kind, w, n), n + 1 - w)
        for h in range(n + 1):
            for m in range(1, n + 1):
                if m == h:
                    continue
                last = h if h == 0 and self.single_root else max(h, m - 1)
                for r in range(min(h, m + 1), last + 1):
                    chart.cells[_cell(SIBLING_RIGHT, h, m, r)] = np.float64(arc[h, m]) + sibling[h, r, m]
                for c in range(h + 1, n + 1) if h < m else range(1, h):
                    chart.cells[_cell(CHILD_RIGHT, h, m, c)] = grandchild[h, m, np.uintp(c)]
                chart.cells[_cell(CHILD_RIGHT, h, m, m)] = 0.0

    def center(self, chart: Chart, tilt: float) -> float:
        """Each modifier has one sibling part, and a grandchild part on either side, if only an empty one."""
        n, scores = self.n, as_scores(chart)
        _zero_rows(scores, SIBLING_SHIFT, 1, n + 1)
        _zero_rows(scores, CHILD_SHIFT, 1, n + 1)
        for w in range(1, n + 1):
            for kind in range(SIBLING_RIGHT, OUT):
                shift, to_modifier = kind - kind % 2, 0 if kind % 2 else w
                for s in range(0, n + 1 - w, LANES):
                    peaks = zeros(scores)
                    for j in range(_rows(kind, w, n)):
                        peaks += scores[GROUP * w + kind, j, s]
                    scores[shift, 0, s + to_modifier] += peaks
        taken = to_shifts(chart.cells[SIBLING_SHIFT, 0, : n + 1 + LANES], tilt)
        taken += 2 * to_shifts(chart.cells[CHILD_SHIFT, 0, : n + 1 + LANES], 0.0)
        for w in range(1, n + 1):
            for kind in range(SIBLING_RIGHT, OUT):
                table, shift, to_modifier = GROUP * w + kind, kind - kind % 2, 0 if kind % 2 else w
                for j in range(_rows(kind, w, n)):
                    for s in range(0, n + 1 - w, LANES):
                        scores[table, j, s] = scores[table, j, s] * scores[shift, 0, s + to_modifier]
                        chart[table, j, s] = to_weights(chart[table, j, s])
                    chart[table, j, n + 1 - w] = zeros(chart)
        return taken

    def inside(self, chart: Chart) -> float:
        n = self.n
        for s in range(0, n + 1 + LANES, LANES):
            chart[RIGHT, 0, s] = chart[LEFT, 0, s] = repeated(chart, chart.one)
        for w in range(1, n + 1):
            group = GROUP * w
            for s in range(0, n + 1 - w, LANES):
                for arc in (TO_RIGHT, TO_LEFT):
                    total = zeros(chart)
                    for k in range(w):
                        right, left = _under_arc(arc, w, s, k)
                        total += _close(chart, right) * _close(chart, left)
                    chart[group + arc, 0, s] = total
                for half in (RIGHT, LEFT):
                    for k in range(1, w + 1):
                        table, start, beyond = _beyond_arc(half, w, s, k)
                        chart[group + half, k, s] = chart[table, 0, start] * _close(chart, beyond)
            for kind in range(SIBLING_RIGHT):
                for j in range(_rows(kind, w, n)):
                    chart[group + kind, j, n + 1 - w] = zeros(chart)
        total = zeros(chart)
        for k in range(1, n + 1):
            total += chart[GROUP * n + RIGHT, k, 0]
        return score_of(chart, first_lane(total))

    def outside(self, chart: Chart, total: float) -> None:
        """`inside` in reverse, from the inverse of its result: each product passes weight to its factors."""
        n = self.n
        for w in range(n + 1):
            for kind in range(OUT):
                _zero_rows(chart, GROUP * w + OUT + kind, _rows(kind, w, n), n + 1 - w)
        for k in range(1, n + 1):
            chart.cells[GROUP * n + OUT + RIGHT, k, 0] = weight_of(chart, -total)
        for w in range(n, 0, -1):
            group = GROUP * w
            for s in range(0, n + 1 - w, LANES):
                for half in (RIGHT, LEFT):
                    for k in range(1, w + 1):
                        table, start, beyond = _beyond_arc(half, w, s, k)
                        weight = chart[group + OUT + half, k, s]
                        closed = _open(chart, beyond, weight * chart[table, 0, start])
                        chart[OUT + table, 0, start] += weight * closed
                for arc in (TO_RIGHT, TO_LEFT):
                    weight = chart[group + OUT + arc, 0, s]
                    for k in range(w):
                        right, left = _under_arc(arc, w, s, k)
                        closed = _open(chart, right, weight * _close(chart, left))
                        _open(chart, left, weight * closed)
            # Only items of this width or wider use the arcs and parts of this width.
            for kind in range(TO_RIGHT, OUT):
                table = group + kind
                for j in range(_rows(kind, w, n)):
                    for s in range(0, n + 1 - w, LANES):
                        chart[OUT + table, j, s] = to_probabilities(
                            chart[OUT + table, j, s] * chart[table, j, s]
                        )

    def store(self, chart: Chart, marginals: Arrays, b: int) -> None:
        n, arc, sibling, grandchild = self.n, marginals[0][b], marginals[1][b], marginals[2][b]
        clear(arc)
        clear(sibling)
        clear(grandchild)
        for h in range(n + 1):
            for m in range(1, n + 1):
                if m == h:
                    continue
                arc[h, m] = chart.cells[_cell(OUT + TO_RIGHT, h, m, h)]
                for r in range(min(h, m + 1), max(h, m - 1) + 1):
                    sibling[h, r, m] = chart.cells[_cell(OUT + SIBLING_RIGHT, h, m, r)]
                for c in range(h + 1, n + 1) if h < m else range(1, h):
                    grandchild[h, m, np.uintp(c)] = chart.cells[_cell(OUT + CHILD_RIGHT, h, m, c)]
                grandchild[h, m, m] = 0

    def row(self, chart: Chart, w: int) -> np.ndarray:
        return chart.cells[GROUP * w + TO_RIGHT, 0, : self.n + 1 - w]

    # An item is a `Closing`. An arc, and the goal, are one with no parts.

    def goal(self) -> Item:
        return Closing(RIGHT, self.n, 0, 0, 0, 0, 0)

    def rules(self, item: Closing) -> int:
        return item.width

    def rule(self, chart: Chart, item: Closing, k: int) -> tuple[float, Item, Item]:
        kind, w, s, part, row, step, part_start = item
        if kind in (TO_RIGHT, TO_LEFT):
            right, left = _under_arc(kind, w, s, k)
            return first_lane(_close(chart, right) * _close(chart, left)), right, left
        j = k + 1
        table, start, beyond = _beyond_arc(kind, w, s, j)
        closer = chart.cells[part, row + step * j, part_start] if part else chart.one
        weight = times(chart, chart.cells[GROUP * w + kind, j, s], closer)
        return weight, Closing(table % GROUP, j, start, 0, 0, 0, 0), beyond

    def record(self, item: Closing, heads: np.ndarray, step: int) -> None:
        kind, w, s = item[:3]
        if kind == TO_RIGHT:
            heads[s + w] = s
        elif kind == TO_LEFT:
            heads[s] = s + w


@kernel
def _run(
    job: Any, chart: Chart, sentences: np.ndarray, scores: Arrays, lengths: np.ndarray, single_root: bool
) -> None:
    for b in sentences:
        job.run(GrandchildSentence(lengths[b], single_root), chart, scores, b)


def _layout(arc: tuple[int, ...], *others: tuple[int, ...]) -> Layout:
    size = arc[1]
    return Layout((GROUP * size, size, size), (size,), size**4, PROJECTIVE_TREES)


BACKEND = Kernel(_run, _layout)
