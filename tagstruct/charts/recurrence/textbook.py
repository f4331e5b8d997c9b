"""Two charts that are no more than their rules."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from jaxtyping import Float
from torch import Tensor

from tagstruct.charts import checks
from tagstruct.charts.recurrence import Recurrence
from tagstruct.charts.recurrence.listing import Rule

RIGHT, DIAGONAL, DOWN = range(3)


class SemiMarkov(Recurrence):
    """A sentence cut into labelled segments (Sarawagi and Cohen 2004), in O(n labels (widths + labels)) time.

    Args:
        segment: The score of each label on the `width + 1` words from `start` on, counting from 0.
        transition: The score of label `to` following label `from`. One matrix is expanded over the batch.
        lengths: The number of words in each sentence. By default none is padded.
    """

    def __init__(
        self,
        segment: Float[Tensor, "batch start width label"],
        transition: Float[Tensor, "*batch from to"],
        lengths: checks.Lengths = None,
        backend: str | None = None,
    ) -> None:
        segment, transition = checks.scores(segment=segment, transition=transition)
        batch, words, self.widest, self.labels = checks.axes("segment", segment, "batch, start, width, label")
        transition = transition.expand(batch, -1, -1) if transition.dim() == 2 else transition
        checks.shape("transition", transition, "[batch, from, to]", [batch, self.labels, self.labels])
        lengths = checks.lengths(lengths, segment, words, "segment has a start for each word")
        super().__init__(lengths, backend, segment=segment, transition=transition)

    def rules(self, n: int) -> Iterator[Rule]:
        """`upto` covers some words, and ends with a label. `before` covers them, and goes on with one."""
        labels = range(self.labels)
        for label in labels:
            yield (("before", 0, label),)
        for end in range(1, n + 1):
            for start, label in product(range(max(0, end - self.widest), end), labels):
                yield (
                    ("upto", end, label),
                    ("before", start, label),
                    ("segment", start, end - start - 1, label),
                )
            for previous, label in product(labels, labels):
                yield ("before", end, label), ("upto", end, previous), ("transition", previous, label)
        for label in labels:
            yield ("goal",), ("upto", n, label)


class Alignment(Recurrence):
    """Monotone alignments of two sequences, as paths through a grid, in O(n m) time.

    This is the recurrence of Needleman and Wunsch (1970), of edit distance and of dynamic time warping.

    Args:
        step: The score of entering cell `(i, j)` by move 0 from `(i, j - 1)`, 1 from `(i - 1, j - 1)`,
            or 2 from `(i - 1, j)`. A path enters the first cell by move 1, and ends in the last.
        lengths: Each pair's rows and columns. By default none is padded.
        local: Whether a path may start in any cell, and end in any (Smith and Waterman 1981).
    """

    def __init__(
        self,
        step: Float[Tensor, "batch i j 3"],
        lengths: Tensor | Sequence[Any] | None = None,
        local: bool = False,
        backend: str | None = None,
    ) -> None:
        (step,), self.local = checks.scores(step=step), local
        batch, rows, columns, _ = checks.axes("step", step, "batch, i, j, move")
        checks.shape("step", step, "[batch, i, j, move]", [batch, rows, columns, 3])
        if lengths is None:
            lengths = [(rows, columns)] * batch
        elif batch:
            both = checks.integers("lengths", lengths, "[batch, 2]", [batch, 2])
            for sizes, most in zip(both.T, (rows, columns), strict=True):
                checks.lengths(sizes, step, most, "step has a cell for each pair of positions")
        super().__init__(lengths, backend, step=step)

    def rules(self, n: int, m: int) -> Iterator[Rule]:
        cells = list(product(range(n), range(m)))
        for i, j in cells:
            if self.local or i == j == 0:
                yield ("path", i, j), ("step", i, j, DIAGONAL)
            if i and j:
                yield ("path", i, j), ("path", i - 1, j - 1), ("step", i, j, DIAGONAL)
            if j:
                yield ("path", i, j), ("path", i, j - 1), ("step", i, j, RIGHT)
            if i:
                yield ("path", i, j), ("path", i - 1, j), ("step", i, j, DOWN)
        for i, j in cells if self.local else ():
            yield ("goal",), ("path", i, j)
