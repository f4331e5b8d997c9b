"""The tags, spines and arcs that are still possible for each token, and the thresholds that prune them."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.features import Tokens
from tagstruct.pipeline import cpu

_NO_VALUE = 2**31 - 1


class Threshold(NamedTuple):
    """Keep a word's candidates within a factor `alpha` of its best one, and at most `cap` of them."""

    alpha: float
    cap: int

    def widened(self, factor: float, caps: int) -> "Threshold":
        return Threshold(self.alpha / factor, self.cap * caps)


ONLY_THE_BEST = Threshold(1.0, 1)


class Pruning(NamedTuple):
    """A threshold for each kind of candidate, and the weight of the candidates' scores in the last stage."""

    thresholds: Mapping[str, Threshold]
    mix: float = 0.0

    def of(self, name: str) -> Threshold:
        return self.thresholds.get(name, ONLY_THE_BEST)

    def widened(self, factor: float = 100, caps: int = 2) -> "Pruning":
        """By default, the pruning for a second try at a sentence of which nothing survived."""
        return Pruning(
            {name: threshold.widened(factor, caps) for name, threshold in self.thresholds.items()}, self.mix
        )


class Candidates(NamedTuple):
    """A table with a row for each tag, spine or arc that is still possible, sorted by token.

    `value` numbers the tag, spine or label, `head` is the position of an arc's head, and whichever does
    not apply is 0. `score` is the log of the candidate's marginal. The methods' argument `tokens` is the
    number of tokens in the batch.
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
    def one_each(value: Tensor) -> "Candidates":
        """Every token has its `value` for certain."""
        return Candidates.of(torch.arange(len(value), device=value.device), value=value)

    @staticmethod
    def merge(pieces: Sequence["Candidates"]) -> "Candidates":
        order = torch.cat([piece.token for piece in pieces]).argsort(stable=True)
        return Candidates(
            *(torch.cat(columns).index_select(0, order) for columns in zip(*pieces, strict=True))
        )

    def take(self, rows: Tensor) -> "Candidates":
        return Candidates(*(column.index_select(0, rows) for column in self))

    def where(self, mask: Tensor) -> "Candidates":
        return self.take(ragged.where(mask))

    def head_tokens(self, tokens: Tokens) -> Tensor:
        """Each arc's head as a token of the batch, and not a position in its sentence."""
        return tokens.root.index_select(0, self.token) + self.head

    def shortfall(self, tokens: int) -> Tensor:
        """Each candidate's score minus that of its token's best."""
        return self.score - ragged.maxima(self.score, self.token, tokens).index_select(0, self.token)

    def ranks(self, tokens: int) -> Tensor:
        """0 for each token's best candidate, 1 for the next, and so on."""
        by_score = self.score.argsort(descending=True, stable=True)
        by_token_then_score = by_score[self.token[by_score].argsort(stable=True)]
        first_of_token = ragged.group_starts(self.token, tokens).index_select(0, self.token)
        rank = torch.arange(len(self.token), device=self.token.device) - first_of_token
        return torch.empty_like(rank).scatter_(0, by_token_then_score, rank)

    def best(self, tokens: int, missing: int = 0) -> Tensor:
        """The value of each token's best candidate, or `missing`. A tie goes to the lower value."""
        offered = self.value.where(self.shortfall(tokens) == 0, _NO_VALUE)
        values = self.value.new_full((tokens,), _NO_VALUE).scatter_reduce_(0, self.token, offered, "amin")
        return values.masked_fill_(values == _NO_VALUE, missing)

    def within(self, threshold: Threshold, tokens: int) -> "Candidates":
        if not self.token.is_cpu:
            return self.within_on_tensors(threshold, tokens)
        token, score = self.token.contiguous().numpy(), self.score.float().contiguous().numpy()
        least = np.float32(math.log(threshold.alpha))
        return self.take(torch.from_numpy(cpu.within(token, score, least, threshold.cap)))

    def within_on_tensors(self, threshold: Threshold, tokens: int) -> "Candidates":
        near_the_best = self.shortfall(tokens) >= math.log(threshold.alpha)
        return self.where(near_the_best & (self.ranks(tokens) < threshold.cap))

    def matches(self, gold: "Candidates", tokens: int) -> Tensor:
        """Whether each candidate is its token's gold one."""
        rows = torch.arange(len(gold.token), device=self.token.device)
        row_of_token = self.token.new_zeros(tokens).index_copy_(0, gold.token, rows)
        row = row_of_token.index_select(0, self.token)
        return (gold.head.index_select(0, row) == self.head) & (gold.value.index_select(0, row) == self.value)

    def including(self, gold: "Candidates", tokens: int) -> "Candidates":
        """These candidates and the known gold ones. Those that were pruned score like their token's worst."""
        found = self.token.new_zeros(tokens).index_add_(0, self.token, self.matches(gold, tokens).long())
        lost = gold.where((found[gold.token] == 0) & (gold.value >= 0))
        if not len(lost.token):
            return self
        worst = -ragged.maxima(-self.score, self.token, tokens).nan_to_num(neginf=0.0)
        return Candidates.merge([self, lost._replace(score=worst[lost.token])])
