"""The spinal chart's rules, listed by a kernel that visits only the items which can be derived.

A sentence is filled by width into a scratch list. The rules that lead to its goal are then copied out,
so the parts that no whole derivation uses are never scored.
"""

from typing import NamedTuple

import numpy as np
import torch

from tagstruct import threads
from tagstruct.charts.forest import Forest
from tagstruct.charts.ragged import group_starts
from tagstruct.charts.spinal.beam import JOIN, NONE, SISTER, Beam, Edges, Grandchildren, Siblings
from tagstruct.jit import kernel

_SPINE, _ATTACHMENT, _FIT, _SIBLING, _GRANDCHILD, _EDGE = range(6)
_UNUSED = 1  # The leaf of every spine, attachment and fit that is in no derivation.
_FIRST_GUESS = 1 << 17  # Rows of scratch space, which grows when a sentence overflows it.


class _Index(NamedTuple):
    """A beam as arrays. `spines[t]` is the first spine of token t, and likewise for the other plurals."""

    spines: np.ndarray
    arcs: np.ndarray
    attachments: np.ndarray
    fits: np.ndarray
    mod: np.ndarray
    arc: np.ndarray
    spine: np.ndarray
    level: np.ndarray
    kind: np.ndarray
    fit_spine: np.ndarray


def build(beam: Beam, single_root: bool) -> tuple[Forest, Siblings, Grandchildren, Edges]:
    """The forest of a beam, and its higher-order parts. The module above gives the recurrences."""
    tokens, arcs = int(beam.roots[-1]), len(beam.arc_head)
    starts = [group_starts(owner, tokens) for owner in (beam.spine_token, beam.arc_head)]
    starts += [group_starts(owner, arcs) for owner in (beam.attachment_arc, beam.fit_arc)]
    columns = beam.arc_mod, beam.attachment_arc, beam.attachment_spine, beam.attachment_level
    columns += beam.attachment_kind, beam.fit_spine  # type: ignore[assignment]
    index = _Index(*(column.contiguous().numpy() for column in (*starts, *columns)))
    pieces = threads.split(_build, len(beam.lengths), beam.roots.tolist(), index, single_root, grain=16)
    sentences = [sentence for piece in pieces for sentence in piece]

    sizes = np.array([[len(rules), len(parts), nodes] for rules, parts, nodes in sentences]).reshape(-1, 3)
    bounds, part_starts, offsets = np.pad(sizes.cumsum(0), ((1, 0), (0, 0))).T.copy()
    rules, parts = np.empty((bounds[-1], 4), np.int32), np.empty((5, part_starts[-1]), np.int64)
    for i, (own_rules, own_parts, _) in enumerate(sentences):
        _append(own_rules, own_parts, _UNUSED + offsets[i], rules[bounds[i] :], parts, part_starts[i])

    leaves, listed = [], []
    for kind, size in enumerate((len(beam.spine_token), len(beam.attachment_arc), len(beam.fit_arc))):
        leaf, row = parts[1:3].take(np.flatnonzero(parts[0] == kind), 1)
        leaves.append(np.full(size, _UNUSED))
        leaves[-1][row] = leaf
    for kind in (_SIBLING, _GRANDCHILD, _EDGE):
        leaf, *rest = parts[1:].take(np.flatnonzero(parts[0] == kind), 1)
        leaves.append(leaf)
        listed.append([torch.from_numpy(column) for column in rest])
    arrays = (
        rules,
        bounds,
        np.concatenate(leaves),
        _UNUSED + offsets[1:],
    )  # A goal is its sentence's last node.
    forest = Forest(*map(torch.from_numpy, arrays), int(offsets[-1]) + 2, "numba")  # type: ignore[call-arg, arg-type]
    return forest, Siblings(*listed[0][:2]), Grandchildren(*listed[1]), Edges(*listed[2])


