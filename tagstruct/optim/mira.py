"""One-best MIRA (McDonald, Crammer and Pereira 2005).

The smallest change of the weights by which the gold structure y beats the prediction z by z's cost:

    Δ = f(x, y) - f(x, z)        w ← w + τ Δ,    τ = min(limit, (cost(z) - w · Δ) / ‖Δ‖²)

z is the structure that most violates that margin. A batch makes one such constraint.
"""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from tagstruct.optim.example import Example
from tagstruct.optim.learner import Learner
from tagstruct.optim.losses import hinge_loss


class MIRA(Learner):
    """Args:
    limit: The largest step size τ.
    average: Keep the average of the weights over all steps.
    """

    def __init__(self, params: Iterable[Tensor], limit: float = 1.0, average: bool = True) -> None:
        super().__init__(params, average, limit=limit)

    def learn(self, example: Example, number: int) -> float:
        def closure() -> float:
            loss = hinge_loss(example, cost=1.0)
            self.backward(loss.scores, loss.gradient)
            return loss.value

        return self.step(closure)

    def step(self, closure: Callable[[], float]) -> float:  # type: ignore[override]
        """`closure` sets the gradient -Δ and returns the violated margin."""
        margin = closure()
        gradients = list(self.gradients())
        norm = sum(float(gradient.square().sum(dtype=torch.float64)) for *_, gradient in gradients)
        size = min(self.param_groups[0]["limit"], max(margin, 0.0) / norm) if norm else 0.0
        for parameter, places, gradient in gradients:
            self.move(parameter, places, -size * gradient)
        return margin
