"""Pictures of the worst parses, with the brackets or arcs that the other side lacks in colour."""

from collections.abc import Mapping, Sequence
from typing import Any

from nltk import Tree

from tagstruct.grammar.pictures import MOST_BRACKETS, arc_picture, tree_picture

_PIECE = r"[^ ()]+"  # NLTK's own pattern would split a word at a non-breaking space.


def picture(words: Sequence[str], parse: Mapping[str, Any]) -> str | None:
    """One side of a record in `worst`, as SVG."""
    errors = [tuple(error) for error in parse["errors"]]
    if "heads" in parse:
        return arc_picture(words, parse["heads"], parse["relations"], wrong={mod for _, _, mod in errors})
    if not 0 < (parse["tree"] or "").count("(") <= MOST_BRACKETS:  # NLTK refuses to read a very deep tree.
        return None
    return tree_picture(Tree.fromstring(parse["tree"], node_pattern=_PIECE, leaf_pattern=_PIECE), errors)
