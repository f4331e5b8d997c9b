"""torch-struct's interface, over any of our charts.

In that interface a structure is an *event*: a tensor shaped like the log-potentials, with 1 on its parts.
"""

import math
from typing import Any, ClassVar, Self

import torch
from jaxtyping import Float
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from tagstruct.charts.checks import Lengths
from tagstruct.charts.devices import wide
from tagstruct.charts.lazy import lazy
from tagstruct.errors import UserError


class DropIn(torch.distributions.Distribution):
    """A subclass moves scores into our layout, and gives marginals and structures in torch-struct's."""

    argmax: Any
    struct: ClassVar[Any]  # torch-struct's own class, for its `to_parts` and `from_parts`.

    def __init__(self, log_potentials: Any, lengths: Lengths, args: Any) -> None:
        shape = tree_leaves(log_potentials)[0].shape
        super().__init__(shape[:1], shape[1:], validate_args=False)
        self.log_potentials, self.lengths, self.args = log_potentials, lengths, args
        self._chart = self._chart_of(log_potentials)
        self._differentiable = self._chart._differentiable

    def __repr__(self) -> str:
        return f"{type(self).__name__}(log_potentials: {self.batch_shape + self.event_shape})"

    @property
    def partition(self) -> Float[Tensor, "batch"]:
        """The log-partition."""
        return self._chart.log_partition

    @property
    def max(self) -> Float[Tensor, "batch"]:
        """The score of the best structure."""
        return self._chart.max

    @property
    def mode(self) -> Float[Tensor, "batch *event"]:
        """The best structure."""
        return self.argmax

    @property
    def entropy(self) -> Float[Tensor, "batch"]:  # type: ignore[override]
        """The entropy in nats."""
        return self._chart.entropy

    @lazy
    def count(self) -> Float[Tensor, "batch"]:
        """The number of structures that have no part of score `-inf`."""

        def zeros(potentials: Tensor) -> Tensor:
            return torch.zeros_like(potentials, dtype=wide(potentials.device)).masked_fill(
                potentials == -math.inf, -math.inf
            )

        log_count = self._chart_of(tree_map(zeros, self.log_potentials)).log_partition
        return self._chart._rounded(log_count.exp().round())

    def cross_entropy(self, other: Self) -> Float[Tensor, "batch"]:
        """-E[log other(structure)]."""
        return self._chart.cross_entropy(other._chart)

    def kl(self, other: Self) -> Float[Tensor, "batch"]:
        """The KL divergence of `other` from this distribution."""
        return self._chart.kl(other._chart)

    def log_prob(self, value: Tensor) -> Float[Tensor, "*sample batch"]:
        """The score of the parts that `value` marks, less the log-partition. `value` may broadcast."""
        score, partition = self._score(value, self.log_potentials), self.partition
        return (score - partition).where(partition != -math.inf, -math.inf)

    def kmax(self, k: int) -> Float[Tensor, "k batch"]:
        """The scores of the `k` best structures."""
        return self._chart.topk(k).scores

    def to_event(self, sequence: Tensor, extra: Any = None, lengths: Lengths = None) -> Tensor:
        """The event for a structure in torch-struct's compact form."""
        return self.struct.to_parts(sequence, extra, lengths)

    def from_event(self, event: Tensor) -> tuple[Tensor, Any]:
        """The compact form of an event, and torch-struct's `extra`."""
        return self.struct.from_parts(event)

    def _score(self, value: Tensor, potentials: Tensor) -> Float[Tensor, "*sample batch"]:
        shape = potentials.shape
        sizes = zip(value.shape[::-1], shape[::-1], strict=False)
        if value.dim() < len(shape) - 1 or any(x != y and x != 1 and y != 1 for x, y in sizes):
            raise UserError(f"value has shape {list(value.shape)}, but must broadcast against {list(shape)}")
        value = value.to(self.partition)
        unusable = (value == 0) & ~potentials.isfinite()
        return (value * potentials.where(~unusable, 0.0)).flatten(1 - len(shape)).sum(-1)

    def _chart_of(self, potentials: Any) -> Any:
        """Our chart over those potentials."""
        raise NotImplementedError
