"""Sets of labels as bits, and the kernels that list an arc's labels from them."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from torch import Tensor

from tagstruct.runtime.jit import kernel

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
