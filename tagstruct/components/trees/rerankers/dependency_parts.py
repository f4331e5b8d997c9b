"""The parts of a whole dependency tree, after Martins, Almeida and Smith (2013) and Zhang et al. (2014).

A tree is two arrays by position, `heads` and `labels`. docs/features.md defines the roles. A missing word is
the root, and a missing arc has the label 0.
"""

import numpy as np
import torch

from tagstruct.features.parts import TOKEN, Table, combinations
from tagstruct.runtime.jit import kernel

_ARC = {"head": TOKEN, "mod": TOKEN, "label": "label"}
ROLES = {
    "label": {**_ARC, "span": "span"},
    "sibling": {
        **dict.fromkeys(("inner", "mod", "head", "sibling", "second"), TOKEN),
        **dict.fromkeys(("label", "previous", "earlier"), "label"),
        "span": "span",
    },
    "grandchild": {
        **_ARC,
        "grand": TOKEN,
        "sibling": TOKEN,
        "above": "label",
        "previous": "label",
        "order": "order",
    },
    "pair": {
        "other": TOKEN,
        "mod": TOKEN,
        "head": TOKEN,
        "beside": "label",
        "label": "label",
        "span": "span",
    },
    "valency": {
        **dict.fromkeys(("mod", "leftmost", "rightmost"), TOKEN),
        "label": "label",
        "counts": "counts",
        "frame": "frame",
    },
    "crossing": {**_ARC, "other_head": TOKEN, "other": TOKEN, "beside": "label", "span": "span"},
    "neighbours": {**_ARC, "other_head": TOKEN, "beside": "label", "bond": "bond"},
}
_LABEL, _SIBLING, _GRANDCHILD, _PAIR, _VALENCY, _CROSSING, _NEIGHBOURS = range(len(ROLES))

_COUNTS = 5
_FRAMES = 4093  # Bags of relations are hashed to so many numbers.
_DETACHED = -1
_EVERY = -1
_REACH = 2  # A modifier is in the parts of so many siblings beyond it.


def symbols() -> dict[str, Table]:
    return {
        "order": combinations({"place": 3, "side": 2}),
        "counts": combinations({"left": _COUNTS, "right": _COUNTS}),
        "frame": {"id": torch.arange(_FRAMES)},
        "bond": {"id": torch.arange(4)},
    }


@kernel
def of_trees(heads: np.ndarray, labels: np.ndarray, relations: np.ndarray) -> np.ndarray:
    """The parts of each tree, as a `Listing` takes them. `relations` has a hash for each label."""
    found = [0][:0]
    for hypothesis in range(len(heads)):
        tree = heads[hypothesis], labels[hypothesis]
        for word in range(heads.shape[1]):
            if word:
                _add_arc(found, hypothesis, *tree, word, word)
            _add_modifiers(found, hypothesis, 1, *tree, relations, word, _EVERY)
    return np.array(found)


@kernel
def of_changes(
    heads: np.ndarray, labels: np.ndarray, relations: np.ndarray, changes: np.ndarray
) -> np.ndarray:
    """For each change (word, head, label), the parts that the tree gains if that word is attached so.

    The gain is over the tree without the word's arc. Siblings that the word comes between count -1.
    """
    found, heads, labels = [0][:0], heads.copy(), labels.copy()
    for hypothesis in range(len(changes)):
        m, h, label = changes[hypothesis]
        before = heads[m], labels[m]
        heads[m] = _DETACHED
        _add_modifiers(found, hypothesis, -1, heads, labels, relations, h, m)
        heads[m], labels[m] = h, label
        _add_modifiers(found, hypothesis, 1, heads, labels, relations, h, m)
        _add_modifiers(found, hypothesis, 1, heads, labels, relations, m, _EVERY)
        _add_arc(found, hypothesis, heads, labels, m, len(heads))
        heads[m], labels[m] = before
    return np.array(found)