def _build(
    start: int, stop: int, roots: list[int], index: _Index, single_root: bool
) -> list[tuple[np.ndarray, np.ndarray, int]]:
    sentences, scratch = [], np.empty((_FIRST_GUESS, 4), np.int32)
    for i in range(start, stop):
        root, n = roots[i], roots[i + 1] - roots[i] - 1
        layout = _lay_out(index, root, n)
        while (count := _fill(index, root, n, layout, single_root, scratch))[0] < 0:
            scratch = np.empty((4 * len(scratch), 4), np.int32)
        sentences.append(_trim(index, root, n, layout, scratch[: count[0]], count[1]))
    return sentences


@kernel
def _lay_out(x: _Index, root: int, n: int) -> np.ndarray:
    """Reserve a leaf for every part that a sentence could have.

    Row k + 1 serves the sentence's k-th arc. Adding a previous arc, a child arc or a fence post to its
    three entries gives the leaf of a sibling, grandchild or edge. In place of a missing arc, add the number
    just below the head's arcs, or for a missing left child the number below that. Row 0 serves spines,
    attachments and fits in the same way. The last row holds the first node that is not a leaf.
    """
    first, last = x.arcs[root], x.arcs[root + n + 1]
    layout = np.empty((last - first + 2, 3), np.int64)
    layout[0, 0] = 1 - x.spines[root]
    layout[0, 1] = layout[0, 0] + x.spines[root + n + 1] - x.attachments[first]
    layout[0, 2] = layout[0, 1] + x.attachments[last] - x.fits[first]
    node = layout[0, 2] + x.fits[last]
    for h in range(root, root + n + 1):
        for arc in range(x.arcs[h], x.arcs[h + 1]):
            row, m = arc - first + 1, x.mod[arc]
            layout[row, 0] = node + 1 - x.arcs[h]
            layout[row, 1] = layout[row, 0] + x.arcs[h + 1] + 2 - x.arcs[m]
            layout[row, 2] = layout[row, 1] + x.arcs[m + 1] - root
            node = layout[row, 2] + root + n + 1
    layout[-1, 0] = node
    return layout


