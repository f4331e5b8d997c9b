"""The two passes over a forest, one batched step for each run of rules."""

from itertools import pairwise

import torch
from torch import Tensor

from tagstruct.charts import ragged


def inside(rules: Tensor, bounds: Tensor, values: Tensor, maximum: bool) -> Tensor:
    """Fill in `values` from the leaves up, and return each rule's share of its target."""
    shares = values.new_zeros(len(rules))
    for start, stop in pairwise(bounds.tolist()):
        run = rules[start:stop].long()
        targets, owner = run[:, 0].unique_consecutive(return_inverse=True)
        scores = values[run[:, 1:]].sum(1)
        if maximum:
            totals = ragged.maxima(scores, owner, len(targets))
            # Of the rules that tie, the first takes all.
            order = -torch.arange(len(run), dtype=values.dtype, device=values.device)
            order = order.where(scores == totals[owner], -torch.inf)
            shares[start:stop] = (order == ragged.maxima(order, owner, len(targets))[owner]) & (
                scores > -torch.inf
            )
        else:
            totals = ragged.log_sums(scores, owner, len(targets))
            shares[start:stop] = (scores - totals[owner]).exp().nan_to_num(nan=0.0)
        values[targets] = totals
    return shares


def outside(rules: Tensor, bounds: Tensor, shares: Tensor, flow: Tensor) -> None:
    """Pass `flow` from the goals down to the leaves."""
    for stop, start in pairwise(reversed(bounds.tolist())):
        run = rules[start:stop].long()
        passed = flow[run[:, 0]] * shares[start:stop]
        flow.index_add_(0, run[:, 1:].flatten(), passed.repeat_interleave(3))
