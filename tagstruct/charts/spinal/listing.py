"""The rules of one sentence, listed from narrow spans to wide ones, for only the items that can be derived.

The package's docstring defines the items and their letters. Nothing is scored here: a rule
`target <- x + y + z` says that one way to build the node `target` is from the nodes x, y and z.

Take "Birds sing", with one spine a word, and the arcs root -> sing and sing -> Birds. Call the attachment
and fit of the first arc A and F, and those of the second a and f. With the root as token 0, its rules are:

    width 1, from sing (h = 2) leftward to Birds (m = e = 1)
      before[a, 2]        <- no sibling + attachment(a)
      half[f, right, 1]   <- no right grandchild + edge(f, 1)
      incomplete[a, f]    <- before[a, 2] + half[f, right, 1] + fit(f)
      half[f, left, 1]    <- no left grandchild + edge(f, 1)
      complete[a, 1]      <- incomplete[a, f] + half[f, left, 1] + spine(f)
    width 2, from the root (h = 0) rightward to sing (m = e = 2)
      before[A, 0]        <- no sibling + attachment(A)
      half[F, left, 1]    <- complete[a, 1] + grandchild(F, a) + edge(F, 1)
      incomplete[A, F]    <- before[A, 0] + half[F, left, 1] + fit(F)
      half[F, right, 2]   <- no right grandchild + edge(F, 2)
      complete[A, 2]      <- incomplete[A, F] + half[F, right, 2] + spine(F)
    goal                  <- complete[A, 2]

With a wider beam an item has several rules. They are adjacent: `add_rule` gives each to the same new node,
until `finish_item` moves on to the next. An item that got no rule gets no node, and no rule uses it.
"""

import numpy as np

from tagstruct.charts.spinal.beam import JOIN, LEFT, RIGHT, SISTER
from tagstruct.charts.spinal.numbering import NOTHING, Columns, Leaves
from tagstruct.runtime.jit import kernel

ROOT = 0
END_OF_LIST = 0


