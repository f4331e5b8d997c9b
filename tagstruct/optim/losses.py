"""The losses. Each runs a chart, and gives its gradient with respect to the parts' scores.

    log loss   = log Σ_z exp(score(z) + cost(z)) - score(y)      gradient: marginal(part) - gold(part)
    hinge loss =     max_z  (score(z) + cost(z)) - score(y)      gradient:     best(part) - gold(part)

With a cost the first is softmax-margin (Gimpel and Smith 2010). Without one the second is the perceptron's.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from tagstruct.optim.example import Example


class Loss(NamedTuple):
    """`scores` lead back to the weights, and `gradient` is the loss's with respect to them."""

    value: float
    scores: Tensor
    gradient: Tensor


def log_loss(example: Example, cost: float = 0.0, floor: float = 0.0) -> Loss:
    """`cost` multiplies the parts' costs. A gradient below `floor` counts as 0, which keeps a step sparse."""
    scores = example.scores()
    augmented = _with_cost(scores, example, cost)
    log_partition, marginals = example.marginals(augmented)
    gradient = torch.nn.functional.hardshrink(marginals - example.gold, floor)
    return Loss(float(log_partition - example.gold @ augmented), scores, gradient)


def hinge_loss(example: Example, cost: float = 0.0) -> Loss:
    """`cost` multiplies the parts' costs."""
    scores = example.scores()
    augmented = _with_cost(scores, example, cost)
    gradient = example.best(augmented) - example.gold
    return Loss(float(gradient @ augmented), scores, gradient)


def _with_cost(scores: Tensor, example: Example, cost: float) -> Tensor:
    fixed = scores.detach().float()
    return fixed + cost * example.cost if cost else fixed