@kernel
def _fill(
    x: _Index, root: int, n: int, layout: np.ndarray, single_root: bool, rules: np.ndarray
) -> tuple[int, int]:
    """Write a sentence's rules; return their number, or -1 if they do not fit, and the goal's node."""
    spines, arcs, attachments, fits, mod, arc_of, spine_of, level, kind, fit_spine = x
    arc0, spine0 = arcs[root], spines[root]
    spine_leaf, attachment_leaf, fit_leaf = layout[0, 0], layout[0, 1], layout[0, 2]
    node, count = layout[-1, 0], 0

    # The complete items of one spine that end at one token form a linked list of (attachment, node, next).
    latest = np.zeros((spines[root + n + 1] - spine0, n + 1), np.int32)
    items, item_count = np.empty((len(rules), 3), np.int32), 1
    reaches = np.zeros((n + 1, n + 1), np.bool_)  # Whether some complete item of a token ends at another.
    for t in range(n + 1):
        reaches[t, t] = True
    pairs = np.zeros(arcs[root + n + 1] - arc0 + 1, np.int64)  # Each arc's first (attachment, fit) pair.
    most = 0
    for k in range(len(pairs) - 1):
        ways, shapes = attachments[arc0 + k + 1] - attachments[arc0 + k], fits[arc0 + k + 1] - fits[arc0 + k]
        pairs[k + 1], most = pairs[k] + ways * shapes, max(most, ways, shapes)
    incomplete = np.zeros(pairs[-1], np.int32)
    usable = np.zeros(len(pairs), np.bool_)
    before, half = np.zeros((n + 1, most), np.int32), np.zeros((n + 1, most), np.int32)
    splits = np.empty(n + 1, np.int64)
    spare = len(rules) - 1  # Rules that do not fit all land here.

    def add(count: int, target: int, first: int, second: int, third: int) -> int:
        row = np.uint64(min(count, spare))
        rules[row, 0], rules[row, 1], rules[row, 2], rules[row, 3] = target, first, second, third
        return count + 1

    def add_half(count: int, target: int, arc: int, f: int, side: int, e: int) -> int:
        """half[f, side, e] <- complete[c, e] + grandchild(f, c) + edge(f, e), or with no c if e = m."""
        m, row = mod[arc], arc - arc0 + 1
        edge = layout[row, 2] + e - 1 + side
        if e == m:
            return add(count, target, 0, layout[row, 1] + arcs[m] - 2 + side, edge)
        item = latest[fit_spine[f] - spine0, e - root]
        while item:
            count = add(count, target, items[item, 1], layout[row, 1] + arc_of[items[item, 0]], edge)
            item = items[item, 2]
        return count

    def add_before(count: int, target: int, h: int, a: int, r: int) -> int:
        """before[a, r] <- complete[a', r] + sibling(a', a) + attachment(a), or with no a' if r = h."""
        sibling = layout[arc_of[a] - arc0 + 1, 0]
        if r == h:
            return (
                count
                if kind[a] == JOIN
                else add(count, target, 0, sibling + arcs[h] - 1, attachment_leaf + a)
            )
        item = 0 if single_root and h == root else latest[spine_of[a] - spine0, r - root]
        while item:
            previous = items[item, 0]
            in_copy = level[previous] == level[a] and kind[previous] != SISTER
            if level[previous] <= level[a] and kind[a] != (SISTER if in_copy else JOIN):
                count = add(count, target, items[item, 1], sibling + arc_of[previous], attachment_leaf + a)
            item = items[item, 2]
        return count

    for width in range(1, n + 1):
        for span in range(2 * (n + 1 - width) - 1):  # Rightward and leftward in turn; none ends at the root.
            outer = 1 - span % 2
            d = 2 * outer - 1
            h = root + span // 2 + (0 if outer else width + 1)
            e = h + d * width
            for arc in range(arcs[h], arcs[h + 1]):
                m = mod[arc]
                if not 0 < d * (m - h) <= width or not reaches[m - root, e - root]:
                    continue
                a0, f0, pair0 = attachments[arc], fits[arc], pairs[arc - arc0]
                ways, shapes = attachments[arc + 1] - a0, fits[arc + 1] - f0
                if m == e:
                    # incomplete[a, f] <- before[a, r] + half[f, inner side, r + d] + fit(f)
                    found = 0
                    for r in range(h, m, d):
                        if reaches[h - root, r - root] and reaches[m - root, r + d - root]:
                            splits[found] = r
                            found += 1
                    for k in range(found):
                        for i in range(ways):
                            start, count = count, add_before(count, node, h, a0 + i, splits[k])
                            before[k, i] = node if count > start else 0
                            node += count > start
                        for j in range(shapes):
                            start, count = count, add_half(count, node, arc, f0 + j, 1 - outer, splits[k] + d)
                            half[k, j] = node if count > start else 0
                            node += count > start
                    for i in range(ways):
                        for j in range(shapes):
                            start = count
                            for k in range(found):
                                if before[k, i] and half[k, j]:
                                    count = add(count, node, before[k, i], half[k, j], fit_leaf + f0 + j)
                            if count > start:
                                incomplete[pair0 + i * shapes + j], usable[arc - arc0] = node, True
                                node += 1
                if not usable[arc - arc0]:
                    continue
                # complete[a, e] <- incomplete[a, f] + half[f, outer side, e] + spine(f)
                for j in range(shapes):
                    start, count = count, add_half(count, node, arc, f0 + j, outer, e)
                    half[0, j] = node if count > start else 0
                    node += count > start
                for i in range(ways):
                    start = count
                    for j in range(shapes):
                        left = incomplete[pair0 + i * shapes + j]
                        if left and half[0, j]:
                            count = add(count, node, left, half[0, j], spine_leaf + fit_spine[f0 + j])
                    if count >= spare:
                        return -1, 0
                    if count > start:
                        spine = spine_of[a0 + i] - spine0
                        items[item_count, 0], items[item_count, 1] = a0 + i, node
                        items[item_count, 2], latest[spine, e - root] = latest[spine, e - root], item_count
                        reaches[h - root, e - root] = True
                        item_count, node = item_count + 1, node + 1

    # goal <- complete[a, n], for a on the root
    for spine in range(spines[root + 1] - spine0):
        item = latest[spine, n]
        while item:
            count = add(count, node, items[item, 1], 0, 0)
            item = items[item, 2]
    return (count if count < spare else -1), node