@kernel
def list_rules(
    beam: Columns,
    root: int,
    next_root: int,
    leaves: Leaves,
    first_item: int,
    single_root: bool,
    rules: np.ndarray,
) -> tuple[int, int]:
    """Fill the rows of `rules`. Return how many were written, and the goal, which is the last node.

    If that is all the rows, there was too little room: call again with more.

    The steps are inner functions, which Numba inlines. Separate kernels would pass every array at each call.
    """
    # Tokens (h, m, r, e) count from the sentence's root. Spines, arcs, attachments and fits keep their
    # numbers in the batch, so the sentence's tables subtract those of its first ones.
    tokens = next_root - root
    first_spine, first_arc = beam.first_spine[root:], beam.first_arc[root:]
    first_attachment, first_fit = beam.first_attachment, beam.first_fit
    arc_mod, fit_spine = beam.arc_mod, beam.fit_spine
    attachment_arc, attachment_spine = beam.attachment_arc, beam.attachment_spine
    level, kind = beam.attachment_level, beam.attachment_kind
    spine0, arc0 = first_spine[ROOT], first_arc[ROOT]
    attachment0 = first_attachment[arc0]
    spines, arcs = first_spine[tokens] - spine0, first_arc[tokens] - arc0
    room = len(rules)

    node = first_item  # The node of the item that is being built.
    rule_count = 0
    rules_before_item = 0

    # The complete items of a spine that end at a token form a linked list, which starts with the newest.
    newest = np.zeros((spines, tokens), np.int32)
    complete_attachment = np.empty(room, np.int32)
    complete_node = np.empty(room, np.int32)
    complete_next = np.empty(room, np.int32)
    complete_count = 0
    # reaches[t, e] says that a half of t can end at e. The half with no modifier ends at t itself.
    reaches = np.zeros((tokens, tokens), np.int32)
    for t in range(tokens):
        reaches[t, t] = True

    # incomplete[a, j] is the node of attachment a with the j-th fit of its arc.
    most_attachments = most_fits = 0
    for arc in range(arc0, arc0 + arcs):
        most_attachments = max(most_attachments, first_attachment[arc + 1] - first_attachment[arc])
        most_fits = max(most_fits, first_fit[arc + 1] - first_fit[arc])
    incomplete = np.zeros((first_attachment[arc0 + arcs] - attachment0, most_fits), np.int32)
    has_incomplete = np.zeros(arcs, np.int32)

    # These serve one arc at a time: the nodes of its i-th attachment and j-th fit, at its k-th split.
    before = np.zeros((tokens, most_attachments), np.int32)  # [k, i]
    inner_half = np.zeros((tokens, most_fits), np.int32)  # [k, j]
    outer_half = np.zeros(most_fits, np.int32)  # [j]

    def add_rule(x: int, y: int, z: int) -> None:
        nonlocal rule_count
        row = np.uint64(min(rule_count, room - 1))  # Rules that do not fit all land on the last row.
        rules[row, 0] = node
        rules[row, 1] = x
        rules[row, 2] = y
        rules[row, 3] = z
        rule_count += 1

    def finish_item() -> int:
        """The node that got the rules since the last call, or `NOTHING` if there were none."""
        nonlocal node, rules_before_item
        has_rules = rule_count > rules_before_item
        finished = node if has_rules else NOTHING
        node += has_rules
        rules_before_item = rule_count
        return finished

    def may_follow(previous: int, a: int) -> bool:
        """The level never falls. A join needs an open copy at its level, and no sister follows one."""
        copy_is_open = level[previous] == level[a] and kind[previous] != SISTER
        forbidden_kind = SISTER if copy_is_open else JOIN
        return level[previous] <= level[a] and kind[a] != forbidden_kind

    def build_before(h: int, arc: int, a: int, r: int) -> int:
        """before[a, r] <- complete[a', r] + sibling(a', a) + attachment(a), with no a' if r = h."""
        attachment = leaves.attachment[a]
        if r == h:
            if kind[a] != JOIN:
                add_rule(NOTHING, leaves.no_sibling[arc], attachment)
        elif not (single_root and h == ROOT):
            item = newest[attachment_spine[a] - spine0, r]
            while item != END_OF_LIST:
                previous = complete_attachment[item]
                if may_follow(previous, a):
                    place = attachment_arc[previous] - first_arc[h]
                    add_rule(complete_node[item], leaves.sibling[arc] + place, attachment)
                item = complete_next[item]
        return finish_item()

    def build_half(m: int, arc: int, f: int, side: int, e: int) -> int:
        """half[f, side, e] <- complete[c, e] + grandchild(f, c) + edge(f, e), with no c if e = m."""
        gap = e if side == RIGHT else e - 1
        edge = leaves.edge[arc] + gap
        if e == m:
            add_rule(NOTHING, leaves.no_grandchild[arc] + side, edge)
        else:
            item = newest[fit_spine[f] - spine0, e]
            while item != END_OF_LIST:
                place = attachment_arc[complete_attachment[item]] - first_arc[m]
                add_rule(complete_node[item], leaves.grandchild[arc] + place, edge)
                item = complete_next[item]
        return finish_item()

    def build_incomplete_items(h: int, m: int, arc: int, step: int, inner_side: int) -> None:
        """incomplete[a, f] <- before[a, r] + half[f, inner side, r + step] + fit(f)"""
        a0, f0 = first_attachment[arc], first_fit[arc]
        attachments, fits = first_attachment[arc + 1] - a0, first_fit[arc + 1] - f0
        splits = 0
        for r in range(h, m, step):
            if reaches[h, r] and reaches[m, r + step]:
                for i in range(attachments):
                    before[splits, i] = build_before(h, arc, a0 + i, r)
                for j in range(fits):
                    inner_half[splits, j] = build_half(m, arc, f0 + j, inner_side, r + step)
                splits += 1
        for i in range(attachments):
            for j in range(fits):
                for k in range(splits):
                    if before[k, i] != NOTHING and inner_half[k, j] != NOTHING:
                        add_rule(before[k, i], inner_half[k, j], leaves.fit[f0 + j])
                finished = finish_item()
                if finished != NOTHING:
                    incomplete[a0 + i - attachment0, j] = finished
                    has_incomplete[arc - arc0] = True

    def remember_complete(h: int, a: int, e: int, finished: int) -> None:
        nonlocal complete_count
        complete_count += 1
        item, spine = complete_count, attachment_spine[a] - spine0
        complete_attachment[item] = a
        complete_node[item] = finished
        complete_next[item] = newest[spine, e]
        newest[spine, e] = item
        reaches[h, e] = True

    def build_complete_items(h: int, m: int, arc: int, e: int, outer_side: int) -> None:
        """complete[a, e] <- incomplete[a, f] + half[f, outer side, e] + spine(f)"""
        f0 = first_fit[arc]
        fits = first_fit[arc + 1] - f0
        for j in range(fits):
            outer_half[j] = build_half(m, arc, f0 + j, outer_side, e)
        for a in range(first_attachment[arc], first_attachment[arc + 1]):
            for j in range(fits):
                inner = incomplete[a - attachment0, j]
                if inner != NOTHING and outer_half[j] != NOTHING:
                    add_rule(inner, outer_half[j], leaves.spine[fit_spine[f0 + j]])
            finished = finish_item()
            # There are fewer items than rules, so while the rules have room, so have the lists.
            if finished != NOTHING and rule_count < room:
                remember_complete(h, a, e, finished)

    for width in range(1, tokens):
        for start in range(tokens - width):
            for step in (-1, 1):  # From a head at the span's end leftward, then from one at its start.
                if step == 1:
                    h, e, inner_side, outer_side = start, start + width, LEFT, RIGHT
                else:
                    h, e, inner_side, outer_side = start + width, start, RIGHT, LEFT
                if e == ROOT:  # The root is in no word's phrase.
                    continue
                for arc in range(first_arc[h], first_arc[h + 1]):
                    m = arc_mod[arc] - root
                    in_span = 0 < step * (m - h) <= width
                    if in_span and reaches[m, e]:
                        if m == e:
                            build_incomplete_items(h, m, arc, step, inner_side)
                        if has_incomplete[arc - arc0]:
                            build_complete_items(h, m, arc, e, outer_side)
            if rule_count >= room:
                return room, node

    # goal <- complete[a, n], for a on the root
    for spine in range(first_spine[ROOT + 1] - spine0):
        item = newest[spine, tokens - 1]
        while item != END_OF_LIST:
            add_rule(complete_node[item], NOTHING, NOTHING)
            item = complete_next[item]
    return min(rule_count, room), node
