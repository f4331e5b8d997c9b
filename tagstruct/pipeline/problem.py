"""The parts of one batch and the chart over them, which is what a learner takes as an `Example`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from tagstruct.errors import UserError
from tagstruct.optim.example import ByGradient
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import Candidates
from tagstruct.pipeline.scorer import Parts, Scorer, by_type, sizes

Chart = Callable[[Mapping[str, Tensor], bool], Tensor]
"""From the scores by type of part, each structure's total: the maximum if asked, or else the logsumexp."""


@dataclass(frozen=True)
class Problem(ByGradient):
    """A learner sees one vector with all the parts, one type after another. All else goes by name.

    Attributes:
        candidates: The choices that the parts stand for: tags, spines, arcs or labelled arcs.
        gold, cost: Empty unless the problem is for training.
        prior: A fixed term in the parts' scores.
    """

    scorer: Scorer
    batch: Batch
    parts: Parts
    chart: Chart
    candidates: Candidates = Candidates.of(torch.empty(0, dtype=torch.int64))  # noqa: RUF009
    gold: Tensor = torch.empty(0)  # noqa: RUF009
    cost: Tensor = torch.empty(0)  # noqa: RUF009
    prior: Tensor | None = None

    def scores(self) -> Tensor:
        """In float32 and on the chart's device, whatever the scorer's."""
        given, wanted = self.scorer(self.batch, self.parts), sizes(self.parts)
        if not isinstance(given, Mapping) or not given:
            raise UserError(f"A Scorer must return a dict of scores, by type of part: {', '.join(wanted)}.")
        for name, scores in given.items():
            if scores.shape != (wanted.get(name),):
                count = wanted.get(name, "no")
                raise UserError(f"The scorer gave shape {list(scores.shape)} for {count} parts '{name}'.")
        scores = self.vector(**given)
        return scores if self.prior is None else scores + self.prior

    def vector(self, **values: Tensor) -> Tensor:
        """The inverse of `by_type`, with 0 for the types left out."""
        device = self.batch.tokens.lengths.device
        pieces = [
            values[name].to(device, torch.float32) if name in values else torch.zeros(size, device=device)
            for name, size in sizes(self.parts).items()
        ]
        return pieces[0] if len(pieces) == 1 else torch.cat(pieces)

    def with_right(self, is_right: Tensor) -> "Problem":
        """For learning, if each wrong part costs 1."""
        return replace(self, gold=is_right.float(), cost=1 - is_right.float())

    def by_type(self, values: Tensor) -> dict[str, Tensor]:
        return by_type(self.parts, values)

    def total(self, scores: Tensor, maximum: bool) -> Tensor:
        """A sentence of which no analysis survived pruning counts for nothing."""
        totals = self.chart(self.by_type(scores), maximum)
        return totals.where(totals != -torch.inf, 0.0).sum(dtype=torch.float64)
