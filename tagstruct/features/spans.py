"""The symbol that describes the stretch between two tokens: its direction, length and contents."""

import torch
from torch import Tensor

from tagstruct.features.parts import Table, Tokens

_BINS = torch.tensor([0, 1, 2, 3, 4, 5, 5, 6, 6, 6, 6, *[7] * 10, 8])
_SIZES = {"direction": 2, "length": 9, "verbs": 3, "commas": 3, "conjunctions": 2, "nesting": 3}
_FIELD = 16  # Bits for each of the three counts, which are packed into one number.


def span_table() -> Table:
    """Every span's attributes. `length` is binned, `distance` adds the direction, and counts are capped.

    `nesting` is 0, 1 or 2 as the end lies in fewer brackets and quotes than the start, as many, or more.
    """
    rows = torch.cartesian_prod(*map(torch.arange, _SIZES.values()))
    table = dict(zip(_SIZES, rows.T, strict=True))
    return {"id": torch.arange(len(rows)), **table, "distance": 2 * table["length"] + table["direction"]}


def spans(tokens: Tokens, start: Tensor, end: Tensor, rightward: Tensor | None = None) -> Tensor:
    """The row of `span_table` for each pair of tokens. `rightward` gives the direction of empty spans too."""
    one = torch.tensor([0, 1, 1 << _FIELD, 1 << 2 * _FIELD], device=start.device)[tokens.columns["class"]]
    through = one.cumsum(0)
    low, high = torch.minimum(start, end), torch.maximum(start, end)
    counts = ((through - one).index_select(0, high) - through.index_select(0, low)).clamp_(min=0)
    row = _BINS.to(start.device).index_select(0, (high - low).clamp_(max=len(_BINS) - 1))
    row.add_(end > start if rightward is None else rightward, alpha=_SIZES["length"])
    for name in ("verbs", "commas", "conjunctions"):
        row.mul_(_SIZES[name]).add_((counts & (1 << _FIELD) - 1).clamp_(max=_SIZES[name] - 1))
        counts >>= _FIELD
    depth = tokens.columns["depth"]
    return row.mul_(_SIZES["nesting"]).add_(
        (depth.index_select(0, end) - depth.index_select(0, start)).sign_() + 1
    )