@kernel
def _trim(
    x: _Index, root: int, n: int, layout: np.ndarray, rules: np.ndarray, goal: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Renumber the nodes that lead to the goal, from 1. Return their rules, their parts and their number.

    A part is a row (kind, leaf, arc or first-order part, second arc or token, side).
    """
    arcs, mod = x.arcs, x.mod
    number = np.zeros(goal + 1, np.int32)
    number[goal], kept = 1, len(rules)
    for rule in range(len(rules) - 1, -1, -1):
        target, first, second, third = rules[rule, 0], rules[rule, 1], rules[rule, 2], rules[rule, 3]
        if number[np.uint32(target)]:
            number[np.uint32(first)] = number[np.uint32(second)] = number[np.uint32(third)] = 1
            kept -= 1
            rules[kept, 0], rules[kept, 1], rules[kept, 2], rules[kept, 3] = target, first, second, third
    number[0] = 0

    leaves = 0
    for node in range(layout[-1, 0]):
        leaves += number[node]
    parts, nodes = np.empty((leaves, 5), np.int32), 0

    def name(nodes: int, kind: int, leaf: int, first: int, second: int, side: int) -> int:
        if not number[np.uint64(leaf)]:
            return nodes
        parts[nodes, 0], parts[nodes, 1], parts[nodes, 2] = kind, nodes + 1, first
        parts[nodes, 3], parts[nodes, 4], number[leaf] = second, side, nodes + 1
        return nodes + 1

    arc0, arc1 = arcs[root], arcs[root + n + 1]
    for spine in range(x.spines[root], x.spines[root + n + 1]):
        nodes = name(nodes, _SPINE, layout[0, 0] + spine, spine, 0, 0)
    for a in range(x.attachments[arc0], x.attachments[arc1]):
        nodes = name(nodes, _ATTACHMENT, layout[0, 1] + a, a, 0, 0)
    for f in range(x.fits[arc0], x.fits[arc1]):
        nodes = name(nodes, _FIT, layout[0, 2] + f, f, 0, 0)
    for h in range(root, root + n + 1):
        for arc in range(arcs[h], arcs[h + 1]):
            row, m, used = arc - arc0 + 1, mod[arc], 0
            for f in range(x.fits[arc], x.fits[arc + 1]):
                used += number[layout[0, 2] + f]
            if not used:
                continue
            for other in range(arcs[h] - 1, arcs[h + 1]):
                nodes = name(
                    nodes, _SIBLING, layout[row, 0] + other, arc, other if other >= arcs[h] else NONE, 0
                )
            for other in range(arcs[m] - 2, arcs[m + 1]):
                child, side = (
                    (other, int(mod[other] > m)) if other >= arcs[m] else (NONE, other - arcs[m] + 2)
                )
                nodes = name(nodes, _GRANDCHILD, layout[row, 1] + other, arc, child, side)
            for post in range(root, root + n + 1):
                nodes = name(nodes, _EDGE, layout[row, 2] + post, arc, post + (post < m), int(post >= m))
    for node in range(layout[-1, 0], goal + 1):
        nodes += number[node]
        number[node] = nodes

    trimmed = np.empty((len(rules) - kept, 4), np.int32)
    for rule in range(len(trimmed)):
        for k in range(4):
            trimmed[rule, k] = number[np.uint32(rules[kept + rule, k])]
    return trimmed, parts, nodes


@kernel
def _append(
    rules: np.ndarray,
    parts: np.ndarray,
    offset: int,
    all_rules: np.ndarray,
    all_parts: np.ndarray,
    start: int,
) -> None:
    """Copy a sentence into its batch, with `offset` added to every node but 0."""
    source, target = rules.ravel(), all_rules.ravel()
    for i in range(len(source)):
        target[i] = source[i] + offset if source[i] else 0
    for i in range(len(parts)):
        for k in range(5):
            all_parts[k, start + i] = parts[i, k]
        all_parts[1, start + i] += offset
