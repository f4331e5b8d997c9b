"""Kernels for the linear scorer. They read the weights through the keys, and never store feature IDs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tagstruct.features.parts import Tokens
from tagstruct.runtime import threads
from tagstruct.runtime.jit import kernel

MULTIPLIER = 0x2545F4914F6CDD1D
_FEATURES_A_THREAD = 200_000
_DIGIT = 12
_BLOCK = 128  # tokens


class Reader:
    """Gives tokens their keys, by a hasher's constants. Each of `columns` is an attribute and an offset."""

    def __init__(
        self, columns: Sequence[tuple[str, int]], constants: Sequence[np.ndarray], mask: int
    ) -> None:
        """`constants` are the salts, the term columns and the factors."""
        self.attributes = sorted({attribute for attribute, _ in columns})
        self.columns = np.array([(self.attributes.index(name), offset) for name, offset in columns])
        self.constants, self.mask = [table.astype(np.uint64, "C") for table in constants], np.uint64(mask)

    def token_keys(self, tokens: Tokens, keys: np.ndarray) -> None:
        """Fill in `keys[role, token, template]`."""
        table = torch.stack([tokens.columns[name] for name in self.attributes]).numpy()
        places = tokens.position.numpy(), tokens.length.numpy()
        _token_keys(*places, table, self.columns, *self.constants, self.mask, keys)


def add(
    scores: np.ndarray, weight: np.ndarray, table: Tensor, starts: tuple[int, ...], parts: Sequence[Tensor]
) -> None:
    """Add the weights of each part's features to its score. `weight` has floats, or their codes."""
    fillers = tuple([np.ascontiguousarray(column.numpy(), int) for column in parts])
    keys, grain = table.numpy().view(np.uint32), _FEATURES_A_THREAD // table.shape[1]
    threads.split(_add, len(scores), weight, keys, starts, fillers, scores, grain=grain)


