"""What every chart offers, whatever its structures: sums over them."""

import math
import numbers
from collections.abc import Sequence
from typing import Generic, Self, TypeVar

import torch
from jaxtyping import Float
from torch import Tensor

from tagstruct.charts.derivatives import Inference
from tagstruct.charts.devices import wide
from tagstruct.charts.labelling import gumbel_noise
from tagstruct.charts.lazy import lazy
from tagstruct.charts.library import is_differentiated
from tagstruct.charts.semirings import finite
from tagstruct.errors import UserError

Marginals = TypeVar("Marginals")


class Distribution(Generic[Marginals]):
    """A batch of distributions over structures, with p(structure) ∝ exp(the sum of its parts' scores).

    Scores in padding, and entries that are no part of any structure, are ignored; `-inf` forbids a part.
    Attributes are computed on first use, in float32 or wider. A sentence with no structure has `-inf` for
    `log_partition` and `max`, and 0 for its `argmax` and marginals.
    """

    def __init__(self, scores: Sequence[Tensor], lengths: Tensor, backend: str) -> None:
        self._differentiable = is_differentiated(scores)
        self._scores = list(scores) if self._differentiable else [score.detach() for score in scores]
        self.lengths, self.backend = lengths, backend

    @lazy
    def log_partition(self) -> Float[Tensor, "batch"]:
        """The log of the sum of exp(score) over all structures. Its gradient is the marginals."""
        return self._rounded(self._log_partition)

    @lazy
    def marginals(self) -> Marginals:
        """The probability of each part, or its expected count, shaped like the scores."""
        return self._shaped(self._marginals)

    @lazy
    def entropy(self) -> Float[Tensor, "batch"]:
        """The entropy in nats, or 0 for a sentence with no structure."""
        return self.cross_entropy(self)

    def cross_entropy(self, other: Self) -> Float[Tensor, "batch"]:
        """-E[log other(structure)], for this chart over other scores."""
        p = self._widened()
        return self._rounded(p._cross_entropy(p if other is self else self._comparable(other)._widened()))

    def kl(self, other: Self) -> Float[Tensor, "batch"]:
        """The KL divergence E[log self(structure) - log other(structure)]."""
        p, q = self._widened(), self._comparable(other)._widened()
        return self._rounded(p._cross_entropy(q) - p._cross_entropy(p))

    def rsample(self, temperature: float = 1.0, generator: torch.Generator | None = None) -> Marginals:
        """A relaxed sample with a gradient: the marginals under Gumbel noise (Paulus et al. 2020).

        As the temperature falls it tends to one structure, the best under that noise.
        """
        if not (isinstance(temperature, numbers.Real | Tensor) and temperature > 0):
            raise UserError(f"temperature must be above 0, not {temperature!r}")
        noisy = []
        for score in self._scores:
            is_usable = score.isfinite()  # Others would spoil the gradient of a learned temperature.
            scaled = (score.where(is_usable, 0.0) + gumbel_noise(score, generator)) / temperature
            noisy.append(scaled.where(is_usable, score))
        return self._with(noisy).marginals

    @lazy
    def _sums(self) -> Sequence[Tensor]:
        """The wide log-partition, then the marginals of the unlabelled parts."""
        if self._differentiable:
            return self._inference.sums(self._unlabelled, self.lengths)
        return self._inference.marginalize(self._unlabelled, self.lengths, True)

    @lazy
    def _log_partition(self) -> Tensor:
        if self._differentiable or "_sums" in self.__dict__:
            return self._sums[0]
        return self._inference.marginalize(self._unlabelled, self.lengths, False)[0]

    def _cross_entropy(self, other: Self) -> Tensor:
        """log Z_other - E[score_other]. The two nearly cancel, so both distributions should be wide."""
        pairs = zip(self._marginals, other._scores, strict=True)
        expected = sum([(mu * score.where(mu != 0, 0.0)).flatten(1).sum(1) for mu, score in pairs])
        return (finite(other._log_partition) - expected).where(self._log_partition != -math.inf, 0.0)

    def _widened(self) -> Self:
        dtype = wide(self.lengths.device)
        return self if self._scores[0].dtype == dtype else self._with([x.to(dtype) for x in self._scores])

    def _rounded(self, values: Tensor) -> Tensor:
        return values.to(self._scores[0].dtype)

    def _refusal(self) -> str:
        return f"other must be a {type(self).__name__} with the same shapes, lengths and options"

    # What a kind of chart says.

    @lazy
    def _inference(self) -> Inference:
        raise NotImplementedError

    @lazy
    def _unlabelled(self) -> list[Tensor]:
        """The scores that `_inference` sees."""
        return self._scores

    @lazy
    def _marginals(self) -> Sequence[Tensor]:
        """One tensor for each of `_scores`."""
        return self._sums[1:]

    def _shaped(self, marginals: Sequence[Tensor]) -> Marginals:
        """As the user gave the scores."""
        raise NotImplementedError

    def _with(self, scores: Sequence[Tensor]) -> Self:
        """The same chart over other scores."""
        raise NotImplementedError

    def _comparable(self, other: Self) -> Self:
        """`other`, if it is over the same structures."""
        raise NotImplementedError


def seed_from(generator: torch.Generator | None) -> Tensor:
    """One number that decides a chart's samples, drawn with this generator, or else with torch's own."""
    if generator is None:
        return torch.randint(2**62, (), device="cpu")
    return torch.randint(2**62, (), device=generator.device, generator=generator).cpu()
