"""The elimination of `tensor.py` and its gradient as Numba kernels, over float64 probabilities.

The rare sentence that leaves their range goes to the tensor code. Time is O(n³) and memory O(n²).
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tagstruct import threads
from tagstruct.charts import host
from tagstruct.charts.host import LOG_RANGE
from tagstruct.charts.spanning import edmonds, tensor
from tagstruct.jit import kernel


@kernel
def _normalize(arc: np.ndarray, n: int, initial: np.ndarray) -> float:
    """Set `initial[m, h]` to a softmax over each word's heads, and return the score that this takes away."""
    offset = 0.0
    for m in range(1, n + 1):
        best, total = -math.inf, 0.0
        for h in range(n + 1):
            initial[m, h] = arc[h, m] if h != m else -math.inf
            best = max(best, initial[m, h])
        if best == -math.inf:
            return best
        for h in range(n + 1):
            initial[m, h] = math.exp(initial[m, h] - best)
            total += initial[m, h]
        for h in range(n + 1):
            initial[m, h] /= total
        offset += best + math.log(total)
    return offset


@kernel
def _eliminate(weight: np.ndarray, pivot: np.ndarray, n: int, single_root: bool) -> tuple[float, int]:
    """Return log Z, or -inf if underflow may have changed it, and the word that took a single root.

    `weight[m, h]` is left as it was when the first of `m` and `h` was removed.
    """
    total, lowest, root = 0.0, 0.0, 0 if single_root else n + 1
    for k in range(n, 0, -1):
        heads = 0.0
        for h in range(1, k):
            heads += weight[k, h]
        if root == 0 and heads == 0:
            root = k
            for m in range(1, k):
                weight[m, 0] = 0.0
        pivot[k] = heads + weight[k, 0] if root else heads
        total += math.log(pivot[k])
        lowest += min(math.log(pivot[k]), 0.0)
        if lowest < -LOG_RANGE:
            return -math.inf, root
        for m in range(1, k):
            share = weight[m, k] / pivot[k]
            for h in range(k):
                weight[m, h] += weight[k, h] * share
    return total, root


@kernel
def _differentiate(weight: np.ndarray, pivot: np.ndarray, n: int, root: int, gradient: np.ndarray) -> None:
    """`_eliminate` in reverse: `gradient[m, h]` becomes that of log Z in the weight of the arc h -> m."""
    for k in range(1, n + 1):
        for h in range(k + 1):
            gradient[k, h] = 0.0
        children = 0.0
        for m in range(1, k):
            share, through = weight[m, k] / pivot[k], 0.0
            for h in range(k):
                through += gradient[m, h] * weight[k, h]
                gradient[k, h] += gradient[m, h] * share
            gradient[m, k] = through / pivot[k]
            children += through * share
        for h in range(0 if k <= root else 1, k):
            gradient[k, h] = max(gradient[k, h] + (1 - children) / pivot[k], 0.0)
        if k == root:
            for m in range(1, k):
                gradient[m, 0] = 0.0


@kernel
def _matrix_tree(
    start: int,
    stop: int,
    arc: np.ndarray,
    lengths: np.ndarray,
    single_root: bool,
    log_partition: np.ndarray,
    marginals: np.ndarray,
) -> None:
    shape = arc.shape[1], arc.shape[2]
    initial, weight, gradient, pivot = np.empty(shape), np.empty(shape), np.empty(shape), np.empty(shape[0])
    for b in range(start, stop):
        n = lengths[b]
        log_partition[b] = _normalize(arc[b], n, initial)
        if log_partition[b] == -math.inf:
            continue
        for m in range(1, n + 1):
            for h in range(n + 1):
                weight[m, h] = initial[m, h]
        total, root = _eliminate(weight, pivot, n, single_root)
        log_partition[b] += total
        if len(marginals) and total != -math.inf:
            _differentiate(weight, pivot, n, root, gradient)
            for h in range(n + 1):
                for m in range(1, n + 1):
                    marginals[b, h, m] = initial[m, h] * gradient[m, h]


def marginalize(
    scores: Sequence[Tensor], lengths: Tensor, single_root: bool, with_marginals: bool
) -> tuple[Tensor, ...]:
    """The log-partition, followed by the marginals if asked."""
    arc, words = host.arrays([*scores, lengths])
    outputs = np.empty(len(arc)), np.zeros(arc.shape if with_marginals else (0, 0, 0), arc.dtype)
    threads.split(_matrix_tree, len(arc), arc, words, single_root, *outputs, grain=host.grain(arc.shape[1]))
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


decode = edmonds.decode
