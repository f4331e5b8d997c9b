"""The charts with kernels of their own, whose structures are tensors of heads, spans or tags."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, Self, TypeVar

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from tagstruct.charts import backends, checks, labelling, operators
from tagstruct.charts.devices import wide
from tagstruct.charts.distribution import Distribution, Marginals, seed_from
from tagstruct.charts.lazy import lazy
from tagstruct.charts.semirings import Log, finite
from tagstruct.errors import UserError

Several = TypeVar("Several")


class DenseDistribution(Distribution[Marginals], Generic[Marginals, Several]):
    """The first score tensor, `[batch, row, column]`, holds the *main* parts: arcs, spans or tags.

    It may have an axis of labels too, which back ends never see. If there are several tensors, the marginals
    are a tuple. A subclass says what a structure is: see the end.
    """

    _chart: ClassVar[str]  # The folder of its back ends.
    _backends: ClassVar[tuple[str, ...]]
    _labelled_shape: ClassVar[str]

    def __init__(
        self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool, backend: str | None
    ) -> None:
        super().__init__(scores, lengths, backends.choose(backend, self._backends, lengths.device))
        self._labelled, self._single_root = scores[0].dim() == 4, bool(single_root)

    @lazy
    def argmax(self) -> Int[Tensor, "batch *structure"]:
        """The best structure."""
        return self._decoded[1]

    @lazy
    def argmax_labels(self) -> Int[Tensor, "batch part"]:
        """The label of each main part of the best structure."""
        self._need_labels("argmax_labels")
        return self._label_scores(*self._decoded).argmax(-1)

    @lazy
    def max(self) -> Float[Tensor, "batch"]:
        """The score of the best structure. Its gradient is 1 on the parts of `argmax`, and 0 elsewhere."""
        score = self._score(self.argmax, self.argmax_labels if self._labelled else None)
        return self._rounded(score.where(self._decoded[0], -math.inf))

    @lazy
    def mbr(self) -> Int[Tensor, "batch *structure"]:
        """The structure of minimum Bayes risk: the possible one with the most expected correct main parts."""
        main, *others = [score.detach() for score in self._unlabelled]
        gain = main.where(main == -math.inf, self._sums[1].detach())
        return self._with([gain, *[other.where(other == -math.inf, 0.0) for other in others]]).argmax

    def restrict(self, allowed: Bool[Tensor, "batch row column *label"]) -> Self:
        """The distribution over the structures that use only `allowed` main parts.

        The log-likelihood of a partial annotation is `restrict(allowed).log_partition - log_partition`.
        """
        main, *others = self._scores
        return self._with([main.where(checks.mask(allowed, main), -math.inf), *others])

    def topk(self, k: int) -> Several:
        """The `k` best structures, best first. With labels, they may differ in their labels alone."""
        shape = [checks.count("k", k), *self._shape()]
        possible, structures = operators.topk(*self._problem(self._best_labelled()), shape)
        if not self._labelled:
            return self._scored(possible, structures, None)
        scores = self._label_scores(possible, structures)
        totals = self._score(structures, scores.argmax(-1)).detach().where(possible, -math.inf)
        totals, tree, labels = labelling.best_labellings(totals, scores)
        b = torch.arange(self.lengths.shape[0], device=tree.device)
        return self._scored(totals != -math.inf, structures[tree, b], labels)

    def sample(self, count: int, generator: torch.Generator | None = None) -> Several:
        """`count` exact and independent samples, drawn with this generator, or else with torch's own."""
        shape = [checks.count("count", count), *self._shape()]
        scores = [score.detach() for score in self._unlabelled]
        possible, structures = operators.sample(*self._problem(scores), shape, seed_from(generator))
        if not self._labelled:
            return self._scored(possible, structures, None)
        labels = labelling.sample(self._label_scores(possible, structures), generator)
        return self._scored(possible, structures, labels)

    # Sums.

    @lazy
    def _inference(self) -> operators.DenseInference:
        return operators.DenseInference(self._chart, self.backend, self._single_root)

    @lazy
    def _unlabelled(self) -> list[Tensor]:
        """The scores with labels summed out."""
        main, *others = self._scores
        if self._labelled:
            main = main[..., 0] if main.shape[3] == 1 else Log.sum(self._masked_main)
        return [main, *others]

    @lazy
    def _masked_main(self) -> Float[Tensor, "batch row column label"]:
        return self._scores[0].where(self._is_part()[..., None], -math.inf)

    @lazy
    def _marginals(self) -> tuple[Tensor, ...]:
        _, main, *others = self._sums
        if self._labelled:
            main = main[..., None]
            if self._scores[0].shape[3] > 1:
                main = main * (self._masked_main - finite(self._unlabelled[0])[..., None]).exp_()
        return main, *others

    def _shaped(self, marginals: Sequence[Tensor]) -> Any:
        return tuple(marginals) if len(marginals) > 1 else marginals[0]

    # Structures. These may have an axis of their own before the batch.

    @lazy
    def _decoded(self) -> Sequence[Tensor]:
        """Which sentences have a structure, and their best ones."""
        return operators.decode(*self._problem(self._best_labelled()), self._shape())

    def _best_labelled(self) -> list[Tensor]:
        """The scores under each part's best label, with no gradient."""
        main, *others = [score.detach() for score in self._scores] if self._differentiable else self._scores
        return [main.amax(-1) if self._labelled else main, *others]

    def _label_scores(self, possible: Tensor, structures: Tensor) -> Float[Tensor, "*k batch part label"]:
        """The scores of each part's labels. Where there is no part, only label 0 is possible."""
        main, (index, used) = self._scores[0].detach(), self._main_parts(structures)
        only_first = main.new_zeros(()).where(torch.arange(main.shape[3], device=main.device) == 0, -math.inf)
        return main[index].where((used & possible[..., None])[..., None], only_first)

    def _score(self, structures: Tensor, labels: Tensor | None) -> Tensor:
        """The wide score of structures, summed over their labellings if `labels` is left out."""
        index, used = self._main_parts(structures)
        main = self._unlabelled[0][index] if labels is None else self._scores[0][(*index, labels)]
        terms = [(main, used), *self._other_scores(structures)]
        totals = [scores.where(counted, 0.0).sum(-1, dtype=wide(main.device)) for scores, counted in terms]
        return sum(totals[1:], totals[0])

    def _scored(self, possible: Tensor, structures: Tensor, labels: Tensor | None) -> Several:
        scores = self._rounded(self._score(structures, labels).where(possible, -math.inf))
        if labels is not None:
            structures = structures * possible.reshape(*possible.shape, *[1] * (structures.dim() - 2))
            labels = labels * possible[..., None]
        return self._several(structures, labels, scores)

    def _log_prob(self, structure: Tensor, labels: Tensor | None) -> Float[Tensor, "*sample batch"]:
        if isinstance(structure, Tensor) and structure.dim() > len(self._shape()):
            if labels is not None:
                checks.integers("labels", labels, "[sample, batch, part]", structure.shape[: labels.dim()])
            each = zip(structure, [None] * len(structure) if labels is None else labels, strict=True)
            return torch.stack([self._log_prob(*sample) for sample in each])
        structure, valid = self._checked(structure)
        if labels is not None:
            self._need_labels("labels")
            used = self._main_parts(structure)[1]
            labels = checks.indices("labels", labels, "[batch, part]", used, self._scores[0].shape[3] - 1)
        score = self._score(structure, labels)
        return self._rounded((score - self._log_partition).where(valid & (score != -math.inf), -math.inf))

    # Plumbing.

    def _problem(self, scores: list[Tensor]) -> tuple[str, str, list[Tensor], Tensor, bool]:
        return self._chart, self.backend, scores, self.lengths, self._single_root

    def _with(self, scores: Sequence[Tensor], lengths: Tensor | None = None) -> Self:
        other = object.__new__(type(self))
        lengths = self.lengths if lengths is None else lengths
        DenseDistribution.__init__(other, scores, lengths, self._single_root, self.backend)
        return other

    def _comparable(self, other: Self) -> Self:
        refusal = self._refusal()
        if type(other) is not type(self) or other._single_root != self._single_root:
            raise UserError(refusal)
        if [score.shape for score in other._scores] != [score.shape for score in self._scores]:
            raise UserError(refusal)
        return other._with(other._scores, checks.same(self.lengths, other.lengths, refusal))

    def _need_labels(self, name: str) -> None:
        if not self._labelled:
            raise UserError(f"{name} needs {self._labelled_shape}")

    # What a structure is.

    def _shape(self) -> list[int]:
        """The shape of one structure for each sentence."""
        raise NotImplementedError

    def _checked(self, structure: Tensor) -> tuple[Tensor, Bool[Tensor, "batch"]]:
        """A user's structures with 0 in their padding, and whether each is one of this chart."""
        raise NotImplementedError

    def _is_part(self) -> Bool[Tensor, "batch row column"]:
        """Which entries of the first score tensor are main parts."""
        raise NotImplementedError

    def _main_parts(self, structures: Tensor) -> tuple[tuple[Tensor, ...], Bool[Tensor, "*k batch part"]]:
        """The index of each structure's main parts in the first score tensor, and which are not padding."""
        raise NotImplementedError

    def _other_scores(self, structures: Tensor) -> list[tuple[Tensor, Tensor]]:
        """For each other score tensor, the scores of each structure's parts, and which are not padding."""
        return []

    def _several(self, structures: Tensor, labels: Tensor | None, scores: Tensor) -> Several:
        raise NotImplementedError
