"""The full model of Carreras, Collins and Koo (2008), on the pruned spinal chart.

With one spine a word and relations for labels, it is also the second-order dependency parser.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts import backends
from tagstruct.charts.forest.ranking import Ranking
from tagstruct.charts.forest.sampling import sample
from tagstruct.charts.spinal import Spinal, SpinalChart
from tagstruct.charts.spinal.beam import LEFT
from tagstruct.components import cpu
from tagstruct.components.constraints import Constraints
from tagstruct.components.final import FinalStage
from tagstruct.components.reading import Picks
from tagstruct.components.second_order_parts import ROLES, PartTables, affordable_beam
from tagstruct.components.shortlist import COLUMNS, HEAD, LABEL, LEVEL, SPINE, Shortlist
from tagstruct.components.spines import surviving_spines
from tagstruct.features import Tokens
from tagstruct.features.parts import Table
from tagstruct.grammar import Kind
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import Pruning
from tagstruct.pipeline.problem import Problem
from tagstruct.treebank.sentence import Bracket
from tagstruct.treebank.trees import phrase_spans

_DERIVATIONS_A_TREE = 20  # The search for k distinct trees ends after this many times k derivations.
_SAMPLES = 200

Derivations = Iterator[tuple[float, list[int]]]
"""Derivations from the best down: the score, and the places of parts in the problem's vector."""


@dataclass(frozen=True, kw_only=True)
class SpinalProblem(Problem):
    """Also has the pruned chart, and the way from the scores by type to the distribution over derivations."""

    spinal: SpinalChart
    derivations: Callable[[Table], Spinal]

    def ranked(self, scores: Tensor) -> list[Derivations]:
        """For each sentence, its derivations, each with just the parts that `picks` reads.

        The chart numbers its own parts: first the spines, attachments and fits, and then others that are not
        needed here. It has no part for a label, but each fit belongs to one labelled arc.
        """
        places = self.by_type(torch.arange(len(scores), device=scores.device))
        label_of_fit = places["label"][self.spinal.beam.fit_arc]
        place_of_chart_part = torch.cat([places["spine"], places["attachment"], label_of_fit]).tolist()

        def translated(ranking: Derivations) -> Derivations:
            for score, chart_parts in ranking:
                needed = [part for part in chart_parts if part < len(place_of_chart_part)]
                yield score, [place_of_chart_part[part] for part in needed]

        return [translated(ranking) for ranking in self.derivations(self.by_type(scores)).ranked()]

    def shortlists(self, scores: Tensor, count: int) -> list[Shortlist]:
        """Each of the chart's first parts, its spines, attachments and fits, decides some picks of a word."""
        tokens, beam, parts = self.batch.tokens, self.spinal.beam, self.parts
        attachments, label = parts["attachment"], parts["fit"]["label"]
        token = torch.cat([beam.spine_token, attachments["mod"], parts["fit"]["mod"]])
        decided = token.new_zeros((len(token), COLUMNS))
        of_spines, of_attachments, of_fits = decided.split(self.spinal.sizes[:3])
        of_spines[:, SPINE], of_fits[:, LABEL] = parts["spine"]["spine"], label
        of_attachments[:, HEAD] = tokens.position[attachments["head"]]
        of_attachments[:, LEVEL] = beam.attachment_level
        position, values = tokens.position[token].cpu().numpy(), decided.cpu().numpy()

        ranking, found = Ranking(self.spinal.forest, self.derivations(self.by_type(scores))._scores), []
        for sentence, words in enumerate(tokens.lengths.tolist()):
            totals, derivation, part = ranking.best(sentence, count)
            picks = np.zeros((len(totals), 1 + words, COLUMNS), np.int64)
            cpu.add_picks(derivation, part, position, values, picks)
            found.append(Shortlist(picks, totals))
        return found

    def samples(self, scores: Tensor, count: int) -> list[np.ndarray]:
        """For each sentence, `[sample, word, column]`, with the columns spine, head, level and kind."""
        tokens, beam, attachments = self.batch.tokens, self.spinal.beam, self.parts["attachment"]
        # A derivation has one spine and one attachment for each word, and those are the chart's first parts.
        slots = torch.cat([beam.spine_token, len(tokens) + attachments["mod"]])
        chart_scores = self.derivations(self.by_type(scores))._scores
        spine, attachment = sample(self.spinal.forest, chart_scores, slots, 2 * len(tokens), count).chunk(
            2, 1
        )
        attachment = (attachment - len(beam.spine_token)).clamp(min=0)
        columns = tokens.position[attachments["head"]], beam.attachment_level, beam.attachment_kind
        table = torch.stack([self.parts["spine"]["spine"][spine], *(c[attachment] for c in columns)], 2)
        return [own[:, 1:].numpy() for own in table.cpu().split((tokens.lengths + 1).tolist(), 1)]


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

    def shortlists(self, problem: Problem, scores: Tensor) -> list[Shortlist]:
        assert isinstance(problem, SpinalProblem)
        return problem.shortlists(scores, self.shortlist)

    def agreement(self, problem: Problem) -> dict[str, Tensor]:
        """With phrases, right spines and edges count too, and the nearest level breaks ties."""
        agreement = super().agreement(problem)
        if "spines" not in problem.batch.candidates:
            return agreement
        assert isinstance(problem, SpinalProblem)
        gold, spine, edge = problem.batch.gold, problem.parts["spine"], problem.parts["edge"]
        first, last = _phrase_edges(problem.batch.tokens, gold["head"].clamp(min=0))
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

    def violations(self, problem: Problem, constraints: Constraints) -> dict[str, Tensor]:
        assert isinstance(problem, SpinalProblem)
        parts, beam = problem.parts, problem.spinal.beam
        return {
            **super().violations(problem, constraints),
            "fit": constraints.fit(parts["fit"]),
            "attachment": constraints.attachment(
                parts["attachment"], beam.attachment_level, beam.attachment_kind
            ),
            "edge": constraints.edge(parts["edge"]),
        }

    def with_confidence(
        self, problem: Problem, scores: Tensor, found: list[list[Analysis]]
    ) -> list[list[Analysis]]:
        found = super().with_confidence(problem, scores, found)
        if not self.setup.formalism.has_phrases or not any(found):
            return found
        assert isinstance(problem, SpinalProblem)
        drawn = problem.samples(scores, _SAMPLES)
        for analyses, samples in zip(found, drawn, strict=True):
            if analyses:
                chances = self._phrase_probabilities(analyses[0], samples)
                analyses[:] = (analysis._replace(phrase_probabilities=chances) for analysis in analyses)
        return found

    def _phrase_probabilities(self, best: Analysis, samples: np.ndarray) -> dict[Bracket, float]:
        """No one part of the chart stands for a bracket, so brackets are counted in sampled derivations."""
        counts: Counter[Bracket] = Counter()
        for drawn, times in zip(*np.unique(samples, axis=0, return_counts=True), strict=True):
            spines, heads, levels, kinds = drawn.T.tolist()
            derivation = replace(
                best.derivation,
                spines=tuple(self.inventory.spines[spine] for spine in spines),
                heads=heads,
                levels=levels,
                kinds=tuple(map(Kind, kinds)),
            )
            counts.update(dict.fromkeys(phrase_spans(derivation.to_tree()), int(times)))
        return {bracket: count / len(samples) for bracket, count in counts.items()}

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
