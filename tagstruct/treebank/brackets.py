"""Bracketed trees in the style of the Penn Treebank.

Trees may be deeper than Python's recursion limit allows, so nothing here recurses.
"""

import re
import string
from collections.abc import Iterable, Iterator
from functools import lru_cache

from nltk import Tree

from tagstruct.errors import UserError
from tagstruct.treebank.sentence import MAX_CHARACTERS, MAX_DEPTH, TOP, Sentence

NOT_A_TREE = ("*x*", "<", "#", "%%", ";;")  # copyright banners, markup and comments between trees

_WRAPPERS = ("", TOP, "ROOT")
_WRAPPER_START = re.compile(r"\(\s*(?:(?:TOP|ROOT)\s*)?(?:\(|$)", re.ASCII)
# An opening bracket with its label, its word, any more words and perhaps its close; a close; a stray word.
_TOKEN = re.compile(r"\(\s*([^\s()]*)\s*([^\s()]*)\s*([^()]*)(\)?)|(\))|[^\s()]+", re.ASCII)
_WORD = re.compile(r"\S+", re.ASCII)
# Markup on the same line as a tree's first or last bracket, as in `<s id=1> (S (...)) </s>`.
_MARKUP = re.compile(r"^(?:\s*+<[^<>]*+>)++(?=\s*+\([^\s()]*+\s*+(?:\(|$))|(?<=\))(?:\s*+</\w++>)++\s*+$")
_ESCAPES = str.maketrans({"(": "-LRB-", ")": "-RRB-"} | dict.fromkeys(string.whitespace, "\xa0"))
_UNSAFE = re.compile(r"[\s()]|\\$", re.ASCII)
_child = list.__getitem__  # several times faster than NLTK's own indexing


def read_trees(
    lines: Iterable[str], name: str, wanted: range, lemma_leaves: bool
) -> Iterator[Sentence | UserError]:
    """One sentence for each outer bracket, or the reason why it cannot be read."""
    for number, text in _blocks(lines, name):
        try:
            if number in wanted:
                yield from _parse(text, name, number, lemma_leaves)
        except UserError as error:
            yield error


def without_markup(line: str) -> str:
    return _MARKUP.sub("", line) if ">" in line else line


def _blocks(lines: Iterable[str], name: str) -> Iterator[tuple[int, str]]:
    """Runs of lines whose brackets balance, with the number of the first.

    A tree left open ends where the next one plainly starts, so that one fault spoils one tree.
    """
    block: list[str] = []
    start = depth = size = 0
    for number, line in enumerate(lines, 1):
        line = without_markup(line)
        if block and line.startswith("("):
            wrapped = _WRAPPER_START.match(block[0].lstrip())
            if not wrapped or _WRAPPER_START.match(line):
                yield start, "\n".join(block)
                block = []
        if not block:
            if not line.strip() or line.lstrip().startswith(NOT_A_TREE):
                continue
            start, depth, size = number, 0, 0
        block.append(line.rstrip("\r\n"))
        depth += line.count("(") - line.count(")")
        size += len(line)
        if depth <= 0:
            yield start, "\n".join(block)
            block = []
        elif size > MAX_CHARACTERS:
            raise UserError(
                f"{name}, line {start}: this tree is still open after {MAX_CHARACTERS:,} characters"
            )
    if block:
        yield start, "\n".join(block)


def _parse(text: str, name: str, number: int, lemma_leaves: bool) -> list[Sentence]:
    def where(position: int) -> str:
        line = number + text.count("\n", 0, position)
        return f"{name}, line {line}"

    def refuse(cause: str) -> UserError:
        return UserError(f"{where(token.start())}: {cause}")

    sentences = []
    stack: list[tuple[str, list[Tree]]] = []  # each open bracket's label, and the siblings before it
    children: list[Tree] = []
    leaves: list[tuple[str, str, str]] = []
    start = 0
    for token in _TOKEN.finditer(text):
        label, word, more, closed, closing = token.groups()
        if not stack:
            start = token.start()
        if closing:
            if not stack:
                raise refuse("a closing bracket too many")
            label, siblings = stack.pop()
            if label == TOP:
                siblings += children
            elif children:
                siblings.append(Tree(label, children))
            children = siblings
        elif label is None or (word and not closed):
            stray = (word or token[0])[:40]
            raise refuse(f"{stray!r} is not in a (tag word) pair; write a literal bracket as -LRB- or -RRB-")
        elif word:
            rest = more and _WORD.findall(more)
            if len(rest) > lemma_leaves:
                raise refuse(
                    f"several words under the tag {label[:40]}; if leaves are (tag word lemma), "
                    "pass --lemma-leaves (data.lemma_leaves=true in training)"
                )
            if label != "-NONE-":
                tag = _tag(label)
                children.append(Tree(tag, [word]))
                leaves.append((word, tag, rest[0] if rest else word))
        elif closed:
            if label not in _WRAPPERS:
                raise refuse(f"({label[:40]}) needs both a tag and a word")
        else:
            if label in _WRAPPERS and not leaves and all(outer == TOP for outer, _ in stack):
                label = TOP
            elif not label:
                raise refuse("a phrase has no label, or the tree before it is not closed")
            if len(stack) > MAX_DEPTH:
                raise UserError(f"{where(start)}: this tree is nested more than {MAX_DEPTH} deep")
            stack.append((_category(label), children))
            children = []
        if not stack:
            sentences.append(_sentence(children, leaves, lemma_leaves, where(start)))
            children, leaves = [], []
    if stack:
        raise UserError(
            f"{where(start)}: the tree that starts here is not closed; "
            f"add {len(stack)} ')', or indent the lines that continue it"
        )
    return sentences


def _sentence(
    children: list[Tree], leaves: list[tuple[str, str, str]], lemmatised: bool, where: str
) -> Sentence:
    if not leaves:
        return Sentence((), where=where)
    words, tags, lemmas = zip(*leaves, strict=True)
    return Sentence(words, tags, lemmas=lemmas if lemmatised else None, tree=Tree(TOP, children), where=where)


@lru_cache(maxsize=4096)
def _category(label: str) -> str:
    """`NP-SBJ-1`, `NP=2` and `NP##case=nom##` are all `NP`."""
    return label if label.startswith("-") else label[0] + re.split("[-=]|##", label[1:], maxsplit=1)[0]


@lru_cache(maxsize=4096)
def _tag(label: str) -> str:
    """Tags keep their hyphens, except in the SPMRL treebanks' `TAG-FUNCTION##features##`."""
    plain, marker, _ = label[1:].partition("##")
    return _category(label[0] + plain) if marker else label


@lru_cache(maxsize=16_384)
def escape(text: str) -> str:
    """A word or label as it must be spelt between brackets."""
    if not _UNSAFE.search(text):
        return text or "_"
    # NLTK takes a backslash before a bracket for an escape.
    return text.translate(_ESCAPES) + " " * text.endswith("\\")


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
