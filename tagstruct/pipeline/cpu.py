"""Kernels for choosing and pruning. Each walks once over its rows, where tensor code takes many passes."""

import math

import numpy as np

from tagstruct.runtime.jit import kernel

_NEGLIGIBLE = -37.0  # exp of this is lost when added to 1 in float64.


@kernel
def softmax(group: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
    """Over each run of one `group`: the sum of the runs' logsumexps, and each row's probability."""
    probabilities, terms = np.zeros(len(scores), np.float32), np.empty(len(scores))
    start, log_partition = 0, 0.0
    while start < len(group):
        end, best, total = start, -math.inf, 0.0
        while end < len(group) and group[end] == group[start]:
            best = max(best, scores[end])
            end += 1
        if best != -math.inf:
            for row in range(start, end):
                gap = np.float64(scores[row]) - best
                terms[row] = 0.0 if gap <= _NEGLIGIBLE else math.exp(gap)
                total += terms[row]
            for row in range(start, end):
                probabilities[row] = terms[row] / total
            log_partition += float(np.float32(best + math.log(total)))
        start = end
    return log_partition, probabilities


@kernel
def within(token: np.ndarray, score: np.ndarray, least: np.float32, cap: int) -> np.ndarray:
    """The rows whose score less their token's best is at least `least`, up to `cap` for each token."""
    kept, count, start = np.empty(len(token), np.int64), 0, 0
    while start < len(token):
        end, best = start, np.float32(-math.inf)
        while end < len(token) and token[end] == token[start]:
            best = max(best, score[end])
            end += 1
        first = count
        for row in range(start, end):
            if not score[row] - best >= least:
                continue
            kept[count] = row
            count += 1
            if count - first > cap:  # The worst makes room, and of equals the last.
                worst = first
                for place in range(first + 1, count):
                    worst = place if score[kept[place]] <= score[kept[worst]] else worst
                count -= 1
                for place in range(worst, count):
                    kept[place] = kept[place + 1]
        start = end
    return kept[:count]
