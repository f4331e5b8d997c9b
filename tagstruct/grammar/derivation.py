"""Spinal TAG derivations (Carreras, Collins and Koo 2008, section 2), to and from trees."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from tagstruct.grammar.heads import HeadRules
from tagstruct.treebank.sentence import NO_HEAD, TOP, Sentence
from tagstruct.treebank.trees import bottom_up, is_tag, new_node, tree_of

if TYPE_CHECKING:
    from nltk import Tree

Phrases = tuple[tuple[str, ...], tuple[int, ...], tuple[int, ...]]
"""The labels, starts and ends of a tree's phrases, each phrase before those inside it."""


class Kind(IntEnum):
    """How a modifier adjoins to a level of its head's spine."""

    SISTER = 0  # as a child of the level
    OPEN = 1  # as a child of a new copy of the level, put above it: regular adjunction
    JOIN = 2  # as a child of the copy last opened on its side


_SISTER, _OPEN, _JOIN = Kind  # A global is much quicker to look up than an enum's member.


@dataclass(frozen=True)
class Derivation:
    """Each word's spine, and where it adjoins. Every field has one entry a word.

    On each side of a head, modifiers go outward and upward. At one level the sisters are lowest,
    then come the copies to the right, then those to the left.
    """

    words: tuple[str, ...]
    tags: tuple[str, ...]
    spines: tuple[tuple[str, ...], ...]
    """The phrases that the word heads, bottom-up, without its tag. A root with several children is `TOP`."""
    heads: tuple[int, ...]
    """Words count from 1, and the root word has head 0."""
    levels: tuple[int, ...]
    """An index into the head's spine; 0 for the root word."""
    kinds: tuple[Kind, ...]
    """`SISTER` for the root word."""

    @staticmethod
    def _of_phrases(
        words: tuple[str, ...],
        tags: tuple[str, ...],
        phrases: Phrases,
        extract: Callable[[Tree], "Derivation"],
    ) -> "Derivation":
        """That of the tree with these phrases. Its other fields are extracted when one is first read."""
        derivation = object.__new__(Derivation)
        vars(derivation).update(words=words, tags=tags, _phrases=phrases, _extract=extract)
        return derivation

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dataclass_fields__ or "_extract" not in vars(self):
            raise AttributeError(f"'Derivation' object has no attribute {name!r}")
        vars(self).update(vars(self._extract(self.to_tree())))
        return vars(self)[name]

    def to_tree(self) -> Tree:
        """The derived tree under `TOP`. A level named `TOP` adds no bracket of its own, wherever it is."""
        if "_phrases" in vars(self):
            phrases = list(zip(*self._phrases, strict=True))
            return tree_of(TOP, list(zip(self.words, self.tags, strict=True)), phrases)
        modifiers = modifiers_of(self.heads)
        built = [[new_node(tag, [word])] for word, tag in zip(self.words, self.tags, strict=True)]
        for h in bottom_first(modifiers):
            if self.spines[h]:
                built[h] = self._build_spine(h, modifiers[h + 1], built)
        return new_node(TOP, [node for m in modifiers[0] for node in built[m]])

    def _build_spine(self, h: int, modifiers: list[int], built: list[list[Tree]]) -> list[Tree]:
        split = bisect(modifiers, h)
        outward = modifiers[split:] + modifiers[:split][::-1]
        nodes, levels, kinds = built[h], self.levels, self.kinds
        for level, label in enumerate(self.spines[h]):
            regular = []
            for m in outward:
                if levels[m] == level and kinds[m] == _SISTER:
                    nodes = nodes + built[m] if m > h else built[m] + nodes
                elif levels[m] == level:
                    regular.append(m)
            for m in regular:
                if kinds[m] == _OPEN and label != TOP:
                    nodes = [new_node(label, nodes)]
                nodes = nodes + built[m] if m > h else built[m] + nodes
            if label != TOP:
                nodes = [new_node(label, nodes)]
        return nodes

    def all_at_the_top(self, phrase: tuple[str, ...]) -> "Derivation":
        """Every modifier is a sister at the top of its head's spine. A bare head gets the spine `phrase`."""
        heads = set(self.heads)
        spines = tuple(phrase if h in heads and not s else s for h, s in enumerate(self.spines, 1))
        levels = tuple(len(spines[h - 1]) - 1 if h else 0 for h in self.heads)
        return replace(self, spines=spines, levels=levels, kinds=(_SISTER,) * len(spines))

    def relations(self) -> tuple[str, ...]:
        """Each adjunction as `parent/head child/top of the modifier`, such as `S/VP/NP`, or `root`."""
        chains = [(tag, *spine) for tag, spine in zip(self.tags, self.spines, strict=True)]
        labels = []
        for chain, head, level, kind in zip(chains, self.heads, self.levels, self.kinds, strict=True):
            if head == 0:
                labels.append("root")
            else:
                child, parent = chains[head - 1][level : level + 2]
                labels.append(f"{parent}/{child if kind == _SISTER else parent}/{chain[-1]}")
        return tuple(labels)


