"""Conditional log-likelihood under a stock torch optimizer.

    loss = log Z(x) - score(x, y)        ∂ loss / ∂ score(part) = marginal(part) - gold(part)

With a cost added inside Z, this is the softmax-margin loss (Gimpel and Smith 2010).
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim import SGD, Adagrad, Optimizer, SparseAdam

from tagstruct.optim.learner import Example, Learner


class Likelihood(Learner):
    """The one learner that can train any scorer.

    Args:
        optimizer: Makes the torch optimizer from the parameters. The linear scorer's gradients stay sparse
            for `Adagrad`, `SparseAdam` and plain `SGD`. For any other, each step touches every weight.
        cost: Add this multiple of each part's cost to its score in Z.
        floor: Parts with a smaller gradient are left out, which keeps a step sparse.
        average: Keep the average of the weights over all steps.
    """

    needs_linear_scorer = False

    def __init__(
        self,
        params: Iterable[Tensor],
        optimizer: Callable[[list[Tensor]], Optimizer],
        cost: float = 0.0,
        floor: float = 1e-3,
        average: bool = True,
    ) -> None:
        super().__init__(params, average)
        self.optimizer, self.cost, self.floor = optimizer(self.parameters), cost, floor
        self.sparse = isinstance(self.optimizer, Adagrad | SparseAdam | SGD) and not any(
            map(self.optimizer.defaults.get, ("weight_decay", "momentum"))
        )

    def learn(self, example: Example, number: int) -> float:
        scores = example.scores()
        augmented = scores.detach() + self.cost * example.cost if self.cost else scores.detach()
        log_partition, marginals = example.marginals(augmented)
        self.backward(scores, torch.nn.functional.hardshrink(marginals - example.gold, self.floor))
        self.step()
        return float(log_partition - example.gold @ augmented)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for parameter in self.parameters:
            if parameter.grad is not None and not self.sparse:
                parameter.grad = parameter.grad.to_dense()
        touched = self.gradients() if self.average else ()
        before = [(p, places, p.view(-1).index_select(0, places)) for p, places, _ in touched]
        with torch.sparse.check_sparse_tensor_invariants(False):  # Or else Adagrad warns that they are off.
            self.optimizer.step()
        for parameter, places, weights in before:
            self.record(parameter, places, parameter.view(-1).index_select(0, places) - weights)

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "optimizer": self.optimizer.state_dict()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(state_dict["optimizer"])
        super().load_state_dict(state_dict)
