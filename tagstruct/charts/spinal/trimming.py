"""What is kept of a sentence's rules: those that lead to its goal, and the parts at their leaves.

Most reserved leaves are in no rule, and many items are in no whole derivation. What is left is numbered
afresh, so the parts that no derivation uses are never scored.

Some indices are cast to unsigned, which spares Numba a test for negative ones.
"""

from typing import NamedTuple

import numpy as np

from tagstruct.charts.spinal.beam import LEFT, NONE, RIGHT
from tagstruct.charts.spinal.numbering import NOTHING, Columns, Leaves
from tagstruct.runtime.jit import kernel

RULE_FIELDS = 4  # A target and three sources.
UNUSED = 1  # In a batch's forest, the leaf of every spine, attachment and fit that is in no derivation.


@kernel
def trim(rules: np.ndarray, first_item: int, goal: int) -> tuple[np.ndarray, np.ndarray, int]:
    """The rules that lead to `goal`, the reserved leaves that they use, and how many nodes they have.

    Those nodes keep their order, and are numbered from 1. `rules` is overwritten.
    """
    # A node's rules come before those that use it, so one pass backwards finds all that the goal needs.
    # The rules that are kept gather at the end.
    needed = np.zeros(goal + 1, np.int32)
    needed[goal] = True
    first_kept = len(rules)
    for rule in range(len(rules) - 1, -1, -1):
        target = np.uint32(rules[rule, 0])
        if needed[target]:
            first_kept -= 1
            for field in range(RULE_FIELDS):
                in_rule = np.uint32(rules[rule, field])
                needed[in_rule] = True
                rules[np.uint64(first_kept), field] = in_rule
    needed[NOTHING] = False

    # A needed node's new number is the count of needed nodes up to it. The others' are never read.
    new_number = needed
    old_number = np.empty(goal + 1, np.int32)
    nodes = 0
    for node in range(goal + 1):
        old_number[np.uint64(nodes)] = node  # The next node overwrites this, unless it is needed.
        nodes += needed[node]
        new_number[node] = nodes
    used_leaves = np.empty(new_number[first_item - 1], np.int32)
    for i in range(len(used_leaves)):
        used_leaves[i] = old_number[i]

    kept = np.empty((len(rules) - first_kept, RULE_FIELDS), np.int32)
    for rule in range(len(kept)):
        for field in range(RULE_FIELDS):
            kept[rule, field] = new_number[np.uint32(rules[np.uint64(first_kept + rule), field])]
    return kept, used_leaves, nodes


@kernel
def copy_shifted(rules: np.ndarray, shift: int, destination: np.ndarray) -> None:
    """Copy a sentence's rules into its batch, with `shift` added to every node but `NOTHING`."""
    for rule in range(len(rules)):
        for field in range(RULE_FIELDS):
            node = rules[rule, field]
            destination[rule, field] = NOTHING if node == NOTHING else node + shift


class Parts(NamedTuple):
    """The columns of a batch's parts, as `Siblings`, `Grandchildren` and `Edges` define them."""

    spine_leaf: np.ndarray
    attachment_leaf: np.ndarray
    fit_leaf: np.ndarray
    sibling_leaf: np.ndarray
    sibling_arc: np.ndarray
    sibling_previous: np.ndarray
    grandchild_leaf: np.ndarray
    grandchild_arc: np.ndarray
    grandchild_child: np.ndarray
    grandchild_side: np.ndarray
    edge_leaf: np.ndarray
    edge_arc: np.ndarray
    edge_token: np.ndarray
    edge_side: np.ndarray


@kernel
def name_parts(
    beam: Columns,
    roots: np.ndarray,
    leaves: Leaves,
    used: np.ndarray,
    first_used: np.ndarray,
    first_node: np.ndarray,
    parts: Parts,
) -> tuple[int, int, int]:
    """Fill `parts` with what each used leaf stands for. Return the numbers of siblings, grandchildren, edges.

    Sentence i has the reserved leaves `used[first_used[i] : first_used[i + 1]]`, in rising order, and in
    the forest they are the nodes from `first_node[i]` on. We walk through them once, beside the beam's rows.
    """
    first_arc, arc_mod = beam.first_arc, beam.arc_mod
    siblings = grandchildren = edges = 0
    k = stop = node = 0  # The next used leaf is `used[k]`, unless k = stop, and in the forest it is `node`.

    def name_rows(start: int, end: int, reserved: np.ndarray, forest_leaf: np.ndarray) -> None:
        nonlocal k, node
        for row in range(start, end):
            is_used = k < stop and used[k] == reserved[row]
            forest_leaf[row] = node if is_used else UNUSED
            k += is_used
            node += is_used

    def name_sibling(h: int, arc: int, leaf: int) -> None:
        nonlocal siblings
        row, place = np.uint64(siblings), leaf - leaves.sibling[arc]
        parts.sibling_leaf[row] = node
        parts.sibling_arc[row] = arc
        parts.sibling_previous[row] = NONE if leaf == leaves.no_sibling[arc] else first_arc[h] + place
        siblings += 1

    def name_grandchild(m: int, arc: int, leaf: int) -> None:
        nonlocal grandchildren
        if leaf < leaves.grandchild[arc]:
            child = NONE
            side = leaf - leaves.no_grandchild[arc]
        else:
            child = first_arc[m] + leaf - leaves.grandchild[arc]
            side = RIGHT if arc_mod[child] > m else LEFT
        row = np.uint64(grandchildren)
        parts.grandchild_leaf[row] = node
        parts.grandchild_arc[row] = arc
        parts.grandchild_child[row] = child
        parts.grandchild_side[row] = side
        grandchildren += 1

    def name_edge(root: int, m: int, arc: int, leaf: int) -> None:
        nonlocal edges
        before_gap = root + leaf - leaves.edge[arc]
        side = RIGHT if before_gap >= m else LEFT
        row = np.uint64(edges)
        parts.edge_leaf[row] = node
        parts.edge_arc[row] = arc
        parts.edge_token[row] = before_gap if side == RIGHT else before_gap + 1
        parts.edge_side[row] = side
        edges += 1

    for i in range(len(roots) - 1):
        root, next_root = roots[i], roots[i + 1]
        arc0, arc1 = first_arc[root], first_arc[next_root]
        k, stop, node = first_used[i], first_used[i + 1], first_node[i]
        name_rows(beam.first_spine[root], beam.first_spine[next_root], leaves.spine, parts.spine_leaf)
        name_rows(
            beam.first_attachment[arc0], beam.first_attachment[arc1], leaves.attachment, parts.attachment_leaf
        )
        name_rows(beam.first_fit[arc0], beam.first_fit[arc1], leaves.fit, parts.fit_leaf)
        for h in range(root, next_root):
            for arc in range(first_arc[h], first_arc[h + 1]):
                block_end = leaves.edge[arc] + next_root - root
                while k < stop and used[k] < block_end:
                    if used[k] < leaves.no_grandchild[arc]:
                        name_sibling(h, arc, used[k])
                    elif used[k] < leaves.edge[arc]:
                        name_grandchild(arc_mod[arc], arc, used[k])
                    else:
                        name_edge(root, arc_mod[arc], arc, used[k])
                    k += 1
                    node += 1
    return siblings, grandchildren, edges
