"""The symbol that describes the stretch between two tokens: its direction, length and contents."""

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts.devices import send
from tagstruct.features import cpu
from tagstruct.features.parts import Table, Tokens

_BINS = torch.tensor([0, 1, 2, 3, 4, 5, 5, 6, 6, 6, 6, *[7] * 10, 8])  # The bin of each length, up to 21.
_SIZES = {"direction": 2, "length": 9, "verbs": 3, "commas": 3, "conjunctions": 2, "nesting": 3}
_COUNTED = "verbs", "commas", "conjunctions"  # The values 1, 2 and 3 of a token's `class`.
_COUNT_BITS = 16


def span_table() -> Table:
    """Every span's attributes. `length` is binned, `distance` adds the direction, and counts are capped.

    `nesting` is 0, 1 or 2 as the end lies in fewer brackets and quotes than the start, as many, or more.
    """
    rows = torch.cartesian_prod(*map(torch.arange, _SIZES.values()))
    table = dict(zip(_SIZES, rows.T, strict=True))
    return {"id": torch.arange(len(rows)), **table, "distance": 2 * table["length"] + table["direction"]}


def spans(tokens: Tokens, start: Tensor, end: Tensor, rightward: Tensor | None = None) -> Tensor:
    """The row of `span_table` for each pair of tokens. `rightward` gives the direction of empty spans too.

    A row's number has the attributes as its digits, in the order and with the bases of `_SIZES`.
    """
    direction = end > start if rightward is None else rightward
    if not start.is_cpu:
        return spans_on_tensors(tokens, start, end, direction)
    is_counted = tokens.columns["class"].numpy()[:, None] == np.arange(1, 1 + len(_COUNTED))
    counts = np.zeros((len(tokens) + 1, len(_COUNTED)), np.int32)
    np.cumsum(is_counted, 0, out=counts[1:])
    pairs = (column.contiguous().numpy() for column in (start, end, direction.bool()))
    depth = tokens.columns["depth"].contiguous().numpy()
    return torch.from_numpy(cpu.span_rows(*pairs, counts, depth, _BINS.numpy(), tuple(_SIZES.values())))


def spans_on_tensors(tokens: Tokens, start: Tensor, end: Tensor, direction: Tensor) -> Tensor:
    low, high = torch.minimum(start, end), torch.maximum(start, end)
    length = send(_BINS, start.device).index_select(0, (high - low).clamp_(max=len(_BINS) - 1))
    row = length.add_(direction, alpha=_SIZES["length"])
    for name, count in zip(_COUNTED, _counts_between(tokens, low, high), strict=True):
        row.mul_(_SIZES[name]).add_(count.clamp_(max=_SIZES[name] - 1))
    depth = tokens.columns["depth"]
    nesting = (depth.index_select(0, end) - depth.index_select(0, start)).sign_() + 1
    return row.mul_(_SIZES["nesting"]).add_(nesting)


def _counts_between(tokens: Tokens, low: Tensor, high: Tensor) -> list[Tensor]:
    """How many of each `_COUNTED` class lie strictly between two tokens: a difference of running sums.

    There is a pair for every possible arc, so the three sums share one integer, and are looked up at once.
    """
    shifts = [_COUNT_BITS * number for number in range(len(_COUNTED))]
    of_class = send(torch.tensor([0, *(1 << shift for shift in shifts)], device="cpu"), low.device)
    of_token = of_class[tokens.columns["class"]]
    through = of_token.cumsum(0)
    between = ((through - of_token).index_select(0, high) - through.index_select(0, low)).clamp_(min=0)
    return [(between >> shift).bitwise_and_((1 << _COUNT_BITS) - 1) for shift in shifts]
