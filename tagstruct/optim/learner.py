"""What the learners share: how they see an example, and how they average weights."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.optim import Optimizer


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


class Learner(Optimizer):
    """An optimizer that also knows which chart to run on an example, and what to do with the result.

    With `average`, it keeps the mean of the weights after each step, at no cost for the weights that a
    step leaves alone. If step t adds d_t, the weights after T steps are w = Σ d_t, and their mean is

        (1/T) Σ_t (T - t + 1) d_t  =  w - (1/T) Σ_t (t - 1) d_t,

    so it is enough to keep that last sum, the *lag*.
    """

    needs_linear_scorer = True
    figure = "loss"
    """The name of what `learn` returns."""

    def __init__(self, params: Iterable[Tensor], average: bool, **defaults: Any) -> None:
        super().__init__(params, defaults)
        self.average = average

    @property
    def parameters(self) -> list[Tensor]:
        return [parameter for group in self.param_groups for parameter in group["params"]]

    def learn(self, example: Example, number: int) -> float:
        """Update the weights on an example, which has the same `number` in every pass."""
        raise NotImplementedError

    def finish(self) -> None:
        """Put the averaged weights in place for good."""
        for parameter in self.parameters:
            if "lag" in (state := self.state[parameter]):
                parameter.detach().sub_(state["lag"], alpha=1 / state["steps"])

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Put the averaged weights in place for a while."""
        current = [parameter.detach().clone() for parameter in self.parameters]
        self.finish()
        try:
            yield
        finally:
            for parameter, weights in zip(self.parameters, current, strict=True):
                parameter.detach().copy_(weights)

    def backward(self, scores: Tensor, gradient: Tensor) -> None:
        """Set `grad` to the features of the parts, weighted by `gradient`."""
        found = torch.autograd.grad(scores, self.parameters, gradient, retain_graph=True, allow_unused=True)
        for parameter, result in zip(self.parameters, found, strict=True):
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

    def record(self, parameter: Tensor, places: Tensor, change: Tensor) -> None:
        """Count a step that has been made towards the average."""
        if self.average:
            steps = self.state[parameter].get("steps", 0)
            self.table(parameter, "lag").scatter_add_(0, places, change * steps)
            self.state[parameter]["steps"] = steps + 1

    def table(self, parameter: Tensor, name: str) -> Tensor:
        """A flat view of some state with a number for each weight, at first 0."""
        if name not in self.state[parameter]:
            self.state[parameter][name] = torch.zeros_like(parameter)
        return self.state[parameter][name].view(-1)


def violation(example: Example, cost: float) -> tuple[Tensor, Tensor, float]:
    """Decode with `cost` times each part's cost added.

    Returns the scores, the prediction's parts minus the gold ones, and the margin by which it wins.
    """
    scores = example.scores()
    augmented = scores.detach() + cost * example.cost if cost else scores.detach()
    difference = example.best(augmented) - example.gold
    return scores, difference, float(difference @ augmented)
