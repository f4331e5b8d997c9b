"""The shape of most components: enumerate parts, score them, run a chart, and keep what is likely."""

from dataclasses import dataclass
from functools import cache, partial
from typing import ClassVar

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.charts.forest import choices
from tagstruct.features.parts import Table
from tagstruct.optim.example import Example, Incomplete
from tagstruct.pipeline import cpu
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import Candidates, Pruning, Threshold
from tagstruct.pipeline.component import Component, Request, Setup
from tagstruct.pipeline.given.constraints import PENALTY, Constraints
from tagstruct.pipeline.inventory import Inventory
from tagstruct.pipeline.problem import Problem


class Stage(Component):
    """A component with a scorer and a chart. It reads earlier stages' candidates, and leaves its own."""

    decides: ClassVar[str]
    """The name of the candidates that it leaves, and of the threshold that cuts them."""
    threshold: Threshold | None = None
    """One of its own, in place of the request's."""

    def __init__(self, setup: Setup, **symbols: Table) -> None:
        super().__init__(setup)
        self.scorer = setup.scorer(self.roles, **symbols)

    @property
    def inventory(self) -> Inventory:
        return self.setup.inventory

    def problem(self, batch: Batch, pruning: Pruning, training: bool = False) -> Problem:
        """Enumerate the parts. In training, also mark those to learn, and the cost of the others."""
        raise NotImplementedError

    def columns(self, batch: Batch, candidates: Candidates) -> Table:
        """The `attributes` that follow from the surviving candidates."""
        return {}

    def violations(self, problem: Problem, constraints: Constraints) -> dict[str, Tensor]:
        """By type, how many of the given arcs and brackets each part goes against."""
        return {}

    def constrained(self, problem: Problem, scores: Tensor, request: Request) -> Tensor:
        """The scores, with a penalty for going against what is to be kept."""
        if not (request.keep_arcs or request.keep_brackets):
            return scores
        return scores - PENALTY * self._violations(problem, request)

    def _violations(self, problem: Problem, request: Request) -> Tensor:
        return problem.vector(**self.violations(problem, Constraints(self.setup, problem.batch, request)))

    def example(self, batch: Batch, request: Request) -> Example | None:
        return self.problem(batch, request.pruning, training=True)

    @torch.no_grad()
    def annotate(self, batch: Batch, request: Request) -> Batch:
        """Keep the candidates whose marginals are near their word's best."""
        problem = self.problem(batch, request.pruning)
        _, marginals = problem.marginals(self.constrained(problem, problem.scores(), request))
        # A choice may rest on an earlier one, as a label on its arc. Their probabilities multiply.
        scored = problem.candidates._replace(score=marginals.log_() + problem.candidates.score)
        threshold = self.threshold or request.pruning.of(self.decides)
        return self.leave(batch, scored.within(threshold, len(batch.tokens)), threshold)

    def leave(self, batch: Batch, candidates: Candidates, within: Threshold | None = None) -> Batch:
        """The batch as the next component sees it."""
        columns = self.columns(batch, candidates)
        return batch.with_candidates(self.decides, candidates, within).with_columns(columns)


class TreeStage(Stage):
    """A stage whose chart is over whole trees, so that it can sum over what an annotation leaves open."""

    def example(self, batch: Batch, request: Request) -> Example:
        problem, is_partial = self.problem(batch, request.pruning, training=True), batch.partial_sentences()
        if not is_partial.any():
            return problem
        of_token = is_partial[batch.tokens.sentence]
        words = {name: part["mod" if "mod" in part else "token"] for name, part in problem.parts.items()}
        is_open = problem.vector(**{name: of_token[word] for name, word in words.items()}).bool()
        violations = self._violations(problem, request._replace(keep_arcs=True, keep_brackets=True))
        return Incomplete(problem, is_open, violations, PENALTY)


@dataclass(frozen=True, kw_only=True)
class _ChoicesOnCpu(Problem):
    """The marginals of independent choices are a softmax, which needs no forest and no gradient."""

    group: Tensor

    def marginals(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        total, marginals = cpu.softmax(self.group.contiguous().numpy(), scores.detach().contiguous().numpy())
        return torch.tensor(total, dtype=torch.float64), torch.from_numpy(marginals)


class Classifier(Stage):
    """A stage that makes one choice at a time. It has one type of part, and a part for each option."""

    def gold(self, batch: Batch) -> Candidates:
        raise NotImplementedError

    def choose(
        self,
        batch: Batch,
        options: Candidates,
        group: Tensor,
        part: Table,
        training: bool,
        group_count: int | None = None,
    ) -> Problem:
        """The problem of picking one of the `options` in each group. `group` numbers them, and is sorted.

        A group may be empty. A caller that knows the `group_count` spares a wait for a GPU.
        """
        (name,) = self.roles
        if group_count is None:
            group_count = int(group[-1]) + 1 if len(group) else 0
        forest = cache(partial(choices, group, group_count, self.backend))

        def chart(scores: Table, maximum: bool) -> Tensor:
            return forest().max(scores[name]) if maximum else forest().log_partition(scores[name])

        problem = Problem(self.scorer, batch, {name: part}, chart, options)
        if self.backend == "numba":
            problem = _ChoicesOnCpu(**vars(problem), group=group)
        if not training:
            return problem
        return problem.with_right(options.matches(self.gold(batch), len(batch.tokens)))


class WordClassifier(Classifier):
    """Chooses a symbol for every token. The part, the symbol's role and the gold column share a name."""

    def options(self, batch: Batch, pruning: Pruning, training: bool) -> Candidates:
        raise NotImplementedError

    def gold(self, batch: Batch) -> Candidates:
        (name,) = self.roles
        return Candidates.one_each(batch.gold[name])

    def problem(self, batch: Batch, pruning: Pruning, training: bool = False) -> Problem:
        options = self.options(batch, pruning, training)
        if training:
            options = options.including(self.gold(batch), len(batch.tokens))
        (name,) = self.roles
        part = {"token": options.token, name: options.value}
        return self.choose(batch, options, options.token, part, training, len(batch.tokens))


def options_by_key(allowed: Tensor, keys: Tensor) -> Candidates:
    """For each token, the symbols that are `allowed` in the row of its key."""
    if not keys.is_cpu:  # This looks at more cells, but waits for a GPU once.
        token, symbol = allowed.index_select(0, keys).nonzero().T.contiguous()
        return Candidates.of(token, value=symbol)
    distinct_keys, key_of_token = keys.unique(return_inverse=True)
    key_of_symbol, symbol = allowed.index_select(0, distinct_keys).nonzero().T
    token, row = ragged.members(key_of_token, ragged.group_starts(key_of_symbol, len(distinct_keys)))
    return Candidates.of(token, value=symbol.index_select(0, row))
