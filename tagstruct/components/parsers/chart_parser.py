"""What parsers with a chart share: learning the oracle, reading analyses off a chart, and probabilities."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from tagstruct.components.parsers.k_best import KBest, read_k_best, single_trees, with_k_best, with_shortlist
from tagstruct.components.parsers.numbered_trees import NumberedTrees, confidence, read_analyses
from tagstruct.components.parsers.spinal.arcs import ARC
from tagstruct.features import Tokens
from tagstruct.features.parts import Table
from tagstruct.features.spans import spans
from tagstruct.optim.calibration import Loss, check_temperatures, fit_temperatures
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.batch import ANALYSES, K_BEST, ORACLE, POSTERIOR, Batch
from tagstruct.pipeline.candidates import Candidates, Pruning
from tagstruct.pipeline.component import Request, Setup
from tagstruct.pipeline.given import is_constrained
from tagstruct.pipeline.given.constraints import Constraints
from tagstruct.pipeline.inventory import FIRST_SPINE
from tagstruct.pipeline.problem import Problem
from tagstruct.pipeline.stage import TreeStage

_SYMBOL_PARTS = "label", "spine"
_DERIVATIONS_A_TREE = 3, 20  # For k trees, so many times k derivations are read: at first, and if need be.
_CHOICES = "label", "spine", "attachment"
_COSTLY_PARTS = "arc", "label", "spine"
_LOG2_TEMPERATURES = torch.arange(-8, 17, device="cpu") / 2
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


class ChartParser(TreeStage):
    """The last stage, which chooses one analysis from what the pruner leaves.

    It learns to pick the *oracle*: the surviving analysis that agrees most with the gold one. Putting pruned
    gold parts back would teach it that whatever looks too unlikely to survive is right.

    Args:
        shortlist: If a reranker or another parser comes after it, how many trees to hand on.
    """

    needs, gives = frozenset({"tags", "labels"}), frozenset({ANALYSES, K_BEST, ORACLE})
    temperature: Tensor

    def __init__(self, setup: Setup, shortlist: int = 0) -> None:
        super().__init__(setup)
        self.shortlist = with_shortlist(self, shortlist)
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
            return batch.with_annotation(ANALYSES, self.read(problem, problem.gold))
        scores = self.constrained(problem, problem.scores() / self.temperature, request)
        if self.shortlist:
            k_best = self.k_best(problem, scores, [self.shortlist] * len(batch.sentences))
            batch = with_k_best(batch, k_best)
            if request.k == 1 and not request.probabilities:
                return batch.with_annotation(ANALYSES, read_k_best(self.setup, batch, k_best, k=1))
        if not request.probabilities:
            return batch.with_annotation(ANALYSES, self._analyses(problem, scores, None, request.k))
        posterior = _posterior(problem, problem.marginals(scores)[1])
        found = self.with_confidence(problem, scores, self._analyses(problem, scores, posterior, request.k))
        batch = batch.with_candidates(POSTERIOR, Candidates.merge([posterior]))
        return batch.with_annotation(ANALYSES, found)

    def k_best(self, problem: Problem, scores: Tensor, counts: Sequence[int]) -> list[KBest]:
        """Up to so many derivations of each sentence. Here, just the best."""
        return single_trees(problem.batch, self.numbered(problem, problem.best(scores)))

    def _analyses(
        self, problem: Problem, scores: Tensor, posterior: Candidates | None, k: int
    ) -> list[list[Analysis]]:
        """Up to k distinct trees of each sentence. A tree counts by the best of its derivations."""
        if k == 1:
            return self.read(problem, problem.best(scores), posterior)
        totals = problem.chart(problem.by_type(scores), False).tolist()
        found: list[list[Analysis]] = [[] for _ in totals]
        for factor in _DERIVATIONS_A_TREE:
            if any(counts := [k * factor * (len(trees) < k) for trees in found]):
                k_best = self.k_best(problem, scores, counts)
                more = read_k_best(self.setup, problem.batch, k_best, k, posterior, totals)
                found = [new or trees for new, trees in zip(more, found, strict=True)]
        return found

    def with_confidence(
        self, problem: Problem, scores: Tensor, found: list[list[Analysis]]
    ) -> list[list[Analysis]]:
        """Add the probabilities that the arcs' marginals do not give: here, that of each best analysis."""
        best, total = (problem.chart(problem.by_type(scores), maximum) for maximum in (True, False))
        return [
            [first._replace(log_probability=log_probability) for first in analyses[:1]] + analyses[1:]
            for analyses, log_probability in zip(found, (best - total).clamp(max=0).tolist(), strict=True)
        ]

    def decisions(self, batch: Batch, request: Request) -> Problem:
        return self.problem(batch, request.pruning)

    def structures(self, problem: Problem, request: Request) -> Iterator[tuple[Tensor, Analysis]]:
        """After the best comes that with what is to be kept, or else the best without each of its parts."""
        scores = problem.scores()
        best = problem.best(scores)
        if is_constrained(problem.batch.sentences[0], request):
            others = [problem.best(self.constrained(problem, scores, request))]
        else:
            is_choice = problem.vector(
                **{n: used for n, used in problem.by_type(best).items() if n in _CHOICES}
            )
            others = [problem.best(scores.index_fill(0, part, -torch.inf)) for part in is_choice.nonzero()]
        for used in (best, *sorted(filter(torch.any, others), key=lambda used: -float(used @ scores))):
            [[analysis]] = self.read(problem, used)
            yield used, analysis

    def read(
        self, problem: Problem, used: Tensor, posterior: Candidates | None = None
    ) -> list[list[Analysis]]:
        """For each sentence, any analysis that the `used` parts make, with probabilities by a `posterior`."""
        return read_analyses(self.setup, problem.batch, self.numbered(problem, used), posterior)

    def numbered(self, problem: Problem, used: Tensor) -> NumberedTrees:
        """The heads and labels of the `used` parts. Every word has the first spine and level 0."""
        arcs, is_used = problem.candidates, problem.by_type(used)["label"].long()
        zero = torch.zeros_like(problem.batch.tokens.position)
        head = zero.index_add(0, arcs.token, arcs.head * is_used)
        label = zero.index_add(0, arcs.token, arcs.value * is_used)
        return NumberedTrees(zero + FIRST_SPINE, head, label, zero)

    @torch.no_grad()
    def calibrate(self, batches: Iterable[Batch], request: Request) -> None:
        """Set the temperature at which the predicted arcs' marginals best tell whether they are right."""
        if self.shortlist:  # The next component has learned from the scores of its folds, as they were.
            return
        fit_temperatures(
            self.temperature, ([self._brier_score(b, request)] for b in batches), _LOG2_TEMPERATURES
        )

    def _brier_score(self, batch: Batch, request: Request) -> Loss:
        problem, gold = self.problem(batch, request.pruning), batch.gold["head"]
        scores = problem.scores()
        heads = self.numbered(problem, problem.best(scores)).head

        def loss(temperature: float) -> Tensor:
            chances = confidence(_posterior(problem, problem.marginals(scores / temperature)[1]), heads)
            return ((chances - (heads == gold).float()) * (gold >= 0)).square().sum()

        return loss

    def load(self, files: Mapping[str, bytes]) -> None:
        super().load(files)
        check_temperatures(self.temperature)


def _posterior(problem: Problem, marginals: Tensor) -> Candidates:
    return problem.candidates._replace(score=problem.by_type(marginals)["label"].log())
