"""From the pruner's candidates to the spinal chart, and from that chart's rows to parts for a scorer."""

import math

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.charts.spinal import SpinalChart
from tagstruct.charts.spinal.beam import LEFT, NONE, Beam
from tagstruct.components.parsers.chart_parser import LabelledArcs
from tagstruct.features import Tokens
from tagstruct.features.parts import TOKEN, Table
from tagstruct.features.spans import spans
from tagstruct.pipeline.candidates import Candidates, Threshold
from tagstruct.pipeline.inventory import NO_ARC_LEFT, NO_ARC_RIGHT, Inventory
from tagstruct.runtime.jit import kernel

_LABELLED_ARC = {"head": TOKEN, "mod": TOKEN, "label": "label"}
ROLES = {
    **LabelledArcs.roles,
    "spine": {"token": TOKEN, "spine": "spine"},
    "attachment": {**_LABELLED_ARC, "spine": "spine"},
    "fit": {**_LABELLED_ARC, "spine": "spine"},
    "sibling": {**_LABELLED_ARC, "sibling": TOKEN, "previous": "label", "span": "span"},
    "grandchild": {**_LABELLED_ARC, "child": TOKEN, "below": "label"},
    "edge": {**_LABELLED_ARC, "edge": TOKEN, "beyond": TOKEN, "span": "span"},
}

_MOST_WORK = 10_000_000  # For one sentence, by the measure of `Beam.work`.


def affordable_beam(
    inventory: Inventory,
    tokens: Tokens,
    labels: Candidates,
    spines: Candidates,
    threshold: Threshold,
    backend: str,
) -> tuple[LabelledArcs, Beam]:
    """Flat marginals in a long sentence would make a huge chart, so its cap is lowered until they do not.

    The `labels` are within `threshold` already.
    """
    cap = threshold.cap
    while True:
        arcs = LabelledArcs(tokens, labels)
        beam = _beam(inventory, tokens, arcs, spines, threshold.alpha, backend)
        heavy = beam.work() > _MOST_WORK
        if cap == 1 or not heavy.any():
            return arcs, beam
        cap = 2 * cap // 3
        in_a_heavy_sentence = heavy[tokens.sentence[labels.token]]
        labels = labels.where(~in_a_heavy_sentence | (labels.ranks(len(tokens)) < cap))


def _beam(
    inventory: Inventory, tokens: Tokens, arcs: LabelledArcs, spines: Candidates, alpha: float, backend: str
) -> Beam:
    """Pair each labelled arc with the surviving spines that its label allows at either end."""
    head, mod, label = (arcs.parts["label"][role] for role in ("head", "mod", "label"))
    spines_of_token = ragged.group_starts(spines.token, len(tokens))
    arc_shortfall = arcs.labels.shortfall(len(tokens))

    def pairs(end: Tensor, allowed: Tensor) -> tuple[Tensor, ...]:
        """All (arc, spine of its `end`, level) for which `allowed[label, spine, level]` holds."""
        if backend == "numba":
            tensors = end, label, arc_shortfall, spines_of_token, spines.value, spines.score, allowed
            arrays = (tensor.contiguous().numpy() for tensor in tensors)
            return torch.from_numpy(_arcs_with_spines(*arrays, np.float32(math.log(alpha)))).unbind()
        arc, spine = ragged.members(end, spines_of_token)
        cell = label.index_select(0, arc) * len(inventory.spines) + spines.value.index_select(0, spine)
        pair, level = allowed.flatten(0, 1).index_select(0, cell).nonzero().T
        arc, spine = arc.index_select(0, pair), spine.index_select(0, pair)

        # A less likely arc takes fewer spines: the two shortfalls together must stay within alpha.
        score = spines.score.index_select(0, spine)
        best_for_arc = ragged.maxima(score, arc, len(label))
        shortfall = score + (arc_shortfall - best_for_arc).index_select(0, arc)
        kept = ragged.where(shortfall >= math.log(alpha))
        return arc.index_select(0, kept), spine.index_select(0, kept), level.index_select(0, kept)

    attachment_arc, attachment_spine, attachment_level = pairs(head, inventory.levels)
    fit_arc, fit_spine, _ = pairs(mod, inventory.fits[..., None])
    return Beam(
        lengths=tokens.lengths,
        spine_token=spines.token,
        arc_head=head,
        arc_mod=mod,
        attachment_arc=attachment_arc,
        attachment_spine=attachment_spine,
        attachment_level=attachment_level,
        attachment_kind=inventory.kinds[label[attachment_arc]],
        fit_arc=fit_arc,
        fit_spine=fit_spine,
    )


