"""The full model of Carreras, Collins and Koo (2008), on the pruned spinal chart.

With one spine a word and relations for labels, it is also the second-order dependency parser.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts import backends
from tagstruct.charts.forest.ranking import Ranking
from tagstruct.charts.forest.sampling import sample
from tagstruct.charts.spinal import Spinal, SpinalChart
from tagstruct.charts.spinal.beam import LEFT
from tagstruct.components.parsers.chart_parser import ChartParser
from tagstruct.components.parsers.k_best import COLUMNS, HEAD, LABEL, LEVEL, SPINE, KBest
from tagstruct.components.parsers.numbered_trees import NumberedTrees
from tagstruct.components.parsers.spinal.parts import ROLES, PartTables, affordable_beam
from tagstruct.components.parsers.spinal.spines import surviving_spines
from tagstruct.features import Tokens
from tagstruct.features.parts import Table
from tagstruct.grammar.derivation import Kind
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.batch import PROJECTIVE, Batch
from tagstruct.pipeline.candidates import Pruning
from tagstruct.pipeline.given.constraints import Constraints
from tagstruct.pipeline.problem import Problem
from tagstruct.runtime.jit import kernel
from tagstruct.treebank.sentence import Bracket
from tagstruct.treebank.trees import phrase_spans

_SAMPLES = 200


@dataclass(frozen=True, kw_only=True)
class SpinalProblem(Problem):
    """Also has the pruned chart, and the way from the scores by type to the distribution over derivations."""

    spinal: SpinalChart
    derivations: Callable[[Table], Spinal]

    def k_best(self, scores: Tensor, counts: Sequence[int]) -> list[KBest]:
        """Up to so many derivations of each sentence.

        The chart lists a derivation by its parts. Of those, a spine tells a word's spine, an attachment its
        head and level, and a fit its label. So a tree is the sum of a row of `decided` for each of its parts.
        """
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
            totals, derivation, part = ranking.best(sentence, counts[sentence])
            table = np.zeros((len(totals), 1 + words, COLUMNS), np.int16)
            _add_parts(derivation, part, position, values, table)
            found.append(KBest(table, totals))
        return found

    def samples(self, scores: Tensor, count: int) -> list[np.ndarray]:
        """For each sentence, `[sample, word, column]`, with the columns spine, head, level and kind."""
        tokens, beam, attachments = self.batch.tokens, self.spinal.beam, self.parts["attachment"]
        # A derivation has one spine and one attachment for each word, and those are the chart's first parts.
        slots = torch.cat([beam.spine_token, len(tokens) + attachments["mod"]])
        chart_scores = self.derivations(self.by_type(scores))._scores
        drawn = sample(self.spinal.forest, chart_scores, slots, 2 * len(tokens), count)
        spine, attachment = drawn.chunk(2, 1)
        attachment = (attachment - len(beam.spine_token)).clamp(min=0)
        columns = tokens.position[attachments["head"]], beam.attachment_level, beam.attachment_kind
        table = torch.stack([self.parts["spine"]["spine"][spine], *(c[attachment] for c in columns)], 2)
        return [of_sentence[:, 1:].numpy() for of_sentence in tokens.split(table, 1)]


class SecondOrderParser(ChartParser):
    """Scores spines, adjunctions, adjacent siblings, outermost grandchildren and the edges of phrases."""

    roles = ROLES
    gives = ChartParser.gives | {PROJECTIVE}

    def survivors(self, batch: Batch, pruning: Pruning) -> SpinalProblem:
        tokens, spines = batch.tokens, surviving_spines(batch, pruning, training=False)
        labels = batch.within("labels", pruning.of("labels"))
        arcs, beam = affordable_beam(
            self.inventory, tokens, labels, spines, pruning.of("labels"), self.backend
        )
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

    def numbered(self, problem: Problem, used: Tensor) -> NumberedTrees:
        assert isinstance(problem, SpinalProblem)
        table, beam, by_type = super().numbered(problem, used), problem.spinal.beam, problem.by_type(used)
        spines = problem.parts["spine"]["spine"] * by_type["spine"].long()
        table.spine.scatter_reduce_(0, beam.spine_token, spines, "amax")
        levels = beam.attachment_level * by_type["attachment"].long()
        table.level.index_add_(0, problem.parts["attachment"]["mod"], levels)
        return table

    def k_best(self, problem: Problem, scores: Tensor, counts: Sequence[int]) -> list[KBest]:
        assert isinstance(problem, SpinalProblem)
        return problem.k_best(scores, counts)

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


def _phrase_edges(tokens: Tokens, heads: Tensor) -> tuple[Tensor, Tensor]:
    """The first and last token of each token's phrase."""
    first = last = tokens.number
    ancestor = tokens.root + heads
    # Each token hands its edges up to its head, then to the ancestor 2 steps up, then 4, and so on.
    for _ in range(int(tokens.lengths.max()).bit_length()):
        first = first.scatter_reduce(0, ancestor, first, "amin")
        last = last.scatter_reduce(0, ancestor, last, "amax")
        ancestor = ancestor[ancestor]
    return first, last


@kernel
def _add_parts(
    derivation: np.ndarray, part: np.ndarray, position: np.ndarray, values: np.ndarray, trees: np.ndarray
) -> None:
    """Add what each part says of its word to the tree of the derivation that uses it."""
    for i in range(len(part)):
        if part[i] < len(values):
            for column in range(values.shape[1]):
                trees[derivation[i], position[part[i]], column] += values[part[i], column]
