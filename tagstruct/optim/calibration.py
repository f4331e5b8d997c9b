"""Temperature scaling (Guo et al. 2017). Most learners do not train for probabilities, so scores are divided
by the number at which they best suit some held-out sentences.
"""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor

Loss = Callable[[float], Tensor]
"""That of one batch, at a temperature."""

_EXTREME = 1e12  # Far beyond any that is tried.


def fit_temperatures(temperatures: Tensor, batches: Iterable[Sequence[Loss]], exponents: Tensor) -> None:
    """Set each to the power of 2 with the least loss. A batch has a loss for each of the `temperatures`."""
    tried = [2**exponent for exponent in exponents.tolist()]
    totals = torch.zeros(len(temperatures), len(tried), dtype=torch.float64)
    for losses in batches:
        totals += torch.tensor([[float(loss(temperature)) for temperature in tried] for loss in losses])
    if totals.any():
        temperatures[:] = torch.tensor(tried)[totals.argmin(1)]


def check_temperatures(temperatures: Tensor) -> None:
    """For those that a file gave."""
    if not ((temperatures > 1 / _EXTREME) & (temperatures < _EXTREME)).all():
        raise ValueError("it has invalid weights")
