"""How the kernels see a beam: as arrays, with a leaf reserved for every part that it could have."""

from typing import NamedTuple

import numpy as np

from tagstruct.charts.spinal.beam import Beam

NOTHING = 0
"""Node 0, whose score is 0. It pads a short rule, and in a table of nodes it marks an item with no rule."""

_SIDES = 2


class Columns(NamedTuple):
    """A `Beam` as arrays, with its rows numbered through the batch.

    Token t has the spines `range(first_spine[t], first_spine[t + 1])`, and likewise for each `first_`.
    """

    first_spine: np.ndarray  # by token
    first_arc: np.ndarray  # by head token
    first_attachment: np.ndarray  # by arc
    first_fit: np.ndarray  # by arc
    arc_mod: np.ndarray
    attachment_arc: np.ndarray
    attachment_spine: np.ndarray
    attachment_level: np.ndarray
    attachment_kind: np.ndarray
    fit_spine: np.ndarray


class Leaves(NamedTuple):
    """The leaf of each part. Every sentence counts its leaves from 1.

    First come its spines, attachments and fits, and then for each arc a block of the other five fields.

    An arc's *place* counts from 0 among the arcs of its head. *Gap* g lies just after word g, so a phrase
    from word 3 to word 5 has its edges at gaps 2 and 5.
    """

    spine: np.ndarray  # [spine]
    attachment: np.ndarray  # [attachment]
    fit: np.ndarray  # [fit]
    no_sibling: np.ndarray  # [arc], when it is its head's first on that side
    sibling: np.ndarray  # [arc] + the place of the previous arc
    no_grandchild: np.ndarray  # [arc] + the side on which the modifier has no arc
    grandchild: np.ndarray  # [arc] + the place of the modifier's outermost arc
    edge: np.ndarray  # [arc] + the gap at which the modifier's phrase starts or ends


def columns_of(beam: Beam, tokens: int) -> Columns:
    arcs = len(beam.arc_head)
    return Columns(
        first_spine=starts_of(np.bincount(beam.spine_token.numpy(), minlength=tokens)),
        first_arc=starts_of(np.bincount(beam.arc_head.numpy(), minlength=tokens)),
        first_attachment=starts_of(np.bincount(beam.attachment_arc.numpy(), minlength=arcs)),
        first_fit=starts_of(np.bincount(beam.fit_arc.numpy(), minlength=arcs)),
        arc_mod=beam.arc_mod.contiguous().numpy(),
        attachment_arc=beam.attachment_arc.contiguous().numpy(),
        attachment_spine=beam.attachment_spine.contiguous().numpy(),
        attachment_level=beam.attachment_level.contiguous().numpy(),
        attachment_kind=beam.attachment_kind.contiguous().numpy(),
        fit_spine=beam.fit_spine.contiguous().numpy(),
    )


def reserve_leaves(beam: Columns, roots: np.ndarray) -> tuple[Leaves, np.ndarray]:
    """The leaves, and for each sentence the node after its last leaf, which will be its first item."""
    # Where each sentence's rows start, and then where the last one's end.
    spine_bounds, arc_bounds = beam.first_spine[roots], beam.first_arc[roots]
    attachment_bounds, fit_bounds = beam.first_attachment[arc_bounds], beam.first_fit[arc_bounds]
    next_leaf = np.full(len(roots) - 1, NOTHING + 1)

    def reserve(starts: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """Give each row the next leaves of its sentence. `starts` counts them through the whole batch."""
        sentence_starts = starts[bounds]
        shift = next_leaf - sentence_starts[:-1]
        next_leaf[:] += np.diff(sentence_starts)
        return starts[:-1] + np.repeat(shift, np.diff(bounds))

    spine = reserve(np.arange(spine_bounds[-1] + 1), spine_bounds)
    attachment = reserve(np.arange(attachment_bounds[-1] + 1), attachment_bounds)
    fit = reserve(np.arange(fit_bounds[-1] + 1), fit_bounds)

    # For each arc, how many higher-order parts of each type it could be in.
    arcs_of_token = np.diff(beam.first_arc)
    siblings = np.repeat(arcs_of_token, arcs_of_token)
    grandchildren = arcs_of_token[beam.arc_mod]
    gaps = np.repeat(np.diff(roots), np.diff(arc_bounds))
    block_sizes = 1 + siblings + _SIDES + grandchildren + gaps

    no_sibling = reserve(starts_of(block_sizes), arc_bounds)
    sibling = no_sibling + 1
    no_grandchild = sibling + siblings
    grandchild = no_grandchild + _SIDES
    edge = grandchild + grandchildren
    return Leaves(spine, attachment, fit, no_sibling, sibling, no_grandchild, grandchild, edge), next_leaf


def starts_of(sizes: np.ndarray | list[int]) -> np.ndarray:
    """Where each run starts, followed by where the last one ends: sizes [2, 1] give [0, 2, 3]."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts
