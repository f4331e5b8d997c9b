"""The spinal chart's rules, listed by kernels that visit only the items which can be derived.

There are three steps, a file each:

    numbering   reserve a leaf for every part that a sentence could have
    listing     apply the recurrences, from narrow spans to wide ones; this has a worked example
    trimming    keep the rules that lead to the goal, and say which part each of their leaves stands for

So a new type of part needs its leaves in the first, a place in a rule in the second, and a name in the
third. `tensor.py` builds the same derivations without kernels, and should get the change first.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts.forest import Forest
from tagstruct.charts.spinal import listing, numbering, trimming
from tagstruct.charts.spinal.beam import Beam, Edges, Grandchildren, Siblings
from tagstruct.charts.spinal.numbering import Columns, Leaves, starts_of
from tagstruct.charts.spinal.trimming import RULE_FIELDS, UNUSED, Parts
from tagstruct.runtime import threads

_FIRST_GUESS = 1 << 17  # Rows of scratch space, which grows when a sentence overflows it.
_SENTENCES_A_THREAD = 16


class _Trimmed(NamedTuple):
    """One sentence's forest. Its nodes count from 1 to `nodes`: the leaves first, and the goal last."""

    rules: np.ndarray
    used_leaves: np.ndarray
    nodes: int


def build(beam: Beam, single_root: bool) -> tuple[Forest, Siblings, Grandchildren, Edges]:
    """The forest of a beam, and its higher-order parts. The package's docstring gives the recurrences."""
    roots = beam.roots.numpy()
    columns = numbering.columns_of(beam, tokens=roots[-1])
    leaves, first_items = numbering.reserve_leaves(columns, roots)
    arguments = columns, roots.tolist(), leaves, first_items.tolist(), single_root
    shares = threads.split(_list_and_trim, len(beam.lengths), *arguments, grain=_SENTENCES_A_THREAD)
    sentences = [sentence for share in shares for sentence in share]

    # In the batch's forest, each sentence's nodes and rules follow those of the one before it.
    first_node = UNUSED + 1 + starts_of([sentence.nodes for sentence in sentences])
    first_rule = starts_of([len(sentence.rules) for sentence in sentences])
    rules = np.empty((first_rule[-1], RULE_FIELDS), np.int32)
    for sentence, node, rule in zip(sentences, first_node.tolist(), first_rule.tolist(), strict=False):
        trimming.copy_shifted(sentence.rules, node - 1, rules[rule:])

    part_leaves, siblings, grandchildren, edges = _parts(columns, roots, leaves, sentences, first_node)
    forest = Forest(
        rules=torch.from_numpy(rules),
        bounds=torch.from_numpy(first_rule),
        leaves=part_leaves,
        goals=torch.from_numpy(first_node[1:] - 1),
        nodes=int(first_node[-1]),
        backend="numba",
    )
    return forest, siblings, grandchildren, edges


def _list_and_trim(
    start: int,
    stop: int,
    beam: Columns,
    roots: list[int],
    leaves: Leaves,
    first_items: list[int],
    single_root: bool,
) -> list[_Trimmed]:
    sentences = []
    scratch = np.empty((_FIRST_GUESS, RULE_FIELDS), np.int32)
    for i in range(start, stop):
        arguments = beam, roots[i], roots[i + 1], leaves, first_items[i], single_root
        count, goal = listing.list_rules(*arguments, scratch)
        while count == len(scratch):
            scratch = np.empty((4 * len(scratch), RULE_FIELDS), np.int32)
            count, goal = listing.list_rules(*arguments, scratch)
        sentences.append(_Trimmed(*trimming.trim(scratch[:count], first_items[i], goal)))
    return sentences


def _parts(
    beam: Columns, roots: np.ndarray, leaves: Leaves, sentences: list[_Trimmed], first_node: np.ndarray
) -> tuple[Tensor, Siblings, Grandchildren, Edges]:
    """The forest's leaf for every part, one type after another, and the higher-order parts themselves."""
    first_used = starts_of([len(sentence.used_leaves) for sentence in sentences])
    used = np.concatenate([np.empty(0, np.int32), *(sentence.used_leaves for sentence in sentences)])
    # All spines, attachments and fits are listed. Of another type there are at most as many as used leaves.
    sizes = {"spine_leaf": len(leaves.spine), "attachment_leaf": len(leaves.attachment)}
    sizes["fit_leaf"] = len(leaves.fit)
    parts = Parts(*(np.empty(sizes.get(name, len(used)), np.int64) for name in Parts._fields))
    siblings, grandchildren, edges = trimming.name_parts(
        beam, roots, leaves, used, first_used, first_node, parts
    )

    def filled(count: int, *columns: np.ndarray) -> list[Tensor]:
        return [torch.from_numpy(column[:count].copy()) for column in columns]

    part_leaves = [
        parts.spine_leaf,
        parts.attachment_leaf,
        parts.fit_leaf,
        parts.sibling_leaf[:siblings],
        parts.grandchild_leaf[:grandchildren],
        parts.edge_leaf[:edges],
    ]
    return (
        torch.from_numpy(np.concatenate(part_leaves)),
        Siblings(*filled(siblings, parts.sibling_arc, parts.sibling_previous)),
        Grandchildren(
            *filled(grandchildren, parts.grandchild_arc, parts.grandchild_child, parts.grandchild_side)
        ),
        Edges(*filled(edges, parts.edge_arc, parts.edge_token, parts.edge_side)),
    )
