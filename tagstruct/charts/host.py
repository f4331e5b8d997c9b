"""Running a chart's Numba kernels on a batch of tensors.

Sums are taken over float64 probabilities, which keeps `exp` out of the inner loops. Each word's scores are
first shifted so that its best is 0; every tree has one such score a word, so the distribution is the same.
The rare sentence that leaves float64's range is done again in log space. One thread does all of a
sentence, so its result depends neither on the number of threads nor on the rest of the batch.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tagstruct import threads
from tagstruct.charts.simd import LogChart, MaxChart, RealChart, allocate

_LOG_TREES_PER_WORD = math.log(27 / 4)  # n words have fewer than (27/4)^n projective trees.
LOG_RANGE = 660.0  # float64 reaches exp(-708); the rest covers the number of items and their precision.
_STEPS_PER_THREAD = 1_000_000  # Less work than this, in words cubed, is not worth waking a thread for.


def arrays(tensors: Sequence[Tensor]) -> tuple[np.ndarray, ...]:
    """The tensors as contiguous arrays, sharing their memory where they can."""
    return tuple(np.ascontiguousarray(tensor.numpy(force=True)) for tensor in tensors)


def tensors(arrays: Sequence[np.ndarray], device: torch.device) -> tuple[Tensor, ...]:
    """The arrays as tensors on `device`."""
    return tuple(torch.from_numpy(array).to(device) for array in arrays)


def grain(size: int) -> int:
    """The fewest sentences of `size` positions that deserve a thread."""
    return 1 + _STEPS_PER_THREAD // (size + 10) ** 3


def deal(run: Callable[[np.ndarray], None], batch: int, size: int) -> None:
    """Give each thread every so many sentences, which evens out a batch that is sorted by length."""
    hands = max(1, min(threads.count(), batch // grain(size)))

    def play(start: int, stop: int) -> None:
        for first in range(start, stop):
            run(np.arange(first, batch, hands))

    threads.split(play, hands)


class Kernels(NamedTuple):
    """A projective chart's two kernels, and how many tables they need for a given number of positions.

    Both take a chart, the sentences to work on, the scores, the lengths and `single_root`; then their
    outputs. `inside_outside` passes over a sentence whose shifted log-partition does not exceed its `floor`,
    and writes every entry of the others' marginals.
    """

    viterbi: Callable[..., None]
    inside_outside: Callable[..., None]
    tables: Callable[[int], int]

    def decode(self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool) -> tuple[Tensor, ...]:
        """Whether each sentence has a tree, and the heads of its best one."""
        batch, size = scores[0].shape[:2]
        inputs = *arrays([*scores, lengths]), single_root
        possible, heads = np.empty(batch, np.bool_), np.zeros((batch, size), np.int64)

        def run(sentences: np.ndarray) -> None:
            self.viterbi(allocate(MaxChart, self.tables(size), size), sentences, *inputs, possible, heads)

        deal(run, batch, size)
        return tensors([possible, heads], lengths.device)

    def marginalize(
        self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool, with_marginals: bool
    ) -> tuple[Tensor, ...]:
        """The log-partition, followed by the marginals if asked."""
        batch, size = scores[0].shape[:2]
        *parts, words = arrays([*scores, lengths])
        marginals = [
            np.empty(part.shape if with_marginals else (0,) * part.ndim, part.dtype) for part in parts
        ]
        log_partition = np.full(batch, -np.inf)
        outputs = log_partition, *marginals
        # No weight exceeds 1, so the number of trees bounds every item, and with it what underflow can lose.
        floor = words * _LOG_TREES_PER_WORD - LOG_RANGE

        def run(sentences: np.ndarray) -> None:
            chart = allocate(RealChart, self.tables(size), size)
            short = sentences[floor[sentences] < 0]
            self.inside_outside(chart, short, *parts, words, single_root, floor, *outputs)
            again = sentences[log_partition[sentences] == -np.inf]
            if len(again):
                no_floor = np.full(batch, -np.inf)
                self.inside_outside(
                    LogChart(chart.cells), again, *parts, words, single_root, no_floor, *outputs
                )
                for part in marginals if with_marginals else ():
                    part[again[log_partition[again] == -np.inf]] = 0

        deal(run, batch, size)
        return tensors(outputs if with_marginals else outputs[:1], lengths.device)