@kernel
def possible_changes(
    heads: np.ndarray, labels: np.ndarray, options: np.ndarray, single_root: bool, projective: bool
) -> np.ndarray:
    """Rows (word, head, label): each word's own arc, and then those of its `options` that leave a tree."""
    changes, count, row = np.empty((len(options) + len(heads), 3), np.int64), 0, 0
    for m in range(1, len(heads)):
        changes[count, 0], changes[count, 1], changes[count, 2] = m, heads[m], labels[m]
        count += 1
        while row < len(options) and options[row, 0] == m:
            _, h, label = changes[count] = options[row]
            ancestor = h
            while ancestor and ancestor != m:
                ancestor = heads[ancestor]
            is_second_root = single_root and h == 0 and heads[m] != 0
            is_new = h != heads[m] or label != labels[m]
            crosses = False
            for other in range(1, len(heads) if projective else 0):
                crosses |= _cross(h, m, heads[other], other)
            count += is_new and ancestor != m and not is_second_root and not crosses
            row += 1
    return changes[:count]


@kernel
def _add_arc(
    found: list[int], hypothesis: int, heads: np.ndarray, labels: np.ndarray, m: int, end: int
) -> None:
    """The part of m's arc alone, and those that it has with the arc of any word before `end`."""
    h = heads[m]
    found.extend((_LABEL, hypothesis, 1, h, m, labels[m]))
    for other in range(1, end):
        a, b = min(m, other), max(m, other)
        if a + 1 == b:
            bond = 1 * (heads[a] == heads[b]) + 2 * (heads[a] == b) + 3 * (heads[b] == a)
            found.extend((_NEIGHBOURS, hypothesis, 1, heads[b], b, labels[b], heads[a], labels[a], bond))
        if a < b and heads[other] == h:
            found.extend((_PAIR, hypothesis, 1, a, b, h, labels[a], labels[b]))
        elif _cross(h, m, heads[other], other):
            found.extend((_CROSSING, hypothesis, 1, heads[a], a, labels[a], heads[b], b, labels[b]))
            found.extend((_CROSSING, hypothesis, 1, heads[b], b, labels[b], heads[a], a, labels[a]))


@kernel
def _cross(a: int, b: int, c: int, d: int) -> bool:
    a, b, c, d = min(a, b), max(a, b), min(c, d), max(c, d)
    return a < c < b < d or c < a < d < b


@kernel
def _add_modifiers(
    found: list[int],
    hypothesis: int,
    count: int,
    heads: np.ndarray,
    labels: np.ndarray,
    relations: np.ndarray,
    h: int,
    near: int,
) -> None:
    """The valency of h, and the parts of its modifiers: of `_EVERY` one, or those that `near` can be in."""
    frame, counts, outermost = 0, 0, (0, 0)
    for step, end in ((-1, 0), (1, len(heads))):
        sibling = second = on_this_side = beyond = 0
        for m in range(h + step, end if h or step > 0 else h + step, step):
            if heads[m] != h:
                continue
            is_beyond = (near - h) * step > 0 and (m - near) * step > 0
            beyond += is_beyond
            if near in (_EVERY, m) or (is_beyond and beyond <= _REACH):
                three_labels = labels[m], labels[sibling], labels[second]
                found.extend(
                    (
                        _SIBLING,
                        hypothesis,
                        count,
                        sibling if sibling else h,
                        m,
                        h,
                        sibling,
                        second,
                        *three_labels,
                    )
                )
                grand = heads[h]
                order = 2 * ((grand > h) + (grand > m)) + (m > h)
                above = grand, sibling, labels[h], labels[sibling], order
                found.extend((_GRANDCHILD, hypothesis, count, h, m, labels[m], *above))
            sibling, second, on_this_side = m, sibling, on_this_side + 1
            frame += relations[labels[m]]
        counts = _COUNTS * counts + min(on_this_side, _COUNTS - 1)
        outermost = outermost[1], sibling
    found.extend((_VALENCY, hypothesis, count, h, *outermost, labels[h], counts, frame % _FRAMES))
