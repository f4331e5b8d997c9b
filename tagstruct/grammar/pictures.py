"""Trees and arcs as SVG, for notebooks and reports. The browser sets the text, so it may be in any script."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate
from typing import Any
from xml.etree import ElementTree

import svgling
from nltk import Tree

from tagstruct.grammar.drawing import text_width
from tagstruct.treebank.sentence import NO_HEAD

_MOST_WORDS, MOST_BRACKETS = 120, 400  # Nobody could read a larger picture.
_WRONG, _RIGHT = "#d62728", "#444444"
_LETTER, _STOREY = 8, 22  # In pixels.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def well_formed(text: str) -> str:
    """Without the characters that XML forbids."""
    return _NOT_XML.sub("\ufffd", text)


def tree_picture(tree: Tree, wrong: Iterable[tuple[str, int, int]] = ()) -> str | None:
    """`wrong` has the label, first word and end of each bracket to colour. None if the tree is too large."""
    nodes = [tree]
    for node in nodes:
        nodes += [child for child in node if isinstance(child, Tree)]
    if len(nodes) > MOST_BRACKETS or len(tree.leaves()) > _MOST_WORDS:
        return None
    to_colour, font = list(wrong), svgling.core.cssfont

    def marked(node: Tree | str, start: int) -> Any:
        if isinstance(node, str):
            return well_formed(node)
        label, children, end = well_formed(node.label()), [], start
        for child in node:
            children.append(marked(child, end))
            end += 1 if isinstance(child, str) else len(child.leaves())
        if not isinstance(node[0], str) and (label, start, end) in to_colour:
            to_colour.remove((label, start, end))
            style = svgling.core.TreeOptions(text_color=_WRONG, font_style=font("sans-serif", "bold"))
            label = svgling.core.multiline_node(label, options=style)
        return label, *children

    layout = svgling.draw_tree(
        marked(tree, 0),
        font_size=12,
        font_style=font("sans-serif"),
        distance_to_daughter=1.2,
        leaf_padding=2,
        average_glyph_width=1.5,
    )
    return layout.get_svg().tostring()


def arc_picture(
    words: Sequence[str],
    heads: Sequence[int],
    relations: Sequence[str] | None,
    tags: Sequence[str] | None = None,
    wrong: Collection[int] = (),
) -> str | None:
    """Arcs above the words, and relations and tags below. `wrong` has the words whose arcs to colour."""
    if not 0 < len(words) <= _MOST_WORDS:
        return None
    columns = list(zip(*(row for row in (words, relations, tags) if row), strict=True))
    widths = [_LETTER * (max(map(text_width, column)) + 2) for column in columns]
    middles = {mod: end - widths[mod - 1] // 2 for mod, end in enumerate(accumulate(widths), 1)}
    storeys = _storeys(heads)
    top = 1 + max(storeys.values(), default=0)
    ground = _STOREY * top + _LETTER

    size = {"width": str(sum(widths)), "height": str(ground + _STOREY * len(columns[0]))}
    style = "background: white; font: 13px sans-serif; text-anchor: middle"
    picture = ElementTree.Element("svg", size, xmlns="http://www.w3.org/2000/svg", style=style)
    picture.set("viewBox", f"0 0 {size['width']} {size['height']}")
    for mod, (column, head) in enumerate(zip(columns, heads, strict=True), 1):
        colour = _WRONG if mod in wrong else _RIGHT
        x, y = middles[mod], ground - _STOREY * storeys.get(mod, top)
        line = f"M{x},{y} V{ground}"
        if head > 0:
            start = middles[head] + (_LETTER if mod > head else -_LETTER)
            line = f"M{start},{ground} V{y} H{x} V{ground}"
        if head != NO_HEAD:
            ElementTree.SubElement(picture, "path", d=line, fill="none", stroke=colour)
            ElementTree.SubElement(picture, "path", d=f"M{x},{ground} l-3,-7 h6 z", fill=colour)
        for row, text in enumerate(column):
            place = {"x": str(x), "y": str(ground + _STOREY * (row + 1) - _LETTER)}
            look = {"fill": colour, "font-size": "11px"} if row else {"fill": "black"}
            ElementTree.SubElement(picture, "text", place | look).text = well_formed(text)
    return ElementTree.tostring(picture, encoding="unicode")


def _storeys(heads: Sequence[int]) -> dict[int, int]:
    """The height of each arc but the roots': one above every shorter arc that it overlaps."""
    spans = {mod: sorted((head, mod)) for mod, head in enumerate(heads, 1) if head > 0}
    storeys: dict[int, int] = {}
    for mod, (left, right) in sorted(spans.items(), key=lambda item: item[1][1] - item[1][0]):
        below = (storeys[other] for other in storeys if spans[other][0] < right and left < spans[other][1])
        storeys[mod] = 1 + max(below, default=0)
    return storeys
