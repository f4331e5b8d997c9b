"""Online exponentiated gradient for log-linear models (Collins, Globerson, Koo, Carreras and Bartlett 2008).

EG minimises  Σ_i -log p(y_i | x_i) + (C/2) ‖w‖²  through its dual. Example i has a distribution u_i over its
structures, kept as part scores θ_i, and the weights follow from those distributions:

    w = (1/C) Σ_i ( f(x_i, y_i) - E_{u_i} f )        dual = (C/2) ‖w‖² - Σ_i H(u_i)

A step proposes  θ_i ← θ_i + η_i (w · f - θ_i),  and is taken only if the dual falls. The gap between the two
objectives is Σ_i KL(u_i ‖ p_w), which is 0 at the optimum.

At the start each u_i is all on the gold structure, so w = 0. No finite θ_i says that, and so an example's first
step, departing from the paper, proposes w · f plus a margin on the gold parts.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.optim.learner import Example, Learner

_GROWTH = 1.05


class EG(Learner):
    """Steps interact, so a batch is one example, accepted or refused as a whole.

    Args:
        C: The weight of the regulariser.
        eta: Each example's first step size. It halves on failure and grows by 5% on success, up to 1.
        tries: How many step sizes to try at one visit.
        start: The margin on gold parts that an example's first step tries. It doubles on failure.
        floor: Marginals below this count as 0 in w, which keeps a step sparse.
        average: Keep the average of the weights over all steps, which is steadier after few passes.
    """

    figure = "duality gap"

    def __init__(
        self,
        params: Iterable[Tensor],
        C: float = 10.0,
        eta: float = 0.5,
        tries: int = 8,
        start: float = 1.0,
        floor: float = 1e-3,
        average: bool = True,
    ) -> None:
        super().__init__(params, average, C=C)
        self.eta, self.tries, self.start, self.floor = eta, tries, start, floor
        self.duals: dict[int, dict[str, Any]] = {}

    def learn(self, example: Example, number: int) -> float:
        """Returns this example's share of the duality gap, before the step."""
        gold = ragged.where(example.gold)
        dual = self.duals.get(number) or self._dual(None, gold, example.gold[gold], 0.0, self.eta)
        scores = example.scores()
        fixed = scores.detach()
        old = torch.zeros_like(fixed).index_copy_(0, dual["parts"], dual["marginals"])
        gap = float(example.log_partition(fixed) - old.double() @ fixed.double()) - dual["entropy"]

        for attempt in range(self.tries):
            if dual["theta"] is None:
                theta = fixed + self.start * 2**attempt * example.gold
            else:
                theta = dual["theta"].lerp(fixed, dual["eta"])
            log_partition, marginals = example.marginals(theta)
            marginals = torch.threshold(marginals, self.floor, 0.0)
            entropy = float(log_partition - marginals.double() @ theta.double())
            # w would move by -g / C, where g = Σ (new - old) f. The term w · g needs only the parts' scores.
            change = marginals - old
            self.backward(scores, change)
            norm = sum(float(g.square().sum(dtype=torch.float64)) for *_, g in self.gradients())
            rise = norm / (2 * self.param_groups[0]["C"]) - float(change.double() @ fixed.double())
            if rise <= entropy - dual["entropy"]:
                self.step()
                parts = ragged.where(marginals)
                eta = min(1.0, _GROWTH * dual["eta"])
                self.duals[number] = self._dual(theta, parts, marginals[parts], entropy, eta)
                break
            if dual["theta"] is not None:
                dual["eta"] /= 2
        return gap

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for parameter, places, gradient in self.gradients():
            self.move(parameter, places, gradient / -self.param_groups[0]["C"])

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "duals": self.duals}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        device = self.parameters[0].device
        self.duals = {
            number: {
                key: value.to(device) if torch.is_tensor(value) else value for key, value in dual.items()
            }
            for number, dual in state_dict["duals"].items()
        }

    @staticmethod
    def _dual(theta: Tensor | None, parts: Tensor, marginals: Tensor, entropy: float, eta: float) -> dict:
        return {"theta": theta, "parts": parts, "marginals": marginals, "entropy": entropy, "eta": eta}
