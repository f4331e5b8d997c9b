"""What every chart offers, whatever its parts and its back end."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, Self, TypeVar

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from tagstruct.charts import backends, checks, parts
from tagstruct.charts.lazy import lazy
from tagstruct.charts.semirings import Log, finite
from tagstruct.errors import UserError

Marginals = TypeVar("Marginals")


class TreeDistribution(Generic[Marginals]):
    """A batch of distributions over dependency trees, with p(tree) ∝ exp(the sum of its parts' scores).

    Position 0 is the root, and `lengths` counts words. Scores in padding, and entries that are no part of
    any tree, are ignored; `-inf` forbids a part. Attributes are computed on first use, in float32 or wider.
    A sentence with no tree has `-inf` for `log_partition` and `max`, and 0 for its heads and marginals.
    """

    _package: ClassVar[str]
    _backends: ClassVar[tuple[str, ...]]
    _projective: ClassVar[bool]

    def __init__(
        self, scores: Sequence[Tensor], lengths: checks.Lengths, single_root: bool, backend: str | None
    ) -> None:
        scores = checks.scores(scores)
        self._differentiable = torch.is_grad_enabled() and any(score.requires_grad for score in scores)
        self._scores = scores if self._differentiable else tuple(score.detach() for score in scores)
        self._labelled = scores[0].dim() == 4
        self.lengths = checks.lengths(lengths, scores[0])
        self.single_root = bool(single_root)
        self.backend = backends.choose(backend, self._backends, scores[0].device)

    @lazy
    def log_partition(self) -> Float[Tensor, "batch"]:
        """The log of the sum of exp(score) over all trees. Its gradient is the marginals."""
        return self._rounded(self._log_partition)

    @lazy
    def marginals(self) -> Marginals:
        """The probability of each part, shaped like the scores: a tuple, if there are several."""
        marginals: Any = self._marginals
        return marginals if len(marginals) > 1 else marginals[0]

    @lazy
    def argmax(self) -> Int[Tensor, "batch position"]:
        """The head of each word in the best tree."""
        return self._decoded[1]

    @lazy
    def argmax_labels(self) -> Int[Tensor, "batch position"]:
        """The label of each word's arc in the best tree."""
        self._need_labels("argmax_labels")
        arcs = self._scores[0].take_along_dim(self.argmax[:, None, :, None], 1)[:, 0]
        return arcs.argmax(-1) * (parts.words(self.lengths, arcs.shape[1]) & self._decoded[0][:, None])

    @lazy
    def max(self) -> Float[Tensor, "batch"]:
        """The score of the best tree. Its gradient is 1 on the parts of `argmax`, and 0 elsewhere."""
        score = self._score(self.argmax, self.argmax_labels if self._labelled else None)
        return self._rounded(score.where(self._decoded[0], -math.inf))

    @lazy
    def mbr(self) -> Int[Tensor, "batch position"]:
        """The heads of the tree of minimum Bayes risk: the possible tree with most expected correct heads."""
        arc, *others = (score.detach() for score in self._unlabelled)
        gain = arc.where(arc == -math.inf, self._sums[1].detach())
        return self._with([gain, *(other.where(other == -math.inf, 0.0) for other in others)]).argmax

    @lazy
    def entropy(self) -> Float[Tensor, "batch"]:
        """The entropy in nats, or 0 for a sentence with no tree."""
        return self.cross_entropy(self)

    def log_prob(
        self, heads: Int[Tensor, "batch position"], labels: Int[Tensor, "batch position"] | None = None
    ) -> Float[Tensor, "batch"]:
        """The log-probability of a tree, over all its labellings if `labels` is left out.

        It is `-inf`, with no gradient, if `heads` is not a tree of this chart or has a forbidden part.
        """
        arc = self._scores[0]
        heads = checks.indices("heads", heads, self.lengths, arc.shape[1], self.lengths[:, None])
        if labels is not None:
            self._need_labels("labels")
            labels = checks.indices("labels", labels, self.lengths, arc.shape[1], arc.shape[3] - 1)
        score = self._score(heads, labels)
        possible = parts.is_tree(heads, self.lengths, self.single_root, self._projective)
        return self._rounded((score - self._log_partition).where(possible & (score != -math.inf), -math.inf))

    def cross_entropy(self, other: Self) -> Float[Tensor, "batch"]:
        """-E[log other(tree)], for this chart over other scores. Less `entropy`, it is the KL divergence."""
        if type(other) is not type(self) or other._support != self._support:
            raise UserError(
                f"other must be a {type(self).__name__} with the same shape, lengths and single_root"
            )
        # This is log Z_other - E[score_other], in float64 because the two nearly cancel.
        p = self._in_float64()
        q = p if other is self else other._in_float64()
        pairs = zip(p._marginals, q._scores, strict=True)
        expected = sum((mu * score.where(mu != 0, 0.0)).flatten(1).sum(1) for mu, score in pairs)
        return self._rounded((finite(q._log_partition) - expected).where(p._log_partition != -math.inf, 0.0))

    def restrict(self, allowed: Bool[Tensor, "batch head mod *label"]) -> Self:
        """The distribution over the trees that use only `allowed` arcs.

        The log-likelihood of a partial annotation is `restrict(allowed).log_partition - log_partition`.
        """
        arc, *others = self._scores
        return self._with([arc.where(checks.mask(allowed, arc), -math.inf), *others])

    @lazy
    def _support(self) -> tuple[object, ...]:
        return self._scores[0].shape, self.lengths.tolist(), self.single_root

    @lazy
    def _unlabelled(self) -> tuple[Tensor, ...]:
        """The scores with labels summed out."""
        arc, *others = self._scores
        return (Log.sum(self._masked_arc) if self._labelled else arc), *others

    @lazy
    def _masked_arc(self) -> Tensor:
        return parts.masked(self._scores[:1], self.lengths)[0]

    @lazy
    def _sums(self) -> tuple[Tensor, ...]:
        """The float64 log-partition, then the marginals of the unlabelled parts."""
        backend = backends.load(self._package, self.backend)
        if not self._differentiable:
            return backend.marginalize(self._unlabelled, self.lengths, self.single_root, with_marginals=True)
        reference = backends.load(self._package, "tensor").log_partition
        return backends.Marginalize.apply(
            backend, reference, self.lengths, self.single_root, *self._unlabelled
        )

    @lazy
    def _log_partition(self) -> Tensor:
        if self._differentiable or "_sums" in vars(self):
            return self._sums[0]
        backend = backends.load(self._package, self.backend)
        return backend.marginalize(self._unlabelled, self.lengths, self.single_root, with_marginals=False)[0]

    @lazy
    def _marginals(self) -> tuple[Tensor, ...]:
        _, arc, *others = self._sums
        if self._labelled:
            arc = arc[..., None] * (self._masked_arc - finite(self._unlabelled[0])[..., None]).exp_()
        return arc, *others

    @lazy
    def _decoded(self) -> tuple[Tensor, ...]:
        """Whether each sentence has a tree, and the heads of its best one."""
        arc, *others = self._scores
        scores = [arc.detach().amax(-1) if self._labelled else arc, *others]
        return backends.load(self._package, self.backend).decode(scores, self.lengths, self.single_root)

    def _score(self, heads: Tensor, labels: Tensor | None) -> Tensor:
        if labels is None:
            return parts.tree_score(self._unlabelled, self.lengths, heads)
        arc, *others = self._scores
        arc = arc.take_along_dim(labels[:, None, :, None], 3)[..., 0]
        return parts.tree_score([arc, *others], self.lengths, heads)

    def _with(self, scores: Sequence[Tensor]) -> Self:
        """The same chart over other scores."""
        other = object.__new__(type(self))
        TreeDistribution.__init__(other, scores, self.lengths, self.single_root, self.backend)
        return other

    def _in_float64(self) -> Self:
        if self._scores[0].dtype == torch.float64:
            return self
        return self._with([score.double() for score in self._scores])

    def _rounded(self, values: Tensor) -> Tensor:
        return values.to(self._scores[0].dtype)

    def _need_labels(self, name: str) -> None:
        if not self._labelled:
            raise UserError(f"{name} needs arc scores of shape [batch, head, mod, label]")
