"""torch-struct's interface, over any of our charts.

In that interface a structure is an *event*: a tensor shaped like the log-potentials, with 1 on its parts.
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import torch
from jaxtyping import Float
from torch import Tensor

from tagstruct.charts import autodiff, backends, semirings
from tagstruct.charts.checks import Lengths
from tagstruct.charts.devices import wide
from tagstruct.charts.distribution import Distribution
from tagstruct.charts.lazy import lazy
from tagstruct.errors import UserError


class DropIn(torch.distributions.Distribution):
    """A subclass moves scores into our layout, and marginals and structures back into torch-struct's."""

    struct: ClassVar[Any]  # torch-struct's own class, for its `to_parts` and `from_parts`.

    def __init__(self, log_potentials: Tensor, lengths: Lengths, args: Any) -> None:
        super().__init__(log_potentials.shape[:1], log_potentials.shape[1:], validate_args=False)
        self.log_potentials, self.lengths, self.args = log_potentials, lengths, args
        self._chart = self._chart_of(log_potentials)
        self._differentiable = self._chart._differentiable

    def __repr__(self) -> str:
        return f"{type(self).__name__}(log_potentials: {self.log_potentials.shape})"

    @property
    def partition(self) -> Float[Tensor, "batch"]:
        """The log-partition."""
        return self._chart.log_partition

    @lazy
    def marginals(self) -> Float[Tensor, "batch *event"]:
        """The probability of each part."""
        return self._theirs(self._chart._marginals[-1])

    @property
    def max(self) -> Float[Tensor, "batch"]:
        """The score of the best structure."""
        return self._chart.max

    @lazy
    def argmax(self) -> Float[Tensor, "batch *event"]:
        """The best structure."""
        chart = self._chart
        labels = chart.argmax_labels[None] if chart._labelled else None
        return self._events(chart._several(chart.argmax[None], labels, chart.max[None]))[0]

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
        potentials = self.log_potentials
        zeros = torch.zeros_like(potentials, dtype=wide(potentials.device))
        log_count = self._chart_of(zeros.masked_fill(potentials == -math.inf, -math.inf)).log_partition
        return self._chart._rounded(log_count.exp().round())

    def cross_entropy(self, other: Self) -> Float[Tensor, "batch"]:
        """-E[log other(structure)]."""
        return self._chart.cross_entropy(other._chart)

    def kl(self, other: Self) -> Float[Tensor, "batch"]:
        """The KL divergence of `other` from this distribution."""
        return self._chart.kl(other._chart)

    def log_prob(self, value: Tensor) -> Float[Tensor, "*sample batch"]:
        """The score of the parts that `value` marks, less the log-partition. `value` may broadcast."""
        shape = self.log_potentials.shape
        sizes = zip(value.shape[::-1], shape[::-1], strict=False)
        if value.dim() < len(self.event_shape) or any(x != y and x != 1 and y != 1 for x, y in sizes):
            raise UserError(f"value has shape {list(value.shape)}, but must broadcast against {list(shape)}")
        value, partition = value.to(self.partition), self.partition
        unusable = (value == 0) & ~self.log_potentials.isfinite()
        score = (value * self.log_potentials.where(~unusable, 0.0)).flatten(1 - len(shape)).sum(-1)
        return (score - partition).where(partition != -math.inf, -math.inf)

    def kmax(self, k: int) -> Float[Tensor, "k batch"]:
        """The scores of the `k` best structures."""
        return self._chart.topk(k).scores

    def topk(self, k: int) -> Float[Tensor, "k batch *event"]:
        """The `k` best structures."""
        return self._events(self._chart.topk(k))

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Exact and independent samples."""
        events = self._events(self._chart.sample(math.prod(sample_shape)))
        return events.reshape(*sample_shape, *self.log_potentials.shape)

    def gumbel_crf(self, temperature: float = 1.0) -> Float[Tensor, "batch *event"]:
        """A sample with a straight-through gradient."""
        chart, semiring = self._chart, semirings.sampled(temperature=temperature)
        with torch.inference_mode(False), torch.enable_grad():
            scores = [score.clone().requires_grad_() for score in chart._scores]
            main, *others = scores
            if chart._labelled:
                main = semiring.sum(main.where(chart._is_part()[..., None], -math.inf))
            recurrence = backends.reference(chart._chart)
            total = recurrence.total(semiring, [main, *others], chart.lengths.clone(), chart._single_root)[0]
            return self._theirs(*autodiff.gradients(total, scores[-1:], create_graph=self._differentiable))

    def to_event(self, sequence: Tensor, extra: Any = None, lengths: Lengths = None) -> Tensor:
        """The event for a structure in torch-struct's compact form."""
        return self.struct.to_parts(sequence, extra, lengths)

    def from_event(self, event: Tensor) -> tuple[Tensor, Any]:
        """The compact form of an event, and torch-struct's `extra`."""
        return self.struct.from_parts(event)

    def _events(self, several: Any) -> Float[Tensor, "k batch *event"]:
        """The events of several structures, all 0 for those that score `-inf`."""
        index, used = self._parts(several)
        k, like = several.scores.shape[0], self._chart._scores[-1]
        used = used & (several.scores != -math.inf)[..., None]
        tree = torch.arange(k, device=like.device)[:, None, None]
        marks = like.new_zeros(k, *like.shape).index_put((tree, *index), used.to(like.dtype))
        return self._theirs(marks.flatten(0, 1)).reshape(k, *self.log_potentials.shape)

    def _parts(self, several: Any) -> tuple[tuple[Tensor, ...], Tensor]:
        """The index of the structures' parts in the chart's last score tensor, and which are not padding."""
        index, used = self._chart._main_parts(several[0])
        return (index if several.labels is None else (*index, several.labels)), used

    def _chart_of(self, potentials: Tensor) -> Distribution[Any, Any]:
        """Our chart, with the potentials as its last score tensor."""
        raise NotImplementedError

    def _theirs(self, marks: Tensor) -> Tensor:
        """From the layout of the chart's last score tensor to that of the potentials."""
        raise NotImplementedError
