"""The parts of a whole tree of phrases, after Collins (2000) and Charniak and Johnson (2005).

docs/features.md defines the roles. A missing word is the root, and a missing phrase has the category 0.
"""

from typing import NamedTuple

import numpy as np
import torch

from tagstruct.charts.spinal.beam import OPEN, SISTER
from tagstruct.components.parsers.k_best import HEAD, LABEL, LEVEL, LONGEST, SPINE
from tagstruct.components.trees.rerankers.listing import HEADER
from tagstruct.features.parts import TOKEN, Table, combinations
from tagstruct.runtime.jit import kernel

_EXTENT = {"first": TOKEN, "last": TOKEN, "token": TOKEN, "category": "category", "parent": "category"}
ROLES = {
    "tree": {"token": TOKEN, "rank": "rank"},
    "phrase": {**_EXTENT, "governor": TOKEN, "object": TOKEN, "place": "place", "span": "span"},
    "rule": {**_EXTENT, "grandparent": "category", "rule": "rule", "outline": "rule"},
    "child": {
        **_EXTENT,
        **dict.fromkeys(("grandparent", "left", "further", "right"), "category"),
        **dict.fromkeys(("governor", "neighbour", "opening", "object"), TOKEN),
        "place": "place",
    },
    "conjuncts": {
        **dict.fromkeys(("neighbour", "token", "first", "last", "opening", "closing"), TOKEN),
        **dict.fromkeys(("left", "category", "parent"), "category"),
        "likeness": "likeness",
    },
}
_TREE, _PHRASE, _RULE, _CHILD, _CONJUNCTS = range(len(ROLES))
_ROOM_A_NODE = sum(HEADER + len(roles) for roles in ROLES.values())

_RULES = 1 << 15  # There is no end to the rules that trees may have, so they are hashed to so many.
_PLACE = {"repeats": 2, "side": 3, "branching": 2, "weight": 6, "left_weight": 6}
_LIKENESS = {"category": 2, "rule": 2, "heads": 4, "firsts": 2, "lasts": 2, "lengths": 7}
_PLACE_BASES, _LIKENESS_BASES = tuple(_PLACE.values()), tuple(_LIKENESS.values())
_COMMA, _CONJUNCTION = 2, 3  # Two values of a tag's `class`.

# The columns of a tree's nodes. Node 0 stands for none, nodes 1 to n are the words, and the rest are phrases.
_CATEGORY, _WORD, _FIRST, _LAST, _PARENT, _OLDEST, _YOUNGEST, _NEXT, _COLUMNS = range(9)


class Grammar(NamedTuple):
    """What the kernel needs of the inventory.

    Attributes:
        levels: `[spine, level]`: the category there, and 0 above the spine's top.
        kinds: By label.
        coarse, classes: By category.
    """

    levels: np.ndarray
    kinds: np.ndarray
    coarse: np.ndarray
    classes: np.ndarray


class Words(NamedTuple):
    """By position: each word's tag as a category, a running count that skips punctuation, and two hashes."""

    category: np.ndarray
    counted: np.ndarray
    word: np.ndarray
    suffix: np.ndarray


def symbols() -> dict[str, Table]:
    rank = torch.arange(2 * LONGEST)  # `explain` may join two lists.
    return {
        "rank": {"id": rank, "tier": (1 + rank).log2().long()},
        "rule": {"id": torch.arange(_RULES)},
        "place": combinations(_PLACE),
        "likeness": combinations(_LIKENESS),
    }


@kernel
def records(table: np.ndarray, words: Words, grammar: Grammar) -> np.ndarray:
    """The parts of each of a sentence's trees, as a `Listing` takes them."""
    n = table.shape[1] - 1
    nodes = np.empty((1 + n * (2 + grammar.levels.shape[1]), _COLUMNS), np.int64)
    found = np.empty(1 + len(table) * len(nodes) * _ROOM_A_NODE, np.int32)
    found[0] = 1
    for tree in range(len(table)):
        _write(found, (_TREE, tree, 1, 1, tree))
        for phrase in range(1 + n, _build(table[tree], words, grammar, nodes)):
            _add_phrase(found, tree, nodes, phrase, words, grammar)
            _add_children(found, tree, nodes, phrase, words, grammar)
            _add_conjuncts(found, tree, nodes, phrase, words, grammar)
    return found[1 : found[0]]


@kernel
def _write(found: np.ndarray, record: tuple[int, ...]) -> None:
    """`found[0]` is where the next record goes."""
    start = np.uint64(found[0])
    for i in range(len(record)):
        found[start + np.uint64(i)] = record[i]
    found[0] += len(record)


