"""Sentences as tensors, with what the stages so far have left of their analyses."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.features.parts import Table, Tokens


class Width(NamedTuple):
    """Keep a word's candidates within a factor `alpha` of its best one, and at most `cap` of them."""

    alpha: float
    cap: int


class Candidates(NamedTuple):
    """Tags, spines or arcs that are still possible, sorted by token.

    `value` numbers the tag, spine or label, `head` is the position of an arc's head, and whichever does
    not apply is 0. `score` is the log of the candidate's marginal.
    """

    token: Tensor
    head: Tensor
    value: Tensor
    score: Tensor

    @staticmethod
    def of(token: Tensor, head: Tensor | None = None, value: Tensor | None = None) -> "Candidates":
        zero = token.new_zeros(()).expand(len(token))
        score = torch.zeros((), device=token.device).expand(len(token))
        return Candidates(token, zero if head is None else head, zero if value is None else value, score)

    @staticmethod
    def merge(pieces: Sequence["Candidates"]) -> "Candidates":
        order = torch.cat([piece.token for piece in pieces]).argsort(stable=True)
        return Candidates(
            *(torch.cat(columns).index_select(0, order) for columns in zip(*pieces, strict=True))
        )

    def take(self, rows: Tensor) -> "Candidates":
        return Candidates(*(column.index_select(0, rows) for column in self))

    def shortfall(self, tokens: int) -> Tensor:
        """Each candidate's score minus that of its token's best."""
        return self.score - ragged.maxima(self.score, self.token, tokens).index_select(0, self.token)

    def ranks(self, tokens: int) -> Tensor:
        """0 for each token's best candidate, 1 for the next, and so on."""
        order = self.score.argsort(descending=True, stable=True)
        order = order[self.token[order].argsort(stable=True)]
        rank = ragged.expand(torch.bincount(self.token, minlength=tokens))[1]
        return torch.empty_like(rank).scatter_(0, order, rank)

    def best(self, tokens: int, missing: int = 0) -> Tensor:
        """The value of each token's best candidate, or `missing`."""
        top = self.take(ragged.where(self.shortfall(tokens) == 0))
        values = self.value.new_full((tokens,), missing)
        return values.scatter_reduce_(0, top.token, top.value, "amin", include_self=False)

    def within(self, width: Width, tokens: int) -> "Candidates":
        kept = self.take(ragged.where(self.shortfall(tokens) >= math.log(width.alpha)))
        crowded = ragged.where(torch.bincount(kept.token, minlength=tokens)[kept.token] > width.cap)
        if not len(crowded):
            return kept
        keep = torch.ones_like(kept.token, dtype=torch.bool)
        keep[crowded] = kept.take(crowded).ranks(tokens) < width.cap
        return kept.take(ragged.where(keep))

    def matches(self, gold: "Candidates", tokens: int) -> Tensor:
        """Whether each candidate is its token's gold one."""
        row = self.token.new_zeros(tokens).index_copy_(
            0, gold.token, torch.arange(len(gold.token), device=self.token.device)
        )
        row = row.index_select(0, self.token)
        return (gold.head.index_select(0, row) == self.head) & (gold.value.index_select(0, row) == self.value)

    def including(self, gold: "Candidates", tokens: int) -> "Candidates":
        """These candidates and the gold ones. Those that were pruned score like their token's worst."""
        found = torch.bincount(self.token[self.matches(gold, tokens)], minlength=tokens)
        lost = gold.take(ragged.where(found[gold.token] == 0))
        if not len(lost.token):
            return self
        worst = -ragged.maxima(-self.score, self.token, tokens).nan_to_num(neginf=0.0)
        return Candidates.merge([self, lost._replace(score=worst[lost.token])])


@dataclass(frozen=True)
class Batch:
    """Any number of sentences, from one to a treebank.

    Attributes:
        gold: In training, each token's `tag`, `spine`, `head`, `label` and `level`.
        candidates: What is left of the `tags`, `spines`, `arcs` and `labels`, as far as they are known.
    """

    tokens: Tokens
    gold: Table = field(default_factory=dict)
    candidates: Mapping[str, Candidates] = field(default_factory=dict)

    def with_candidates(self, name: str, candidates: Candidates, columns: Table) -> "Batch":
        tokens = self.tokens.with_columns(columns)
        return replace(self, tokens=tokens, candidates={**self.candidates, name: candidates})

    def select(self, sentences: Sequence[int]) -> "Batch":
        rows, candidates = self._rows(sentences), {}
        for name, every in self.candidates.items():
            token, own = ragged.members(rows, self._starts[name])
            candidates[name] = every.take(own)._replace(token=token)
        tables = self.tokens.columns, self.gold
        columns, gold = ({name: column.index_select(0, rows) for name, column in t.items()} for t in tables)
        return Batch(Tokens.of(self.tokens.lengths[list(sentences)], columns), gold, candidates)

    def renumbered(self, candidates: Candidates, sentences: Sequence[int]) -> Candidates:
        """The candidates of `select(sentences)`, with this batch's token numbers."""
        return candidates._replace(token=self._rows(sentences).index_select(0, candidates.token))

    def _rows(self, sentences: Sequence[int]) -> Tensor:
        lengths = self.tokens.lengths
        return ragged.members(lengths.new_tensor(sentences), ragged.starts_of(lengths + 1))[1]

    @cached_property
    def _starts(self) -> dict[str, Tensor]:
        return {name: ragged.group_starts(c.token, len(self.tokens)) for name, c in self.candidates.items()}


def group_by_length(lengths: Sequence[int], numbers: Sequence[int], tokens: int) -> list[list[int]]:
    """Groups of sentences of like length, each with at most `tokens` words when padded, or one sentence."""
    groups: list[list[int]] = []
    for number in sorted(numbers, key=lengths.__getitem__):
        if not groups or (len(groups[-1]) + 1) * lengths[number] > tokens:
            groups.append([])
        groups[-1].append(number)
    return groups
