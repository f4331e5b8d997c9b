"""The averaged perceptron (Collins 2002).

    z = argmax_z w · f(x, z)        w ← w + f(x, y) - f(x, z)

With no `cost`, no `adagrad` and one sentence a batch, this is exactly that algorithm; `optimizer=perceptron`
turns both on. A larger batch is decoded against fixed weights and makes one update.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from tagstruct.optim.example import Example
from tagstruct.optim.learner import Learner
from tagstruct.optim.losses import hinge_loss


class Perceptron(Learner):
    """The perceptron, with two optional refinements.

    Args:
        lr: The step size. It matters only beside `cost`.
        cost: Decode with this multiple of each part's cost added, which asks for a margin.
        adagrad: Divide each weight's step by the root of the sum of its squared updates so far.
        average: Keep the average of the weights over all steps.
    """

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 1.0,
        cost: float = 0.0,
        adagrad: bool = False,
        average: bool = True,
    ) -> None:
        super().__init__(params, average, lr=lr)
        self.cost, self.adagrad = cost, adagrad

    def learn(self, example: Example, number: int) -> float:
        loss = hinge_loss(example, self.cost)
        self.backward(loss.scores, loss.gradient)
        self.step()
        return loss.value

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for parameter, places, gradient in self.gradients():
            if self.adagrad:
                squares = self.table(parameter, "squares").scatter_add_(0, places, gradient.square())
                gradient = gradient * (squares.index_select(0, places) + 1).rsqrt()
            self.move(parameter, places, -self.param_groups[0]["lr"] * gradient)
