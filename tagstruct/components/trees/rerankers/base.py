"""What the two rerankers share."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.components.parsers.k_best import KBest, ListParser, read_k_best, votes
from tagstruct.errors import UserError
from tagstruct.features.parts import Table
from tagstruct.pipeline.batch import ANALYSES, K_BEST, POSTERIOR, Batch
from tagstruct.pipeline.candidates import Candidates
from tagstruct.pipeline.component import Request, Setup
from tagstruct.pipeline.hypotheses import Selection

_MOST_TRUST = 100


class Reranker(ListParser):
    """A tree scores the sum of its parts, plus `trust` times the log-probability that it had before."""

    needs, gives = frozenset({"tags", K_BEST}), frozenset({ANALYSES})

    def __init__(self, setup: Setup, trust: float, **symbols: Table) -> None:
        if type(trust) not in (int, float) or not 0 <= trust <= _MOST_TRUST:
            raise UserError(f"a reranker's trust must be from 0 to {_MOST_TRUST}, not {trust}")
        super().__init__(setup)
        self.trust, self.scorer = trust, setup.scorer(self.roles, **symbols)

    def ranked(self, batch: Batch, request: Request) -> list[KBest]:
        """Each sentence's trees with their new scores, the chosen one first."""
        raise NotImplementedError

    def selection(self, batch: Batch, k_best: Sequence[KBest], request: Request) -> Selection:
        """The choice among the trees of each sentence."""
        raise NotImplementedError

    def posterior(self, batch: Batch, k_best: Sequence[KBest], request: Request) -> Candidates:
        """The log-probabilities of labelled arcs, given the `ranked` trees."""
        return votes(batch, k_best)

    @torch.no_grad()
    def annotate(self, batch: Batch, request: Request) -> Batch:
        k_best = self.ranked(batch, request)
        if not request.probabilities:
            return batch.with_annotation(ANALYSES, read_k_best(self.setup, batch, k_best, request.k))
        posterior = Candidates.merge([self.posterior(batch, k_best, request)])
        found = read_k_best(self.setup, batch, k_best, request.k, posterior)
        batch = batch.with_annotation(ANALYSES, found).with_candidates(POSTERIOR, posterior)
        return self.with_confidence(batch, k_best)

    def with_confidence(self, batch: Batch, k_best: Sequence[KBest]) -> Batch:
        """Add to the analyses any probabilities that are not of arcs."""
        return batch

    def hypotheses(self, batch: Batch, requests: Sequence[Request]) -> tuple[KBest, Selection]:
        trees = KBest.joined([self.ranked(batch, request)[0] for request in requests])
        return trees, self.selection(batch, [trees], requests[0])

    def with_gold(self, problem: Selection, **costs: Tensor) -> Selection | None:
        """The hypotheses that cost least should win. They share that by their earlier probabilities."""
        hypotheses = problem.hypotheses
        if not hypotheses.decisions:
            return None
        assert problem.prior is not None
        cost, decision = hypotheses.totals(problem.vector(**costs)), hypotheses.decision
        is_cheapest = -cost == ragged.maxima(-cost, decision, hypotheses.decisions)[decision]
        earlier = hypotheses.totals(problem.prior).where(is_cheapest, -torch.inf)
        return problem.with_gold(hypotheses.shares(earlier), **costs)
