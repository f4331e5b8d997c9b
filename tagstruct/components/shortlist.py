"""A few whole trees for each sentence: what a parser hands on to a reranker, or to another parser."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tagstruct.components.reading import Picks, read_analyses
from tagstruct.components.rivals import Contests
from tagstruct.errors import UserError
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import Candidates
from tagstruct.pipeline.component import Component, Request, Setup
from tagstruct.pipeline.problem import Problem

SHORTLISTS = "shortlists"
"""The annotation that has each sentence's `Shortlist`, packed."""
SPINE, HEAD, LABEL, LEVEL, COLUMNS = range(len(Picks._fields) + 1)
LONGEST = 1_000


class Shortlist(NamedTuple):
    """One sentence's trees, best first. It has none if nothing survived pruning.

    Attributes:
        picks: `[tree, position, column]`, with the columns of `Picks`. Position 0 is the root's.
    """

    picks: np.ndarray
    scores: np.ndarray

    @staticmethod
    def joined(pieces: Sequence["Shortlist"]) -> "Shortlist":
        return Shortlist(*map(np.concatenate, zip(*pieces, strict=True)))

    def take(self, trees: np.ndarray | slice) -> "Shortlist":
        return Shortlist(self.picks[trees], self.scores[trees])

    def by_score(self) -> "Shortlist":
        return self.take(np.argsort(-self.scores, kind="stable"))

    def log_probabilities(self) -> np.ndarray:
        """Among these trees alone."""
        return self.scores - np.logaddexp.reduce(self.scores)

    def packed(self) -> tuple[Tensor, Tensor]:
        """A corpus has millions of trees, so each keeps only the words in which it differs from the first."""
        differs = (self.picks != self.picks[:1]).any(2)
        differs[:1] = True
        rows = np.column_stack([*differs.nonzero(), self.picks[differs]])
        return torch.from_numpy(rows.astype(np.int16)), torch.from_numpy(self.scores.astype(np.float32))

    @staticmethod
    def unpacked(rows: Tensor, scores: Tensor, words: int) -> "Shortlist":
        table, picks = rows.numpy(), np.empty((len(scores), 1 + words, COLUMNS), np.int64)
        if len(scores):
            picks[:] = table[: 1 + words, 2:]
            picks[table[:, 0], table[:, 1]] = table[:, 2:]
        return Shortlist(picks, scores.numpy())


def checked_length(shortlist: int) -> int:
    if type(shortlist) is not int or not 0 <= shortlist <= LONGEST:
        raise UserError(f"a parser's shortlist must have from 0 to {LONGEST} trees, not {shortlist}")
    return shortlist


def with_shortlists(batch: Batch, shortlists: Sequence[Shortlist]) -> Batch:
    return batch.with_annotation(SHORTLISTS, [shortlist.packed() for shortlist in shortlists])


def shortlists_of(batch: Batch) -> list[Shortlist]:
    if SHORTLISTS not in batch.annotations:
        raise UserError("a component needs the trees of the parser before it; give that one a `shortlist`")
    pairs = zip(batch.annotations[SHORTLISTS], batch.sentences, strict=True)
    return [Shortlist.unpacked(*packed, len(sentence.words)) for packed, sentence in pairs]  # type: ignore[call-arg]


def single_trees(batch: Batch, picks: Picks) -> list[Shortlist]:
    """Shortlists of just these picks. A sentence whose labels are 0 has an empty one."""
    rows = torch.stack(list(picks), 1).cpu().split((batch.tokens.lengths + 1).tolist())
    trees = [Shortlist(own.numpy()[None], np.zeros(1, np.float32)) for own in rows]
    return [tree.take(tree.picks[:, 1, LABEL] != 0) for tree in trees]


def gold_trees(batch: Batch) -> list[Shortlist]:
    return single_trees(batch, Picks(*(batch.gold[name] for name in Picks._fields)))


def picks_at(batch: Batch, shortlists: Sequence[Shortlist], rank: int) -> Picks:
    """Each sentence's tree of that rank. The picks are 0 where there is none."""
    rows = [
        own.picks[rank] if rank < len(own.picks) else np.zeros(own.picks.shape[1:], np.int64)
        for own in shortlists
    ]
    return Picks(*torch.from_numpy(np.concatenate(rows).T.copy()).to(batch.tokens.position.device))


def votes(batch: Batch, shortlists: Sequence[Shortlist]) -> Candidates:
    """Every labelled arc of every tree, with the tree's log-probability. These are not sorted."""
    pieces, root = [], 0
    for own in shortlists:
        trees, size, _ = own.picks.shape
        token, chance = np.tile(root + np.arange(size), trees), own.log_probabilities().repeat(size)
        pieces.append((token, own.picks[..., HEAD].ravel(), own.picks[..., LABEL].ravel(), chance))
        root += size
    columns = (torch.from_numpy(np.concatenate(column)) for column in zip(*pieces, strict=True))
    return Candidates(*(column.to(batch.tokens.position.device) for column in columns))


def read_shortlists(
    setup: Setup, batch: Batch, shortlists: Sequence[Shortlist], k: int, posterior: Candidates | None = None
) -> list[list[Analysis]]:
    """Up to k distinct trees of each sentence.

    With k above 1 or with a `posterior` over arcs, each has its probability among those of its list.
    """
    if k == 1 and not posterior:
        best = read_analyses(setup, batch, picks_at(batch, shortlists, 0))
        return [[analysis] if analysis else [] for analysis in best]
    trees: list[dict[Hashable, Analysis]] = [{} for _ in shortlists]
    chances = [own.log_probabilities().clip(max=0).tolist() for own in shortlists]
    for rank in range(max(map(len, chances))):
        if all(len(found) == k or rank >= len(own) for found, own in zip(trees, chances, strict=True)):
            break
        analyses = read_analyses(setup, batch, picks_at(batch, shortlists, rank), posterior)
        for found, analysis, own in zip(trees, analyses, chances, strict=True):
            if analysis and len(found) < k:
                found.setdefault(setup.formalism.tree(analysis), analysis._replace(log_probability=own[rank]))
    return [list(found.values()) for found in trees]


@dataclass(frozen=True, kw_only=True)
class _Decided(Contests):
    """One sentence's contest among these `trees`, which the first has won."""

    trees: Shortlist

    def parts_of(self, tree: int) -> Tensor:
        rivals = torch.arange(len(self.rivals.contest), device=self.rivals.contest.device)
        return self.rivals.uses(rivals == tree)

    def best(self, scores: Tensor) -> Tensor:
        return self.parts_of(0)


class ListParser(Component):
    """A last component that ends with a list of trees, and not with a chart. `explain` chooses from that."""

    def finalists(self, batch: Batch, requests: Sequence[Request]) -> tuple[Shortlist, Contests]:
        """The trees of the batch's one sentence, for each request in turn; and their contest."""
        raise NotImplementedError

    def decisions(self, batch: Batch, request: Request) -> Problem:
        """If the sentence has heads of its own, the list goes on with trees that keep them."""
        keeping = [request._replace(keep_arcs=True)] if batch.sentences[0].heads else []
        trees, problem = self.finalists(batch, [request, *keeping])
        return _Decided(**vars(problem), trees=trees)

    def contest(self, problem: Problem, request: Request) -> list[tuple[Tensor, Analysis]]:
        assert isinstance(problem, _Decided)
        by_tree: dict[Hashable, tuple[Tensor, Analysis]] = {}
        for rank in range(len(problem.trees.picks)):
            [analysis] = read_analyses(
                self.setup, problem.batch, picks_at(problem.batch, [problem.trees], rank)
            )
            assert analysis
            by_tree.setdefault(self.setup.formalism.tree(analysis), (problem.parts_of(rank), analysis))
        return list(by_tree.values())
