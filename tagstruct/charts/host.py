"""Running a projective chart's Numba kernels on a batch of tensors.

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
_LOG_RANGE = 660.0  # float64 reaches exp(-708); the rest covers the number of items and their precision.
_STEPS_PER_THREAD = 1_000_000  # Less work than this, in words cubed, is not worth waking a thread for.


def arrays(tensors: Sequence[Tensor]) -> tuple[np.ndarray, ...]:
    """The tensors as contiguous arrays, sharing their memory where they can."""
    return tuple(np.ascontiguousarray(tensor.numpy(force=True)) for tensor in tensors)


def grain(size: int) -> int:
    """The fewest sentences of `size` positions that deserve a thread."""
    return 1 + _STEPS_PER_THREAD // (size + 10) ** 3


class Kernels(NamedTuple):
    """A chart's two kernels, and the number of tables that they need for a given number of positions."""

    viterbi: Callable[..., None]
    inside_outside: Callable[..., None]
    tables: Callable[[int], int]

    def decode(self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool) -> tuple[Tensor, Tensor]:
        """Whether each sentence has a tree, and the heads of its best one."""
        batch, size = scores[0].shape[:2]
        inputs = *arrays([*scores, lengths]), single_root
        possible, heads = np.empty(batch, np.bool_), np.zeros((batch, size), np.int64)

        def run(start: int, stop: int) -> None:
            chart = allocate(MaxChart, self.tables(size), size)
            self.viterbi(chart, np.arange(start, stop), *inputs, possible, heads)

        threads.split(run, batch, grain=grain(size))
        return torch.from_numpy(possible).to(lengths.device), torch.from_numpy(heads).to(lengths.device)

    def marginalize(
        self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool, outside: bool
    ) -> tuple[Tensor, ...]:
        """The log-partition, followed by the marginals if `outside`."""
        batch, size = scores[0].shape[:2]
        *parts, words = arrays([*scores, lengths])
        marginals = [np.zeros(part.shape if outside else (0,) * part.ndim, part.dtype) for part in parts]
        log_partition = np.empty(batch)
        # No weight exceeds 1, so the number of trees bounds every item, and with it what underflow can lose.
        log_trees = words * _LOG_TREES_PER_WORD
        floor = np.where(log_trees < _LOG_RANGE, np.exp(np.minimum(log_trees - _LOG_RANGE, 0)), np.inf)

        def run(start: int, stop: int) -> None:
            sentences = np.arange(start, stop)
            chart = allocate(RealChart, self.tables(size), size)
            self.inside_outside(
                chart, sentences, *parts, words, single_root, floor, log_partition, *marginals
            )
            sentences = sentences[~(log_partition[start:stop] > -np.inf)]
            if len(sentences):
                chart, no_floor = LogChart(chart.cells), np.full(batch, -np.inf)
                self.inside_outside(
                    chart, sentences, *parts, words, single_root, no_floor, log_partition, *marginals
                )

        threads.split(run, batch, grain=grain(size))
        results = [log_partition, *marginals] if outside else [log_partition]
        return tuple(torch.from_numpy(result).to(lengths.device) for result in results)
