"""Pseudo-projective parsing: the "head" scheme of Nivre and Nilsson (2005).

A crossing arc is lifted to ever higher heads until it is projective, and its relation is marked with
that of the head it had: `acl↑nsubj`. After parsing, the mark guides a search for the way back down.
Heads are numbered as in CoNLL, and any number of words may be on the root.
"""

from collections.abc import Iterator, Sequence

Arcs = tuple[tuple[int, ...], tuple[str, ...] | None]

_LIFTED = "↑"


def nonprojective(heads: Sequence[int]) -> list[int]:
    """The words, from 1, whose arc passes over a word that does not descend from their head."""
    modifiers = _modifiers(heads)
    order, stack = [], [0]
    while stack:
        order.append(stack.pop())
        stack += modifiers[order[-1]]
    # In depth-first order, the descendants of h are the ranks from rank[h] up to rank[h] + size[h].
    rank, size = [0] * len(order), [1] * len(order)
    for i in range(len(order) - 1, 0, -1):
        m = order[i]
        rank[m] = i
        size[heads[m - 1]] += size[m]
    return [
        m
        for m, h in enumerate(heads, 1)
        if (between := rank[min(h, m) + 1 : max(h, m)])
        and (min(between) < rank[h] or max(between) >= rank[h] + size[h])
    ]


def arcs_cross(heads: Sequence[int]) -> bool:
    """Whether two arcs cross, counting those from the root. A head that is unknown, -1, has no arc."""
    arcs = sorted((min(h, m), -max(h, m)) for m, h in enumerate(heads, 1) if h >= 0)
    ends: list[int] = []  # of the arcs that pass over this place, the innermost last
    for start, minus_end in arcs:
        while ends and ends[-1] <= start:
            ends.pop()
        if ends and ends[-1] < -minus_end:
            return True
        ends.append(-minus_end)
    return False


def plain_relation(relation: str) -> str:
    """Without the mark of a lifted arc."""
    return relation.partition(_LIFTED)[0]


def projectivize(heads: Sequence[int], relations: Sequence[str] | None) -> Arcs:
    """Lift the shortest crossing arc, one step at a time, until none is left."""
    lifted = list(heads)
    while crossing := nonprojective(lifted):
        m = min(crossing, key=lambda m: abs(lifted[m - 1] - m))
        lifted[m - 1] = lifted[lifted[m - 1] - 1]
    if relations is None:
        return tuple(lifted), None
    return tuple(lifted), tuple(
        relation if new == old else f"{relation}{_LIFTED}{relations[old - 1]}"
        for relation, old, new in zip(relations, heads, lifted, strict=True)
    )


def deprojectivize(heads: Sequence[int], relations: Sequence[str] | None) -> Arcs:
    """Lower each marked arc to a word below its head that has the marked relation, and drop the marks.

    The search is breadth-first, as in the paper. Beyond the paper, it prefers a word that makes the arc
    cross, since no other arc would have been lifted, and then the nearest. With no such word the arc stays.
    """
    if relations is None:
        return tuple(heads), None
    if _LIFTED not in "".join(relations):
        return tuple(heads), tuple(relations)
    plain, _, wanted = zip(*(relation.partition(_LIFTED) for relation in relations), strict=True)
    lowered = list(heads)

    def crosses(m: int, h: int) -> bool:
        inside = {h, m}  # the words known to descend from h, were m to hang from it
        for word in range(min(h, m) + 1, max(h, m)):
            while word not in inside:
                if word == 0:
                    return True
                inside.add(word)
                word = lowered[word - 1]
        return False

    for m in [m for m in _below(heads, 0, around=0) if wanted[m - 1]]:
        candidates = [h for h in _below(lowered, lowered[m - 1], around=m) if plain[h - 1] == wanted[m - 1]]
        if candidates:
            lowered[m - 1] = next((h for h in candidates if crosses(m, h)), candidates[0])
    return tuple(lowered), plain


def _below(heads: Sequence[int], top: int, around: int) -> Iterator[int]:
    """The descendants of `top` outside the subtree of `around`: by depth, then by nearness to `around`."""
    modifiers = _modifiers(heads)
    level = [top]
    while level := [m for h in level for m in modifiers[h] if m != around]:
        yield from sorted(level, key=lambda m: abs(m - around))


def _modifiers(heads: Sequence[int]) -> list[list[int]]:
    modifiers: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for m, h in enumerate(heads, 1):
        modifiers[h].append(m)
    return modifiers
