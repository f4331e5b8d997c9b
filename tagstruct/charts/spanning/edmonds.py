"""The best spanning tree, by Chu and Liu (1965) and Edmonds (1967), in the O(n²) form of Tarjan (1977).

Each node takes its best head. Whenever that closes a cycle, the cycle becomes a new node, and an arc into
it scores what it would gain over the arc of the cycle that it replaces. Nodes 1 to n are the words, later
ones are cycles, and a head is always one of the original positions.

For a single root, a node takes the root only if it has no other head. That is the limit of an ever larger
penalty on the root's arcs, so the tree has as few of them as it can, and no precision is lost.
"""

import math
from collections.abc import Sequence

import numpy as np
from torch import Tensor

from tagstruct.charts.kernels import host
from tagstruct.runtime.jit import kernel


@kernel
def _contract(gain: np.ndarray, entry: np.ndarray, head: np.ndarray, n: int, single_root: bool) -> int:
    """Give each node its `head`, and return the last node, or 0 if there is no tree.

    `gain[v, h]` scores the best arc from `h` into node `v`; in a cycle, it enters the member `entry[v, h]`.
    """
    top = np.empty(n + 1, np.int64)  # The outermost node around each position.
    for h in range(n + 1):
        top[h] = h
    v, last, roots = 0, n, 0
    while v < last:
        v += 1
        best, choice = -math.inf if single_root else gain[v, 0], 0
        for h in range(1, n + 1):
            if gain[v, h] > best and top[h] != v:
                best, choice = gain[v, h], h
        head[v] = choice
        roots += choice == 0
        if gain[v, choice] == -math.inf or (single_root and roots > 1):
            return 0
        u = top[choice]
        while 0 < u < v:
            u = top[head[u]]
        if u != v:
            continue
        last += 1
        for h in range(n + 1):
            gain[last, h], entry[last, h] = -math.inf, v
        while u != last:  # Around the cycle, until we meet a member that it has absorbed.
            replaced = gain[u, head[u]]
            for h in range(n + 1):
                if gain[u, h] - replaced > gain[last, h]:
                    gain[last, h], entry[last, h] = gain[u, h] - replaced, u
                top[h] = last if top[h] == u else top[h]
            u = top[head[u]]
    return last


@kernel
def _best_trees(
    sentences: np.ndarray,
    arc: np.ndarray,
    lengths: np.ndarray,
    single_root: bool,
    possible: np.ndarray,
    heads: np.ndarray,
) -> None:
    size = arc.shape[1]
    gain, entry = np.empty((2 * size, size)), np.empty((2 * size, size), np.int64)
    head = np.empty(2 * size, np.int64)
    for b in sentences:
        n = lengths[b]
        for m in range(1, n + 1):
            for h in range(n + 1):
                gain[m, h] = arc[b, h, m]
        last = _contract(gain, entry, head, n, single_root)
        possible[b] = last > 0
        for v in range(last, n, -1):  # Open each cycle where its own arc enters it.
            head[entry[v, head[v]]] = head[v]
        for m in range(1, min(n, last) + 1):
            heads[b, m] = head[m]


def decode(scores: Sequence[Tensor], lengths: Tensor, single_root: bool) -> tuple[Tensor, ...]:
    """Whether each sentence has a tree, and the heads of its best one."""
    arc, words = host.arrays([*scores, lengths])
    batch, size = arc.shape[:2]
    outputs = np.empty(batch, np.bool_), np.zeros((batch, size), np.int64)
    host.deal(lambda sentences: _best_trees(sentences, arc, words, single_root, *outputs), batch, size**3)
    return host.tensors(outputs, lengths.device)
