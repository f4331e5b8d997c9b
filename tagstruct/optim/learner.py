"""What the learners share: the way from a gradient over parts to a sparse change of the weights."""

from collections.abc import Iterator

import torch
from torch import Tensor

from tagstruct.optim.averaging import Averaging
from tagstruct.optim.example import Example


class Learner(Averaging):
    """An optimizer that also knows which loss to take of an example."""

    needs_linear_scorer = True
    needs_fixed_parts = False
    """Whether an example must have the same parts in every pass."""
    figure = "loss"
    """The name of what `learn` returns."""

    def learn(self, example: Example, number: int) -> float:
        """Update the weights on an example, which has the same `number` in every pass."""
        raise NotImplementedError

    def other_figures(self) -> dict[str, float]:
        """Asked after each pass: any other sums over its examples that are worth recording."""
        return {}

    def plan(self, passes: int, examples: int) -> None:
        """Told before training how many passes there will be, over how many examples each."""

    def backward(self, scores: Tensor, gradient: Tensor) -> None:
        """Set `grad` to the features of the parts, weighted by `gradient`."""
        parameters = self.parameters
        found = torch.autograd.grad(scores, parameters, gradient, retain_graph=True, allow_unused=True)
        for parameter, result in zip(parameters, found, strict=True):
            parameter.grad = result.coalesce() if result is not None and result.is_sparse else result

    def gradients(self) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Each parameter that has a gradient, the places in it that the gradient touches, and its values."""
        for parameter in self.parameters:
            if parameter.grad is None:
                continue
            if parameter.grad.is_sparse and parameter.numel() == len(parameter):
                gradient = parameter.grad.coalesce()
                yield parameter, gradient.indices()[0], gradient.values().flatten()
            else:
                every = torch.arange(parameter.numel(), device=parameter.device)
                yield parameter, every, parameter.grad.to_dense().flatten()

    def move(self, parameter: Tensor, places: Tensor, change: Tensor) -> None:
        """Make one step: add `change` to those places of the parameter."""
        parameter.detach().view(-1).scatter_add_(0, places, change)
        self.record(parameter, places, change)
