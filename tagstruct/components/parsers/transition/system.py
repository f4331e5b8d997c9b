"""The arc-standard transition system with a swap (Nivre 2009), which reaches every tree.

A state has a stack, with s0 on top of s1 and the root at the bottom, and a buffer that starts with b0.

    SHIFT    push b0 onto the stack
    LEFT     attach s1 to s0, and remove it
    RIGHT    attach s0 to s1, and remove it
    SWAP     put s1 back into the buffer, if it comes before s0 in the sentence

A parse is finished when only the root is left. Stacks and buffers are linked lists of *nodes*, which never
change, so the states of a beam share them and a move takes constant time. A node has a word with what is
known of its dependents. Node t is token t as it starts. Wherever there is no word, the root stands in.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tagstruct.components.parsers import k_best
from tagstruct.features.parts import TOKEN
from tagstruct.pipeline.inventory import FIRST_LABEL, FIRST_SPINE, NO_ARC_LEFT
from tagstruct.runtime.jit import kernel

MOVES = "shift", "left", "right", "swap", "stay"
SHIFT, LEFT, RIGHT, SWAP, STAY = range(len(MOVES))
"""A finished state stays in its beam until the others are finished too."""

SENTENCE, STACK, BUFFER, PREVIOUS, MOVE, LABEL, HEAD, MOD, SWAPS, STATE_COLUMNS = range(10)
"""A state's columns. It was made from the `PREVIOUS` one by a `MOVE`, which may have added an arc."""

VALENCIES = 4
LABEL_SETS = 1021  # Sets of labels are hashed to so many numbers.
_SWAPS_A_WORD = 3  # Real sentences need far fewer, and a limit keeps the time linear.

# A node's columns. The last seven come twice: for the dependents that `LEFT` attached, and then for `RIGHT`.
_WORD, _NEXT, _OUTER, _OUTER_LABEL, _INNER, _INNER_LABEL, _EDGE, _COUNT, _SET = range(9)
_SIDE = 7
NODE_COLUMNS = 2 + 2 * _SIDE


def _view(top: str, second: str) -> dict[str, str]:
    """What templates see of a state. `span` is from s1 to s0, and `ahead` from s0 to b0."""
    roles = dict.fromkeys((top, second, "s2", "b0", "b1", "b2"), TOKEN)
    for outer in (f"{top}l", f"{top}r", f"{second}l", f"{second}r"):  # Each in the order of a node's columns.
        roles |= {outer: TOKEN, f"{outer}_label": "label", f"{outer}2": TOKEN, f"{outer}2_label": "label"}
        roles |= {f"{outer}_edge": TOKEN, f"{outer}_count": "count", f"{outer}_set": "set"}
    return {**roles, "last": "move", "span": "span", "ahead": "span"}


ROLES = {"move": {**_view("s0", "s1"), "move": "move"}, "label": {**_view("head", "mod"), "label": "label"}}
"""A label sees the top two words by their parts in the arc. So in its view, `S0` is the head."""
S0, S1, _S2, B0, _B1, _B2, _DEPENDENTS = range(7)
_LAST, SPAN, AHEAD, _VIEW_COLUMNS = range(_DEPENDENTS + 4 * _SIDE, _DEPENDENTS + 4 * _SIDE + 4)


class Legality(NamedTuple):
    """What is allowed in one batch.

    Attributes:
        is_root: For each token.
        roots, lengths: Each sentence's first token, and its number of words.
        at_ends: `[token, end]`: the set of labels that it may have as a head and as a modifier.
        by_arc: The sets of labels for an arc to the left, one to the right, and one from the root.
    """

    is_root: np.ndarray
    roots: np.ndarray
    lengths: np.ndarray
    single_root: bool
    swaps: bool
    at_ends: np.ndarray
    by_arc: np.ndarray


