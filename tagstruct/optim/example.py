"""A batch as a learner sees it, and several as one."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor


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


class Joint:
    """Independent structures side by side are one structure, and its loss is the sum of theirs.

    So any learner can train several components together. `costs` multiply each example's cost.
    """

    def __init__(self, examples: Sequence[Example], costs: Sequence[float]) -> None:
        self.examples = examples
        self.gold = torch.cat([example.gold for example in examples])
        self.cost = torch.cat([example.cost * cost for example, cost in zip(examples, costs, strict=True)])

    def scores(self) -> Tensor:
        return torch.cat([example.scores() for example in self.examples])

    def best(self, scores: Tensor) -> Tensor:
        return torch.cat([example.best(share) for example, share in self._split(scores)])

    def log_partition(self, scores: Tensor) -> Tensor:
        return torch.stack([example.log_partition(share) for example, share in self._split(scores)]).sum()

    def marginals(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        totals, marginals = zip(
            *(example.marginals(share) for example, share in self._split(scores)), strict=True
        )
        return torch.stack(totals).sum(), torch.cat(marginals)

    def _split(self, scores: Tensor) -> list[tuple[Example, Tensor]]:
        shares = scores.split([len(example.gold) for example in self.examples])
        return list(zip(self.examples, shares, strict=True))
