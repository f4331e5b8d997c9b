"""What the two rerankers share."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.components.rivals import Contests
from tagstruct.components.shortlist import SHORTLISTS, ListParser, Shortlist, read_shortlists, votes
from tagstruct.errors import UserError
from tagstruct.features.parts import Table
from tagstruct.pipeline.batch import ANALYSES, POSTERIOR, Batch
from tagstruct.pipeline.candidates import Candidates
from tagstruct.pipeline.component import Request, Setup

_MOST_TRUST = 100


class Reranker(ListParser):
    """A tree scores the sum of its parts, plus `trust` times the log-probability that it had before."""

    needs, gives = frozenset({"tags", SHORTLISTS}), frozenset({ANALYSES})

    def __init__(self, setup: Setup, trust: float, **symbols: Table) -> None:
        if type(trust) not in (int, float) or not 0 <= trust <= _MOST_TRUST:
            raise UserError(f"a reranker's trust must be from 0 to {_MOST_TRUST}, not {trust}")
        super().__init__(setup)
        self.trust, self.scorer = trust, setup.scorer(self.roles, **symbols)

    def ranked(self, batch: Batch, request: Request) -> list[Shortlist]:
        """Each sentence's trees with their new scores, the chosen one first."""
        raise NotImplementedError

    def contests(self, batch: Batch, shortlists: Sequence[Shortlist], request: Request) -> Contests:
        """A contest among the trees of each sentence."""
        raise NotImplementedError

    def posterior(self, batch: Batch, shortlists: Sequence[Shortlist], request: Request) -> Candidates:
        """The log-probabilities of labelled arcs, given the `ranked` trees."""
        return votes(batch, shortlists)

    @torch.no_grad()
    def annotate(self, batch: Batch, request: Request) -> Batch:
        shortlists = self.ranked(batch, request)
        if not request.probabilities:
            return batch.with_annotation(ANALYSES, read_shortlists(self.setup, batch, shortlists, request.k))
        posterior = Candidates.merge([self.posterior(batch, shortlists, request)])
        found = read_shortlists(self.setup, batch, shortlists, request.k, posterior)
        batch = batch.with_annotation(ANALYSES, found).with_candidates(POSTERIOR, posterior)
        return self.with_confidence(batch, shortlists)

    def with_confidence(self, batch: Batch, shortlists: Sequence[Shortlist]) -> Batch:
        """Add to the analyses any probabilities that are not of arcs."""
        return batch

    def finalists(self, batch: Batch, requests: Sequence[Request]) -> tuple[Shortlist, Contests]:
        trees = Shortlist.joined([self.ranked(batch, request)[0] for request in requests])
        return trees, self.contests(batch, [trees], requests[0])

    def taught(self, problem: Contests, **costs: Tensor) -> Contests | None:
        """The rivals that cost least should win. They share that by their earlier probabilities."""
        rivals = problem.rivals
        if not rivals.contests:
            return None
        assert problem.prior is not None
        cost = rivals.totals(problem.vector(**costs))
        is_cheapest = -cost == ragged.maxima(-cost, rivals.contest, rivals.contests)[rivals.contest]
        return problem.taught(
            rivals.shares(rivals.totals(problem.prior).where(is_cheapest, -torch.inf)), **costs
        )