def add_between(
    scores: np.ndarray,
    weight: np.ndarray,
    table: Tensor,
    starts: tuple[int, ...],
    parts: Sequence[Tensor],
    ends: tuple[Tensor, Tensor],
    previous: Tensor,
) -> None:
    """Like `add`, with one more role that runs over the `tokens_between` the part's two `ends`."""
    fillers = np.array([column.numpy() for column in parts], int).reshape(len(parts), len(scores))
    keys = weight, table.numpy().view(np.uint32), np.array(starts), fillers
    bounds = torch.minimum(*ends).numpy(), torch.maximum(*ends).numpy(), previous.numpy()
    threads.split(_add_between, len(scores), *keys, scores, *bounds, grain=_FEATURES_A_THREAD // 20)


def coalesce(ids: Tensor, values: Tensor, bits: int) -> tuple[Tensor, Tensor]:
    """The distinct IDs in order, each with the sum of its values. Those that sum to zero are left out."""
    unique, sums = _coalesce(ids.numpy().view(np.uint32), values.numpy(), bits)
    return torch.from_numpy(unique), torch.from_numpy(sums)


@kernel
def _token_keys(
    position: np.ndarray,
    length: np.ndarray,
    attributes: np.ndarray,
    columns: np.ndarray,
    salts: np.ndarray,
    term_columns: np.ndarray,
    factors: np.ndarray,
    mask: int,
    keys: np.ndarray,
) -> None:
    """The twin of `hashing.shifted` and `Hasher._token_keys`. A block of tokens stays in the cache."""
    values, sums = np.empty((len(columns), _BLOCK), np.uint64), np.empty(_BLOCK, np.uint64)
    half = np.uint64(32)
    for first in range(0, len(position), _BLOCK):
        count = min(_BLOCK, len(position) - first)
        for column, (attribute, offset) in enumerate(columns):
            values[column] = 0
            for token in range(max(first, -offset), min(first + count, len(position) - offset)):
                if 0 <= position[token] + offset <= length[token]:
                    values[column, token - first] = attributes[attribute, token + offset]
        for role in range(len(keys)):
            block = keys[role, first:]
            for template in range(keys.shape[2]):
                sums[:count] = salts[role, template]
                for term in range(term_columns.shape[1]):
                    factor, read = factors[role, term, template], term_columns[role, term, template]
                    for i in range(count if factor else 0):
                        sums[i] += factor * values[read, i]
                for i in range(count):
                    scrambled = (sums[i] ^ (sums[i] >> half)) * np.uint64(MULTIPLIER)
                    block[i, template] = (scrambled >> half) & mask


@kernel
def _value(weight: np.ndarray, feature: int) -> np.float32:
    stored = np.float32(weight[feature])
    return stored * abs(stored) if weight.itemsize == 1 else stored


@kernel
def _add(
    start: int,
    stop: int,
    weight: np.ndarray,
    keys: np.ndarray,
    starts: tuple[int, ...],
    parts: tuple[np.ndarray, ...],
    scores: np.ndarray,
) -> None:
    # These are tuples so that the loop over roles is unrolled.
    for part in range(np.uint64(start), np.uint64(stop)):
        total = np.float32(0.0)
        for template in range(keys.shape[1]):
            feature = np.uint32(0)
            for role in range(len(starts)):
                feature = np.uint32(feature ^ keys[np.uint64(starts[role] + parts[role][part]), template])
            total += _value(weight, feature)
        scores[part] += total


@kernel
def _add_between(
    start: int,
    stop: int,
    weight: np.ndarray,
    keys: np.ndarray,
    starts: np.ndarray,
    parts: np.ndarray,
    scores: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    previous: np.ndarray,
) -> None:
    rows = np.empty(len(previous), np.uint64)
    for part in range(start, stop):
        found, total = np.uint64(0), np.float32(0.0)
        for token in range(np.uint64(low[part] + 1), np.uint64(high[part])):
            rows[found] = starts[-1] + np.int64(token)
            found += np.uint64(previous[token] <= low[part])
        for template in range(keys.shape[1]):
            rest = np.uint32(0)
            for role in range(len(starts) - 1):
                rest = np.uint32(rest ^ keys[np.uint64(starts[role] + parts[role, part]), template])
            for k in range(found):
                total += _value(weight, np.uint32(rest ^ keys[rows[k], template]))
        scores[part] += total


@kernel
def state_scores(
    weight: np.ndarray,
    unread: np.ndarray,
    token_uses: np.ndarray,
    token_keys: np.ndarray,
    symbol_uses: np.ndarray,
    symbol_keys: np.ndarray,
    option_keys: np.ndarray,
    states: np.ndarray,
    state: np.ndarray,
    option: np.ndarray,
) -> np.ndarray:
    """A use has a role, a template, and for a symbol the row of `symbol_keys` at which its role starts."""
    scores, shared = np.empty(len(state), np.float32), np.empty_like(unread)
    found = np.empty(len(unread), weight.dtype)
    for part in range(len(state)):
        if part == 0 or state[part] != state[part - 1]:
            fillers = states[state[part]]
            for template in range(len(shared)):
                shared[template] = unread[template]
            for use in range(len(token_uses)):
                shared[token_uses[use, 1]] ^= token_keys[np.uint64(fillers[token_uses[use, 0]]), use]
            for use in range(len(symbol_uses)):
                row = np.uint64(symbol_uses[use, 2] + fillers[symbol_uses[use, 0]])
                template = symbol_uses[use, 1]
                shared[template] ^= symbol_keys[row, template]
        keys, total = option_keys[option[part]], np.float32(0.0)
        for template in range(len(shared)):  # Looking up comes apart from summing, which then takes vectors.
            found[template] = weight[np.uint32(shared[template] ^ keys[template])]
        for template in range(len(shared)):
            total += _value(found, template)
        scores[part] = total
    return scores


@kernel
def _coalesce(ids: np.ndarray, values: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """A radix sort, which overwrites its arguments, and then a merge."""
    other_ids, other_values = np.empty_like(ids), np.empty_like(values)
    places, digits = np.empty(1 << _DIGIT, np.uint32), np.uint32((1 << _DIGIT) - 1)
    for shift in range(0, bits, _DIGIT):
        for digit in range(len(places)):
            places[digit] = 0
        for i in range(len(ids)):
            places[np.uint32(ids[i] >> shift) & digits] += 1
        total = 0
        for digit in range(len(places)):
            places[digit], total = total, total + places[digit]
        for i in range(len(ids)):
            slot = np.uint32(ids[i] >> shift) & digits
            other_ids[places[slot]], other_values[places[slot]] = ids[i], values[i]
            places[slot] += 1
        ids, other_ids, values, other_values = other_ids, ids, other_values, values
    unique, count, running = np.empty(len(ids), np.int64), 0, 0.0
    for i in range(len(ids)):
        running += values[i]
        unique[count], other_values[count] = ids[i], running
        last = i + 1 == len(ids) or ids[i + 1] != ids[i]
        count += last and running != 0.0
        running = 0.0 if last else running
    return unique[:count], other_values[:count]


@kernel
def span_rows(
    start: np.ndarray,
    end: np.ndarray,
    rightward: np.ndarray,
    counts: np.ndarray,
    depth: np.ndarray,
    bins: np.ndarray,
    sizes: tuple[int, ...],
) -> np.ndarray:
    """The twin of `spans`. `counts[t]` has how many of each class there are before token t."""
    rows = np.empty(len(start), np.int64)
    for i in range(len(rows)):
        low, high = min(start[i], end[i]), max(start[i], end[i])
        row = rightward[i] * sizes[1] + bins[min(high - low, len(bins) - 1)]
        for kind in range(3):
            between = max(0, counts[high, kind] - counts[low + 1, kind])
            row = row * sizes[2 + kind] + min(between, sizes[2 + kind] - 1)
        rows[i] = row * sizes[5] + np.sign(depth[end[i]] - depth[start[i]]) + 1
    return rows
