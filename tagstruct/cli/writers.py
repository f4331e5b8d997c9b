"""A parser's result as text, in each output format."""

import json
from typing import Any

from nltk import Tree
from nltk.tree import TreePrettyPrinter

from tagstruct.treebank import TOP, Sentence, format_conllu, format_tree

_LONGEST_DRAWING = 100  # words; NLTK's drawing recurses, and its cost grows faster than the square


def format_result(result: Any, to: str, tag_column: str) -> str:
    """All but CoNLL-U give a sentence with no words a line too, so that output stays aligned with input."""
    match to:
        case "trees":
            return (format_tree(result.tree) if result.words else "") + "\n"
        case "conllu":
            return _conllu(result, tag_column)
        case "json":
            return _json(result) + "\n"
    return _drawing(result) + "\n"


def _conllu(result: Any, tag_column: str) -> str:
    sentence = result.sentence
    if sentence.tree is not None:  # its tags are not a column to keep
        sentence = Sentence(sentence.words)
    predicted = {tag_column: result.tags, "heads": result.heads, "relations": result.relations}
    return format_conllu(sentence, predicted, comments=["fallback = yes"] if result.fallback else [])


def _json(result: Any) -> str:
    record = {
        "words": list(result.words),
        "tags": list(result.tags or ()),
        "heads": list(result.heads or ()),
        "relations": result.relations and list(result.relations),
        "tree": None if result.tree is None else format_tree(result.tree),
        "fallback": bool(result.fallback),
    }
    if result.sentence.offsets is not None:
        record["offsets"] = result.sentence.offsets
    # Some readers end a line at these, and JSON does not require their escapes.
    return json.dumps(record, ensure_ascii=False).translate(
        {c: f"\\u{c:04x}" for c in (0x85, 0x2028, 0x2029)}
    )


def _drawing(result: Any) -> str:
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


def _dependency_tree(result: Any) -> Tree:
    """Each word's relation over its tag and modifiers. Leaves are positions, so that arcs may cross."""
    labels = result.relations or ["dep"] * len(result.words)
    nodes = [Tree(TOP, [])]
    nodes += [
        Tree(label, [Tree(tag, [i])]) for i, (label, tag) in enumerate(zip(labels, result.tags, strict=True))
    ]
    for m, head in enumerate(result.heads, 1):
        nodes[head].append(nodes[m])
    return nodes[0]
