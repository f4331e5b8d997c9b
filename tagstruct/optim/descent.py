"""Gradient descent on any loss, under any stock torch optimizer."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim import SGD, Adagrad, Optimizer, SparseAdam

from tagstruct.optim.example import Example
from tagstruct.optim.learner import Learner
from tagstruct.optim.losses import Loss


class Descent(Learner):
    """The one learner that can train any scorer.

    Args:
        params: Tensors, or torch's groups of them, each with settings of its own such as `lr`, or an
            `lr_scale`, which multiplies that.
        optimizer: Makes the torch optimizer from the parameters. The linear scorer's gradients stay sparse
            for `Adagrad`, `SparseAdam` and plain `SGD`. For any other, each step touches every weight.
        average: Keep the average of the weights over all steps.
        clip: Shorten a step's gradient to this norm, if it is longer.
        warmup: The learning rates rise from 0 during this share of the training.
        decay: Then they fall in a straight line, to 0 at its end.
        accumulate: Sum the gradients of this many examples for one step.
    """

    needs_linear_scorer = False

    def __init__(
        self,
        params: Iterable[Any],
        loss: Callable[[Example], Loss],
        optimizer: Callable[[list[Any]], Optimizer],
        average: bool = True,
        clip: float | None = None,
        warmup: float = 0.0,
        decay: bool = False,
        accumulate: int = 1,
    ) -> None:
        if not (0 <= warmup < 1 and accumulate >= 1 and (clip is None or clip > 0)):
            raise ValueError("warmup must be from 0 to below 1, accumulate at least 1, and clip above 0")
        params = list(params)
        self.optimizer = optimizer([dict(group) if isinstance(group, dict) else group for group in params])
        super().__init__(params, average)
        self.loss, self.clip, self.warmup, self.decay, self.accumulate = loss, clip, warmup, decay, accumulate
        for group in self.optimizer.param_groups:
            if "lr_scale" in group:
                group["lr"] *= group["lr_scale"]
        self.rates = [group.get("lr", 0.0) for group in self.optimizer.param_groups]
        self.sparse = isinstance(self.optimizer, Adagrad | SparseAdam | SGD) and not any(
            map(self.optimizer.defaults.get, ("weight_decay", "momentum"))
        )
        self.seen = 0
        self.examples_a_pass = self.examples_in_all = math.inf
        self._pending: dict[Tensor, Tensor] = {}

    def plan(self, passes: int, examples: int) -> None:
        self.examples_a_pass, self.examples_in_all = examples, passes * examples

    def learn(self, example: Example, number: int) -> float:
        """The last example of a pass always makes a step, so a checkpoint needs no pending gradient."""
        loss = self.loss(example)
        self.backward(loss.scores, loss.gradient)
        for parameter, earlier in self._pending.items():
            parameter.grad = earlier if parameter.grad is None else earlier + parameter.grad
        self.seen += 1
        if self.seen % self.accumulate and self.seen % self.examples_a_pass:
            self._pending = {weights: weights.grad for weights in self.parameters if weights.grad is not None}
        else:
            self._pending = {}
            self.step()
        return loss.value

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for parameter in self.parameters:
            if parameter.grad is not None:
                keep_sparse = self.sparse and parameter.grad.is_sparse
                parameter.grad = parameter.grad.coalesce() if keep_sparse else parameter.grad.to_dense()
        if self.clip:
            self._clip(self.clip)
        if self.warmup or self.decay:
            for group, rate in zip(self.optimizer.param_groups, self.rates, strict=True):
                group["lr"] = rate * self._share_of_rate()
        touched = self.gradients() if self.average else ()
        before = [(p, places, p.view(-1).index_select(0, places)) for p, places, _ in touched]
        with torch.sparse.check_sparse_tensor_invariants(False):  # Or else Adagrad warns that they are off.
            self.optimizer.step()
        for parameter, places, weights in before:
            self.record(parameter, places, parameter.view(-1).index_select(0, places) - weights)

    def _clip(self, longest: float) -> None:
        """Torch's own clipping takes no sparse gradient, so it is given their values."""
        gradients = [weights.grad for weights in self.parameters if weights.grad is not None]
        values = [gradient.values() if gradient.is_sparse else gradient for gradient in gradients]
        norm = float(torch.nn.utils.get_total_norm(values))
        if norm > longest:
            for tensor in values:
                tensor.mul_(longest / norm)

    def _share_of_rate(self) -> float:
        if self.examples_in_all == math.inf:
            raise ValueError("warmup and decay need the length of the training; call plan() first")
        progress = (self.seen - 0.5) / self.examples_in_all
        if progress < self.warmup:
            return progress / self.warmup
        return max(0.0, 1 - progress) / (1 - self.warmup) if self.decay else 1.0

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "optimizer": self.optimizer.state_dict(), "seen": self.seen}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(state_dict["optimizer"])
        self.seen = state_dict["seen"]
        super().load_state_dict(state_dict)
