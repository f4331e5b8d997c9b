"""The mean of the weights after each step, kept at no cost for the weights that a step leaves alone.

If step t adds d_t, the weights after T steps are w = Σ d_t, and their mean is

    (1/T) Σ_t (T - t + 1) d_t  =  w - (1/T) Σ_t (t - 1) d_t,

so it is enough to keep that last sum, the *lag*.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer


class Averaging(Optimizer):
    """An optimizer that is told of each change to the weights, and with `average` keeps their mean."""

    def __init__(self, params: Iterable[Any], average: bool, **defaults: Any) -> None:
        super().__init__(params, defaults)
        self.average = average

    @property
    def parameters(self) -> list[Tensor]:
        """Those that are not frozen."""
        return [
            weights for group in self.param_groups for weights in group["params"] if weights.requires_grad
        ]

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

    def finish(self) -> None:
        """Put the averaged weights in place for good."""
        for parameter in self.parameters:
            if "lag" in (state := self.state[parameter]):
                parameter.detach().sub_(state["lag"], alpha=1 / state["steps"])

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Put the averaged weights in place for a while."""
        lagging = [parameter for parameter in self.parameters if "lag" in self.state[parameter]]
        current = [parameter.detach().clone() for parameter in lagging]
        self.finish()
        try:
            yield
        finally:
            for parameter, weights in zip(lagging, current, strict=True):
                parameter.detach().copy_(weights)
