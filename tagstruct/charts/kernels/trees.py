"""The twin of `parts.is_tree`, which a loss would otherwise spend a fifth of its time in."""

import numpy as np

from tagstruct.runtime.jit import kernel


@kernel
def are_trees(heads: np.ndarray, lengths: np.ndarray, single_root: bool, projective: bool) -> np.ndarray:
    valid = np.empty(len(heads), np.bool_)
    for b in range(len(heads)):
        head, n, roots, faults = heads[b], lengths[b], 0, 0
        for m in range(1, n + 1):
            roots += head[m] == 0
            ancestor, steps = head[m], 0
            while ancestor and steps < n:
                ancestor, steps = head[ancestor], steps + 1
            faults += ancestor != 0
            left, right = min(m, head[m]), max(m, head[m])
            for between in range(left + 1, right if projective else 0):
                faults += head[between] < left or head[between] > right  # Its arc would cross this one.
        valid[b] = not faults and (roots == 1 or not single_root)
    return valid
