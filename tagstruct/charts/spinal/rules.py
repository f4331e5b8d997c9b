"""Where the tensor code collects its rules, and how they become a forest.

A higher-order part gets its leaf only at the end, when it is known which rules are in a whole derivation.
Until then it stands in a rule as a negative number that spells out its type and its columns.
"""

from itertools import pairwise

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.charts.forest import Forest
from tagstruct.charts.forest.tensor import useful
from tagstruct.charts.spinal.beam import NONE, Beam, Edges, Grandchildren, Siblings

SIBLING, GRANDCHILD, EDGE, _TYPES = range(4)
_SIDES = 2


class Rules:
    """Numbers the nodes and collects the rules. Each rule has a *step*, later than those of its sources."""

    def __init__(self, beam: Beam, steps: int) -> None:
        self.device, self.steps = beam.lengths.device, steps
        self.rules: list[Tensor] = []
        self.nodes = beam.lengths.new_ones(())  # A tensor, since reading a count would wait for a GPU.
        self.spine, self.attachment, self.fit = (
            self.new(len(rows)) for rows in (beam.spine_token, beam.attachment_arc, beam.fit_arc)
        )
        self.underivable = self.new(1)
        self._arcs = max(len(beam.arc_head), 1)
        self._others = max(len(beam.arc_head), beam.tokens) - NONE

    def new(self, count: int) -> Tensor:
        first, self.nodes = self.nodes, self.nodes + count
        return first + torch.arange(count, device=self.device)

    def new_rows(self, sizes: Tensor) -> Tensor:
        """The first node of each row of new nodes."""
        starts = self.nodes + ragged.starts_of(sizes)
        self.nodes = starts[-1]
        return starts[:-1]

    def part(self, kind: int, arc: Tensor, other: Tensor, side: Tensor | int = 0) -> Tensor:
        """What stands for a higher-order part. `other` is its second arc, or its token."""
        return -1 - (((kind * self._arcs + arc) * self._others + other - NONE) * _SIDES + side)

    def add(self, step: Tensor, target: Tensor, *sources: Tensor) -> None:
        padding = [torch.zeros_like(target)] * (3 - len(sources))
        self.rules.append(torch.stack([step, target, *sources, *padding], 1))

    def forest(self, goals: Tensor) -> tuple[Forest, Siblings, Grandchildren, Edges]:
        """The forest of the rules that lead to `goals`, and the higher-order parts that they use."""
        listed = torch.cat(self.rules)
        listed = listed[(listed[:, 0] * self.nodes + listed[:, 1]).argsort(stable=True)]
        rules, bounds = listed[:, 1:], ragged.group_starts(listed[:, 0], self.steps)
        read = torch.cat([bounds, self.nodes[None]]).cpu()
        nodes = int(read[-1])

        first_order = torch.cat([self.spine, self.attachment, self.fit])
        is_leaf = torch.arange(nodes, device=self.device) <= len(first_order)
        kept = useful(rules.clamp(min=0), read[:-1], is_leaf, goals)
        bounds = ragged.starts_of(kept)[bounds].cpu()
        rules = rules[ragged.where(kept, rows=int(bounds[-1]))]

        # Code 0 stands for all that already has a node, as every target does.
        codes, place = (-rules).clamp(min=0).unique(return_inverse=True)
        rules, codes = rules.where(rules >= 0, nodes - 1 + place), codes[1:] - 1
        leaves = torch.cat([first_order, nodes + torch.arange(len(codes), device=self.device)])
        return Forest(rules, bounds, leaves, goals, nodes + len(codes), "tensor"), *self._parts(codes)

    def _parts(self, codes: Tensor) -> tuple[Siblings, Grandchildren, Edges]:
        """The inverse of `part`, for codes in rising order."""
        side, rest = codes % _SIDES, codes // _SIDES
        other, rest = rest % self._others + NONE, rest // self._others
        arc, kind = rest % self._arcs, rest // self._arcs
        siblings, grandchildren, edges = (
            (arc[start:stop], other[start:stop], side[start:stop])
            for start, stop in pairwise(ragged.group_starts(kind, _TYPES).tolist())
        )
        return Siblings(*siblings[:2]), Grandchildren(*grandchildren), Edges(*edges)
