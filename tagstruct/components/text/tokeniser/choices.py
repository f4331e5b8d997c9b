"""The tokeniser's one kind of problem: at each of some rows, take one of its options, or none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.components.text.tokeniser.rows import Rows, excerpt
from tagstruct.features.parts import Table, Tokens
from tagstruct.pipeline import Batch, Scorer
from tagstruct.pipeline.problem import Problem

_PARTS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Choices:
    """A part for each option, sorted by its row, `token`. To take none scores 0."""

    name: str
    tokens: Tokens
    parts: Table

    def problem(self, scorer: Scorer, numbers: Tensor, gold: Tensor) -> Problem:
        """For the parts with these numbers."""
        tokens, parts = excerpt(self.tokens, {role: column[numbers] for role, column in self.parts.items()})
        counts = parts["token"].unique_consecutive(return_counts=True)[1]
        choice, option = ragged.expand(counts, first=1)

        def chart(scores: Table, maximum: bool) -> Tensor:
            table = scores[self.name].new_full((len(counts), int(counts.max()) + 1), -torch.inf)
            table[:, 0] = 0.0
            table = table.index_put((choice, option), scores[self.name])
            return table.max(1).values if maximum else table.logsumexp(1)

        return Problem(scorer, Batch((), tokens), {self.name: parts}, chart).with_right(gold)

    @torch.no_grad()
    def scores(self, scorer: Scorer) -> np.ndarray:
        scores = np.empty(len(self.parts["token"]), np.float32)
        for first in range(0, len(scores), _PARTS_AT_ONCE):
            some = slice(first, first + _PARTS_AT_ONCE)
            tokens, parts = excerpt(self.tokens, {role: column[some] for role, column in self.parts.items()})
            scores[some] = scorer(Batch((), tokens), {self.name: parts})[self.name].numpy(force=True)
        return scores

    def taken(self, scorer: Scorer) -> dict[int, int]:
        """For each row at which an option beats none, the number of its best part."""
        rows, scores = self.parts["token"].numpy(force=True), self.scores(scorer)
        best_last = sorted((scores > 0).nonzero()[0].tolist(), key=scores.item)
        return {rows.item(part): part for part in best_last}


class GoldChoices:
    """The choices of a whole treebank with their answers, to be learned a few sentences at a time."""

    def __init__(self, choices: Choices, rows: Rows, gold: Sequence[bool], starts: Sequence[int]) -> None:
        """`starts` has each sentence's first character."""
        self.choices, self.gold = choices, rows.column(np.array(gold, bool))
        places = rows.column(rows.starts)[choices.parts["token"]]
        self.first_parts = torch.searchsorted(places, rows.column([*starts, len(rows.text)]))

    def problem(self, scorer: Scorer, sentences: Sequence[int]) -> Problem | None:
        _, numbers = ragged.members(self.first_parts.new_tensor(sentences), self.first_parts)
        return self.choices.problem(scorer, numbers, self.gold[numbers]) if len(numbers) else None
