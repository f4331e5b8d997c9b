"""A batch as a learner sees it, and several as one."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Protocol

import torch
from torch import Tensor

_NEGLIGIBLE = 1e-3  # A smaller marginal counts as 0, which keeps a step sparse.


class Example(Protocol):
    """A batch as a learner sees it: a vector of parts, and a chart over them."""

    @property
    def gold(self) -> Tensor:
        """1 for each part of the correct structures, else 0."""

    @property
    def cost(self) -> Tensor:
        """How wrong each part is. Gold parts cost nothing."""

    def scores(self) -> Tensor:
        """The parts' scores under the current weights, with their gradient."""

    def best(self, scores: Tensor) -> Tensor:
        """1 for each part of the best structures, else 0."""

    def log_partition(self, scores: Tensor) -> Tensor:
        """The sum of the sentences' log-partitions."""

    def marginals(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """`log_partition`, and each part's marginal."""


class ByGradient:
    """The gradient of a logsumexp is the marginals, and that of a maximum marks the best parts.

    So an example with a differentiable chart need only define `total`.
    """

    def total(self, scores: Tensor, maximum: bool) -> Tensor:
        """The sum over the sentences of their best scores, or else of their log-partitions."""
        raise NotImplementedError

    def log_partition(self, scores: Tensor) -> Tensor:
        return self.total(scores, maximum=False)

    def marginals(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        return self._gradient(scores, maximum=False)

    def best(self, scores: Tensor) -> Tensor:
        return self._gradient(scores, maximum=True)[1]

    def _gradient(self, scores: Tensor, maximum: bool) -> tuple[Tensor, Tensor]:
        with torch.enable_grad():
            scores = scores.detach().requires_grad_()
            total = self.total(scores, maximum)
            return total.detach(), torch.autograd.grad(total, scores)[0]


class Cells(ByGradient):
    """An example whose parts are the cells of a network's output. Its loss counts `weight` times.

    `chart` takes a table of that shape, and gives totals: maxima if asked, or else logsumexps.
    """

    def __init__(
        self, table: Tensor, gold: Tensor, chart: Callable[[Tensor, bool], Tensor], weight: float = 1.0
    ) -> None:
        self.table, self.chart, self.weight = table.to(gold.device), chart, weight
        self.gold, self.cost = weight * gold.flatten(), 1 - gold.flatten()

    @staticmethod
    def one_a_row(table: Tensor, gold: Tensor, weight: float = 1.0) -> "Cells":
        """A softmax over each row. `gold` numbers the right columns."""

        def chart(scores: Tensor, maximum: bool) -> Tensor:
            return scores.max(1).values if maximum else scores.logsumexp(1)

        marks = torch.zeros(table.shape, device=gold.device).scatter_(1, gold[:, None], 1.0)
        return Cells(table, marks, chart, weight)

    def scores(self) -> Tensor:
        return self.table.flatten()

    def total(self, scores: Tensor, maximum: bool) -> Tensor:
        return self.weight * self.chart(scores.view(self.table.shape), maximum).sum(dtype=torch.float64)


class Incomplete:
    """An example in which the parts that are `open` belong to sentences with only some annotation.

    The gradient of log Σ exp(score), over the structures that agree with it, is their marginals. So those
    take the place of the gold parts, and change with the weights.
    """

    def __init__(self, example: Example, is_open: Tensor, violations: Tensor, penalty: float) -> None:
        self.example, self.is_open, self.penalties = example, is_open, penalty * violations
        self.cost = torch.where(is_open, violations, example.cost)
        self.scores, self.best = example.scores, example.best
        self.log_partition, self.marginals = example.log_partition, example.marginals

    @cached_property
    def gold(self) -> Tensor:
        """Examples are made ahead, so this waits until a learner asks."""
        with torch.no_grad():
            _, agreeing = self.marginals(self.scores() - self.penalties)
        return torch.where(self.is_open, torch.threshold(agreeing, _NEGLIGIBLE, 0.0), self.example.gold)


class Joint:
    """Independent structures side by side are one structure, and its loss is the sum of theirs.

    So any learner can train several components together. `costs` multiply each example's cost.
    """

    def __init__(self, examples: Sequence[Example], costs: Sequence[float]) -> None:
        self.examples = examples
        self.cost = torch.cat([example.cost * cost for example, cost in zip(examples, costs, strict=True)])

    @cached_property
    def gold(self) -> Tensor:
        return torch.cat([example.gold for example in self.examples])

    def scores(self) -> Tensor:
        return torch.cat([example.scores() for example in self.examples])

    def best(self, scores: Tensor) -> Tensor:
        return torch.cat([example.best(share) for example, share in self._split(scores)])

    def log_partition(self, scores: Tensor) -> Tensor:
        return torch.stack([example.log_partition(share) for example, share in self._split(scores)]).sum()

    def marginals(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        pairs = [example.marginals(share) for example, share in self._split(scores)]
        totals, marginals = zip(*pairs, strict=True)
        return torch.stack(totals).sum(), torch.cat(marginals)

    def _split(self, scores: Tensor) -> list[tuple[Example, Tensor]]:
        shares = scores.split([len(example.cost) for example in self.examples])
        return list(zip(self.examples, shares, strict=True))
