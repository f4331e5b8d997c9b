"""torch-struct's semirings, with a true zero.

Theirs use -1e5 for zero, which real scores can reach, and give NaN gradients at `-inf`. Here zero is
`-inf`, and a sum of zeros passes no gradient back. A value has a leading axis of `semiring.size()`.
"""

import math
from typing import Any

import torch
import torch_struct
from torch import Tensor

from tagstruct.charts.devices import wide

Semiring = Any  # A semiring is a class, and torch-struct gives them no types.


def finite(scores: Tensor) -> Tensor:
    """`scores` with 0 in place of `-inf`, for subtracting or for weighting by a probability."""
    return scores.masked_fill(scores == -math.inf, 0.0)


def lowered(scores: Tensor, axes: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """`scores` less their maxima over `axes`, and each sentence's wide sum of those maxima."""
    peaks = finite(scores.detach().amax(axes, keepdim=True))
    return scores - peaks, peaks.flatten(1).sum(1, dtype=wide(scores.device))


class _TrueZero:
    zero = -math.inf

    @staticmethod
    def zero_(xs: Tensor) -> Tensor:
        return xs.fill_(-math.inf)


class Log(_TrueZero, torch_struct.LogSemiring):
    """Sums over trees. The gradient is the marginals, and can be differentiated again."""

    @staticmethod
    def sum(xs: Tensor, dim: int = -1) -> Tensor:
        peak = xs.detach().amax(dim, keepdim=True)
        total = (xs - finite(peak)).exp_().sum(dim)
        # The peak adds 1 to the total, unless it is -inf and so decides the result alone.
        return total.masked_fill(total == 0, 1.0).log() + peak.squeeze(dim)


class Max(_TrueZero, torch_struct.MaxSemiring):
    """The best tree. The gradient marks the parts of exactly one, whatever the ties."""


def sampled(generator: torch.Generator | None = None, temperature: float = 1.0) -> Semiring:
    """Sums over trees. Each backward pass marks the parts of a new random tree.

    Differentiating those marks treats each choice as a Gumbel softmax at `temperature`, straight through.
    """

    class Sampled(_TrueZero, torch_struct.SampledSemiring):
        @staticmethod
        def sum(xs: Tensor, dim: int = -1) -> Tensor:
            return _SampledSum.apply(xs.movedim(dim, -1), generator, temperature)

    return Sampled


class _SampledSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, xs: Tensor, generator: torch.Generator | None, temperature: float) -> Tensor:
        ctx.save_for_backward(xs)
        ctx.generator, ctx.temperature = generator, temperature
        return xs.logsumexp(-1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        (xs,) = ctx.saved_tensors
        noise = torch.empty_like(xs).exponential_(generator=ctx.generator)
        noisy = (xs - noise.clamp(min=1e-30).log()) / ctx.temperature
        choice = torch.zeros_like(xs).scatter(-1, noisy.argmax(-1, keepdim=True), 1.0)
        if torch.is_grad_enabled():
            soft = _softmax(noisy)
            choice = choice + (soft - soft.detach())
        return choice * gradient[..., None], None, None


def _softmax(xs: Tensor) -> Tensor:
    """The softmax over the last axis, or zeros where all are `-inf`."""
    return (xs - finite(Log.sum(xs))[..., None]).exp()


def k_max(k: int) -> Semiring:
    """The `k` best trees, in order, with `-inf` for those that do not exist."""

    class KMax(_TrueZero, torch_struct.KMaxSemiring(k)):  # type: ignore[misc]
        @staticmethod
        def convert(
            scores: Tensor,
        ) -> Tensor:  # Theirs writes to a view, which an operator's autograd may miss.
            return torch.cat([scores[None], scores.new_full((k - 1, *scores.shape), -math.inf)])

        @staticmethod
        def sum(xs: Tensor, dim: int = -1) -> Tensor:  # Theirs fails on an empty batch.
            return xs.movedim(dim, 0).flatten(0, 1).topk(k, dim=0).values

    return KMax
