"""The two passes over a forest as kernels, with independent runs of rules on different threads."""

import math

import numpy as np
import torch
from torch import Tensor

from tagstruct.runtime import threads
from tagstruct.runtime.jit import kernel

_RULES_A_THREAD = 100_000
_NEGLIGIBLE = -37.0  # exp of this is lost when added to 1 in float64.


def inside(rules: Tensor, bounds: Tensor, values: Tensor, maximum: bool) -> Tensor:
    """Fill in `values` from the leaves up, and return each rule's share of its target."""
    shares = np.empty(len(rules))
    _on_runs(_inside, rules, bounds, values.numpy(), shares, maximum)
    return torch.from_numpy(shares)


def outside(rules: Tensor, bounds: Tensor, shares: Tensor, flow: Tensor) -> None:
    """Pass `flow` from the goals down to the leaves."""
    _on_runs(_outside, rules, bounds, shares.numpy(), flow.numpy())


def _on_runs(function: threads.Kernel, rules: Tensor, bounds: Tensor, *arguments: object) -> None:
    runs = len(bounds) - 1
    grain = 1 + runs * _RULES_A_THREAD // (1 + len(rules))
    threads.split(function, runs, bounds.numpy(), rules.numpy().view(np.uint32), *arguments, grain=grain)


@kernel
def _inside(
    start: int,
    stop: int,
    bounds: np.ndarray,
    rules: np.ndarray,
    values: np.ndarray,
    shares: np.ndarray,
    maximum: bool,
) -> None:
    first, end = bounds[start], bounds[stop]
    while first < end:
        target, last, best, winner = rules[first, 0], first, -math.inf, first
        while last < end and rules[last, 0] == target:
            score = values[rules[last, 1]] + values[rules[last, 2]] + values[rules[last, 3]]
            shares[last] = 0.0 if maximum else score
            if score > best:
                best, winner = score, last
            last += 1
        if maximum or last == first + 1:
            shares[winner] = best > -math.inf
        else:
            total = 0.0
            for rule in range(first, last):
                gap = shares[rule] - best
                shares[rule] = math.exp(gap) if gap > _NEGLIGIBLE else 0.0
                total += shares[rule]
            if total > 0.0:
                best += math.log(total)
                for rule in range(first, last):
                    shares[rule] /= total
        values[target] = best
        first = last


@kernel
def _outside(
    start: int, stop: int, bounds: np.ndarray, rules: np.ndarray, shares: np.ndarray, flow: np.ndarray
) -> None:
    for rule in range(bounds[stop] - 1, bounds[start] - 1, -1):
        passed = flow[rules[rule, 0]] * shares[rule]
        if passed != 0.0:
            for k in range(1, 4):
                if rules[rule, k]:  # Node 0 is shared among threads.
                    flow[rules[rule, k]] += passed