@kernel
def start(nodes: np.ndarray, states: np.ndarray, rules: Legality) -> None:
    """State i is the first of sentence i."""
    for sentence, root in enumerate(rules.roots):
        last = root + rules.lengths[sentence]
        for token in range(root, last + 1):
            nodes[token, _WORD], nodes[token, _NEXT] = token, token + 1 if root < token < last else root
            for side in (0, _SIDE):
                nodes[token, side + _OUTER] = nodes[token, side + _INNER] = root
                nodes[token, side + _OUTER_LABEL] = nodes[token, side + _INNER_LABEL] = NO_ARC_LEFT
                nodes[token, side + _EDGE] = token
                nodes[token, side + _COUNT] = nodes[token, side + _SET] = 0
        states[sentence] = 0
        states[sentence, SENTENCE], states[sentence, PREVIOUS], states[sentence, MOVE] = sentence, -1, STAY
        states[sentence, STACK], states[sentence, BUFFER] = root, root + 1


@kernel
def apply(
    nodes: np.ndarray,
    states: np.ndarray,
    tokens: int,
    new: np.ndarray,
    before: np.ndarray,
    moves: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Make the `new` states, each by one move from one `before`. Each has room for two nodes of its own."""
    for i in range(len(before)):
        _apply(nodes, states, tokens, new[i], before[i], moves[i], labels[i])


@kernel
def _apply(
    nodes: np.ndarray, states: np.ndarray, tokens: int, new: int, before: int, move: int, label: int
) -> None:
    s0, b0, node = states[before, STACK], states[before, BUFFER], tokens + 2 * new
    s1 = nodes[s0, _NEXT]
    for column in range(STATE_COLUMNS):
        states[new, column] = states[before, column]
    states[new, PREVIOUS], states[new, MOVE], states[new, LABEL] = before, move, label
    if move == SHIFT:
        states[new, STACK], states[new, BUFFER] = _push(nodes, node, b0, s0), nodes[b0, _NEXT]
    elif move == SWAP:
        states[new, STACK] = _push(nodes, node, s0, nodes[s1, _NEXT])
        states[new, BUFFER] = _push(nodes, node + 1, s1, b0)
        states[new, SWAPS] += 1
    elif move != STAY:
        head, mod, side = (s0, s1, 0) if move == LEFT else (s1, s0, _SIDE)
        states[new, STACK] = _push(nodes, node, head, nodes[s1, _NEXT])
        states[new, HEAD], states[new, MOD] = nodes[head, _WORD], nodes[mod, _WORD]
        dependents = nodes[node, side:]
        dependents[_INNER], dependents[_INNER_LABEL] = dependents[_OUTER], dependents[_OUTER_LABEL]
        dependents[_OUTER], dependents[_OUTER_LABEL], dependents[_EDGE] = (
            nodes[mod, _WORD],
            label,
            nodes[mod, side + _EDGE],
        )
        dependents[_COUNT] = min(dependents[_COUNT] + 1, VALENCIES - 1)
        dependents[_SET] |= 1 << (label % 63)


@kernel
def _push(nodes: np.ndarray, new: int, node: int, below: int) -> int:
    for column in range(NODE_COLUMNS):
        nodes[new, column] = nodes[node, column]
    nodes[new, _NEXT] = below
    return new


@kernel
def view(nodes: np.ndarray, states: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, ...]:
    """`[state, role]`, in which the spans are left for the caller; and for those, s1, s0 and b0."""
    views = np.empty((len(chosen), _VIEW_COLUMNS), np.int64)
    for i, state in enumerate(chosen):
        s0, b0 = states[state, STACK], states[state, BUFFER]
        s1, b1 = nodes[s0, _NEXT], nodes[b0, _NEXT]
        for role, node in enumerate((s0, s1, nodes[s1, _NEXT], b0, b1, nodes[b1, _NEXT])):
            views[i, role] = nodes[node, _WORD]
        role = _DEPENDENTS
        for node in (s0, s1):
            for side in (0, _SIDE):
                for column in range(_OUTER, _SET):
                    views[i, role + column - _OUTER] = nodes[node, side + column]
                views[i, role + _SET - _OUTER] = nodes[node, side + _SET] % LABEL_SETS
                role += _SIDE
        views[i, _LAST] = states[state, MOVE]
    return views, views[:, S1].copy(), views[:, S0].copy(), views[:, B0].copy()


@kernel
def moves(
    states: np.ndarray, chosen: np.ndarray, views: np.ndarray, rules: Legality
) -> tuple[np.ndarray, ...]:
    """All pairs (place in `chosen`, move that is legal there)."""
    found, count = np.empty((2, len(MOVES) * len(chosen)), np.int64), 0
    for i, state in enumerate(chosen):
        sentence = states[state, SENTENCE]
        root, s0, s1, b0 = rules.roots[sentence], views[i, S0], views[i, S1], views[i, B0]
        may_swap = rules.swaps and states[state, SWAPS] < _SWAPS_A_WORD * rules.lengths[sentence]
        is_legal = (
            b0 != root,
            s1 != root,
            s0 != root and (s1 != root or b0 == root or not rules.single_root),
            may_swap and root < s1 < s0,
            s0 == root and b0 == root,
        )
        for move in range(len(MOVES)):
            found[0, count], found[1, count] = i, move
            count += is_legal[move]
    return found[0, :count], found[1, :count]


@kernel
def arcs(views: np.ndarray, state: np.ndarray, move: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of the moves that make arcs, and their views for a label."""
    places = np.flatnonzero((move == LEFT) | (move == RIGHT))
    of_arcs = views[state[places]]
    for arc, place in enumerate(places):
        if move[place] == RIGHT:
            of_arc = of_arcs[arc]
            of_arc[S0], of_arc[S1] = of_arc[S1], of_arc[S0]
            for role in range(_DEPENDENTS, _DEPENDENTS + 2 * _SIDE):
                of_arc[role], of_arc[role + 2 * _SIDE] = of_arc[role + 2 * _SIDE], of_arc[role]
    return places, of_arcs


@kernel
def labels(views: np.ndarray, rules: Legality) -> tuple[np.ndarray, ...]:
    """All pairs (arc, label that it may have). Every arc has some label."""
    arcs, found = [0][:0], [0][:0]
    for arc in range(len(views)):
        h, m, count = views[arc, S0], views[arc, S1], len(found)
        for i, of_arc in enumerate(rules.by_arc[2 if rules.is_root[h] else int(m > h)]):
            left = rules.at_ends[h, 0, i] & rules.at_ends[m, 1, i] & of_arc
            while left:
                arcs.append(arc)
                found.append(64 * i + np.int64(trailing_zeros(left)))  # type: ignore[call-arg, arg-type]
                left &= left - np.uint64(1)
        if len(found) == count:
            arcs.append(arc)
            found.append(FIRST_LABEL)
    return np.array(arcs), np.array(found)


@kernel
def is_over(nodes: np.ndarray, states: np.ndarray, beam: np.ndarray, rules: Legality) -> np.ndarray:
    """For each state of a beam, whether all those of its sentence are finished."""
    goes_on = np.zeros(len(rules.roots), np.bool_)
    for state in beam:
        for top in (states[state, STACK], states[state, BUFFER]):
            goes_on[states[state, SENTENCE]] |= not rules.is_root[nodes[top, _WORD]]
    return ~goes_on[states[beam, SENTENCE]]


@kernel
def history(states: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All pairs (place in `ends`, state that a move made on the way there), in the order of the moves."""
    owners, found = [0][:0], [0][:0]
    for i in range(len(ends) - 1, -1, -1):
        state = ends[i]
        while states[state, PREVIOUS] >= 0:
            if states[state, MOVE] != STAY:
                owners.append(i)
                found.append(state)
            state = states[state, PREVIOUS]
    return np.array(owners[::-1]), np.array(found[::-1])


@kernel
def trees(states: np.ndarray, ends: np.ndarray, rules: Legality) -> np.ndarray:
    """The tree of each of these finished states, with a row for each token of its sentence."""
    sentences = states[ends, SENTENCE]
    table, first = np.zeros(((1 + rules.lengths[sentences]).sum(), k_best.COLUMNS), np.int64), 0
    table[:, k_best.SPINE] = FIRST_SPINE
    for state, sentence in zip(ends, sentences):  # noqa: B905
        root = rules.roots[sentence]
        while state >= 0:
            if states[state, MOVE] in (LEFT, RIGHT):
                of_modifier = table[first + states[state, MOD] - root]
                of_modifier[k_best.HEAD], of_modifier[k_best.LABEL] = (
                    states[state, HEAD] - root,
                    states[state, LABEL],
                )
            state = states[state, PREVIOUS]
        first += 1 + rules.lengths[sentence]
    return table