@kernel
def _build(table: np.ndarray, words: Words, grammar: Grammar, nodes: np.ndarray) -> int:
    """Fill in the nodes as `Derivation.to_tree` builds them, and return their number."""
    count = len(table)
    nodes[:count] = 0
    for m in range(1, count):
        nodes[m, _CATEGORY] = words.category[m]
        nodes[m, _WORD] = nodes[m, _FIRST] = nodes[m, _LAST] = m

    # Each word's modifiers as a linked list: those to its right and then those to its left, going outward.
    first, following = np.zeros((2, count), np.int64)
    for m in range(1, count):
        if m < table[m, HEAD]:
            following[m], first[table[m, HEAD]] = first[table[m, HEAD]], m
    for m in range(count - 1, 0, -1):
        if m > table[m, HEAD]:
            following[m], first[table[m, HEAD]] = first[table[m, HEAD]], m
    top_down = [0]
    for h in top_down:
        m = first[h]
        while m:
            top_down.append(m)
            m = following[m]

    top = np.arange(count)  # Each word's highest node so far.
    for h in top_down[:0:-1]:
        for level, category in enumerate(grammar.levels[table[h, SPINE]]):
            if not category:
                break
            top[h], count = _wrap(nodes, count, top[h], category), count + 1
            for are_sisters in (True, False):
                m = first[h]
                while m:
                    kind = grammar.kinds[table[m, LABEL]]
                    if table[m, LEVEL] == level and (kind == SISTER) == are_sisters:
                        if kind == OPEN:
                            top[h], count = _wrap(nodes, count, top[h], category), count + 1
                        _adopt(nodes, top[h], top[m])
                    m = following[m]
    return count


@kernel
def _wrap(nodes: np.ndarray, new: int, child: int, category: int) -> int:
    for column in (_WORD, _FIRST, _LAST):
        nodes[new, column] = nodes[child, column]
    nodes[new, _CATEGORY], nodes[new, _PARENT], nodes[new, _NEXT] = category, 0, 0
    nodes[new, _OLDEST] = nodes[new, _YOUNGEST] = child
    nodes[child, _PARENT] = new
    return new


@kernel
def _adopt(nodes: np.ndarray, parent: int, child: int) -> None:
    nodes[child, _PARENT] = parent
    if nodes[child, _WORD] < nodes[parent, _WORD]:
        nodes[child, _NEXT] = nodes[parent, _OLDEST]
        nodes[parent, _OLDEST], nodes[parent, _FIRST] = child, nodes[child, _FIRST]
    else:
        nodes[nodes[parent, _YOUNGEST], _NEXT] = child
        nodes[parent, _YOUNGEST], nodes[parent, _LAST] = child, nodes[child, _LAST]


@kernel
def _add_phrase(
    found: np.ndarray, tree: int, nodes: np.ndarray, node: int, words: Words, grammar: Grammar
) -> None:
    parent, extent = nodes[node, _PARENT], _extent(nodes, node)
    place = _place(nodes, node, 0, words, grammar)
    _write(found, (_PHRASE, tree, 1, *extent, nodes[parent, _WORD], _object(nodes, node), place))
    grandparent = nodes[nodes[parent, _PARENT], _CATEGORY]
    _write(found, (_RULE, tree, 1, *extent, grandparent, *_rules(nodes, node, grammar)))


@kernel
def _add_children(
    found: np.ndarray, tree: int, nodes: np.ndarray, parent: int, words: Words, grammar: Grammar
) -> None:
    grandparent = nodes[nodes[parent, _PARENT], _CATEGORY]
    further, left, child = 0, 0, nodes[parent, _OLDEST]
    while child:
        right = nodes[child, _NEXT]
        around = grandparent, nodes[left, _CATEGORY], nodes[further, _CATEGORY], nodes[right, _CATEGORY]
        tokens = nodes[parent, _WORD], nodes[left, _WORD], nodes[left, _FIRST], _object(nodes, child)
        place = _place(nodes, child, left, words, grammar)
        _write(found, (_CHILD, tree, 1, *_extent(nodes, child), *around, *tokens, place))
        further, left, child = left, child, right


