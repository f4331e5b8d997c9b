"""`Eisner` behind the interface of torch-struct's `DependencyCRF`."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch_struct
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import one_hot, pad

from tagstruct.charts import autodiff, semirings
from tagstruct.charts.checks import Lengths
from tagstruct.charts.eisner import Eisner
from tagstruct.charts.eisner.tensor import recurrence
from tagstruct.charts.lazy import lazy
from tagstruct.charts.parts import words
from tagstruct.errors import UserError


class DependencyCRF(torch.distributions.Distribution):
    """A replacement for `torch_struct.DependencyCRF`, with its layout, defaults and attributes.

    Args:
        log_potentials: Arc scores, over words only, with the arcs from the root on the diagonal.
        lengths: The number of words in each sentence. By default none is padded.
        args: Unused, as in torch-struct.
        multiroot: Whether the root may take several modifiers.

    A tree is a tensor shaped like `log_potentials`, with 1 on its arcs.
    """

    struct = torch_struct.DepTree  # For its `to_parts` and `from_parts`.

    def __init__(
        self,
        log_potentials: Float[Tensor, "batch head mod *label"],
        lengths: Lengths = None,
        args: Any = None,
        multiroot: bool = True,
    ) -> None:
        shape = log_potentials.shape
        if len(shape) not in (3, 4) or shape[1] != shape[2]:
            raise UserError(
                f"log_potentials has shape {list(shape)}, but must be [batch, N, N] or [batch, N, N, L]"
            )
        super().__init__(shape[:1], shape[1:], validate_args=False)
        self.log_potentials, self.lengths, self.args = log_potentials, lengths, args
        self._arc = _with_root(log_potentials)
        self._chart = Eisner(self._arc, lengths, single_root=not multiroot)
        self._differentiable = self._arc.requires_grad

    def __repr__(self) -> str:
        return f"DependencyCRF(log_potentials: {self.log_potentials.shape})"

    @property
    def partition(self) -> Float[Tensor, "batch"]:
        """The log-partition."""
        return self._chart.log_partition

    @lazy
    def marginals(self) -> Float[Tensor, "batch head mod *label"]:
        """The probability of each arc."""
        return _without_root(self._chart.marginals)

    @property
    def max(self) -> Float[Tensor, "batch"]:
        """The score of the best tree."""
        return self._chart.max

    @lazy
    def argmax(self) -> Float[Tensor, "batch head mod *label"]:
        """The best tree."""
        labels = self._chart.argmax_labels if self._arc.dim() == 4 else None
        return self._events(self._chart.argmax, labels, self.max)

    @property
    def mode(self) -> Float[Tensor, "batch head mod *label"]:
        """The best tree."""
        return self.argmax

    @property
    def entropy(self) -> Float[Tensor, "batch"]:  # type: ignore[override]
        """The entropy in nats."""
        return self._chart.entropy

    @lazy
    def count(self) -> Float[Tensor, "batch"]:
        """The number of trees that have no arc of score `-inf`."""
        allowed = torch.zeros_like(self._arc, dtype=torch.float64).masked_fill(
            self._arc == -math.inf, -math.inf
        )
        log_count = Eisner(allowed, self._chart.lengths, self._chart.single_root).log_partition
        return log_count.exp().round().to(torch.promote_types(self._arc.dtype, torch.float32))

    def cross_entropy(self, other: "DependencyCRF") -> Float[Tensor, "batch"]:
        """-E[log other(tree)]."""
        return self._chart.cross_entropy(other._chart)

    def kl(self, other: "DependencyCRF") -> Float[Tensor, "batch"]:
        """The KL divergence of `other` from this distribution."""
        return self.cross_entropy(other) - self.entropy

    def log_prob(self, value: Float[Tensor, "*sample batch head mod"]) -> Float[Tensor, "*sample batch"]:
        """The score of the arcs that `value` marks, less the log-partition."""
        shape = self.log_potentials.shape
        if value.shape[-len(shape) :] != shape:
            raise UserError(f"value has shape {list(value.shape)}, but must end in {list(shape)}")
        value, partition = value.to(self.partition), self.partition
        unusable = (value == 0) & ~self.log_potentials.isfinite()
        score = (value * self.log_potentials.where(~unusable, 0.0)).flatten(1 - len(shape)).sum(-1)
        return (score - partition).where(partition != -math.inf, -math.inf)

    def kmax(self, k: int) -> Float[Tensor, "k batch"]:
        """The scores of the `k` best trees."""
        return self._chart.topk(k).scores

    def topk(self, k: int) -> Float[Tensor, "k batch head mod *label"]:
        """The `k` best trees."""
        return self._events(*self._chart.topk(k))

    def sample(self, sample_shape: Sequence[int] = ()) -> Float[Tensor, "*sample batch head mod"]:
        """Exact and independent samples."""
        events = self._events(*self._chart.sample(math.prod(sample_shape)))
        return events.reshape(*sample_shape, *self.log_potentials.shape)

    def gumbel_crf(self, temperature: float = 1.0) -> Float[Tensor, "batch head mod *label"]:
        """A sample with a straight-through gradient."""
        with torch.inference_mode(False), torch.enable_grad():
            arc = self._arc.to(
                torch.promote_types(self._arc.dtype, torch.float32), copy=True
            ).requires_grad_()
            semiring, lengths = semirings.sampled(temperature), self._chart.lengths.clone()
            total = recurrence.total(semiring, [arc], lengths, self._chart.single_root)[0]
            return _without_root(*autodiff.gradients(total, [arc], create_graph=self._differentiable))

    def to_event(
        self, sequence: Int[Tensor, "batch word"], extra: Any = None, lengths: Lengths = None
    ) -> Tensor:
        """The tree with the given heads, which count words from 1."""
        return self.struct.to_parts(sequence, extra, lengths)

    def from_event(self, event: Float[Tensor, "batch head mod"]) -> tuple[Int[Tensor, "batch word"], None]:
        """The heads of a tree, and torch-struct's empty `extra`."""
        return self.struct.from_parts(event)

    def _events(self, heads: Tensor, labels: Tensor | None, scores: Tensor) -> Tensor:
        """Trees in torch-struct's layout, all 0 for those that score `-inf`."""
        size = heads.shape[-1]
        used = words(self._chart.lengths, size) & (scores != -math.inf)[..., None]
        marks = scores.new_zeros(*heads.shape, size).scatter(
            -2, heads[..., None, :], used[..., None, :].to(scores)
        )
        if labels is not None:
            marks = marks[..., None] * one_hot(labels, self._arc.shape[3])[..., None, :, :]
        events = _without_root(marks.reshape(-1, *self._arc.shape[1:]))
        return events.reshape(*heads.shape[:-1], *self.event_shape)


def _with_root(potentials: Float[Tensor, "batch word word *label"]) -> Tensor:
    """Our layout. The diagonal stays behind too, where the chart ignores it."""
    rows = torch.cat([potentials.diagonal(0, 1, 2).movedim(-1, 1)[:, None], potentials], 1)
    return pad(rows, (0, 0) * (potentials.dim() - 3) + (1, 0))


def _without_root(arc: Float[Tensor, "batch head mod *label"]) -> Tensor:
    """torch-struct's layout."""
    return arc[:, 1:, 1:].diagonal_scatter(arc[:, 0, 1:].movedim(1, -1), 0, 1, 2)
