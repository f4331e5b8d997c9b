"""The two passes over a forest as PyTorch operators, and the gradient that joins them."""

import math
from inspect import signature
from typing import Any

import torch
from torch import Tensor

from tagstruct.charts.devices import wide
from tagstruct.charts.forest import cpu, tensor
from tagstruct.charts.library import operator

_FOREST = "str backend, Tensor rules, Tensor bounds, Tensor leaves, Tensor goals, SymInt nodes"


def _like_values_and_shares(
    backend: str, rules: Tensor, bounds: Tensor, leaves: Tensor, goals: Tensor, nodes: int, *_: Any
) -> list[Tensor]:
    return [rules.new_empty(size, dtype=wide(rules.device)) for size in (nodes, rules.shape[0])]


def _like_flow(backend: str, rules: Tensor, bounds: Tensor, leaves: Tensor, *_: Any) -> Tensor:
    return leaves.new_empty(leaves.shape, dtype=wide(leaves.device))


@operator(f"({_FOREST}, Tensor scores, bool maximum) -> Tensor[]", _like_values_and_shares)
def forest_inside(
    backend: str,
    rules: Tensor,
    bounds: Tensor,
    leaves: Tensor,
    goals: Tensor,
    nodes: int,
    scores: Tensor,
    maximum: bool,
) -> list[Tensor]:
    """The value of every node and the share of every rule."""
    values = rules.new_full((nodes,), -math.inf, dtype=wide(rules.device))
    values.index_copy_(0, leaves, scores.to(values.dtype))
    values[:1].zero_()
    return [values, (cpu if backend == "numba" else tensor).inside(rules, bounds, values, maximum)]


@operator(f"({_FOREST}, Tensor shares, Tensor weights) -> Tensor", _like_flow)
def forest_outside(
    backend: str,
    rules: Tensor,
    bounds: Tensor,
    leaves: Tensor,
    goals: Tensor,
    nodes: int,
    shares: Tensor,
    weights: Tensor,
) -> Tensor:
    """How much of the goals' `weights` reaches each leaf."""
    flow = shares.new_zeros(nodes).index_copy_(0, goals, weights.to(shares.dtype))
    (cpu if backend == "numba" else tensor).outside(rules, bounds, shares, flow)
    return flow.index_select(0, leaves)


class Totals(torch.autograd.Function):
    """The goals' values and the rules' shares, from the arguments of `forest_inside`."""

    @staticmethod
    def forward(
        backend: str,
        rules: Tensor,
        bounds: Tensor,
        leaves: Tensor,
        goals: Tensor,
        nodes: int,
        scores: Tensor,
        maximum: bool,
    ) -> tuple[Tensor, Tensor]:
        values, shares = forest_inside(backend, rules, bounds, leaves, goals, nodes, scores, maximum)
        return values.index_select(0, goals), shares

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
        ctx.backend, rules, bounds, leaves, goals, ctx.nodes, scores, _ = inputs
        ctx.dtype, shares = scores.dtype, output[1]
        ctx.mark_non_differentiable(shares)
        ctx.save_for_backward(rules, bounds, leaves, goals, shares)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, weights: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        rules, bounds, leaves, goals, shares = ctx.saved_tensors
        flow = forest_outside(ctx.backend, rules, bounds, leaves, goals, ctx.nodes, shares, weights)
        return None, None, None, None, None, None, flow.to(ctx.dtype), None


# `apply` asks for this at every call, and working it out takes as long as a few sentences.
Totals.forward.__signature__ = signature(Totals.forward)  # type: ignore[attr-defined]