class PartTables:
    """The chart names a part by rows of its beam. A scorer needs the tokens and symbols in those rows.

    A missing sibling or child is the sentence's root, with the label that stands for no arc on that side.
    The root is also what lies beyond either end of the sentence.
    """

    def __init__(self, tokens: Tokens, chart: SpinalChart, arcs: LabelledArcs, spines: Candidates) -> None:
        self.tokens, self.chart, self.arcs, self.spines = tokens, chart, arcs, spines

    def all(self) -> dict[str, Table]:
        beam = self.chart.beam
        return {
            **self.arcs.parts,
            "spine": {"token": self.spines.token, "spine": self.spines.value},
            "attachment": self._arcs_with_spines(beam.attachment_arc, beam.attachment_spine),
            "fit": self._arcs_with_spines(beam.fit_arc, beam.fit_spine),
            "sibling": self._siblings(),
            "grandchild": self._grandchildren(),
            "edge": self._edges(),
        }

    def _arcs(self, rows: Tensor) -> dict[str, Tensor]:
        return {role: self.arcs.parts["label"][role].index_select(0, rows) for role in _LABELLED_ARC}

    def _arcs_with_spines(self, arc_rows: Tensor, spine_rows: Tensor) -> Table:
        return {**self._arcs(arc_rows), "spine": self.spines.value.index_select(0, spine_rows)}

    def _siblings(self) -> Table:
        part, previous = self._arcs(self.chart.siblings.arc), self.chart.siblings.previous
        head, mod = part["head"], part["mod"]
        part["sibling"], part["previous"] = self._other_arc(previous, mod, leftward=mod < head)
        inner = torch.where(previous == NONE, head, part["sibling"])
        return {**part, "span": spans(self.tokens, inner, mod)}

    def _grandchildren(self) -> Table:
        arc, child, side = self.chart.grandchildren
        part = self._arcs(arc)
        part["child"], part["below"] = self._other_arc(child, part["mod"], leftward=side == LEFT)
        return part

    def _edges(self) -> Table:
        arc, edge, side = self.chart.edges
        part, tokens = self._arcs(arc), self.tokens
        following = torch.where(tokens.position < tokens.length, tokens.number + 1, tokens.root)
        beyond = torch.where(side == LEFT, edge - 1, following.index_select(0, edge))
        return {**part, "edge": edge, "beyond": beyond, "span": spans(tokens, part["mod"], edge, side)}

    def _other_arc(self, rows: Tensor, mod: Tensor, leftward: Tensor) -> tuple[Tensor, Tensor]:
        """The modifier and the label of the arcs in `rows`, which are `NONE` where there is no such arc."""
        missing, rows = rows == NONE, rows.clamp(min=0)
        arcs = self.arcs.parts["label"]
        token = torch.where(missing, self.tokens.root[mod], arcs["mod"].index_select(0, rows))
        no_arc = torch.where(leftward, NO_ARC_LEFT, NO_ARC_RIGHT)
        return token, torch.where(missing, no_arc, arcs["label"].index_select(0, rows))


@kernel
def _arcs_with_spines(
    end: np.ndarray,
    label: np.ndarray,
    arc_shortfall: np.ndarray,
    first_spine: np.ndarray,
    spine_value: np.ndarray,
    spine_score: np.ndarray,
    allowed: np.ndarray,
    least: np.float32,
) -> np.ndarray:
    """Three rows: each (arc, spine of its `end`, level) that is `allowed`, and within `least` of the best."""
    room = 0
    for arc in range(len(end)):
        room += (first_spine[end[arc] + 1] - first_spine[end[arc]]) * allowed.shape[2]
    found, count = np.empty((3, room), np.int64), 0
    for arc in range(len(end)):
        first, best = count, np.float32(-np.inf)
        for spine in range(first_spine[end[arc]], first_spine[end[arc] + 1]):
            for level in range(allowed.shape[2]):
                if allowed[label[arc], spine_value[spine], level]:
                    found[0, count], found[1, count], found[2, count] = arc, spine, level
                    best = max(best, spine_score[spine])
                    count += 1
        listed, count = count, first
        for row in range(first, listed):
            found[1, count], found[2, count] = found[1, row], found[2, row]
            count += spine_score[found[1, row]] + (arc_shortfall[arc] - best) >= least
    return found[:, :count]
