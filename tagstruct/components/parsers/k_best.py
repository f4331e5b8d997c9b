"""A few whole trees for each sentence: what a parser hands on to a reranker, or to another parser."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tagstruct.components.parsers.numbered_trees import NumberedTrees, read_analyses
from tagstruct.errors import UserError
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.batch import K_BEST, Batch
from tagstruct.pipeline.candidates import Candidates
from tagstruct.pipeline.component import Component, Request, Setup
from tagstruct.pipeline.hypotheses import Selection
from tagstruct.pipeline.problem import Problem

SPINE, HEAD, LABEL, LEVEL, COLUMNS = range(len(NumberedTrees._fields) + 1)
LONGEST = 1_000


class KBest(NamedTuple):
    """One sentence's trees, best first. It has none if nothing survived pruning.

    Attributes:
        trees: `[tree, position, column]`, with the columns of `NumberedTrees`. Position 0 is the root's.
    """

    trees: np.ndarray
    scores: np.ndarray

    @staticmethod
    def joined(pieces: Sequence["KBest"]) -> "KBest":
        return KBest(*map(np.concatenate, zip(*pieces, strict=True)))

    def take(self, trees: np.ndarray | slice) -> "KBest":
        return KBest(self.trees[trees], self.scores[trees])

    def by_score(self) -> "KBest":
        return self.take(np.argsort(-self.scores, kind="stable"))

    def log_probabilities(self) -> np.ndarray:
        """Among these trees alone."""
        return self.scores - np.logaddexp.reduce(self.scores)

    def packed(self) -> tuple[Tensor, Tensor]:
        """A corpus has millions of trees, so each keeps only the words in which it differs from the first."""
        differs = (self.trees != self.trees[:1]).any(2)
        differs[:1] = True
        rows = np.column_stack([*differs.nonzero(), self.trees[differs]])
        return torch.from_numpy(rows.astype(np.int16)), torch.from_numpy(self.scores.astype(np.float32))

    @staticmethod
    def unpacked(rows: Tensor, scores: Tensor, words: int) -> "KBest":
        changes, trees = rows.numpy(), np.empty((len(scores), 1 + words, COLUMNS), np.int64)
        if len(scores):
            trees[:] = changes[: 1 + words, 2:]
            trees[changes[:, 0], changes[:, 1]] = changes[:, 2:]
        return KBest(trees, scores.numpy())


def with_shortlist(parser: Component, shortlist: int) -> int:
    """A parser gives the k best only if it has a `shortlist`. Return its length."""
    if type(shortlist) is not int or not 0 <= shortlist <= LONGEST:
        raise UserError(f"a parser's shortlist must have from 0 to {LONGEST} trees, not {shortlist}")
    parser.gives -= set() if shortlist else {K_BEST}
    return shortlist


def with_k_best(batch: Batch, k_best: Sequence[KBest]) -> Batch:
    return batch.with_annotation(K_BEST, [trees.packed() for trees in k_best])


def k_best_of(batch: Batch) -> list[KBest]:
    pairs = zip(batch.annotations[K_BEST], batch.sentences, strict=True)
    return [KBest.unpacked(*packed, len(sentence.words)) for packed, sentence in pairs]  # type: ignore[call-arg]


def single_trees(batch: Batch, table: NumberedTrees) -> list[KBest]:
    """Lists of just these trees. A sentence whose labels are 0 has an empty one."""
    rows = batch.tokens.split(torch.stack(list(table), 1))
    trees = [KBest(table.numpy()[None], np.zeros(1, np.float32)) for table in rows]
    return [tree.take(tree.trees[:, 1, LABEL] != 0) for tree in trees]


def gold_trees(batch: Batch) -> list[KBest]:
    return single_trees(batch, NumberedTrees(*(batch.gold[name] for name in NumberedTrees._fields)))


def trees_at(batch: Batch, k_best: Sequence[KBest], rank: int) -> NumberedTrees:
    """Each sentence's tree of that rank. All is 0 where there is none."""
    rows = [
        trees.trees[rank] if rank < len(trees.trees) else np.zeros(trees.trees.shape[1:], np.int64)
        for trees in k_best
    ]
    columns = np.concatenate(rows).T.astype(np.int64, order="C")
    return NumberedTrees(*torch.from_numpy(columns).to(batch.tokens.position.device))


