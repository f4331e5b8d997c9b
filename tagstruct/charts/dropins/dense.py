"""The drop-ins over the charts that have kernels of their own."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch_struct
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import pad

from tagstruct.charts import autodiff, backends, checks, semirings
from tagstruct.charts.chain import LinearChain
from tagstruct.charts.checks import Lengths
from tagstruct.charts.cky import CKY
from tagstruct.charts.dropins.base import DropIn
from tagstruct.charts.eisner import Eisner
from tagstruct.charts.lazy import lazy
from tagstruct.errors import UserError


class _DenseDropIn(DropIn):
    """The potentials are the last score tensor of the chart."""

    @lazy
    def marginals(self) -> Float[Tensor, "batch *event"]:
        """The probability of each part."""
        return self._theirs(self._chart._marginals[-1])

    @lazy
    def argmax(self) -> Float[Tensor, "batch *event"]:
        """The best structure."""
        chart = self._chart
        labels = chart.argmax_labels[None] if chart._labelled else None
        return self._events(chart._several(chart.argmax[None], labels, chart.max[None]))[0]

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

    def _theirs(self, marks: Tensor) -> Tensor:
        """From the layout of the chart's last score tensor to that of the potentials."""
        raise NotImplementedError


class DependencyCRF(_DenseDropIn):
    """`Eisner` as `torch_struct.DependencyCRF`.

    Args:
        log_potentials: Arc scores, over words only, with the arcs from the root on the diagonal.
        lengths: A sentence may have no words. Its one tree then has no arcs, and scores 0.
        multiroot: Whether the root may take several modifiers.
    """

    struct = torch_struct.DepTree

    def __init__(
        self,
        log_potentials: Float[Tensor, "batch head mod *label"],
        lengths: Lengths = None,
        args: Any = None,
        multiroot: bool = True,
    ) -> None:
        shape = log_potentials.shape
        _require(len(shape) in (3, 4) and shape[1] == shape[2], shape, "[batch, N, N] or [batch, N, N, L]")
        self._single_root = not multiroot
        self._words = None if lengths is None else checks.integers("lengths", lengths, "[batch]", shape[:1])
        super().__init__(log_potentials, lengths, args)

    def _chart_of(self, potentials: Tensor) -> Eisner:
        # The diagonal stays behind too, where the chart ignores it.
        from_root, words = potentials.diagonal(0, 1, 2).movedim(-1, 1), self._words
        if words is not None:
            # An empty sentence stands in as one word, whose only arc has one label and scores 0.
            labels = potentials.shape[3:]
            first_label = torch.arange(math.prod(labels), device=potentials.device).reshape(labels) == 0
            from_root = from_root.where(
                ~self._empty(from_root), potentials.new_zeros(()).where(first_label, -math.inf)
            )
            words = words + (words == 0)
        rows = torch.cat([from_root[:, None], potentials], 1)
        return Eisner(pad(rows, (0, 0) * (potentials.dim() - 3) + (1, 0)), words, self._single_root)

    def _theirs(self, marks: Tensor) -> Tensor:
        from_root = marks[:, 0, 1:]
        if self._words is not None:
            from_root = from_root.masked_fill(self._empty(from_root), 0.0)
        return marks[:, 1:, 1:].diagonal_scatter(from_root.movedim(1, -1), 0, 1, 2)

    def _empty(self, like: Tensor) -> Tensor:
        """Which rows of `like`, which holds one or more copies of the batch, have no words."""
        assert self._words is not None
        copies = like.shape[0] // max(self._words.shape[0], 1)
        return (self._words == 0).to(like.device).repeat(copies).reshape(-1, *[1] * (like.dim() - 1))


class TreeCRF(_DenseDropIn):
    """`CKY` as `torch_struct.TreeCRF`.

    Args:
        log_potentials: Span scores, by first word, last word and label.
    """

    struct = torch_struct.CKY_CRF

    def __init__(
        self,
        log_potentials: Float[Tensor, "batch first last label"],
        lengths: Lengths = None,
        args: Any = None,
    ) -> None:
        shape = log_potentials.shape
        _require(len(shape) == 4 and shape[1] == shape[2], shape, "[batch, N, N, NT]")
        super().__init__(log_potentials, lengths, args)

    def _chart_of(self, potentials: Tensor) -> CKY:
        # No span ends at the first gap, or starts at the last.
        return CKY(pad(potentials, (0, 0, 1, 0, 0, 1)), self.lengths)

    def _theirs(self, marks: Tensor) -> Tensor:
        return marks[:, :-1, 1:].contiguous()


class LinearChainCRF(_DenseDropIn):
    """`LinearChain` as `torch_struct.LinearChainCRF`.

    Args:
        log_potentials: The score of each pair of neighbouring tags, with the later tag first.
    """

    struct = torch_struct.LinearChain

    def __init__(
        self,
        log_potentials: Float[Tensor, "batch position-1 to from"],
        lengths: Lengths = None,
        args: Any = None,
    ) -> None:
        shape = log_potentials.shape
        _require(len(shape) == 4 and shape[2] == shape[3], shape, "[batch, N - 1, C, C]")
        super().__init__(log_potentials, lengths, args)

    def _chart_of(self, potentials: Tensor) -> LinearChain:
        batch, pairs, tags, _ = potentials.shape
        return LinearChain(potentials.new_zeros(batch, pairs + 1, tags), potentials.mT, self.lengths)

    def _theirs(self, marks: Tensor) -> Tensor:
        return marks.mT.contiguous()

    def _parts(self, several: Any) -> tuple[tuple[Tensor, ...], Tensor]:
        (b, position, tags), words = self._chart._main_parts(several.tags)
        return (b, position[:-1], tags[..., :-1], tags[..., 1:]), words[:, 1:]


def _require(fits: bool, shape: torch.Size, axes: str) -> None:
    if not fits:
        raise UserError(f"log_potentials has shape {list(shape)}, but must be {axes}")
