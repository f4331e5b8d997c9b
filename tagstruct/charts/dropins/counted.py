"""The drop-ins whose charts count their parts, just as torch-struct's events do."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import torch
import torch_struct
from jaxtyping import Float
from torch import Tensor

from tagstruct.charts import checks
from tagstruct.charts.checks import Lengths
from tagstruct.charts.dropins.base import DropIn
from tagstruct.charts.lazy import lazy
from tagstruct.charts.pcfg import PCFG
from tagstruct.charts.recurrence import Recurrence
from tagstruct.charts.recurrence.counts import Parts
from tagstruct.charts.recurrence.listing import Rule
from tagstruct.charts.recurrence.textbook import Alignment
from tagstruct.errors import UserError


class _CountedDropIn(DropIn):
    @lazy
    def marginals(self) -> Any:
        return self._event(self._chart.marginals)

    @lazy
    def argmax(self) -> Any:
        return self._event(self._chart.argmax)

    def topk(self, k: int) -> Any:
        return self._event(self._chart.topk(k).parts)

    def sample(self, sample_shape: Sequence[int] = ()) -> Any:
        drawn = self._chart.sample(math.prod(sample_shape)).parts
        return self._event({name: x.reshape((*sample_shape, *x.shape[1:])) for name, x in drawn.items()})

    def gumbel_crf(self, temperature: float = 1.0) -> Any:
        """An exact sample, with the gradient of a relaxed one."""
        drawn, soft = self._chart.sample(1).parts, self._chart.rsample(temperature)
        return self._event({name: drawn[name][0] + (x - x.detach()) for name, x in soft.items()})

    def _event(self, parts: Parts) -> Any:
        (event,) = parts.values()
        return event


class _Edges(Recurrence):
    """A label at the first position, and then edges to the labels of later ones."""

    widths: int
    labels: int

    def rules(self, n: int) -> Iterator[Rule]:
        labels = range(self.labels)
        for label in labels:
            yield (("at", 0, label),)
        for end in range(1, n):
            for start, label, previous in product(range(max(0, end + 1 - self.widths), end), labels, labels):
                yield (
                    ("at", end, label),
                    ("at", start, previous),
                    ("edge", start, end - start, label, previous),
                )
        for label in labels:
            yield ("goal",), ("at", n - 1, label)


class SemiMarkovCRF(_CountedDropIn):
    """`torch_struct.SemiMarkovCRF`, which unlike `SemiMarkov` scores a segment with both its labels.

    Args:
        log_potentials: The score of an edge from a position to the one `width` later. Width 0 is unused.
    """

    struct = torch_struct.SemiMarkov

    def __init__(
        self,
        log_potentials: Float[Tensor, "batch position-1 width to from"],
        lengths: Lengths = None,
        args: Any = None,
    ) -> None:
        *sizes, labels, _ = checks.axes("log_potentials", log_potentials, "batch, N - 1, K, C, C")
        checks.shape("log_potentials", log_potentials, "[batch, N - 1, K, C, C]", [*sizes, labels, labels])
        if sizes[2] < 2:
            raise UserError("log_potentials must have K of at least 2, since width 0 is unused")
        super().__init__(log_potentials, lengths, args)

    def _chart_of(self, potentials: Tensor) -> Recurrence:
        positions = potentials.shape[1] + 1
        lengths = checks.lengths(self.lengths, potentials, positions, "N positions have N - 1 starts")
        chart = _Edges(lengths, edge=potentials)
        chart.widths, chart.labels = potentials.shape[2:4]
        return chart


class AlignmentCRF(_CountedDropIn):
    """`Alignment` as `torch_struct.AlignmentCRF`. `lengths` are those of the first sequences."""

    struct = torch_struct.Alignment

    def __init__(
        self,
        log_potentials: Float[Tensor, "batch i j 3"],
        local: bool = False,
        lengths: Lengths = None,
        max_gap: int | None = None,
    ) -> None:
        if max_gap is not None:
            raise UserError("the chart is exact, and has no max_gap; to keep to a band, score the rest -inf")
        self.local, self.max_gap = local, max_gap
        super().__init__(log_potentials, lengths, None)

    def _chart_of(self, potentials: Tensor) -> Alignment:
        _, most, columns, _ = checks.axes("log_potentials", potentials, "batch, N, M, 3")
        rows = checks.lengths(self.lengths, potentials, most, "log_potentials has a row for each word")
        return Alignment(potentials, torch.stack([rows, torch.full_like(rows, columns)], 1), self.local)


class SentCFG(_CountedDropIn):
    """`PCFG` as `torch_struct.SentCFG`.

    The potentials are `(terms, rules, roots)`. An event has those three, and then the spans, by
    `[batch, width - 2, start, nonterminal]`.
    """

    struct = torch_struct.CKY

    def __init__(self, log_potentials: Sequence[Tensor], lengths: Lengths = None) -> None:
        super().__init__(tuple(log_potentials), lengths, None)

    def log_prob(self, value: Any) -> Float[Tensor, "*sample batch"]:
        """The score of the terms, rules and roots that `value` counts, less the log-partition."""
        scores = map(self._score, value[:3], self.log_potentials)
        return (sum(scores) - self.partition).where(self.partition != -math.inf, -math.inf)

    def _chart_of(self, potentials: Any) -> PCFG:
        terms, rules, roots = potentials
        return PCFG(terms, rules, roots, self.lengths)

    def _event(self, parts: Parts) -> tuple[Tensor, ...]:
        words = parts["terminal"].shape[-2]
        start = torch.arange(words, device=parts["span"].device)
        end = start + 2 + start[:, None]
        spans = parts["span"][..., start, end.clamp(max=words), :] * (end <= words)[..., None]
        return parts["terminal"], parts["rule"], parts["root"], spans
