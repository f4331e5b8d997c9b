"""The passes over a forest, one batched step for each run of rules.

No step reads a value or makes a tensor whose size depends on one, so a GPU is never waited for.
"""

import math
from itertools import pairwise, starmap

import torch
from jaxtyping import Bool
from torch import Tensor

_SINKS = 4096


def inside(rules: Tensor, bounds: Tensor, values: Tensor, maximum: bool) -> Tensor:
    """Fill in `values`, which start as `-inf`, from the leaves up. Return each rule's share of its target."""
    targets, sources = rules[:, 0].long(), rules[:, 1:].long()
    scores, mass = values.new_empty(len(rules)), torch.zeros_like(values)
    for run in _runs(bounds):
        target, score = targets[run], torch.sum(values[sources[run]], 1, out=scores[run])
        values.scatter_reduce_(0, target, score, "amax")
        if not maximum:
            peak = values[target]
            mass.index_add_(0, target, _ratio(score, peak))
            values[target] = peak + mass[target].log_()
    if not maximum:
        return _ratio(scores, values[targets])

    # Of the rules that tie, the first takes all.
    number, none = torch.arange(len(rules), device=rules.device), len(rules)
    is_best = (scores == values[targets]) & (scores > -math.inf)
    first = number.new_full(values.shape, none).scatter_reduce_(
        0, targets, number.where(is_best, none), "amin"
    )
    return (number == first[targets]).to(values.dtype)


def outside(rules: Tensor, bounds: Tensor, shares: Tensor, flow: Tensor) -> None:
    """Pass `flow` from the goals down to the leaves."""
    targets, sources = rules[:, 0].long(), _spread(rules[:, 1:].long(), len(flow))
    with_sinks = torch.nn.functional.pad(flow, (0, _SINKS))
    for run in reversed(_runs(bounds)):
        passed = with_sinks[targets[run]] * shares[run]
        with_sinks.scatter_add_(0, sources[run].flatten(), passed.repeat_interleave(3))
    flow.copy_(with_sinks[: len(flow)])


def useful(rules: Tensor, bounds: Tensor, is_leaf: Bool[Tensor, " node"], goals: Tensor) -> Tensor:
    """Which rules are in some whole derivation: their sources can be derived, and a goal needs the target."""
    targets, sources = rules[:, 0], rules[:, 1:]
    derivable, applies = is_leaf.int(), rules.new_empty(len(rules), dtype=torch.int32)
    for run in _runs(bounds):
        torch.amin(derivable[sources[run]], 1, out=applies[run])
        derivable.scatter_reduce_(0, targets[run], applies[run], "amax")

    sources = _spread(sources, len(is_leaf))
    needed = derivable.new_zeros(len(is_leaf) + _SINKS).index_fill_(0, goals, 1)
    for run in reversed(_runs(bounds)):
        kept = applies[run].mul_(needed[targets[run]])
        needed.scatter_reduce_(0, sources[run].flatten(), kept.repeat_interleave(3), "amax")
    return applies.bool()


def _runs(bounds: Tensor) -> list[slice]:
    return list(starmap(slice, pairwise(bounds.tolist())))


def _ratio(scores: Tensor, totals: Tensor) -> Tensor:
    """exp(scores - totals), or 0 where both are `-inf`."""
    return (scores - totals).exp_().nan_to_num_(nan=0.0)


def _spread(sources: Tensor, nodes: int) -> Tensor:
    """`sources` with the padding sent to many spare nodes. A GPU's writes to one address take turns."""
    sink = nodes + torch.arange(sources.numel(), device=sources.device).view(sources.shape) % _SINKS
    return sources.where(sources != 0, sink).contiguous()
