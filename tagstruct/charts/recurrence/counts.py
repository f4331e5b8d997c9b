"""Distributions whose parts go by name, and whose structures say how often they use each part."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from tagstruct.charts import checks
from tagstruct.charts.derivatives import Inference, constant
from tagstruct.charts.devices import wide
from tagstruct.charts.distribution import Distribution, seed_from
from tagstruct.charts.lazy import lazy
from tagstruct.errors import UserError

Parts = dict[str, Tensor]
Flat = Float[Tensor, "batch part"]
"""All of a sentence's scores, or its counts, in one row: one tensor after another."""


class Structures(NamedTuple):
    """Several for each sentence. One that does not exist scores `-inf`, and uses no part."""

    parts: dict[str, Float[Tensor, "structure batch ..."]]
    scores: Float[Tensor, "structure batch"]


class Shapes(dict[str, tuple[int, ...]]):
    """That of one sentence's scores, for each kind of part."""

    @classmethod
    def of(cls, scores: Mapping[str, Tensor]) -> Self:
        return cls({name: tuple(tensor.shape[1:]) for name, tensor in scores.items()})

    def unflattened(self, flat: Tensor) -> Parts:
        pieces = flat.split([math.prod(shape) for shape in self.values()], -1) if len(self) > 1 else [flat]
        pairs = zip(self.items(), pieces, strict=True)
        return {name: piece.reshape((*flat.shape[:-1], *shape)) for (name, shape), piece in pairs}


def flattened(tensors: Iterable[Tensor], axes: int = 1) -> Tensor:
    """All but the first so many axes become one."""
    rows = [(tensor if tensor.dim() > axes else tensor[..., None]).flatten(axes) for tensor in tensors]
    return torch.cat(rows, -1) if len(rows) > 1 else rows[0]


class Search(Inference):
    """Finds structures too. Each method gives whether they exist, and their counts, with no gradient."""

    def best(self, scores: Flat, lengths: Tensor) -> tuple[Bool[Tensor, "batch"], Flat]:
        exists, counts = self.ranked(1, scores, lengths)
        return exists[0], counts[0]

    def ranked(self, k: int, scores: Flat, lengths: Tensor) -> tuple[Bool[Tensor, "k batch"], Tensor]:
        raise NotImplementedError

    def sample(self, count: int, scores: Flat, lengths: Tensor, seed: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def derives(self, counts: Flat, lengths: Tensor) -> Bool[Tensor, "batch"]:
        """Whether some derivation uses each part just as often as the row counts it."""
        raise NotImplementedError

    def largest(self, counts: Flat, lengths: Tensor) -> tuple[Bool[Tensor, "batch"], Flat]:
        """Of the derivations that use only the counted parts, one that uses the most."""
        return self.best(torch.ones_like(counts).where(counts > 0, -math.inf), lengths)


class CountedDistribution(Distribution[Parts]):
    """A structure, like the marginals, is a dict of tensors that are shaped like the scores."""

    _inference: Any  # A `Search`, which is lazy.

    def __init__(self, scores: Mapping[str, Tensor], lengths: Tensor, backend: str) -> None:
        super().__init__([flattened(scores.values())], lengths, backend)
        self._shapes = Shapes.of(scores)

    @lazy
    def argmax(self) -> Parts:
        """The best structure."""
        return self._shapes.unflattened(self._best[1])

    @lazy
    def max(self) -> Float[Tensor, "batch"]:
        """The score of the best structure. Its gradient is `argmax`."""
        return self._rounded(self._score(*self._best))

    def topk(self, k: int) -> Structures:
        """The `k` best structures, best first."""
        ranked = partial(self._inference.ranked, checks.count("k", k))
        return self._structures(*constant(ranked, *self._scores, self.lengths))

    def sample(self, count: int, generator: torch.Generator | None = None) -> Structures:
        """`count` exact and independent samples, drawn with this generator, or else with torch's own."""
        draw = partial(self._inference.sample, checks.count("count", count))
        return self._structures(*constant(draw, *self._scores, self.lengths, seed_from(generator)))

    def log_prob(self, structure: Mapping[str, Tensor] | Structures) -> Float[Tensor, "*several batch"]:
        """The log-probability of a structure, or of several along their first axes.

        It is `-inf`, with no gradient, if a part of it is forbidden, or its parts do not make a derivation.
        """
        counts = self._counts(structure.parts if isinstance(structure, Structures) else structure)
        [exists] = constant(self._are_derivations, counts, self.lengths)
        score = self._score(exists, counts)
        return self._rounded((score - self._log_partition).where(score != -math.inf, -math.inf))

    def restrict(self, masks: Mapping[str, Tensor] | None = None, /, **allowed: Tensor) -> Self:
        """The distribution over the structures that use only the allowed parts, of the kinds that are named.

        The log-likelihood of a partial annotation is `restrict(...).log_partition - log_partition`.
        """
        scores = self._shapes.unflattened(self._scores[0])
        for name, mask in {**(masks or {}), **allowed}.items():
            if name not in scores:
                raise UserError(f"there are no parts '{name}' to restrict, only {', '.join(scores)}")
            scores[name] = scores[name].where(checks.mask(mask, scores[name]), -math.inf)
        return self._with([flattened(scores.values())])

    @lazy
    def _best(self) -> Sequence[Tensor]:
        return constant(self._inference.best, *self._scores, self.lengths)

    def _score(self, exists: Tensor, counts: Tensor) -> Tensor:
        terms = counts * self._scores[0].where(counts != 0, 0.0)
        return terms.sum(-1, dtype=wide(counts.device)).where(exists, -math.inf)

    def _structures(self, exists: Tensor, counts: Tensor) -> Structures:
        return Structures(self._shapes.unflattened(counts), self._rounded(self._score(exists, counts)))

    def _counts(self, structure: Mapping[str, Tensor]) -> Tensor:
        if not isinstance(structure, Mapping) or structure.keys() != self._shapes.keys():
            raise UserError(f"a structure must be a dict like argmax, with {', '.join(self._shapes)}")
        first, shape = next(iter(self._shapes.items()))
        several = structure[first].shape[: -len(shape) - 1]
        for name, shape in self._shapes.items():
            checks.shape(name, structure[name], "like the scores", [*several, len(self.lengths), *shape])
        return flattened([structure[name].to(self._scores[0]) for name in self._shapes], len(several) + 1)

    def _are_derivations(self, counts: Tensor, lengths: Tensor) -> list[Tensor]:
        rows = counts.reshape(math.prod(counts.shape[:-2]), *counts.shape[-2:])
        found = [self._inference.derives(row, lengths) for row in rows]
        return [torch.stack(found).view(counts.shape[:-1])]

    def _shaped(self, marginals: Sequence[Tensor]) -> Parts:
        return self._shapes.unflattened(marginals[0])

    def _with(self, scores: Sequence[Tensor]) -> Self:
        other = object.__new__(type(self))
        given = {k: v for k, v in vars(self).items() if not isinstance(getattr(type(self), k, None), lazy)}
        vars(other).update(given, _inference=self._inference)
        Distribution.__init__(other, scores, self.lengths, self.backend)
        return other

    def _comparable(self, other: Self) -> Self:
        if type(other) is not type(self) or other._options() != self._options():
            raise UserError(self._refusal())
        checks.same(self.lengths, other.lengths, self._refusal())
        return other

    def _options(self) -> object:
        """What decides the structures, besides the class and the lengths."""
        return list(self._shapes.items())
