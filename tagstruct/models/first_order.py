"""Edge-factored models (McDonald, Crammer and Pereira 2005): the arc pruner and the first-order parser."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from tagstruct import charts
from tagstruct.charts import ragged
from tagstruct.charts.forest import choices
from tagstruct.features import Tokens
from tagstruct.features.parts import TOKEN, Table
from tagstruct.features.spans import spans
from tagstruct.models.batch import Batch, Candidates
from tagstruct.models.classifiers import surviving_spines
from tagstruct.models.stage import Problem, Pruning, Scorer, Setting, Stage, head_tokens, words_of

ARC = {"head": TOKEN, "mod": TOKEN, "span": "span"}
_SYMBOLS = "label", "spine"
_COSTLY = "arc", *_SYMBOLS


def _tree_total(stage: Stage, tokens: Tokens, arcs: Candidates, scores: Tensor, maximum: bool) -> Tensor:
    """Run a dense chart in which only `arcs` are possible."""
    size = int(tokens.lengths.max()) + 1
    column = tokens.sentence * size * size + tokens.position
    dense = scores.new_full((len(tokens.lengths) * size * size,), -torch.inf)
    dense = dense.scatter(0, column.index_select(0, arcs.token).add_(arcs.head, alpha=size), scores)
    chart = charts.Eisner if stage.setting.projective else charts.SpanningTree
    trees = chart(dense.view(-1, size, size), tokens.lengths, stage.setting.single_root, stage.backend)
    return trees.max if maximum else trees.log_partition


class ArcPruner(Stage):
    """Scores unlabelled arcs. Inside-outside then gives each a marginal."""

    roles = {"arc": ARC}  # noqa: RUF012
    decides = "arcs"

    def gold(self, batch: Batch) -> Candidates:
        words = words_of(batch.tokens)
        return Candidates.of(words, batch.gold["head"][words])

    def problem(self, batch: Batch, pruning: Pruning, training: bool = False) -> Problem:
        tokens = batch.tokens
        # A word whose surviving spines are all bare heads nothing. Let the first, so that some tree is left.
        spines = surviving_spines(batch, pruning, training)
        governs = tokens.position <= 1
        governs[spines.token[self.inventory.heights[spines.value] > 0]] = True
        heads, words = ragged.where(governs), words_of(tokens)
        starts = ragged.group_starts(tokens.sentence[heads], len(tokens.lengths))
        word, row = ragged.members(tokens.sentence[words], starts)
        head, mod = heads.index_select(0, row), words.index_select(0, word)
        distinct = ragged.where(head != mod)
        head, mod = head.index_select(0, distinct), mod.index_select(0, distinct)
        arcs = Candidates.of(mod, tokens.position.index_select(0, head))
        parts = {"arc": {"head": head, "mod": mod, "span": spans(tokens, head, mod)}}

        def chart(scores: Table, maximum: bool) -> Tensor:
            return _tree_total(self, tokens, arcs, scores["arc"], maximum)

        if not training:
            return Problem(self, tokens, parts, chart, arcs)
        gold = (batch.gold["head"].index_select(0, mod) == arcs.head).float()
        return Problem(self, tokens, parts, chart, arcs, gold, 1 - gold)


class LabelledArcs:
    """The labelled arcs that the pruner leaves, sorted by head, as the parts `label` and `arc`."""

    roles = {"arc": ARC, "label": {**ARC, "label": "label"}}  # noqa: RUF012

    def __init__(self, tokens: Tokens, labels: Candidates) -> None:
        key, order = (head_tokens(tokens, labels) * len(tokens) + labels.token).sort(stable=True)
        self.labels = labels.take(order)
        key, self.arc = key.unique_consecutive(return_inverse=True)
        head, mod = key // len(tokens), key % len(tokens)
        self.arcs = Candidates.of(mod, tokens.position[head])
        arc = {"head": head, "mod": mod, "span": spans(tokens, head, mod)}
        label = {role: column.index_select(0, self.arc) for role, column in arc.items()}
        self.parts: dict[str, Table] = {"arc": arc, "label": {**label, "label": self.labels.value}}


class FinalStage(Stage):
    """The last stage, which picks one analysis from what the pruner leaves.

    It learns to pick the *oracle*: the surviving analysis that agrees most with the gold one. Putting pruned
    gold parts back would teach it that whatever looks too unlikely to survive is right.

    Most learners do not train for probabilities, so scores are divided by a `temperature` to give them.
    """

    temperature: Tensor

    def __init__(self, setting: Setting, attributes: Sequence[str], scorer: Scorer) -> None:
        super().__init__(setting, attributes, scorer)
        self.register_buffer("temperature", torch.ones(1))

    def survivors(self, batch: Batch, pruning: Pruning) -> Problem:
        """The parts and their chart, with the pruner's log-marginals as the prior."""
        raise NotImplementedError

    def problem(self, batch: Batch, pruning: Pruning, training: bool = False) -> Problem:
        problem = self.survivors(batch, pruning)
        assert problem.prior is not None
        if not training:
            return replace(problem, prior=pruning.mix * problem.prior)
        # Ties go to the pruner's favourite, and then to the more frequent symbol, on any back end.
        rarity = problem.vector(
            **{name: problem.parts[name][name] for name in _SYMBOLS if name in problem.parts}
        )
        agreement = problem.vector(**self.agreement(problem, batch.gold))
        gold = problem.best(agreement + 1e-2 * problem.prior - 1e-4 * rarity.log1p())
        wrong = problem.by_type((1 - gold) / 2)
        return replace(
            problem,
            gold=gold,
            cost=problem.vector(**{k: wrong[k] for k in _COSTLY if k in wrong}),
            prior=None,
        )

    def read(self, problem: Problem, used: Tensor) -> dict[str, Tensor]:
        """Each token's `spine`, `head`, `label` and `level`. The label is 0 where no analysis survived."""
        arcs = problem.candidates.take(ragged.where(problem.by_type(used)["label"]))
        zero = torch.zeros_like(problem.tokens.position)
        head, label = (zero.index_copy(0, arcs.token, column) for column in (arcs.head, arcs.value))
        return {"spine": zero + 1, "head": head, "label": label, "level": zero}

    def confidence(self, problem: Problem, marginals: Tensor, heads: Tensor) -> Tensor:
        """For each token, the marginal of its arc from `heads`."""
        arcs = problem.candidates
        chosen = problem.by_type(marginals)["label"] * (arcs.head == heads[arcs.token])
        return chosen.new_zeros(len(heads)).index_add_(0, arcs.token, chosen).clamp_(max=1)

    def agreement(self, problem: Problem, gold: Table) -> dict[str, Tensor]:
        """How much each part agrees with the gold analysis, by type."""
        arcs = problem.candidates
        head = arcs.head == gold["head"][arcs.token]
        return {"label": head * (1.0 + (arcs.value == gold["label"][arcs.token]))}

    def oracle(self, batch: Batch, pruning: Pruning) -> dict[str, Tensor]:
        problem = self.problem(batch, pruning, training=True)
        return self.read(problem, problem.gold)


class FirstOrderParser(FinalStage):
    """The best tree of labelled arcs, projective or not."""

    roles = LabelledArcs.roles

    def survivors(self, batch: Batch, pruning: Pruning) -> Problem:
        tokens = batch.tokens
        kept = LabelledArcs(tokens, batch.candidates["labels"].within(pruning.labels, len(tokens)))
        labelling = choices(kept.arc, len(kept.arcs.token), self.backend)

        def chart(scores: Table, maximum: bool) -> Tensor:
            arc = scores["arc"] + (labelling.max if maximum else labelling.log_partition)(scores["label"])
            return _tree_total(self, tokens, kept.arcs, arc, maximum)

        problem = Problem(self, tokens, kept.parts, chart, kept.labels)
        return replace(problem, prior=problem.vector(label=kept.labels.score))
