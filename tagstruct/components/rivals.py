"""Where no chart can sum over all structures, a search lists a few rivals, and the choice is among those.

A rival is a bag of parts, and its score is their sum. So the same scorers and learners serve as for a chart.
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
from tagstruct.pipeline.scorer import Parts, Scorer


@dataclass(frozen=True)
class Rivals:
    """An *entry* says that a rival has a part so many times.

    Attributes:
        rival, part, count: For each entry. `part` is a place among all parts, one type after another.
        contest: For each rival, the number of the choice in which it takes part. These are sorted.
    """

    parts: Parts
    rival: Tensor
    part: Tensor
    count: Tensor
    contest: Tensor

    @property
    def contests(self) -> int:
        return int(self.contest[-1]) + 1 if len(self.contest) else 0

    def totals(self, values: Tensor) -> Tensor:
        """From a value for each part to the sum for each rival."""
        terms = values.index_select(0, self.part) * self.count
        return values.new_zeros(len(self.contest)).index_add(0, self.rival, terms)

    def uses(self, weights: Tensor) -> Tensor:
        """From a weight for each rival to how often each part is used. This is the gradient of `totals`."""
        size = sum(len(next(iter(table.values()))) for table in self.parts.values())
        terms = weights.index_select(0, self.rival) * self.count
        return terms.new_zeros(size).index_add_(0, self.part, terms)

    def shares(self, totals: Tensor) -> Tensor:
        """The softmax of the rivals' totals in each contest."""
        return (totals - ragged.log_sums(totals, self.contest, self.contests)[self.contest]).exp()

    def problem(self, scorer: Scorer, batch: Batch, **priors: Tensor) -> "Contests":
        forest = choices(self.contest, self.contests, "numba" if self.contest.is_cpu else "tensor")

        def chart(scores: Table, maximum: bool) -> Tensor:
            totals = self.totals(torch.cat(list(scores.values())))
            return forest.max(totals) if maximum else forest.log_partition(totals)

        problem = Contests(scorer, batch, self.parts, chart, Candidates.of(self.contest), rivals=self)
        return replace(problem, prior=problem.vector(**priors)) if priors else problem


@dataclass(frozen=True, kw_only=True)
class Contests(Problem):
    """The problem of choosing one of the `rivals` in each contest."""

    rivals: Rivals

    def totals(self) -> Tensor:
        return self.rivals.totals(self.scores())

    def taught(self, right: Tensor, **costs: Tensor) -> "Contests":
        """For learning. `right` weighs the rivals that should win, and sums to 1 in each contest."""
        return replace(self, gold=self.rivals.uses(right.float()), cost=self.vector(**costs))
