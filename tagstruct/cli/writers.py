"""A parser's result as text, in each output format."""

import json
import re
from typing import TYPE_CHECKING

from nltk import Tree
from nltk.tree import TreePrettyPrinter

from tagstruct.treebank import TOP, Sentence, format_conllu, format_tree

if TYPE_CHECKING:
    from tagstruct.models.parser import Result

_LONGEST_DRAWING = 100  # words; NLTK's drawing recurses, and its cost grows faster than the square
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")  # Some readers end a line at these, which JSON leaves bare.


def format_result(result: "Result", to: str, tag_column: str) -> str:
    """All but CoNLL-U give a sentence with no words a line too, so that output stays aligned with input."""
    match to:
        case "trees":
            return (format_tree(result.tree) if result.words else "") + "\n"
        case "conllu":
            return _conllu(result, tag_column)
        case "json":
            return _json(result) + "\n"
    return _drawing(result) + "\n"


def _conllu(result: "Result", tag_column: str) -> str:
    sentence = result.sentence
    if sentence.tree is not None:  # its tags are not a column to keep
        sentence = Sentence(sentence.words)
    predicted = {tag_column: result.tags, "heads": result.heads, "relations": result.relations}
    return format_conllu(sentence, predicted, comments=["fallback = yes"] if result.fallback else [])


def _json(result: "Result") -> str:
    record: dict[str, object] = {
        "words": result.words,
        "tags": result.tags,
        "heads": result.heads,
        "relations": result.relations,
        "tree": None if result.tree is None else format_tree(result.tree),
        "fallback": bool(result.fallback),
    }
    if result.sentence.offsets is not None:
        record["offsets"] = result.sentence.offsets
    return _LINE_BREAKS.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(record, ensure_ascii=False))


def _drawing(result: "Result") -> str:
    if not result.words:
        return ""
    note = "(fallback parse)\n" if result.fallback else ""
    if len(result.words) > _LONGEST_DRAWING:
        return f"{note}(not drawn: over {_LONGEST_DRAWING} words) {' '.join(result.words)}\n"
    if result.tree is None:
        printer = TreePrettyPrinter(_dependency_tree(result), sentence=list(result.words))
    else:
        printer = TreePrettyPrinter(result.tree)
    return note + printer.text(unicodelines=True, maxwidth=None)


def _dependency_tree(result: "Result") -> Tree:
    """Each word's relation over its tag and modifiers. Leaves are positions, so that arcs may cross."""
    labels = result.relations or ["dep"] * len(result.words)
    nodes = [Tree(TOP, [])]
    nodes += [
        Tree(label, [Tree(tag, [i])]) for i, (label, tag) in enumerate(zip(labels, result.tags, strict=True))
    ]
    for m, head in enumerate(result.heads, 1):
        nodes[head].append(nodes[m])
    return nodes[0]
