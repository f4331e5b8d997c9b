"""Reading bracketed trees in the style of the Penn Treebank.

Trees may be deeper than Python's recursion limit allows, so nothing here recurses.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from tagstruct.errors import UserError
from tagstruct.treebank.files import suffix
from tagstruct.treebank.formats import historical
from tagstruct.treebank.sentence import MAX_CHARACTERS, MAX_DEPTH, TOP, Bracket, Entry, Sentence
from tagstruct.treebank.trees import new_node

if TYPE_CHECKING:
    from nltk import Tree

_NOT_A_TREE = ("*x*", "<", "#", "%%", ";;", "//")  # copyright banners, markup and comments between trees
_COMMENT_ENDS = {"/*": "*/", "/~*": "*~/"}  # CorpusSearch's comments, which may run over several lines

_WRAPPERS = ("", TOP, "ROOT", "VROOT", "S1")
_WRAPPER_START = re.compile(rf"\(\s*(?:(?:{'|'.join(_WRAPPERS[1:])})\s*)?(?:\(|$)", re.ASCII)
# An opening bracket with its label, its word, any more words and perhaps its close; a close; a stray word.
_TOKEN = re.compile(r"\(\s*([^\s()]*)\s*([^\s()]*)\s*([^()]*)(\)?)|(\))|[^\s()]+", re.ASCII)
_WORD = re.compile(r"\S+", re.ASCII)
# Markup on the same line as a tree's first or last bracket, as in `<s id=1> (S (...)) </s>`.
_MARKUP = re.compile(r"^(?:\s*+<[^<>]*+>)++(?=\s*+\([^\s()]*+\s*+(?:\(|$))|(?<=\))(?:\s*+</\w++>)++\s*+$")
_ELIDED = "*0*"  # the empty subject of CESS and AnCora, which has no -NONE- above it

_Leaf = tuple[str, str, str]  # word, tag and lemma


@dataclass(frozen=True)
class Notation:
    """What a treebank's brackets cannot show by themselves. `read` explains the fields."""

    lemma_leaves: bool = False
    spaced_words: bool = False
    function_separator: str | None = None

    def __post_init__(self) -> None:
        if self.lemma_leaves and self.spaced_words:
            raise UserError("a leaf's second part is a lemma or more of the word; choose one of the options")
        if not isinstance(self.function_separator, str | None):
            raise UserError(f"the function separator must be text such as *, not {self.function_separator!r}")


def read_trees(lines: Iterable[str], name: str, wanted: range, notation: Notation) -> Iterator[Entry]:
    """One sentence for each outer bracket, or the reason why it cannot be read."""
    file_suffix = suffix(name)
    for number, text in _blocks(lines, name):
        try:
            if number in wanted:
                is_historical = historical.follows_conventions(text, file_suffix)
                for sentence in _parse(text, name, number, notation, is_historical):
                    yield number, sentence
        except UserError as error:
            yield number, error


class Comments:
    """Tells the lines between trees from those that start one. It must see them in order."""

    def __init__(self) -> None:
        self.awaited = ""  # the mark that will close the comment we are in

    def removed(self, line: str) -> str:
        """What is left of the line, which is nothing if it is blank, markup or comment."""
        line = line.lstrip()
        for start, end in _COMMENT_ENDS.items():
            if not self.awaited and line.startswith(start):
                self.awaited, line = end, line.removeprefix(start)
        if self.awaited:
            _, closed, line = line.partition(self.awaited)
            self.awaited = "" if closed else self.awaited
        line = _without_markup(line).lstrip()
        return "" if line.startswith(_NOT_A_TREE) else line


def _without_markup(line: str) -> str:
    return _MARKUP.sub("", line) if ">" in line else line


def _blocks(lines: Iterable[str], name: str) -> Iterator[tuple[int, str]]:
    """Runs of lines whose brackets balance, with the number of the first.

    A tree left open ends where the next one plainly starts, so that one fault spoils one tree.
    """
    block: list[str] = []
    comments = Comments()
    start = depth = size = 0
    for number, line in enumerate(lines, 1):
        line = _without_markup(line)
        if block and line.startswith("("):
            wrapped = _WRAPPER_START.match(block[0])
            if not wrapped or _WRAPPER_START.match(line):
                yield start, "\n".join(block)
                block = []
        if not block:
            if not comments.awaited:
                opened = number
            if not (line := comments.removed(line)):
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
    if comments.awaited:
        raise UserError(f"{name}, line {opened}: no {comments.awaited} closes the comment that starts here")