@kernel
def _add_conjuncts(
    found: np.ndarray, tree: int, nodes: np.ndarray, parent: int, words: Words, grammar: Grammar
) -> None:
    """Pairs of children with only commas and conjunctions between, and a conjunction there or further on."""
    last_conjunction, child = 0, nodes[parent, _OLDEST]
    while child:
        if grammar.classes[nodes[child, _CATEGORY]] == _CONJUNCTION:
            last_conjunction = nodes[child, _WORD]
        child = nodes[child, _NEXT]
    left, child = 0, nodes[parent, _OLDEST]
    while child and nodes[left, _WORD] < last_conjunction:
        if grammar.classes[nodes[child, _CATEGORY]] not in (_COMMA, _CONJUNCTION):
            if left and nodes[left, _NEXT] != child:
                heads = nodes[left, _WORD], nodes[child, _WORD]
                edges = nodes[child, _FIRST], nodes[child, _LAST], nodes[left, _FIRST], nodes[left, _LAST]
                categories = nodes[left, _CATEGORY], nodes[child, _CATEGORY], nodes[parent, _CATEGORY]
                likeness = _likeness(nodes, left, child, words, grammar)
                _write(found, (_CONJUNCTS, tree, 1, *heads, *edges, *categories, likeness))
            left = child
        child = nodes[child, _NEXT]


@kernel
def _extent(nodes: np.ndarray, node: int) -> tuple[int, ...]:
    parent = nodes[nodes[node, _PARENT], _CATEGORY]
    return nodes[node, _FIRST], nodes[node, _LAST], nodes[node, _WORD], nodes[node, _CATEGORY], parent


@kernel
def _object(nodes: np.ndarray, node: int) -> int:
    """The head word of the last child: in a prepositional phrase, the noun."""
    return nodes[nodes[node, _YOUNGEST], _WORD]


@kernel
def _rules(nodes: np.ndarray, node: int, grammar: Grammar) -> tuple[int, int]:
    """Hashes of the children's categories, and of their coarse categories with each run counted once."""
    rule, outline, before, child = 0, 0, 0, nodes[node, _OLDEST]
    while child:
        category = nodes[child, _CATEGORY]
        rule = (1_009 * rule + category) % (_RULES - 19)
        if grammar.coarse[category] != before:
            before = grammar.coarse[category]
            outline = (1_009 * outline + before) % (_RULES - 19)
        child = nodes[child, _NEXT]
    return rule, outline


@kernel
def _size(nodes: np.ndarray, node: int) -> int:
    return nodes[node, _LAST] - nodes[node, _FIRST] + 1 if node else 0


@kernel
def _counted(nodes: np.ndarray, node: int, words: Words) -> int:
    return words.counted[nodes[node, _LAST]] - words.counted[nodes[node, _FIRST] - 1]


@kernel
def _magnitude(count: int, most: int) -> int:
    """0 for 0, 1 for 1, 2 for 2 or 3, 3 for 4 to 7, and so on up to `most`."""
    bits = 0
    while count and bits < most:
        count, bits = count >> 1, bits + 1
    return bits


@kernel
def _row(digits: tuple[int, ...], bases: tuple[int, ...]) -> int:
    """The row of a table of `combinations`."""
    row = 0
    for i in range(len(bases)):
        row = row * bases[i] + digits[i]
    return row


@kernel
def _place(nodes: np.ndarray, node: int, left: int, words: Words, grammar: Grammar) -> int:
    side = 1 + np.sign(nodes[node, _WORD] - nodes[nodes[node, _PARENT], _WORD])
    is_on_right_edge = np.int64(nodes[node, _LAST] >= len(words.word) - 2)  # A full stop may follow.
    weights = _magnitude(_size(nodes, node), 5), _magnitude(_size(nodes, left), 5)
    repeats, above = 0, nodes[node, _PARENT]
    while above and _counted(nodes, above, words) == _counted(nodes, node, words):
        repeats |= nodes[above, _CATEGORY] == nodes[node, _CATEGORY]
        above = nodes[above, _PARENT]
    return _row((repeats, side, is_on_right_edge, *weights), _PLACE_BASES)


@kernel
def _likeness(nodes: np.ndarray, left: int, right: int, words: Words, grammar: Grammar) -> int:
    a, b = nodes[left], nodes[right]
    heads = 0
    for grade, attribute in enumerate((words.category, words.suffix, words.word)):
        if attribute[a[_WORD]] == attribute[b[_WORD]]:
            heads = 1 + grade
    longer = _size(nodes, right) - _size(nodes, left)
    digits = (
        np.int64(a[_CATEGORY] == b[_CATEGORY]),
        np.int64(_rules(nodes, left, grammar)[1] == _rules(nodes, right, grammar)[1]),
        heads,
        np.int64(words.word[a[_FIRST]] == words.word[b[_FIRST]]),
        np.int64(words.word[a[_LAST]] == words.word[b[_LAST]]),
        3 + np.sign(longer) * _magnitude(abs(longer), 3),
    )
    return _row(digits, _LIKENESS_BASES)
