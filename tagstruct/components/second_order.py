"""The full model of Carreras, Collins and Koo (2008), on the pruned spinal chart.

With one spine a word and relations for labels, it is also the second-order dependency parser.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from tagstruct.charts import backends
from tagstruct.charts.spinal import Spinal, SpinalChart
from tagstruct.charts.spinal.beam import LEFT
from tagstruct.components.final import FinalStage
from tagstruct.components.reading import Picks
from tagstruct.components.second_order_parts import ROLES, PartTables, affordable_beam
from tagstruct.components.spines import surviving_spines
from tagstruct.features import Tokens
from tagstruct.features.parts import Table
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import Pruning
from tagstruct.pipeline.problem import Problem

_DERIVATIONS_A_TREE = 20  # The search for k distinct trees ends after this many times k derivations.

Ranking = Iterator[tuple[float, list[int]]]
"""Derivations from the best down: the score, and the places of parts in the problem's vector."""


@dataclass(frozen=True, kw_only=True)
class SpinalProblem(Problem):
    """Also has the pruned chart, and the way from the scores by type to the distribution over derivations."""

    spinal: SpinalChart
    derivations: Callable[[Table], Spinal]

    def ranked(self, scores: Tensor) -> list[Ranking]:
        """For each sentence, its derivations, each with just the parts that `picks` reads.

        The chart numbers its own parts: first the spines, attachments and fits, and then others that are not
        needed here. It has no part for a label, but each fit belongs to one labelled arc.
        """
        places = self.by_type(torch.arange(len(scores), device=scores.device))
        label_of_fit = places["label"][self.spinal.beam.fit_arc]
        place_of_chart_part = torch.cat([places["spine"], places["attachment"], label_of_fit]).tolist()

        def translated(ranking: Ranking) -> Ranking:
            for score, chart_parts in ranking:
                needed = [part for part in chart_parts if part < len(place_of_chart_part)]
                yield score, [place_of_chart_part[part] for part in needed]

        return [translated(ranking) for ranking in self.derivations(self.by_type(scores)).ranked()]


class SecondOrderParser(FinalStage):
    """Scores spines, adjunctions, adjacent siblings, outermost grandchildren and the edges of phrases."""

    roles = ROLES
    crosses_arcs = False

    def survivors(self, batch: Batch, pruning: Pruning) -> SpinalProblem:
        tokens, spines = batch.tokens, surviving_spines(batch, pruning, training=False)
        labels = batch.within("labels", pruning.labels)
        arcs, beam = affordable_beam(self.inventory, tokens, labels, spines, pruning.labels, self.backend)
        backend = backends.or_tensor(self.backend, SpinalChart._backends)
        spinal = SpinalChart(beam, self.setup.formalism.single_root, backend)

        def derivations(scores: Table) -> Spinal:
            """The chart has no parts for arcs and labels, so each fit carries those of its arc."""
            label = scores["label"] + scores["arc"].index_select(0, arcs.arc)
            return Spinal(
                spinal,
                spine=scores["spine"],
                attachment=scores["attachment"],
                fit=scores["fit"] + label.index_select(0, beam.fit_arc),
                sibling=scores["sibling"],
                grandchild=scores["grandchild"],
                edge=scores["edge"],
            )

        def chart(scores: Table, maximum: bool) -> Tensor:
            return derivations(scores).max if maximum else derivations(scores).log_partition

        parts = PartTables(tokens, spinal, arcs, spines).all()
        problem = SpinalProblem(
            self.scorer, batch, parts, chart, arcs.labels, spinal=spinal, derivations=derivations
        )
        return replace(problem, prior=problem.vector(label=arcs.labels.score, spine=spines.score))

    def picks(self, problem: Problem, used: Tensor) -> Picks:
        assert isinstance(problem, SpinalProblem)
        picks, beam, by_type = super().picks(problem, used), problem.spinal.beam, problem.by_type(used)
        spines = problem.parts["spine"]["spine"] * by_type["spine"].long()
        picks.spine.scatter_reduce_(0, beam.spine_token, spines, "amax")
        levels = beam.attachment_level * by_type["attachment"].long()
        picks.level.index_add_(0, problem.parts["attachment"]["mod"], levels)
        return picks

    def agreement(self, problem: Problem) -> dict[str, Tensor]:
        """With phrases, right spines and edges count too, and the nearest level breaks ties."""
        agreement = super().agreement(problem)
        if "spines" not in problem.batch.candidates:
            return agreement
        assert isinstance(problem, SpinalProblem)
        gold, spine, edge = problem.batch.gold, problem.parts["spine"], problem.parts["edge"]
        first, last = _phrase_edges(problem.batch.tokens, gold["head"])
        gold_edge = torch.where(problem.spinal.edges.side == LEFT, first[edge["mod"]], last[edge["mod"]])
        gold_level = gold["level"][problem.parts["attachment"]["mod"]]
        just_above_gold = gold_level + 0.1  # Of two levels that are equally near, the higher wins.
        levels_away = (problem.spinal.beam.attachment_level - just_above_gold).abs()
        return {
            **agreement,
            "spine": 2.0 * (spine["spine"] == gold["spine"][spine["token"]]),
            "edge": edge["edge"] == gold_edge,
            "attachment": levels_away / -100,
        }

    def search(
        self, problem: Problem, scores: Tensor, marginals: Tensor | None, k: int
    ) -> list[list[Analysis]]:
        """A tree may have several derivations, and counts by its best.

        Each round takes the next derivation of every sentence that is short of trees, and reads them all.
        """
        if k == 1:
            return super().search(problem, scores, marginals, k)
        assert isinstance(problem, SpinalProblem)
        log_partitions = problem.chart(problem.by_type(scores), False).tolist()
        rankings = problem.ranked(scores)
        trees: list[dict[Hashable, Analysis]] = [{} for _ in rankings]
        for _ in range(k * _DERIVATIONS_A_TREE):
            used, score_of = torch.zeros_like(scores), {}
            for sentence, ranking in enumerate(rankings):
                if len(trees[sentence]) < k and (derivation := next(ranking, None)):
                    score_of[sentence], parts = derivation
                    used[parts] = 1
            if not score_of:
                break
            for sentence, analysis in enumerate(self.read(problem, used, marginals)):
                if analysis:
                    log_probability = min(0.0, score_of[sentence] - log_partitions[sentence])
                    tree = self.setup.formalism.tree(analysis)
                    trees[sentence].setdefault(tree, analysis._replace(log_probability=log_probability))
        return [list(found.values()) for found in trees]


def _phrase_edges(tokens: Tokens, heads: Tensor) -> tuple[Tensor, Tensor]:
    """The first and last token of each token's phrase."""
    first = last = token = torch.arange(len(tokens), device=heads.device)
    root = token - tokens.position
    ancestor = root + heads
    # Each token hands its edges up to its head, then to the ancestor 2 steps up, then 4, and so on.
    for _ in range(int(tokens.lengths.max()).bit_length()):
        first = first.scatter_reduce(0, ancestor, first, "amin")
        last = last.scatter_reduce(0, ancestor, last, "amax")
        ancestor = ancestor[ancestor]
    return first, last