def _parse(text: str, name: str, number: int, notation: Notation, is_historical: bool) -> list[Sentence]:
    def where(position: int) -> str:
        line = number + text.count("\n", 0, position)
        return f"{name}, line {line}"

    def refuse(cause: str) -> UserError:
        return UserError(f"{where(token.start())}: {cause}")

    separator = notation.function_separator or (";" if is_historical else None)  # Keyaki has `NP;*SBJ*`.
    sentences = []
    # For each open bracket: its label, the siblings before it, and the number of leaves before it.
    stack: list[tuple[str, list[Tree], int]] = []
    children: list[Tree] = []
    leaves: list[_Leaf] = []
    functions: dict[Bracket, str] = {}
    start = 0
    for token in _TOKEN.finditer(text):
        label, word, more, closed, closing = token.groups()
        if not stack:
            start = token.start()
        if closing:
            if not stack:
                raise refuse("a closing bracket too many")
            whole_label, siblings, leaves_before = stack.pop()
            label = _category(whole_label, separator)
            if label == TOP:
                siblings += children
            elif is_historical and label in historical.NOT_TEXT:
                del leaves[leaves_before:]
            elif children:
                siblings.append(new_node(label, children))
                if label != whole_label and (function := _function(whole_label, label)):
                    functions[label, leaves_before, len(leaves)] = function
            children = siblings
        elif label is None or (word and not closed):
            stray = (word or token[0])[:40]
            raise refuse(f"{stray!r} is not in a (tag word) pair; write a literal bracket as -LRB- or -RRB-")
        elif word:
            if not _is_silent(label, word, is_historical):
                rest = _WORD.findall(more) if more else []
                if len(rest) > notation.lemma_leaves and not notation.spaced_words:
                    raise refuse(
                        f"several words under the tag {label[:40]}; if a word may hold spaces, pass "
                        "--spaced-words (data.spaced_words=true in training); if leaves are "
                        "(tag word lemma), pass --lemma-leaves (data.lemma_leaves=true)"
                    )
                word, lemma = _word_and_lemma(word, rest, notation, is_historical)
                tag = _tag(label, separator)
                children.append(new_node(tag, [word]))
                leaves.append((word, tag, lemma))
        elif closed:
            if label not in _WRAPPERS:
                raise refuse(f"({label[:40]}) needs both a tag and a word")
        else:
            if label in _WRAPPERS and not leaves and all(outer == TOP for outer, _, _ in stack):
                label = TOP
            elif not label:
                raise refuse("a phrase has no label, or the tree before it is not closed")
            if len(stack) > MAX_DEPTH:
                raise UserError(f"{where(start)}: this tree is nested more than {MAX_DEPTH} deep")
            stack.append((label, children, len(leaves)))
            children = []
        if not stack:
            sentences.append(
                _sentence(children, leaves, functions, notation.lemma_leaves, is_historical, where(start))
            )
            children, leaves, functions = [], [], {}
    if stack:
        raise UserError(
            f"{where(start)}: the tree that starts here is not closed; "
            f"add {len(stack)} ')', or indent the lines that continue it"
        )
    return sentences


def _is_silent(label: str, word: str, is_historical: bool) -> bool:
    """Whether a leaf is no word of the sentence."""
    if label == "-NONE-" or word == _ELIDED:
        return True
    return is_historical and (label in historical.NOT_TEXT or historical.is_empty(label, word))


def _word_and_lemma(first: str, rest: list[str], notation: Notation, is_historical: bool) -> tuple[str, str]:
    if rest and notation.spaced_words:
        return " ".join([first, *rest]), ""
    if rest:
        return first, rest[0]
    if is_historical and notation.lemma_leaves:
        return historical.word_and_lemma(first)
    return first, first


def _sentence(
    children: list[Tree],
    leaves: list[_Leaf],
    functions: dict[Bracket, str],
    lemmatised: bool,
    is_historical: bool,
    where: str,
) -> Sentence:
    if not leaves:
        return Sentence((), where=where)
    words, tags, lemmas = zip(*leaves, strict=True)
    if _are_numbered(words, tags):
        raise UserError(
            f"{where}: leaves such as {words[0][:40]} are discontinuous brackets (discbracket), "
            "which cannot be read; convert them to continuous trees or to CoNLL"
        )
    if is_historical and not lemmatised and historical.have_lemmas(words):
        raise UserError(
            f"{where}: leaves such as {words[0][:40]} are word-lemma; "
            "pass --lemma-leaves (data.lemma_leaves=true in training)"
        )
    tree, kept_lemmas = new_node(TOP, children), lemmas if lemmatised else None
    return Sentence(words, tags, lemmas=kept_lemmas, tree=tree, where=where, functions=functions or None)


def _are_numbered(words: tuple[str, ...], tags: tuple[str, ...]) -> bool:
    """Whether each leaf is its own position, from 0 or from 1: with its word, as `0=Suppe`, or alone."""
    if "=" in words[0]:
        numbers = {word.partition("=")[0] for word in words if "=" in word}
    elif words[0].isdecimal() and len(words) > 2 and not all(map(historical.NUMERAL_TAG.match, tags)):
        numbers = set(words)
    else:
        return False
    return any(numbers == {str(first + i) for i in range(len(words))} for first in (0, 1))


@lru_cache(maxsize=4096)
def _category(label: str, separator: str | None) -> str:
    """`NP-SBJ-1`, `NP=2` and `NP##case=nom##` are all `NP`."""
    if label.startswith("-"):
        return label
    return _before(separator, label[0] + re.split("[-=]|##", label[1:], maxsplit=1)[0])


@lru_cache(maxsize=4096)
def _function(label: str, category: str) -> str:
    """What follows the category, without the indices that tie traces together: `-SBJ` of `NP-SBJ-1`."""
    return re.sub(r"##.*|[-=][0-9]+(?=[-=]|$)", "", label.removeprefix(category))


@lru_cache(maxsize=4096)
def _tag(label: str, separator: str | None) -> str:
    """Tags keep their hyphens, except in the SPMRL treebanks' `TAG-FUNCTION##features##`."""
    plain, marker, _ = label[1:].partition("##")
    return _category(label[0] + plain, separator) if marker else _before(separator, label)


def _before(separator: str | None, label: str) -> str:
    """The label without its function. One for punctuation, such as `:` or `$*LRB*`, stays whole."""
    if not separator or not label[0].isalnum():
        return label
    return label[0] + label[1:].partition(separator)[0]
