"""The arc pruner: an edge-factored model (McDonald, Crammer and Pereira 2005) of unlabelled trees."""

import torch
from torch import Tensor

from tagstruct import charts
from tagstruct.charts import backends, ragged
from tagstruct.components.parsers.numbered_trees import NumberedTrees, read_analyses
from tagstruct.components.parsers.spinal.spines import surviving_spines
from tagstruct.features import Tokens
from tagstruct.features.parts import TOKEN, Table
from tagstruct.features.spans import spans
from tagstruct.pipeline.batch import ANALYSES, Batch
from tagstruct.pipeline.candidates import Candidates, Pruning
from tagstruct.pipeline.component import Request, Setup
from tagstruct.pipeline.given.constraints import Constraints
from tagstruct.pipeline.inventory import FIRST_LABEL
from tagstruct.pipeline.problem import Problem
from tagstruct.pipeline.stage import Stage, TreeStage

ARC = {"head": TOKEN, "mod": TOKEN, "span": "span"}


class ArcPruner(TreeStage):
    """Scores unlabelled arcs. Inside-outside then gives each a marginal."""

    needs, gives = frozenset({"tags"}), frozenset({"arcs"})
    roles = {"arc": ARC}  # noqa: RUF012
    decides = "arcs"

    def __init__(self, setup: Setup) -> None:
        """It has no options. `Stage` would take a misspelt key of its line for a table of symbols."""
        super().__init__(setup)

    def problem(self, batch: Batch, pruning: Pruning, training: bool = False) -> Problem:
        tokens = batch.tokens
        head, mod = self._pairs(batch, surviving_spines(batch, pruning, training))
        arcs = Candidates.of(mod, tokens.position.index_select(0, head))
        parts = {"arc": {"head": head, "mod": mod, "span": spans(tokens, head, mod)}}

        def chart(scores: Table, maximum: bool) -> Tensor:
            return tree_total(self, tokens, arcs, scores["arc"], maximum)

        problem = Problem(self.scorer, batch, parts, chart, arcs)
        if not training:
            return problem
        return problem.with_right(batch.gold["head"].index_select(0, mod) == arcs.head)

    def violations(self, problem: Problem, constraints: Constraints) -> dict[str, Tensor]:
        return {"arc": constraints.arc(problem.parts["arc"])}

    def _pairs(self, batch: Batch, spines: Candidates) -> tuple[Tensor, Tensor]:
        """Every word with every other token of its sentence that may head it.

        A word whose surviving spines are all bare heads nothing. The first may, so that some tree is left.
        """
        tokens = batch.tokens
        may_head = tokens.position <= 1  # The root and the first word.
        has_a_phrase = self.inventory.heights[spines.value] > 0
        may_head.index_add_(0, spines.token, has_a_phrase)  # The sum of booleans is their `or`.
        heads, words = ragged.where(may_head), batch.words()
        heads_of_sentence = ragged.group_starts(tokens.sentence[heads], len(tokens.lengths))
        word, row = ragged.members(tokens.sentence[words], heads_of_sentence)
        head, mod = heads.index_select(0, row), words.index_select(0, word)
        words_that_may_head = len(heads) - len(tokens.lengths)
        distinct = ragged.where(head != mod, rows=len(head) - words_that_may_head)
        return head.index_select(0, distinct), mod.index_select(0, distinct)

    def rescue(self, batch: Batch, request: Request) -> Batch:
        """This model's own best tree, with each word's best spine and label."""
        size, problem = len(batch.tokens), self.problem(batch, request.pruning)
        arcs = problem.candidates.where(problem.best(self.constrained(problem, problem.scores(), request)))
        head = torch.zeros_like(batch.tokens.position).index_copy_(0, arcs.token, arcs.head)
        labels = batch.candidates["labels"]
        label = labels.where(labels.head == head[labels.token]).best(size, missing=FIRST_LABEL)
        spine = surviving_spines(batch, request.pruning, training=False).best(size)
        trees, analyses = NumberedTrees(spine, head, label, torch.zeros_like(head)), []
        for [analysis] in read_analyses(self.setup, batch, trees):
            derivation = analysis.derivation.all_at_the_top(self.inventory.usual_phrase)
            if request.probabilities:
                zeros = (0.0,) * len(derivation.words)
                analysis = analysis._replace(
                    probabilities=zeros, relation_probabilities=zeros, phrase_probabilities={}
                )
            analyses.append([analysis._replace(derivation=derivation, fallback=True)])
        return batch.with_annotation(ANALYSES, analyses)


def tree_total(stage: Stage, tokens: Tokens, arcs: Candidates, scores: Tensor, maximum: bool) -> Tensor:
    """Run a dense chart, `[sentence, head, mod]`, in which only `arcs` are possible."""
    lengths, formalism = tokens.lengths.cpu(), stage.setup.formalism
    size = int(lengths.max()) + 1
    # An arc's cell is its place in that chart when flattened. The root is head 0.
    cell_under_root = tokens.sentence * size * size + tokens.position
    cell = cell_under_root.index_select(0, arcs.token).add_(arcs.head, alpha=size)
    dense = scores.new_full((len(tokens.lengths) * size * size,), -torch.inf).scatter(0, cell, scores)
    chart = charts.Eisner if formalism.projective or formalism.lifts else charts.SpanningTree
    backend = backends.or_tensor(stage.backend, chart._backends)
    trees = chart(dense.view(-1, size, size), lengths, formalism.single_root, backend)
    return trees.max if maximum else trees.log_partition
