"""What the last stages share: learning the oracle, reading analyses off a chart, and probabilities."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

import torch
from torch import Tensor

from tagstruct.components.arcs import ARC
from tagstruct.components.constraints import Constraints
from tagstruct.components.reading import Picks, confidence, read_analyses
from tagstruct.components.shortlist import (
    SHORTLISTS,
    Shortlist,
    checked_length,
    read_shortlists,
    single_trees,
    with_shortlists,
)
from tagstruct.components.stage import TreeStage
from tagstruct.features import Tokens
from tagstruct.features.parts import Table
from tagstruct.features.spans import spans
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.batch import ANALYSES, POSTERIOR, Batch
from tagstruct.pipeline.candidates import Candidates, Pruning
from tagstruct.pipeline.component import LARGEST, Request, Setup
from tagstruct.pipeline.inventory import FIRST_SPINE
from tagstruct.pipeline.keeping import is_constrained
from tagstruct.pipeline.problem import Problem

_SYMBOL_PARTS = "label", "spine"
_CHOICES = "label", "spine", "attachment"
_COSTLY_PARTS = "arc", "label", "spine"
_TEMPERATURES = [2 ** (k / 2) for k in range(-8, 17)]  # From 1/16 to 256.
# Of analyses that agree equally with the gold one, the oracle is the pruner's favourite, and then that with
# the more frequent symbols. So it is the same on any back end.
_FIRST_TIE_BREAK, _SECOND_TIE_BREAK = 1e-2, 1e-4


class LabelledArcs:
    """The labelled arcs that the pruner leaves, sorted by head, as the parts `label` and `arc`.

    `arc` has, for each of the `labels`, its row among the unlabelled `arcs`.
    """

    roles = {"arc": ARC, "label": {**ARC, "label": "label"}}  # noqa: RUF012

    def __init__(self, tokens: Tokens, labels: Candidates) -> None:
        # One number stands for a pair of tokens, so that sorting brings an arc's labels together.
        pair, order = (labels.head_tokens(tokens) * len(tokens) + labels.token).sort(stable=True)
        self.labels = labels.take(order)
        pair, self.arc = pair.unique_consecutive(return_inverse=True)
        head, mod = pair // len(tokens), pair % len(tokens)
        self.arcs = Candidates.of(mod, tokens.position[head])
        arc = {"head": head, "mod": mod, "span": spans(tokens, head, mod)}
        label = {role: column.index_select(0, self.arc) for role, column in arc.items()}
        self.parts: dict[str, Table] = {"arc": arc, "label": {**label, "label": self.labels.value}}


class FinalStage(TreeStage):
    """The last stage, which picks one analysis from what the pruner leaves.

    It learns to pick the *oracle*: the surviving analysis that agrees most with the gold one. Putting pruned
    gold parts back would teach it that whatever looks too unlikely to survive is right.

    Most learners do not train for probabilities, so scores are divided by a `temperature` to give them.

    Args:
        shortlist: If a reranker or another parser comes after it, how many trees to hand on.
    """

    needs, gives = frozenset({"tags", "labels"}), frozenset({ANALYSES, SHORTLISTS})
    temperature: Tensor

    def __init__(self, setup: Setup, shortlist: int = 0) -> None:
        super().__init__(setup)
        self.shortlist = checked_length(shortlist)
        self.register_buffer("temperature", torch.ones(1))

    def survivors(self, batch: Batch, pruning: Pruning) -> Problem:
        """The parts and their chart, with the pruner's log-marginals as the prior."""
        raise NotImplementedError

    def problem(self, batch: Batch, pruning: Pruning, training: bool = False) -> Problem:
        problem = self.survivors(batch, pruning)
        assert problem.prior is not None
        if not training:
            return replace(problem, prior=pruning.mix * problem.prior)
        oracle = self._oracle(problem, problem.prior)
        wrong = problem.by_type((1 - oracle) / 2)  # A wrong head makes both `arc` and `label` wrong.
        cost = problem.vector(**{name: wrong[name] for name in _COSTLY_PARTS if name in wrong})
        return replace(problem, gold=oracle, cost=cost, prior=None)

    def _oracle(self, problem: Problem, prior: Tensor) -> Tensor:
        """The best parts when each scores its agreement with the gold analysis."""
        agreement = problem.vector(**self.agreement(problem))
        symbols = {name: problem.parts[name][name] for name in _SYMBOL_PARTS if name in problem.parts}
        rarity = problem.vector(**symbols).log1p()  # Symbols are numbered by frequency.
        return problem.best(agreement + _FIRST_TIE_BREAK * prior - _SECOND_TIE_BREAK * rarity)

    def agreement(self, problem: Problem) -> dict[str, Tensor]:
        """How much each part agrees with the gold analysis, by type: 1 for a head, and 2 with its label."""
        arcs, gold = problem.candidates, problem.batch.gold
        right_head = arcs.head == gold["head"][arcs.token]
        right_label = arcs.value == gold["label"][arcs.token]
        return {"label": right_head * (1.0 + right_label)}

    def violations(self, problem: Problem, constraints: Constraints) -> dict[str, Tensor]:
        parts = problem.parts
        return {"arc": constraints.arc(parts["arc"]), "label": constraints.label(parts["label"])}

    @torch.no_grad()
    def annotate(self, batch: Batch, request: Request) -> Batch:
        """A sentence of which nothing survived pruning gets an empty list of analyses.

        With probabilities, it also leaves the candidates `POSTERIOR`.
        """
        problem = self.problem(batch, request.pruning, training=request.oracle)
        if request.oracle:
            return batch.with_annotation(ANALYSES, _as_lists(self.read(problem, problem.gold)))
        scores = self.constrained(problem, problem.scores() / self.temperature, request)
        if self.shortlist:
            return self._hand_on(problem, scores)
        if not request.probabilities:
            return batch.with_annotation(ANALYSES, self.search(problem, scores, None, request.k))
        _, marginals = problem.marginals(scores)
        found = self.with_confidence(problem, scores, self.search(problem, scores, marginals, request.k))
        posterior = Candidates.merge([_posterior(problem, marginals)])
        return batch.with_annotation(ANALYSES, found).with_candidates(POSTERIOR, posterior)

    def _hand_on(self, problem: Problem, scores: Tensor) -> Batch:
        """The k best and their probabilities are left to the component that has the last word."""
        batch, shortlists = problem.batch, self.shortlists(problem, scores)
        best = read_shortlists(self.setup, batch, shortlists, k=1)
        return with_shortlists(batch, shortlists).with_annotation(ANALYSES, best)

    def shortlists(self, problem: Problem, scores: Tensor) -> list[Shortlist]:
        """Up to `shortlist` derivations of each sentence. Here, just the best."""
        return single_trees(problem.batch, self.picks(problem, problem.best(scores)))

    def with_confidence(
        self, problem: Problem, scores: Tensor, found: list[list[Analysis]]
    ) -> list[list[Analysis]]:
        """Add the probabilities that the arcs' marginals do not give: here, that of each best analysis."""
        best, total = (problem.chart(problem.by_type(scores), maximum) for maximum in (True, False))
        return [
            [first._replace(log_probability=log_probability) for first in analyses[:1]] + analyses[1:]
            for analyses, log_probability in zip(found, (best - total).clamp(max=0).tolist(), strict=True)
        ]

    def search(
        self, problem: Problem, scores: Tensor, marginals: Tensor | None, k: int
    ) -> list[list[Analysis]]:
        """Up to k analyses of each sentence, best first."""
        return _as_lists(self.read(problem, problem.best(scores), marginals))

    def decisions(self, batch: Batch, request: Request) -> Problem:
        return self.problem(batch, request.pruning)

    def contest(self, problem: Problem, request: Request) -> list[tuple[Tensor, Analysis]]:
        """The rival has what is to be kept. With nothing to keep, it is the best without some part."""
        scores = problem.scores()
        best = problem.best(scores)
        if is_constrained(problem.batch.sentences[0], request):
            rivals = [problem.best(self.constrained(problem, scores, request))]
        else:
            is_choice = problem.vector(
                **{n: used for n, used in problem.by_type(best).items() if n in _CHOICES}
            )
            rivals = [problem.best(scores.index_fill(0, part, -torch.inf)) for part in is_choice.nonzero()]
            rivals.sort(key=lambda used: -float(used @ scores))
        by_tree: dict[Hashable, tuple[Tensor, Analysis]] = {}
        for used in (best, *rivals):
            if len(by_tree) < 2 and (analysis := self.read(problem, used)[0]):
                by_tree.setdefault(self.setup.formalism.tree(analysis), (used, analysis))
        return list(by_tree.values())

    def read(self, problem: Problem, used: Tensor, marginals: Tensor | None = None) -> list[Analysis | None]:
        """The analyses that consist of the `used` parts. With `marginals`, they have probabilities."""
        posterior = None if marginals is None else _posterior(problem, marginals)
        return read_analyses(self.setup, problem.batch, self.picks(problem, used), posterior)

    def picks(self, problem: Problem, used: Tensor) -> Picks:
        """The heads and labels of the `used` parts. Every word has the first spine and level 0."""
        arcs, is_used = problem.candidates, problem.by_type(used)["label"].long()
        zero = torch.zeros_like(problem.batch.tokens.position)
        head = zero.index_add(0, arcs.token, arcs.head * is_used)
        label = zero.index_add(0, arcs.token, arcs.value * is_used)
        return Picks(zero + FIRST_SPINE, head, label, zero)

    @torch.no_grad()
    def calibrate(self, batches: Iterable[Batch], request: Request) -> None:
        """Set the temperature at which the predicted arcs' marginals best tell whether they are right."""
        if self.shortlist:  # The next component has learned from the scores of its folds, as they were.
            return
        losses = [0.0] * len(_TEMPERATURES)  # The Brier score at each.
        for batch in batches:
            problem = self.problem(batch, request.pruning)
            scores = problem.scores()
            heads = self.picks(problem, problem.best(scores)).head
            right, is_known = (heads == batch.gold["head"]).float(), batch.gold["head"] >= 0
            for t, temperature in enumerate(_TEMPERATURES):
                _, marginals = problem.marginals(scores / temperature)
                errors = confidence(_posterior(problem, marginals), heads) - right
                losses[t] += float((errors * is_known).square().sum())
        self.temperature.fill_(_TEMPERATURES[losses.index(min(losses))])

    def is_sound(self) -> bool:
        return super().is_sound() and bool(1 / LARGEST < self.temperature < LARGEST)


def _posterior(problem: Problem, marginals: Tensor) -> Candidates:
    return problem.candidates._replace(score=problem.by_type(marginals)["label"].log())


def _as_lists(analyses: Iterable[Analysis | None]) -> list[list[Analysis]]:
    return [[analysis] if analysis else [] for analysis in analyses]
