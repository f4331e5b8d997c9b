"""Kernels for the stages. Those that list options have twins in tensor code, beside their callers."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from torch import Tensor

from tagstruct.jit import kernel

_BITS = 64


def as_sets(flags: Tensor) -> np.ndarray:
    """The last axis as a set of bits, 64 to a number."""
    padded = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // _BITS) * _BITS), bool)
    padded[..., : flags.shape[-1]] = flags.cpu().numpy()
    return np.packbits(padded, -1, bitorder="little").view("<u8")


@kernel
def unions(sets: np.ndarray, token: np.ndarray, symbol: np.ndarray, tokens: int) -> np.ndarray:
    """For each token and end of an arc, the union of its symbols' `sets[symbol, end]`."""
    result = np.zeros((tokens, sets.shape[1], sets.shape[2]), np.uint64)
    for row in range(len(token)):
        for end in range(sets.shape[1]):
            for i in range(sets.shape[2]):
                result[token[row], end, i] |= sets[symbol[row], end, i]
    return result


@kernel
def common_labels(
    allowed: np.ndarray, by_direction: np.ndarray, head: np.ndarray, mod: np.ndarray, pairs: np.ndarray
) -> int:
    """Fill the columns of `pairs` with each (arc, label) that both ends allow, and return their number.

    If that is more than there is room for, call again with more.
    """
    count, room = 0, pairs.shape[1]
    for arc in range(len(head)):
        h, m = head[arc], mod[arc]
        for i in range(allowed.shape[2]):
            labels = allowed[h, 0, i] & allowed[m, 1, i] & by_direction[int(m > h), i]
            while labels:
                if count < room:
                    pairs[0, count] = arc
                    pairs[1, count] = _BITS * i + np.int64(trailing_zeros(labels))  # type: ignore[call-arg]
                count += 1
                labels &= labels - np.uint64(1)  # This clears the lowest bit.
    return count


@kernel
def arcs_with_spines(
    end: np.ndarray,
    label: np.ndarray,
    arc_shortfall: np.ndarray,
    first_spine: np.ndarray,
    spine_value: np.ndarray,
    spine_score: np.ndarray,
    allowed: np.ndarray,
    least: np.float32,
) -> np.ndarray:
    """Three rows: each (arc, spine of its `end`, level) that is `allowed`, and within `least` of the best."""
    room = 0
    for arc in range(len(end)):
        room += (first_spine[end[arc] + 1] - first_spine[end[arc]]) * allowed.shape[2]
    found, count = np.empty((3, room), np.int64), 0
    for arc in range(len(end)):
        first, best = count, np.float32(-np.inf)
        for spine in range(first_spine[end[arc]], first_spine[end[arc] + 1]):
            for level in range(allowed.shape[2]):
                if allowed[label[arc], spine_value[spine], level]:
                    found[0, count], found[1, count], found[2, count] = arc, spine, level
                    best = max(best, spine_score[spine])
                    count += 1
        listed, count = count, first
        for row in range(first, listed):
            found[1, count], found[2, count] = found[1, row], found[2, row]
            count += spine_score[found[1, row]] + (arc_shortfall[arc] - best) >= least
    return found[:, :count]


@kernel
def add_picks(
    derivation: np.ndarray, part: np.ndarray, position: np.ndarray, values: np.ndarray, picks: np.ndarray
) -> None:
    """Add the `values` of each part that has any to its word's picks in the derivation that uses it."""
    for i in range(len(part)):
        if part[i] < len(values):
            for column in range(values.shape[1]):
                picks[derivation[i], position[part[i]], column] += values[part[i], column]
