"""What the span parser and the biaffine parser share. They find a tree first, and label it afterwards.

A part is a cell of a square table: a span's start and end, or an arc's head and modifier. One matrix product
scores all the cells of a sentence, so nothing is listed and nothing is pruned before the chart.

    p(labelled tree) = p(unlabelled tree) × Π over its parts of p(label | part)
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.charts.dense import DenseDistribution
from tagstruct.components.parsers.dense.network import Cell, CellNetwork, Projected
from tagstruct.errors import UserError
from tagstruct.optim.calibration import Loss, check_temperatures, fit_temperatures
from tagstruct.optim.example import Cells, Example, Incomplete, Joint
from tagstruct.pipeline.batch import ANALYSES, Batch
from tagstruct.pipeline.component import Component, Request, Setup
from tagstruct.pipeline.given.constraints import PENALTY
from tagstruct.treebank import Sentence

Chart = DenseDistribution[Tensor, Any]

# A part with a smaller marginal gets no label, and is ruled out. Probabilities and constraints need `LIKELY`.
_LIKELY_FOR_THE_BEST, LIKELY, _LIKELY_FOR_K_BEST = 0.05, 1e-4, 1e-9
_PARTS_A_COLUMN = 16  # So is one that is not among so many of the likeliest.
_LABELS_A_PART = 4  # in the k best
_LOG2_TEMPERATURES = torch.arange(-4, 13, device="cpu") / 4


class Trees(NamedTuple):
    """Each sentence's tree of one rank, as its parts in order with their labels.

    Attributes:
        log_probabilities: Each tree's, if they are known. It is -inf where there is no tree of this rank.
    """

    cell: Cell
    label: Tensor
    log_probabilities: list[float] | None = None


class Posterior(NamedTuple):
    """The likely parts, and the probability `[part, label]` that the tree has each with each label.

    Attributes:
        scores, labels: The table of all the parts, and what gives any of them its labels' log-probabilities.
    """

    cell: Cell
    probabilities: Tensor
    scores: Tensor
    labels: Callable[[Cell], Tensor]


class DenseParser(Component):
    """A subclass says what a tree is: see the end.

    Args:
        size: The width of the hidden layers, for parts and for their labels.
        likely: The search for the best labelled tree labels the parts whose marginals are above this.
    """

    needs, gives = frozenset({"vectors", "tags"}), frozenset({ANALYSES})
    temperatures: Tensor  # Of the parts, and of their labels.

    def __init__(
        self, setup: Setup, inputs: int, size: int, labels: Sequence[Hashable], likely: float
    ) -> None:
        if type(likely) not in (int, float) or not 0 <= likely <= 1:
            raise UserError(f"a dense parser's `likely` must be from 0 to 1, not {likely}")
        super().__init__(setup)
        self.network, self.likely = CellNetwork(inputs, size, labels), likely
        self.register_buffer("temperatures", torch.ones(2))

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any]:
        return {"likely": _LIKELY_FOR_THE_BEST, **options}

    def example(self, batch: Batch, request: Request) -> Example:
        tree, labels = self._examples(batch)
        is_partial = self.partial_sentences(batch)
        if not is_partial.any():
            return Joint([tree, labels], [1.0, 1.0])
        is_open = is_partial[:, None, None].expand(tree.table.shape).flatten()
        violations = self.violations(batch, request._replace(keep_arcs=True, keep_brackets=True))
        return Joint([Incomplete(tree, is_open, violations.flatten(), PENALTY), labels], [1.0, 1.0])

    def _examples(self, batch: Batch) -> tuple[Cells, Cells]:
        """The unlabelled trees, and the labels of their gold parts."""

        def chart(scores: Tensor, maximum: bool) -> Tensor:
            trees = self.chart(scores, batch.tokens.lengths)
            return trees.max if maximum else trees.log_partition

        projected = self.network(self.inputs(batch), batch.tokens)
        scores, (cell, label, _) = projected.scores(), self.gold(batch)
        gold = torch.zeros_like(scores).index_put_(cell, scores.new_ones(()))
        return Cells(scores, gold, chart), Cells.one_a_row(self.label_scores(projected, cell), label)

    @torch.no_grad()
    def annotate(self, batch: Batch, request: Request) -> Batch:
        projected = self.network(self.inputs(batch), batch.tokens, request.fast)
        keeps = request.keep_arcs or request.keep_brackets
        if request.fast and request.k == 1 and not request.probabilities and not keeps:
            cell = _best_parts(self.chart(projected.scores(), batch.tokens.lengths))
            return self.read(batch, [Trees(cell, self.label_scores(projected, cell).argmax(1))], request)
        return self._jointly(batch, projected, request)

    def _jointly(self, batch: Batch, projected: Projected, request: Request) -> Batch:
        """Label every likely part, and then seek the best labelled trees among those."""
        keeps, count = request.keep_arcs or request.keep_brackets, self.derivations(request)
        of_parts, of_labels = self.temperatures.tolist()
        scores = projected.scores() / of_parts
        if keeps:
            scores -= PENALTY * self.violations(batch, request)
        unlabelled = self.chart(scores, batch.tokens.lengths)
        least = LIKELY if request.probabilities or keeps else self.likely
        cell = _likely_parts(unlabelled, least if request.k == 1 else _LIKELY_FOR_K_BEST)

        def labels_of(cell: Cell) -> Tensor:
            labels = self.label_scores(projected, cell) / of_labels
            if keeps:
                labels -= PENALTY * self.label_violations(batch, request, cell)
            return labels.log_softmax(1)

        labels = labels_of(cell)
        if count == 1:
            ranks = [self._best(unlabelled, scores, cell, labels, request.probabilities)]
        else:
            ranks = list(self._k_best(unlabelled, scores, cell, labels, count))
        if not request.probabilities:
            return self.read(batch, ranks, request)
        probabilities = unlabelled.marginals[cell][:, None] * labels.exp()
        return self.read(batch, ranks, request, Posterior(cell, probabilities, scores, labels_of))

    def _best(self, unlabelled: Chart, scores: Tensor, cell: Cell, labels: Tensor, is_scored: bool) -> Trees:
        """Each likely part has its best label. `labels` are log-probabilities, `[part, label]`."""
        best, label = labels.max(1)
        table = torch.full_like(scores, -torch.inf).index_put_(cell, scores[cell] + best)
        labelled = unlabelled._with([table])
        parts = _best_parts(labelled)
        chances = (labelled.max - unlabelled.log_partition).clamp(max=0).tolist() if is_scored else None
        return Trees(parts, _table_of(label, cell, scores)[parts], chances)

    def _k_best(
        self, unlabelled: Chart, scores: Tensor, cell: Cell, labels: Tensor, k: int
    ) -> Iterator[Trees]:
        best, label = labels.topk(min(_LABELS_A_PART, labels.shape[1]))
        table = scores.new_full((*scores.shape, best.shape[1]), -torch.inf)
        labelled = self.chart(table.index_put_(cell, scores[cell][:, None] + best), unlabelled.lengths)
        rows = _table_of(torch.arange(len(label), device=label.device), cell, scores)
        for structure, slot, total in zip(*labelled.topk(k), strict=True):
            parts, used = _parts(labelled, structure)
            chances = (total - unlabelled.log_partition).clamp(max=0).tolist()
            yield Trees(parts, label[rows[parts], slot[used]], chances)

    @torch.no_grad()
    def calibrate(self, batches: Iterable[Batch], request: Request) -> None:
        """Set the temperatures at which the held-out trees, and their labels, are likeliest."""
        fit_temperatures(self.temperatures, self._log_losses(batches), _LOG2_TEMPERATURES)

    def _log_losses(self, batches: Iterable[Batch]) -> Iterator[list[Loss]]:
        def loss(example: Cells, temperature: float) -> Tensor:
            scores = example.scores() / temperature
            return example.log_partition(scores) - example.gold @ scores

        for batch in batches:
            if whole := ragged.where(~self.partial_sentences(batch)).tolist():
                yield [partial(loss, example) for example in self._examples(batch.select(whole))]

    def load(self, files: Mapping[str, bytes]) -> None:
        super().load(files)
        check_temperatures(self.temperatures)

    # What a tree is.

    def inputs(self, batch: Batch) -> Tensor:
        """A vector for each row or column of the tables."""
        raise NotImplementedError

    def chart(self, scores: Tensor, lengths: Tensor) -> Chart:
        raise NotImplementedError

    def partial_sentences(self, batch: Batch) -> Tensor:
        return batch.partial_sentences()

    def gold(self, batch: Batch) -> Trees:
        """Only the parts that are known, with a label that the model has."""
        raise NotImplementedError

    def label_scores(self, projected: Projected, cell: Cell) -> Tensor:
        return projected.label_scores(cell)

    def violations(self, batch: Batch, request: Request) -> Tensor:
        """`[sentence, row, column]`: how many of the given arcs or brackets each part goes against."""
        raise NotImplementedError

    def label_violations(self, batch: Batch, request: Request, cell: Cell) -> Tensor:
        """`[part, label]`: likewise."""
        raise NotImplementedError

    def derivations(self, request: Request) -> int:
        """How many of the chart's best `read` needs."""
        return request.k

    def read(
        self, batch: Batch, ranks: Sequence[Trees], request: Request, posterior: Posterior | None = None
    ) -> Batch:
        """The batch with its `ANALYSES`."""
        raise NotImplementedError


def _table_of(numbers: Tensor, cell: Cell, scores: Tensor) -> Tensor:
    """A table like the scores, with a number in each of these cells."""
    return numbers.new_zeros(scores.shape).index_put_(cell, numbers)


def _parts(chart: Chart, structures: Tensor) -> tuple[Cell, Tensor]:
    """The parts of a structure for each sentence, and which entries of the structures are not padding."""
    index, used = chart._main_parts(structures)
    return Cell(*torch.stack(torch.broadcast_tensors(*index))[:, used]), used


def _best_parts(chart: Chart) -> Cell:
    return _parts(chart, chart.argmax)[0]


def _likely_parts(chart: Chart, least: float) -> Cell:
    """Those of the best tree are among them, so that some tree is left."""
    marginals = chart.marginals
    is_likely = marginals > least
    if is_likely.sum(1).max() > _PARTS_A_COLUMN:
        is_likely &= marginals > marginals.topk(_PARTS_A_COLUMN + 1, 1).values[:, -1:]
    is_likely.index_put_(*chart._main_parts(chart.argmax), accumulate=True)  # This sum is an `or`.
    return Cell(*is_likely.nonzero(as_tuple=True))
