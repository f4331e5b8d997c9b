"""The elimination of `tensor.py` and its gradient as Numba kernels, over float64 probabilities.

`chart[table, h, m]` is about the arcs from `h` to eight modifiers. The rare sentence that leaves the range
of float64 goes to the tensor code. Time is O(n³) and memory O(n²), for each thread.
"""

import math
from collections.abc import Sequence
from functools import partial
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts.kernels import host
from tagstruct.charts.kernels.jobs import LOG_RANGE
from tagstruct.charts.kernels.simd import (
    LANES,
    Chart,
    RealChart,
    allocate,
    as_scores,
    repeated,
    summed,
    to_weights,
    zeros,
)
from tagstruct.charts.spanning import edmonds, tensor, wilson
from tagstruct.runtime.jit import kernel

# SHARE[k, m] is weight[k, m] / pivot[k] when k is removed, or 0 if m is gone by then. WORD has a cell a word.
INITIAL, WEIGHT, SHARE, GRADIENT, WORD, TABLES = range(6)


@kernel
def _load(chart: Chart, arc: np.ndarray, n: int) -> float:
    """Make the weights a softmax over each word's heads, and return the score that this takes away."""
    cells, scores, offset = chart.cells, as_scores(chart), 0.0
    for h in range(n + 1):
        for m in range(n + 1):
            cells[INITIAL, h, m] = arc[h, m]
        scores[INITIAL, h, n + 1] = zeros(scores)
        cells[INITIAL, h, 0] = cells[INITIAL, h, h] = -math.inf
    for m in range(0, n + 1, LANES):
        best, total = zeros(scores), zeros(chart)
        for h in range(n + 1):
            best += scores[INITIAL, h, m]
        scores[WORD, 0, m] = best
        for word in range(m, m + LANES):
            cells[WORD, 0, word] = -cells[WORD, 0, word] if cells[WORD, 0, word] > -math.inf else 0.0
        for h in range(n + 1):
            scores[INITIAL, h, m] = scores[INITIAL, h, m] * scores[WORD, 0, m]
            chart[INITIAL, h, m] = to_weights(chart[INITIAL, h, m])
            total += chart[INITIAL, h, m]
        chart[WORD, 1, m] = total
        for word in range(max(m, 1), min(m + LANES, n + 1)):
            offset += math.log(cells[WORD, 1, word]) - cells[WORD, 0, word]
            cells[WORD, 1, word] = 1 / cells[WORD, 1, word]
        for h in range(n + 1):
            chart[INITIAL, h, m] = chart[WEIGHT, h, m] = chart[INITIAL, h, m] * chart[WORD, 1, m]
    return offset


@kernel
def _eliminate(chart: Chart, n: int, single_root: bool) -> tuple[float, int]:
    """Return log Z, or -inf if underflow may have changed it, and the word that took a single root.

    The weight of an arc is left as it was when the first of its ends was removed.
    """
    cells, total, lowest, root = chart.cells, 0.0, 0.0, 0 if single_root else n + 1
    for k in range(n, 0, -1):
        heads = 0.0
        for h in range(1, k):
            heads += cells[WEIGHT, h, k]
        if root == 0 and heads == 0:
            root = k
            for m in range(k):
                cells[WEIGHT, 0, m] = 0.0
        pivot = cells[WORD, 0, k] = heads + cells[WEIGHT, 0, k] if root else heads
        total += math.log(pivot)
        lowest += min(math.log(pivot), 0.0)
        if lowest < -LOG_RANGE:
            return -math.inf, root
        for m in range(0, k, LANES):
            chart[SHARE, k, m] = chart[WEIGHT, k, m] * repeated(chart, 1 / pivot)
        chart[SHARE, k, k] = zeros(chart)
        for m in range(0, k, LANES):
            share = chart[SHARE, k, m]
            for h in range(k):
                chart[WEIGHT, h, m] += repeated(chart, cells[WEIGHT, h, k]) * share
    return total, root


@kernel
def _differentiate(chart: Chart, n: int, root: int) -> None:
    """`_eliminate` in reverse, for the gradient of log Z in the initial weights."""
    cells = chart.cells
    for h in range(n + 1):
        for m in range(0, n + 1, LANES):
            chart[GRADIENT, h, m] = zeros(chart)
    for k in range(1, n + 1):
        inverse, children = 1 / cells[WORD, 0, k], 0.0
        for h in range(k):
            into, through = repeated(chart, cells[WEIGHT, h, k] * inverse), zeros(chart)
            for m in range(0, k, LANES):
                gradient = chart[GRADIENT, h, m]
                through += gradient * chart[SHARE, k, m]
                chart[GRADIENT, k, m] += gradient * into
            cells[GRADIENT, h, k] = summed(through)
            children += cells[GRADIENT, h, k] * cells[WEIGHT, h, k]
        for h in range(0 if k <= root else 1, k):
            cells[GRADIENT, h, k] = max(cells[GRADIENT, h, k] + (1 - children) * inverse, 0.0)
        if k == root:
            for m in range(k):
                cells[GRADIENT, 0, m] = 0.0


@kernel
def _matrix_tree(
    chart: Chart,
    sentences: np.ndarray,
    arc: np.ndarray,
    lengths: np.ndarray,
    single_root: bool,
    log_partition: np.ndarray,
    marginals: np.ndarray,
) -> None:
    for b in sentences:
        n = lengths[b]
        log_partition[b] = _load(chart, arc[b], n)
        if log_partition[b] == -math.inf:
            continue
        total, root = _eliminate(chart, n, single_root)
        log_partition[b] += total
        if len(marginals) and total != -math.inf:
            _differentiate(chart, n, root)
            for h in range(n + 1):
                for m in range(n + 1):
                    marginals[b, h, m] = chart.cells[INITIAL, h, m] * chart.cells[GRADIENT, h, m]


def marginalize(
    scores: Sequence[Tensor], lengths: Tensor, single_root: bool, with_marginals: bool
) -> tuple[Tensor, ...]:
    """The log-partition, followed by the marginals if asked."""
    arc, words = host.arrays([*scores, lengths])
    batch, size = arc.shape[:2]
    outputs = np.empty(batch), np.zeros(arc.shape if with_marginals else (0, 0, 0), arc.dtype)

    def run(sentences: np.ndarray) -> None:
        _matrix_tree(allocate(RealChart, TABLES, size, size), sentences, arc, words, single_root, *outputs)

    host.deal(run, batch, size**3)
    for b in np.flatnonzero(outputs[0] == -np.inf):
        used = slice(words[b] + 1)
        sentence, length = (
            torch.tensor(arc[b, None, used, used], dtype=torch.float64),
            torch.tensor([words[b]]),
        )
        if edmonds.decode([sentence], length, single_root)[0]:
            total, *marginals = tensor.marginalize([sentence], length, single_root, with_marginals)
            outputs[0][b] = total.item()
            if with_marginals:
                outputs[1][b, used, used] = marginals[0][0].numpy()
    return host.tensors(outputs if with_marginals else outputs[:1], lengths.device)


BACKEND = SimpleNamespace(
    marginalize=marginalize, decode=edmonds.decode, sample=partial(wilson.sample, marginalize)
)
