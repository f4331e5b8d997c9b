"""Online exponentiated gradient for log-linear models (Collins, Globerson, Koo, Carreras and Bartlett 2008).

EG minimises  Σ_i -log p(y_i | x_i) + Σ_j (C_j / 2) w_j²  through its dual. Example i has a distribution u_i
over its structures, kept as part scores θ_i, and the weights follow from those distributions:

    w = (1/C) Σ_i ( f(x_i, y_i) - E_{u_i} f )        dual = Σ_j (C_j / 2) w_j² - Σ_i H(u_i)

A step proposes  θ_i ← θ_i + η_i (w · f - θ_i),  and is taken only if the dual falls. The gap between the two
objectives is Σ_i KL(u_i ‖ p_w), which is 0 at the optimum.

Any starting point will do. Ours is chosen in the first pass: u_i is all on the gold structure, and so adds
nothing to w, until its first visit sets θ_i = w · f.

The paper has one C for all features. Frequent features then force tiny steps, so with `adaptive` the first
pass also raises each C_j by the root of that feature's squared updates. From then on C is fixed.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.optim.example import Example
from tagstruct.optim.learner import Learner

_GROWTH = 1.05
_FIRST_SQUARE = 0.1


class EG(Learner):
    """Steps interact, so a batch is one example, accepted or refused as a whole.

    Args:
        C: The weight of the regulariser.
        eta: Each example's first step size. It halves on failure and grows by 5% on success, up to 1.
        tries: How many step sizes to try at one visit.
        adaptive: Give each feature its own C.
        floor: Marginals below this count as 0 in w, which keeps a step sparse.
        average: Keep the average of the weights over all steps, which is steadier after few passes.
    """

    needs_fixed_parts = True
    figure = "duality gap"

    def __init__(
        self,
        params: Iterable[Tensor],
        C: float = 10.0,
        eta: float = 0.5,
        tries: int = 8,
        adaptive: bool = False,
        floor: float = 1e-3,
        average: bool = True,
    ) -> None:
        if not (C > 0 and 0 < eta <= 1):
            raise ValueError(f"EG needs C > 0 and 0 < eta <= 1, not C={C} and eta={eta}")
        super().__init__(params, average, C=C)
        self.eta, self.tries, self.adaptive, self.floor = eta, tries, adaptive, floor
        self.duals: dict[int, dict[str, Any]] = {}
        self.golds: dict[int, Tensor] = {}
        self._loss = 0.0

    def learn(self, example: Example, number: int) -> float:
        """Returns this example's share of the duality gap, before the step."""
        self._follow_the_gold(example, number)
        scores = example.scores()
        fixed = scores.detach()
        if number not in self.duals:
            self.duals[number], marginals, log_partition = self._dual(example, fixed, self.eta)
            self.backward(scores, marginals - example.gold)
            self.step(adapt=self.adaptive)
            self._loss += (loss := log_partition - _dot(example.gold, fixed))
            return loss

        old = self.duals[number]
        before = torch.zeros_like(fixed).index_copy_(0, old["parts"], old["marginals"])
        log_partition = float(example.log_partition(fixed))
        self._loss += log_partition - _dot(example.gold, fixed)
        gap = log_partition - _dot(before, fixed) - old["entropy"]
        for _ in range(self.tries):
            theta = old["theta"].lerp(fixed, old["eta"])
            new, marginals, _ = self._dual(example, theta, min(1.0, _GROWTH * old["eta"]))
            # w would move by -g / C, where g = Σ (new - old) f. The term w · g needs only the parts' scores.
            change = marginals - before
            self.backward(scores, change)
            norm = sum(_dot(g, g / self._strength(p, places)) for p, places, g in self.gradients())
            if norm / 2 - _dot(change, fixed) <= new["entropy"] - old["entropy"]:
                self.step()
                self.duals[number] = new
                break
            old["eta"] /= 2
        return gap

    def other_figures(self) -> dict[str, float]:
        loss, self._loss = self._loss, 0.0
        return {"loss": loss}

    def _follow_the_gold(self, example: Example, number: int) -> None:
        """With partial annotation, f(x_i, y_i) is an expectation that moves between visits, and w with it."""
        if (before := self.golds.get(number)) is not None:
            change = before.to(example.gold.device).to_dense() - example.gold
            if change.any():
                self.backward(example.scores(), change)
                self.step()
        self.golds[number] = example.gold.to_sparse()

    @torch.no_grad()
    def step(self, adapt: bool = False) -> None:  # type: ignore[override]
        for parameter, places, gradient in self.gradients():
            strength = self._strength(parameter, places)
            if adapt:  # C w must stay the same sum, so a weight shrinks as its C grows.
                self.table(parameter, "squares").scatter_add_(0, places, gradient.square())
                before, strength = strength, self._strength(parameter, places)
                gradient = gradient + (strength - before) * parameter.view(-1).index_select(0, places)
            self.move(parameter, places, -gradient / strength)

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "duals": self.duals, "golds": self.golds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        device, self.golds = self.parameters[0].device, dict(state_dict.get("golds", {}))
        self.duals = {
            number: {
                key: value.to(device) if torch.is_tensor(value) else value for key, value in dual.items()
            }
            for number, dual in state_dict["duals"].items()
        }

    def _strength(self, parameter: Tensor, places: Tensor) -> Tensor | float:
        """C at those places."""
        if not self.adaptive:
            return self.param_groups[0]["C"]
        squares = self.table(parameter, "squares").index_select(0, places)
        return self.param_groups[0]["C"] * squares.add_(_FIRST_SQUARE).sqrt_()

    def _dual(self, example: Example, theta: Tensor, eta: float) -> tuple[dict[str, Any], Tensor, float]:
        """An example's state at `theta`, with its marginals and log-partition."""
        log_partition, exact = example.marginals(theta)
        marginals = torch.threshold(exact, self.floor, 0.0)
        parts, entropy = ragged.where(marginals), float(log_partition) - _dot(marginals, theta)
        state = {
            "theta": theta,
            "parts": parts,
            "marginals": marginals[parts],
            "entropy": entropy,
            "eta": eta,
        }
        return state, marginals, float(log_partition)


def _dot(first: Tensor, second: Tensor) -> float:
    return float((first * second).sum(dtype=torch.float64))
