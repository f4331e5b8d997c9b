"""The spinal chart's rules, each written as a join over the whole batch.

Items get consecutive numbers, and every application that the beam allows is listed, whether or not its
items can be derived. Sorting by width then puts the rules in an order in which they can be evaluated.
"""

import torch
from torch import Tensor

from tagstruct.charts.forest import Forest
from tagstruct.charts.ragged import expand, group_starts, members, starts_of, where
from tagstruct.charts.spinal.beam import (
    JOIN,
    LEFT,
    NONE,
    RIGHT,
    SISTER,
    Beam,
    Edges,
    Grandchildren,
    Siblings,
)


class _Rules:
    """Numbers the nodes and collects the rules."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.nodes = device, 1
        self.rules: list[Tensor] = []

    def new(self, count: int) -> Tensor:
        self.nodes += count
        return torch.arange(self.nodes - count, self.nodes, device=self.device)

    def new_rows(self, sizes: Tensor) -> Tensor:
        """The first node of each row of new nodes."""
        starts = self.nodes + starts_of(sizes)
        self.nodes = int(starts[-1])
        return starts[:-1]

    def new_parts(self, *columns: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
        """A leaf for each distinct row of `columns`: those rows, their leaves, and the leaf of each row."""
        key = torch.zeros_like(columns[0])
        for column in columns:
            values, rank = column.unique(return_inverse=True)
            key = key * len(values) + rank
        keys, part = key.unique(return_inverse=True)
        leaves = self.new(len(keys))
        return [torch.empty_like(keys).scatter_(0, part, column) for column in columns], leaves, leaves[part]

    def add(self, step: Tensor, target: Tensor, *sources: Tensor) -> None:
        padding = [torch.zeros_like(target)] * (3 - len(sources))
        self.rules.append(torch.stack([step, target, *sources, *padding], 1))

    def forest(self, leaves: list[Tensor], goals: Tensor) -> Forest:
        rules = torch.cat(self.rules)
        rules = rules[(rules[:, 0] * self.nodes + rules[:, 1]).argsort(stable=True)]
        bounds = starts_of(rules[:, 0].unique_consecutive(return_counts=True)[1])
        return Forest(rules[:, 1:].int(), bounds.cpu(), torch.cat(leaves), goals, self.nodes, "tensor")


def build(beam: Beam, single_root: bool) -> tuple[Forest, Siblings, Grandchildren, Edges]:
    """The forest of a beam, and its higher-order parts. The module above gives the recurrences."""
    chart = _Rules(beam.lengths.device)
    sentence, position = expand(beam.lengths + 1)
    length = beam.lengths[sentence]

    # By attachment: its arc, head h, modifier m, direction d, and the words from m to the sentence's end.
    arc, level, kind = beam.attachment_arc, beam.attachment_level, beam.attachment_kind
    h, m = beam.arc_head[arc], beam.arc_mod[arc]
    d, width = (m - h).sign(), (m - h).abs()
    room = torch.where(d > 0, length[m] - position[m] + 1, position[m])
    group, by_group = (2 * beam.attachment_spine + (d > 0)).sort(stable=True)
    groups = group_starts(group, 2 * len(beam.spine_token))

    def attachments(spine: Tensor, side: Tensor) -> tuple[Tensor, Tensor]:
        owner, row = members(2 * spine + side, groups)
        return owner, by_group[row]

    def none(like: Tensor) -> Tensor:
        return torch.full_like(like, NONE)

    spine, attachment, fit = (chart.new(len(rows)) for rows in (beam.spine_token, arc, beam.fit_arc))
    complete = chart.new_rows(room)  # complete[a, e] is node complete[a] + |e - m|.
    before = chart.new_rows(width)  # before[a, r] is node before[a] + |r - h|.

    # before[a, r] <- complete[a', r] + sibling(a', a) + attachment(a), and before[a, h] needs no a'.
    a, previous = attachments(beam.attachment_spine, (d > 0).long())
    in_copy = (level[previous] == level[a]) & (kind[previous] != SISTER)
    follows = (width[previous] < width[a]) & (level[previous] <= level[a])
    follows &= torch.where(in_copy, kind[a] != SISTER, kind[a] != JOIN)
    if single_root:
        follows &= position[h[a]] > 0
    a, previous = a[follows], previous[follows]
    pair, reach = expand(width[a] - width[previous])
    a, previous, first = a[pair], previous[pair], where(kind != JOIN)
    source = torch.cat([torch.zeros_like(first), complete[previous] + reach])
    reach = torch.cat([torch.zeros_like(first), width[previous] + reach])
    a, previous = torch.cat([first, a]), torch.cat([none(first), arc[previous]])
    siblings, sibling_leaves, sibling = chart.new_parts(arc[a], previous)
    chart.add(3 * reach + 3, before[a] + reach, source, sibling, attachment[a])

    # half[f, side, e] <- complete[c, e] + grandchild(f, c) + edge(f, e), and half[f, side, m] needs no c.
    # Halves are numbered 2f + side. One that faces the head stops short of it.
    halves = torch.arange(2 * len(fit), device=fit.device)
    side, half_arc = halves % 2, beam.fit_arc[halves // 2]
    head, mod = beam.arc_head[half_arc], beam.arc_mod[half_arc]
    space = torch.where(side == RIGHT, length[mod] - position[mod] + 1, position[mod])
    space = torch.where((side == RIGHT) == (head > mod), (head - mod).abs(), space)
    half = chart.new_rows(space)  # half[f, side, e] is node half[2f + side] + |e - m|.
    g, c = attachments(beam.fit_spine[halves // 2], side)
    pair, reach = expand((space[g] - width[c]).clamp(min=0))
    g, c = g[pair], c[pair]
    source = torch.cat([torch.zeros_like(halves), complete[c] + reach])
    reach = torch.cat([torch.zeros_like(halves), width[c] + reach])
    g, c = torch.cat([halves, g]), torch.cat([none(halves), arc[c]])
    grandchildren, grandchild_leaves, grandchild = chart.new_parts(half_arc[g], c, side[g])
    edges, edge_leaves, edge = chart.new_parts(half_arc[g], mod[g] + (2 * side[g] - 1) * reach, side[g])
    chart.add(3 * reach + 3, half[g] + reach, source, grandchild, edge)

    # incomplete[a, f] <- before[a, r] + half[f, inner side, r + d] + fit(f)
    a, f = members(arc, group_starts(beam.fit_arc, len(beam.arc_head)))
    incomplete = chart.new(len(a))
    inner, outer = (half[2 * f + torch.where(d[a] > 0, *sides)] for sides in ((LEFT, RIGHT), (RIGHT, LEFT)))
    i, reach = expand(width[a])
    w = width[a[i]]
    chart.add(3 * w + 1, incomplete[i], before[a[i]] + reach, inner[i] + w - 1 - reach, fit[f[i]])

    # complete[a, e] <- incomplete[a, f] + half[f, outer side, e] + spine(f)
    i, reach = expand(room[a])
    step = 3 * (width[a[i]] + reach) + 2
    chart.add(step, complete[a[i]] + reach, incomplete[i], outer[i] + reach, spine[beam.fit_spine[f[i]]])

    # goal <- complete[a, n], for a on the root
    goals, a = chart.new(len(beam.lengths)), where(position[h] == 0)
    chart.add(3 * length[h[a]] + 3, goals[sentence[h[a]]], complete[a] + room[a] - 1)

    forest = chart.forest([spine, attachment, fit, sibling_leaves, grandchild_leaves, edge_leaves], goals)
    return forest, Siblings(*siblings), Grandchildren(*grandchildren), Edges(*edges)
