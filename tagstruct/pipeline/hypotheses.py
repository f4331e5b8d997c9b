"""Where no chart sums over all structures, a search lists a few hypotheses, and the choice is among those.

A hypothesis is a bag of parts, and scores their sum. So the same scorers and learners serve as for a chart.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.charts.forest import choices
from tagstruct.features.parts import Table
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import Candidates
from tagstruct.pipeline.problem import Problem
from tagstruct.pipeline.scorer import Parts, Scorer, sizes


@dataclass(frozen=True)
class Hypotheses:
    """The hypotheses of several decisions. An *entry* says that one has a part so many times.

    Attributes:
        hypothesis, part, count: For each entry. `part` is a place among all parts, one type after another.
        decision: For each hypothesis, the number of the decision in which it competes. These are sorted.
    """

    parts: Parts
    hypothesis: Tensor
    part: Tensor
    count: Tensor
    decision: Tensor

    @property
    def decisions(self) -> int:
        return int(self.decision[-1]) + 1 if len(self.decision) else 0

    def totals(self, values: Tensor) -> Tensor:
        """From a value for each part to the sum for each hypothesis."""
        terms = values.index_select(0, self.part) * self.count
        return values.new_zeros(len(self.decision)).index_add(0, self.hypothesis, terms)

    def uses(self, weights: Tensor) -> Tensor:
        """From a weight for each hypothesis to how often each part is used: the gradient of `totals`."""
        size = sum(sizes(self.parts).values())
        terms = weights.index_select(0, self.hypothesis) * self.count
        return terms.new_zeros(size).index_add_(0, self.part, terms)

    def shares(self, totals: Tensor) -> Tensor:
        """The softmax of the hypotheses' totals in each decision."""
        return (totals - ragged.log_sums(totals, self.decision, self.decisions)[self.decision]).exp()

    def problem(self, scorer: Scorer, batch: Batch, **priors: Tensor) -> "Selection":
        forest = choices(self.decision, self.decisions, "numba" if self.decision.is_cpu else "tensor")

        def chart(scores: Table, maximum: bool) -> Tensor:
            totals = self.totals(torch.cat(list(scores.values())))
            return forest.max(totals) if maximum else forest.log_partition(totals)

        problem = Selection(scorer, batch, self.parts, chart, Candidates.of(self.decision), hypotheses=self)
        return replace(problem, prior=problem.vector(**priors)) if priors else problem


@dataclass(frozen=True, kw_only=True)
class Selection(Problem):
    """The problem of choosing one of the `hypotheses` in each decision."""

    hypotheses: Hypotheses

    def totals(self) -> Tensor:
        return self.hypotheses.totals(self.scores())

    def with_gold(self, right: Tensor, **costs: Tensor) -> "Selection":
        """For learning. `right` weighs the hypotheses that should win, and sums to 1 in each decision."""
        return replace(self, gold=self.hypotheses.uses(right.float()), cost=self.vector(**costs))
