"""Replacements for torch-struct's classes, with their layouts, defaults and attributes.

Each takes `lengths`, the number of words in each sentence, and `args`, which is unused there too.
"""

import math
from typing import Any

import torch
import torch_struct
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import pad

from tagstruct.charts import checks
from tagstruct.charts.chain import LinearChain
from tagstruct.charts.checks import Lengths
from tagstruct.charts.cky import CKY
from tagstruct.charts.dropin import DropIn
from tagstruct.charts.eisner import Eisner
from tagstruct.errors import UserError


class DependencyCRF(DropIn):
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


class TreeCRF(DropIn):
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


class LinearChainCRF(DropIn):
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