def votes(batch: Batch, k_best: Sequence[KBest]) -> Candidates:
    """Every labelled arc of every tree, with the tree's log-probability. These are not sorted."""
    pieces, root = [], 0
    for listed in k_best:
        trees, size, _ = listed.trees.shape
        token, chance = np.tile(root + np.arange(size), trees), listed.log_probabilities().repeat(size)
        pieces.append((token, listed.trees[..., HEAD].ravel(), listed.trees[..., LABEL].ravel(), chance))
        root += size
    columns = (torch.from_numpy(np.concatenate(column)) for column in zip(*pieces, strict=True))
    return Candidates(*(column.to(batch.tokens.position.device) for column in columns))


def read_k_best(
    setup: Setup,
    batch: Batch,
    k_best: Sequence[KBest],
    k: int,
    posterior: Candidates | None = None,
    totals: Sequence[float] | None = None,
) -> list[list[Analysis]]:
    """Up to k distinct trees of each sentence.

    With k above 1 or with a `posterior` over arcs, each has its probability: by the `totals`, which are
    log-partitions, or else among the trees of its list.
    """
    if k == 1 and not posterior:
        return read_analyses(setup, batch, trees_at(batch, k_best, 0))
    trees: list[dict[Hashable, Analysis]] = [{} for _ in k_best]
    totals = totals or [np.logaddexp.reduce(trees.scores) for trees in k_best]
    chances = [
        (trees.scores - total).clip(max=0).tolist() for trees, total in zip(k_best, totals, strict=True)
    ]
    for rank in range(max(map(len, chances))):
        if all(
            len(found) == k or rank >= len(of_ranks) for found, of_ranks in zip(trees, chances, strict=True)
        ):
            break
        at_rank = read_analyses(setup, batch, trees_at(batch, k_best, rank), posterior)
        for found, analyses, of_ranks in zip(trees, at_rank, chances, strict=True):
            for analysis in analyses[: k - len(found)]:
                found.setdefault(
                    setup.formalism.tree(analysis), analysis._replace(log_probability=of_ranks[rank])
                )
    return [list(found.values()) for found in trees]


@dataclass(frozen=True, kw_only=True)
class _Decided(Selection):
    """One sentence's decision among these `trees`, which the first has won."""

    trees: KBest

    def parts_of(self, tree: int) -> Tensor:
        hypotheses = torch.arange(len(self.hypotheses.decision), device=self.hypotheses.decision.device)
        return self.hypotheses.uses(hypotheses == tree)

    def best(self, scores: Tensor) -> Tensor:
        return self.parts_of(0)


class ListParser(Component):
    """A last component that ends with a list of trees, and not with a chart. `explain` chooses from that."""

    def hypotheses(self, batch: Batch, requests: Sequence[Request]) -> tuple[KBest, Selection]:
        """The trees of the batch's one sentence, for each request in turn; and the choice among them."""
        raise NotImplementedError

    def decisions(self, batch: Batch, request: Request) -> Problem:
        """If the sentence has heads of its own, the list goes on with trees that keep them."""
        keeping = [request._replace(keep_arcs=True)] if batch.sentences[0].heads else []
        trees, problem = self.hypotheses(batch, [request, *keeping])
        return _Decided(**vars(problem), trees=trees)

    def structures(self, problem: Problem, request: Request) -> Iterator[tuple[Tensor, Analysis]]:
        assert isinstance(problem, _Decided)
        for rank in range(len(problem.trees.trees)):
            one = problem.trees.take(slice(rank, rank + 1))
            [[analysis]] = read_k_best(self.setup, problem.batch, [one], 1)
            yield problem.parts_of(rank), analysis
