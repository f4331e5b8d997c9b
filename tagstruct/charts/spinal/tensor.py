"""The spinal chart's rules, each written as a join over the whole batch.

Items get consecutive numbers, and every application that the beam allows is listed, whether or not its
items can be derived. A rule's step follows its width, which puts the rules in an order in which they can be
evaluated. `rules.py` then drops those that are in no whole derivation.
"""

import torch
from torch import Tensor

from tagstruct.charts.forest import Forest
from tagstruct.charts.ragged import expand, group_starts, members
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
from tagstruct.charts.spinal.rules import EDGE, GRANDCHILD, SIBLING, Rules


def build(beam: Beam, single_root: bool) -> tuple[Forest, Siblings, Grandchildren, Edges]:
    """The forest of a beam, and its higher-order parts. The module above gives the recurrences."""
    # Each width has three steps: incomplete items, complete ones, and then befores and halves.
    chart = Rules(beam, steps=3 * beam.longest + 1)
    spine, attachment, fit = chart.spine, chart.attachment, chart.fit
    sentence, position = beam.places()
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

    complete = chart.new_rows(room)  # complete[a, e] is node complete[a] + |e - m|.
    before = chart.new_rows(width)  # before[a, r] is node before[a] + |r - h|.

    # before[a, r] <- complete[a', r] + sibling(a', a) + attachment(a), and before[a, h] needs no a'.
    a, previous = attachments(beam.attachment_spine, (d > 0).long())
    in_copy = (level[previous] == level[a]) & (kind[previous] != SISTER)
    follows = (width[previous] < width[a]) & (level[previous] <= level[a])
    follows &= torch.where(in_copy, kind[a] != SISTER, kind[a] != JOIN)
    if single_root:
        follows &= position[h[a]] > 0
    pair, reach = expand((width[a] - width[previous]) * follows)
    a, previous, first = a[pair], previous[pair], torch.arange(len(arc), device=arc.device)
    source = torch.cat([chart.underivable.where(kind == JOIN, 0), complete[previous] + reach])
    reach = torch.cat([torch.zeros_like(first), width[previous] + reach])
    a, previous = torch.cat([first, a]), torch.cat([none(first), arc[previous]])
    chart.add(3 * reach, before[a] + reach, source, chart.part(SIBLING, arc[a], previous), attachment[a])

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
    grandchild = chart.part(GRANDCHILD, half_arc[g], c, side[g])
    edge = chart.part(EDGE, half_arc[g], mod[g] + (2 * side[g] - 1) * reach, side[g])
    chart.add(3 * reach, half[g] + reach, source, grandchild, edge)

    # incomplete[a, f] <- before[a, r] + half[f, inner side, r + d] + fit(f)
    a, f = members(arc, group_starts(beam.fit_arc, len(beam.arc_head)))
    incomplete = chart.new(len(a))
    inner, outer = (half[2 * f + torch.where(d[a] > 0, *sides)] for sides in ((LEFT, RIGHT), (RIGHT, LEFT)))
    incomplete_rules, complete_rules = torch.stack([width[a].sum(), room[a].sum()]).tolist()  # One wait.
    i, reach = expand(width[a], rows=incomplete_rules)
    w = width[a[i]]
    chart.add(3 * w - 2, incomplete[i], before[a[i]] + reach, inner[i] + w - 1 - reach, fit[f[i]])

    # complete[a, e] <- incomplete[a, f] + half[f, outer side, e] + spine(f)
    i, reach = expand(room[a], rows=complete_rules)
    step = 3 * (width[a[i]] + reach) - 1
    chart.add(step, complete[a[i]] + reach, incomplete[i], outer[i] + reach, spine[beam.fit_spine[f[i]]])

    # goal <- complete[a, n], for a on the root
    goals = chart.new(len(beam.lengths))
    source = torch.where(position[h] == 0, complete + room - 1, chart.underivable)
    chart.add(3 * length[h], goals[sentence[h]], source)
    return chart.forest(goals)
