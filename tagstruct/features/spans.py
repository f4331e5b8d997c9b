"""The symbol that describes the stretch between two tokens: its direction, length and contents."""

import math

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.charts.devices import send
from tagstruct.features import cpu
from tagstruct.features.parts import Array, Table, Tokens, combinations

_BINS = torch.tensor([0, 1, 2, 3, 4, 5, 5, 6, 6, 6, 6, *[7] * 10, 8])  # The bin of each length, up to 21.
_SIZES = {"direction": 2, "length": 9, "verbs": 3, "commas": 3, "conjunctions": 2, "nesting": 3}
_COUNTED = "verbs", "commas", "conjunctions"  # The values 1, 2 and 3 of a token's `class`.
_UNGUIDED = math.prod(_SIZES.values())

GUIDE = "guide_offset"
"""The column that has how far off each token's head is, in the tree of a parser that came before."""
KINSHIPS = "none", "head", "modifier", "grandparent", "grandchild", "sibling"


def span_table(guided: bool = False) -> Table:
    """Every span's attributes. `length` is binned, `distance` adds the direction, and counts are capped.

    `nesting` is 0, 1 or 2 as the end lies in fewer brackets and quotes than the start, as many, or more.
    If another parser has `guided` this one, `guide` says how the two tokens are related in its tree.
    """
    table = dict(combinations({"guide": len(KINSHIPS), **_SIZES} if guided else _SIZES))
    return {**table, "id": table["id"] % _UNGUIDED, "distance": 2 * table["length"] + table["direction"]}


def spans(tokens: Tokens, start: Tensor, end: Tensor, rightward: Tensor | None = None) -> Tensor:
    """The row of `span_table` for each pair of tokens. `rightward` gives the direction of empty spans too.

    A row's number has the attributes as its digits, in the order and with the bases of `_SIZES`.
    """
    direction = end > start if rightward is None else rightward
    if start.is_cpu:
        pairs = (column.contiguous().numpy() for column in (start, end, direction.bool()))
        return torch.from_numpy(SpansOnHost(tokens)(*pairs))
    rows = spans_on_tensors(tokens, start, end, direction)
    return rows + _UNGUIDED * _kinship(_guide_heads(tokens), start, end) if GUIDE in tokens.columns else rows


class SpansOnHost:
    """`spans` for arrays. The work for each token is done once, however many times it is called."""

    def __init__(self, tokens: Tokens) -> None:
        is_counted = tokens.columns["class"].cpu().numpy()[:, None] == np.arange(1, 1 + len(_COUNTED))
        counts = np.zeros((len(tokens) + 1, len(_COUNTED)), np.int32)
        np.cumsum(is_counted, 0, out=counts[1:])
        depth = tokens.columns["depth"].cpu().contiguous().numpy()
        self.tables = counts, depth, _BINS.numpy(), tuple(_SIZES.values())
        self.guide = _guide_heads(tokens).cpu().numpy() if GUIDE in tokens.columns else None

    def __call__(self, start: np.ndarray, end: np.ndarray, rightward: np.ndarray) -> np.ndarray:
        rows = cpu.span_rows(start, end, rightward, *self.tables)
        return rows if self.guide is None else rows + _UNGUIDED * _kinship(self.guide, start, end)


def _guide_heads(tokens: Tokens) -> Tensor:
    return tokens.number + tokens.columns[GUIDE]


def _kinship(head: Array, start: Array, end: Array) -> Array:
    """What the start is to the end, as a place in `KINSHIPS`."""
    of_start, of_end = head[start], head[end]
    tests = of_end == start, of_start == end, head[of_end] == start, head[of_start] == end, of_start == of_end
    kinship = 0 * start
    for number, holds in enumerate(tests, 1):
        kinship = kinship + number * (holds & (kinship == 0))
    return kinship


def spans_on_tensors(tokens: Tokens, start: Tensor, end: Tensor, direction: Tensor) -> Tensor:
    low, high = torch.minimum(start, end), torch.maximum(start, end)
    row = direction * _SIZES["length"] + send(_BINS, start.device)[(high - low).clamp(max=len(_BINS) - 1)]
    for value, name in enumerate(_COUNTED, 1):
        before = ragged.starts_of(tokens.columns["class"] == value)
        row = row * _SIZES[name] + (before[high] - before[low + 1]).clamp(0, _SIZES[name] - 1)
    depth = tokens.columns["depth"]
    return row * _SIZES["nesting"] + (depth[end] - depth[start]).sign() + 1
