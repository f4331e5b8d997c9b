"""The full model of Carreras, Collins and Koo (2008), on the pruned spinal chart.

With one spine a word and relations for labels, it is also the second-order dependency parser.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.charts.spinal import Spinal, SpinalChart
from tagstruct.charts.spinal.beam import LEFT, Beam
from tagstruct.features import Tokens
from tagstruct.features.parts import TOKEN, Table
from tagstruct.features.spans import spans
from tagstruct.models.batch import Batch, Candidates
from tagstruct.models.classifiers import surviving_spines
from tagstruct.models.first_order import FinalStage, LabelledArcs
from tagstruct.models.stage import Problem, Pruning

_ARC = {"head": TOKEN, "mod": TOKEN, "label": "label"}
_MOST_WORK = 10_000_000


@dataclass(frozen=True, kw_only=True)
class SpinalProblem(Problem):
    spinal: SpinalChart
    derivations: Callable[[Table], Spinal]

    def ranked(self, scores: Tensor) -> list[Iterator[tuple[float, list[int]]]]:
        """Each sentence's derivations from the best down: the score, and the parts that `read` needs."""
        arcs, labels, spines, attachments = self.sizes[:4]
        fit_arc, first_fit = self.spinal.beam.fit_arc.tolist(), spines + attachments

        def named(derivation: tuple[float, list[int]]) -> tuple[float, list[int]]:
            score, parts = derivation
            fits = [part - first_fit for part in parts if 0 <= part - first_fit < len(fit_arc)]
            return score, [arcs + labels + part for part in parts] + [arcs + fit_arc[fit] for fit in fits]

        return [map(named, own) for own in self.derivations(self.by_type(scores)).ranked()]