def modifiers_of(heads: Sequence[int]) -> list[list[int]]:
    """Those of the root, and then of each word. They count from 0."""
    modifiers: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for m, head in enumerate(heads):
        modifiers[head].append(m)
    return modifiers


def bottom_first(modifiers: list[list[int]]) -> list[int]:
    """The words, each after all its modifiers."""
    top_down = list(modifiers[0])
    for h in top_down:
        top_down += modifiers[h + 1]
    return top_down[::-1]


def with_arcs(sentence: Sentence, rules: HeadRules) -> Sentence:
    """A bracketed tree's dependencies are those of its derivation. A partial tree has none."""
    if sentence.tree is None:
        return sentence
    if sentence.is_partial:
        return replace(sentence, heads=(NO_HEAD,) * len(sentence.words))
    derivation = extract(sentence.tree, rules)
    return replace(sentence, heads=derivation.heads, relations=derivation.relations())


def extract(tree: Tree, rules: HeadRules, regular_adjunction: bool = True) -> Derivation:
    """The derivation of a tree under `TOP`, from which `to_tree` rebuilds it exactly.

    A phrase over a head child with the same label is a regular adjunction if its other children are all
    on one side, unless that would put a right copy above a left one. Any other phrase is a level, as
    is every phrase without `regular_adjunction`.
    """
    words: list[str] = []
    tags: list[str] = []
    spines: list[list[str]] = []
    attachments: list[tuple[int, int, Kind]] = []
    left_copy: set[tuple[int, int]] = set()  # each (word, level) that has one
    pending: list[int] = []  # the head words of the nodes whose parent is yet to come
    for node in bottom_up(tree):
        label = node.label()
        if is_tag(node):
            pending.append(len(words))
            words.extend(node)
            tags.append(label)
            spines.append([])
            attachments.append((0, 0, _SISTER))
            continue
        if len(node) == 1:
            if label != TOP:
                spines[pending[-1]].append(label)
            continue
        children = pending[-len(node) :]
        i = rules.find(label, [child.label() for child in node])
        left, h, right = children[:i], children[i], children[i + 1 :]
        pending[-len(node) :] = [h]

        spine = spines[h]
        regular = (
            regular_adjunction
            and spine[-1:] == [label]
            and bool(left) != bool(right)
            and not (right and (h, len(spine) - 1) in left_copy)
        )
        if not regular:
            spine.append(label)
        level = len(spine) - 1
        for m in left + right:
            attachments[m] = (h + 1, level, _JOIN if regular else _SISTER)
        if regular:
            attachments[left[-1] if left else right[0]] = (h + 1, level, _OPEN)
            if left:
                left_copy.add((h, level))
    heads, levels, kinds = zip(*attachments, strict=True)
    return Derivation(tuple(words), tuple(tags), tuple(map(tuple, spines)), heads, levels, kinds)
