"""The biaffine dependency parser (Dozat and Manning 2017), as a CRF on Eisner's chart."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts import Eisner, backends
from tagstruct.components.parsers.dense.network import Cell, Projected
from tagstruct.components.parsers.dense.parser import LIKELY, DenseParser, Posterior, Trees
from tagstruct.components.parsers.k_best import KBest, read_k_best
from tagstruct.components.parsers.numbered_trees import NumberedTrees, read_analyses
from tagstruct.components.parsers.spinal.labels import gold_arcs
from tagstruct.errors import UserError
from tagstruct.pipeline.batch import ANALYSES, POSTERIOR, PROJECTIVE, Batch
from tagstruct.pipeline.candidates import Candidates
from tagstruct.pipeline.component import Request, Setup
from tagstruct.pipeline.given.constraints import PENALTY, Constraints
from tagstruct.pipeline.inventory import FIRST_LABEL, FIRST_SPINE

_NEGLIGIBLE = 1e-7


class BiaffineParser(DenseParser):
    """A part is an arc, in the row of its head and the column of its modifier."""

    gives = frozenset({ANALYSES, PROJECTIVE})

    def __init__(self, setup: Setup, size: int = 128, likely: float = LIKELY) -> None:
        if setup.formalism.has_phrases:
            raise UserError("the biaffine parser builds no phrases; use model=span")
        inventory = setup.inventory
        super().__init__(setup, setup.vector_size, size, inventory.labels, likely)
        is_no_arc = torch.arange(len(inventory.labels), device=inventory.sides.device) < FIRST_LABEL
        self.unsuitable = PENALTY * (~inventory.sides + 2.0 * is_no_arc)
        """`[side, label]`: a penalty for an arc to the left, to the right, and from the root."""

    def inputs(self, batch: Batch) -> Tensor:
        assert batch.vectors is not None
        return batch.vectors

    def chart(self, scores: Tensor, lengths: Tensor) -> Eisner:
        backend = backends.or_tensor(self.backend, Eisner._backends)
        return Eisner(scores, lengths, self.setup.formalism.single_root, backend)

    def gold(self, batch: Batch) -> Trees:
        arcs, tokens = gold_arcs(batch), batch.tokens
        arcs = arcs.where(arcs.value >= 0)
        return Trees(Cell(tokens.sentence[arcs.token], arcs.head, tokens.position[arcs.token]), arcs.value)

    def label_scores(self, projected: Projected, cell: Cell) -> Tensor:
        side = (cell.row < cell.column).long() + (cell.row == 0)
        return projected.label_scores(cell) - self.unsuitable.to(side.device).index_select(0, side)

    def violations(self, batch: Batch, request: Request) -> Tensor:
        tokens, size = batch.tokens, int(batch.tokens.lengths.max()) + 1
        given = tokens.position.new_full((len(tokens.lengths), 1, size), -1)
        given[tokens.sentence, 0, tokens.position] = Constraints(self.setup, batch, request).heads
        return ((given >= 0) & (given != torch.arange(size, device=given.device)[:, None])).float()

    def label_violations(self, batch: Batch, request: Request, cell: Cell) -> Tensor:
        labels = torch.arange(len(self.setup.inventory.labels), device=cell.row.device)
        part = {"mod": _modifiers(batch, cell)[:, None], "label": labels}
        return Constraints(self.setup, batch, request).label(part)

    def read(
        self, batch: Batch, ranks: Sequence[Trees], request: Request, posterior: Posterior | None = None
    ) -> Batch:
        tables = [_numbered(batch, trees) for trees in ranks]
        if request.k == 1 and not posterior:
            return batch.with_annotation(ANALYSES, read_analyses(self.setup, batch, tables[0]))
        by_sentence = batch.tokens.split(torch.stack([torch.stack(list(table), 1) for table in tables]), 1)
        chances = np.array([trees.log_probabilities for trees in ranks]).T
        lists = [
            KBest(table.numpy(), p).take(p > -np.inf) for table, p in zip(by_sentence, chances, strict=True)
        ]
        arcs = posterior and _labelled_arcs(batch, posterior)
        analyses = read_k_best(self.setup, batch, lists, request.k, arcs, totals=[0.0] * len(lists))
        batch = batch.with_annotation(ANALYSES, analyses)
        return batch.with_candidates(POSTERIOR, arcs) if arcs else batch


def _modifiers(batch: Batch, cell: Cell) -> Tensor:
    return batch.tokens.starts[cell.sentence] + cell.column


def _numbered(batch: Batch, trees: Trees) -> NumberedTrees:
    zero, words = torch.zeros_like(batch.tokens.position), _modifiers(batch, trees.cell)
    head, label = zero.index_copy(0, words, trees.cell.row), zero.index_copy(0, words, trees.label)
    return NumberedTrees(zero + FIRST_SPINE, head, label, zero)


def _labelled_arcs(batch: Batch, posterior: Posterior) -> Candidates:
    cell, probabilities = posterior.cell, posterior.probabilities
    arc, label = (probabilities > _NEGLIGIBLE).nonzero().T
    arcs = Candidates(_modifiers(batch, cell)[arc], cell.row[arc], label, probabilities[arc, label].log())
    return Candidates.merge([arcs])