class SecondOrderParser(FinalStage):
    """Scores spines, adjunctions, adjacent siblings, outermost grandchildren and the edges of phrases.

    A missing sibling or child is the sentence's root, with the label that stands for no arc on that side.
    The root is also what lies beyond either end of the sentence.
    """

    roles = {  # noqa: RUF012
        **LabelledArcs.roles,
        "spine": {"token": TOKEN, "spine": "spine"},
        "attachment": {**_ARC, "spine": "spine"},
        "fit": {**_ARC, "spine": "spine"},
        "sibling": {**_ARC, "sibling": TOKEN, "previous": "label", "span": "span"},
        "grandchild": {**_ARC, "child": TOKEN, "below": "label"},
        "edge": {**_ARC, "edge": TOKEN, "beyond": TOKEN, "span": "span"},
    }

    def survivors(self, batch: Batch, pruning: Pruning) -> SpinalProblem:
        tokens, spines = batch.tokens, surviving_spines(batch, pruning, training=False)
        labels, cap = batch.candidates["labels"].within(pruning.labels, len(tokens)), pruning.labels.cap
        while True:  # Flat marginals in a long sentence would make a huge chart, so its cap is lowered.
            kept = LabelledArcs(tokens, labels)
            beam = self._beam(batch, kept, spines, pruning)
            heavy = beam.work() > _MOST_WORK
            if cap == 1 or not heavy.any():
                break
            cap = 2 * cap // 3
            labels = labels.take(
                ragged.where(~heavy[tokens.sentence[labels.token]] | (labels.ranks(len(tokens)) < cap))
            )
        spinal = SpinalChart(beam, self.setting.single_root, self.backend)
        parts = {**kept.parts, **_parts(tokens, spinal, kept.labels.value, spines)}

        def derivations(scores: Table) -> Spinal:
            label = scores["label"] + scores["arc"].index_select(0, kept.arc)
            fit = scores["fit"] + label.index_select(0, beam.fit_arc)
            higher = (scores[name] for name in ("sibling", "grandchild", "edge"))
            return Spinal(spinal, scores["spine"], scores["attachment"], fit, *higher)

        def chart(scores: Table, maximum: bool) -> Tensor:
            return derivations(scores).max if maximum else derivations(scores).log_partition

        problem = SpinalProblem(
            self, tokens, parts, chart, kept.labels, spinal=spinal, derivations=derivations
        )
        return replace(problem, prior=problem.vector(label=kept.labels.score, spine=spines.score))

    def read(self, problem: Problem, used: Tensor) -> dict[str, Tensor]:
        assert isinstance(problem, SpinalProblem)
        columns, beam = super().read(problem, used), problem.spinal.beam
        spines, attachments = (ragged.where(problem.by_type(used)[name]) for name in ("spine", "attachment"))
        columns["spine"][beam.spine_token[spines]] = problem.parts["spine"]["spine"][spines]
        columns["level"][beam.arc_mod[beam.attachment_arc[attachments]]] = beam.attachment_level[attachments]
        return columns

    def agreement(self, problem: Problem, gold: Table) -> dict[str, Tensor]:
        agreement = super().agreement(problem, gold)
        if len(self.inventory.spines) == 2:  # A dependency model has no phrases.
            return agreement
        assert isinstance(problem, SpinalProblem)
        spine, edge, beam = problem.parts["spine"], problem.parts["edge"], problem.spinal.beam
        left, right = _edges(problem.tokens, gold["head"])
        true_edge = torch.where(problem.spinal.edges.side == LEFT, left[edge["mod"]], right[edge["mod"]])
        true_level = gold["level"][problem.parts["attachment"]["mod"]]
        return {
            **agreement,
            "spine": 2.0 * (spine["spine"] == gold["spine"][spine["token"]]),
            "edge": edge["edge"] == true_edge,
            "attachment": (beam.attachment_level - true_level - 0.1).abs() / -100,
        }

    def _beam(self, batch: Batch, kept: LabelledArcs, spines: Candidates, pruning: Pruning) -> Beam:
        """Pair each labelled arc with the surviving spines that its label allows at either end.

        A less likely arc takes fewer spines: the two shortfalls together must stay within `alpha`.
        """
        inventory, arcs, tokens = self.inventory, kept.parts["label"], len(batch.tokens)
        starts = ragged.group_starts(spines.token, tokens)
        shortfall = kept.labels.shortfall(tokens)

        def pairs(end: str, table: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            arc, spine = ragged.members(arcs[end], starts)
            cell = arcs["label"].index_select(0, arc) * len(inventory.spines) + spines.value.index_select(
                0, spine
            )
            pair, level = table.flatten(0, 1).index_select(0, cell).nonzero().T
            arc, spine = arc.index_select(0, pair), spine.index_select(0, pair)
            score = spines.score.index_select(0, spine)
            score += (shortfall - ragged.maxima(score, arc, len(shortfall))).index_select(0, arc)
            keep = ragged.where(score >= math.log(pruning.labels.alpha))
            return arc.index_select(0, keep), spine.index_select(0, keep), level.index_select(0, keep)

        attachments = pairs("head", inventory.levels)
        kinds = inventory.kinds[arcs["label"][attachments[0]]]
        fits = pairs("mod", inventory.fits[..., None])[:2]
        return Beam(batch.tokens.lengths, spines.token, arcs["head"], arcs["mod"], *attachments, kinds, *fits)


def _edges(tokens: Tokens, heads: Tensor) -> tuple[Tensor, Tensor]:
    """The first and last token of each token's phrase."""
    left = right = every = torch.arange(len(tokens), device=heads.device)
    above = every - tokens.position + heads
    for _ in range(int(tokens.lengths.max()).bit_length()):  # Each round doubles the depth reached.
        left, right = (
            left.scatter_reduce(0, above, left, "amin"),
            right.scatter_reduce(0, above, right, "amax"),
        )
        above = above[above]
    return left, right


def _parts(tokens: Tokens, chart: SpinalChart, label: Tensor, spines: Candidates) -> dict[str, Table]:
    beam = chart.beam

    def arcs(rows: Tensor) -> dict[str, Tensor]:
        columns = beam.arc_head, beam.arc_mod, label
        return {role: column.index_select(0, rows) for role, column in zip(_ARC, columns, strict=True)}

    # After the arcs come two rows for each token: none to its left, and none to its right.
    every = torch.arange(len(tokens), device=label.device)
    root = every - tokens.position
    mods, labels = torch.cat([beam.arc_mod, root, root]), torch.cat([label, every * 0, every * 0 + 1])

    def other(part: Table, rows: Tensor, side: Tensor) -> tuple[Tensor, Tensor]:
        rows = torch.where(rows < 0, (part["mod"] + len(label)).add_(side, alpha=len(tokens)), rows)
        return mods.index_select(0, rows), labels.index_select(0, rows)

    sibling, grandchild, edge = arcs(chart.siblings.arc), arcs(chart.grandchildren.arc), arcs(chart.edges.arc)
    rightward = sibling["mod"] > sibling["head"]
    sibling["sibling"], sibling["previous"] = other(sibling, chart.siblings.previous, rightward)
    inner = torch.where(chart.siblings.previous < 0, sibling["head"], sibling["sibling"])
    sibling["span"] = spans(tokens, inner, sibling["mod"])
    grandchild["child"], grandchild["below"] = other(grandchild, *chart.grandchildren[1:])
    _, token, side = chart.edges
    neighbours = torch.stack([every - 1, torch.where(tokens.position < tokens.length, every + 1, root)], 1)
    edge["edge"], edge["beyond"] = token, neighbours.flatten().index_select(0, side.add(token, alpha=2))
    edge["span"] = spans(tokens, edge["mod"], token, side)
    return {
        "spine": {"token": spines.token, "spine": spines.value},
        "attachment": {
            **arcs(beam.attachment_arc),
            "spine": spines.value.index_select(0, beam.attachment_spine),
        },
        "fit": {**arcs(beam.fit_arc), "spine": spines.value.index_select(0, beam.fit_spine)},
        "sibling": sibling,
        "grandchild": grandchild,
        "edge": edge,
    }
