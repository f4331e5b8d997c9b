"""Walking and writing trees. They may be deeper than Python's recursion limit allows, so nothing recurses."""

from __future__ import annotations

import re
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from tagstruct.runtime.memo import Memo

if TYPE_CHECKING:
    from nltk import Tree

_ESCAPES = str.maketrans({"(": "-LRB-", ")": "-RRB-"} | dict.fromkeys(string.whitespace, "\xa0"))
_UNSAFE = re.compile(r"[\s()]|\\$", re.ASCII)
_child = list.__getitem__  # several times faster than NLTK's own indexing


def new_node(label: str, children: Iterable[Tree | str]) -> Tree:
    """`Tree(label, children)`, without its checks."""
    node = list.__new__(_tree_class())
    node._label = label
    node.extend(children)
    return node


@cache
def _tree_class() -> type[Tree]:
    from nltk import Tree  # It is slow to import, and a dependency parser never needs it.

    return Tree


def _escaped(text: str) -> str:
    if not _UNSAFE.search(text):
        return text or "_"
    # NLTK takes a backslash before a bracket for an escape.
    return text.translate(_ESCAPES) + " " * text.endswith("\\")


escape = Memo[str, str](_escaped).__getitem__
"""A word or label as it must be spelt between brackets."""


def format_tree(tree: Tree) -> str:
    """The tree on one line."""
    pieces = []
    stack = [iter([tree])]  # for each open bracket, the children still to write
    while stack:
        for node in stack[-1]:
            if node and isinstance(first := _child(node, 0), str):
                pieces.append(f" ({escape(node.label())} {escape(first)})")
            else:
                pieces.append(f" ({escape(node.label())}")
                stack.append(iter(node))
                break
        else:
            pieces.append(")")
            stack.pop()
    return "".join(pieces)[1:-1]


def bottom_up(tree: Tree) -> Iterator[Tree]:
    """Tags and phrases from left to right, each phrase straight after its last child."""
    nodes, stack = [], [tree]
    while stack:
        node = stack.pop()
        nodes.append(node)
        if not isinstance(_child(node, 0), str):
            stack.extend(node)
    return reversed(nodes)


def is_tag(node: Tree) -> bool:
    return isinstance(_child(node, 0), str)


def phrase_spans(tree: Tree) -> list[tuple[str, int, int]]:
    """The label and the words `[start, end)` of each phrase under the root, each before those inside it."""
    phrases, words = [], 0
    starts: list[int] = []  # of the nodes whose parent is yet to come
    for node in bottom_up(tree):
        if is_tag(node):
            starts.append(words)
            words += 1
        elif node is not tree:
            del starts[len(starts) - len(node) + 1 :]
            phrases.append((node.label(), starts[-1], words))
    phrases.reverse()  # Of two with the same words, the outer comes first.
    return sorted(phrases, key=lambda phrase: (phrase[1], -phrase[2]))


def tree_of(root: str, tagged: Sequence[tuple[str, str]], phrases: Sequence[tuple[str, int, int]]) -> Tree:
    """The inverse of `phrase_spans`, given each word with its tag."""
    tree, waiting = new_node(root, ()), [("", len(tagged), 0), *reversed(phrases)]
    parent, end, start = tree, len(tagged), waiting[-1][1]
    still_open: list[tuple[Tree, int]] = []
    for position, (word, tag) in enumerate(tagged):
        while end <= position:
            parent, end = still_open.pop()
        while start == position:
            still_open.append((parent, end))
            label, _, end = waiting.pop()
            parent.append(parent := new_node(label, ()))
            start = waiting[-1][1]
        parent.append(new_node(tag, (word,)))
    return tree


def with_functions(
    phrases: Sequence[tuple[str, int, int]], functions: Mapping[tuple[str, int, int], str]
) -> list[tuple[str, int, int]]:
    """The phrases with their function tags. Of two that are alike, the outer one has the tag."""
    left = dict(functions)
    return [(label + left.pop((label, start, end), ""), start, end) for label, start, end in phrases]
