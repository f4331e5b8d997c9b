"""The shape of every model here: enumerate parts, score them, run a chart, update."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from tagstruct.charts import ragged
from tagstruct.errors import UserError
from tagstruct.features import LinearScorer, Schema, Tokens
from tagstruct.features.parts import Table
from tagstruct.features.spans import span_table
from tagstruct.models.batch import Batch, Candidates, Width
from tagstruct.models.inventory import Inventory

Scorer = Callable[[Schema], nn.Module]
"""Makes a module that maps `(tokens, parts)` to the scores of all parts, one type after another."""


class Pruning(NamedTuple):
    """How many candidates of each kind go on to later stages, and the weight of their scores in the last."""

    tags: Width
    spines: Width
    arcs: Width
    labels: Width
    mix: float = 0.0

    def widened(self, factor: float, caps: int) -> "Pruning":
        tags, spines, arcs, labels = (Width(width.alpha / factor, width.cap * caps) for width in self[:4])
        return Pruning(tags, spines, arcs, labels, self.mix)


@dataclass(frozen=True)
class Problem:
    """The parts of one batch and the chart over them. This is what a learner takes as an `Example`.

    Attributes:
        chart: Takes the scores by type of part and whether to maximise, and gives each structure's total.
        candidates: The choices that the parts of the last type stand for.
        prior: A fixed term in the parts' scores.
        gold, cost: Empty unless the problem is for training.
    """

    stage: "Stage"
    tokens: Tokens
    parts: Mapping[str, Table]
    chart: Callable[[Mapping[str, Tensor], bool], Tensor]
    candidates: Candidates
    gold: Tensor = torch.empty(0)  # noqa: RUF009
    cost: Tensor = torch.empty(0)  # noqa: RUF009
    prior: Tensor | None = None

    def scores(self) -> Tensor:
        scorer = self.stage.scorer
        backend = [self.stage.backend] if isinstance(scorer, LinearScorer) else []
        scores = scorer(self.tokens, self.parts, *backend)
        if scores.shape != (sum(self.sizes),):
            raise UserError(f"The scorer gave shape {list(scores.shape)} for {sum(self.sizes)} parts.")
        return scores if self.prior is None else scores + self.prior

    @property
    def sizes(self) -> list[int]:
        return [len(next(iter(table.values()))) for table in self.parts.values()]

    def vector(self, **values: Tensor) -> Tensor:
        """The inverse of `by_type`, with 0 for the types left out."""
        vector = torch.zeros(sum(self.sizes), device=self.tokens.lengths.device)
        for name, own in self.by_type(vector).items():
            if name in values:
                own.copy_(values[name])
        return vector

    def by_type(self, values: Tensor) -> dict[str, Tensor]:
        return dict(zip(self.parts, values.split(self.sizes), strict=True))

    def log_partition(self, scores: Tensor) -> Tensor:
        return self._total(scores, maximum=False)

    def marginals(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        return self._gradient(scores, maximum=False)

    def best(self, scores: Tensor) -> Tensor:
        return self._gradient(scores, maximum=True)[1]

    def _total(self, scores: Tensor, maximum: bool) -> Tensor:
        """A sentence of which no analysis survived pruning counts for nothing."""
        totals = self.chart(self.by_type(scores), maximum)
        return totals.where(totals != -torch.inf, 0.0).sum(dtype=torch.float64)

    def _gradient(self, scores: Tensor, maximum: bool) -> tuple[Tensor, Tensor]:
        with torch.enable_grad():
            scores = scores.detach().requires_grad_()
            total = self._total(scores, maximum)
            return total.detach(), torch.autograd.grad(total, scores)[0]


class Setting(NamedTuple):
    """What a parser's stages have in common."""

    inventory: Inventory
    projective: bool
    single_root: bool


class Stage(nn.Module):
    """One model of the cascade. It reads the candidates that earlier stages left, and leaves its own."""

    roles: ClassVar[Mapping[str, Mapping[str, str]]]
    decides: ClassVar[str]
    """The candidates that it leaves, and the field of `Pruning` that cuts them."""
    adds: ClassVar[tuple[str, ...]] = ()
    """The attributes that it gives tokens, for the features of later stages."""

    def __init__(self, setting: Setting, attributes: Sequence[str], scorer: Scorer) -> None:
        super().__init__()
        self.setting, self.backend = setting, "tensor"
        symbols = {**setting.inventory.symbols, "span": span_table()}
        self.scorer = scorer(Schema(self.roles, attributes, symbols))

    @property
    def inventory(self) -> Inventory:
        return self.setting.inventory

    def prepare(self, corpus: Batch, sentences: Sequence[int]) -> None:
        """Count whatever the stage needs to know of its training sentences before it learns."""

    def problem(self, batch: Batch, pruning: Pruning, training: bool = False) -> Problem:
        """Enumerate the parts. In training, also mark those to learn, and the cost of the others."""
        raise NotImplementedError

    def gold(self, batch: Batch) -> Candidates:
        raise NotImplementedError

    def columns(self, candidates: Candidates, tokens: Tokens) -> Table:
        """The attributes in `adds`."""
        return {}

    @torch.no_grad()
    def candidates(self, batch: Batch, pruning: Pruning) -> Candidates:
        """Those that survive pruning by their marginals."""
        problem = self.problem(batch, pruning)
        options = problem.candidates
        score = problem.marginals(problem.scores())[1].log_() + options.score
        return options._replace(score=score).within(getattr(pruning, self.decides), len(batch.tokens))

    def after(self, batch: Batch, candidates: Candidates) -> Batch:
        """The batch as the next stage sees it."""
        return batch.with_candidates(self.decides, candidates, self.columns(candidates, batch.tokens))


def words_of(tokens: Tokens) -> Tensor:
    """Every token but the roots."""
    return ragged.where(tokens.position)


def head_tokens(tokens: Tokens, arcs: Candidates) -> Tensor:
    return arcs.token + arcs.head - tokens.position.index_select(0, arcs.token)
