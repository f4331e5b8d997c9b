"""Trees and arcs as SVG, for notebooks and reports. The browser sets the text, so it may be in any script."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple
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
    rows = [Row(words, is_words=True), *(Row(row, wrong) for row in (relations, tags) if row)]
    drawn = between_arcs(rows, Arcs(heads, wrong))
    return drawn and drawn.svg


class Row(NamedTuple):
    """A text for each word, and the words at which to colour it, from 1."""

    texts: Sequence[str]
    wrong: Collection[int] = ()
    is_words: bool = False


class Arcs(NamedTuple):
    heads: Sequence[int]
    wrong: Collection[int] = ()


class Drawn(NamedTuple):
    """A picture, and how many pixels from its left each word is."""

    svg: str
    middles: Mapping[int, int]


def between_arcs(rows: Sequence[Row], above: Arcs, below: Arcs | None = None) -> Drawn | None:
    """Rows of text, with one tree over them and perhaps another under them. None if it is too large."""
    if not 0 < len(above.heads) <= _MOST_WORDS:
        return None
    columns = zip(*(row.texts for row in rows), strict=True)
    widths = [_LETTER * (max(map(text_width, column)) + 2) for column in columns]
    middles = {mod: end - widths[mod - 1] // 2 for mod, end in enumerate(accumulate(widths), 1)}
    top = _height(above.heads)
    bottom = top + _STOREY * len(rows)

    size = {"width": str(sum(widths)), "height": str(bottom + (_height(below.heads) if below else 0))}
    style = "background: white; font: 13px sans-serif; text-anchor: middle"
    picture = ElementTree.Element("svg", size, xmlns="http://www.w3.org/2000/svg", style=style)
    picture.set("viewBox", f"0 0 {size['width']} {size['height']}")
    _draw_arcs(picture, above, middles, top, away=-1)
    if below:
        _draw_arcs(picture, below, middles, bottom, away=1)
    for number, row in enumerate(rows, 1):
        for mod, text in enumerate(row.texts, 1):
            place = {"x": str(middles[mod]), "y": str(top + _STOREY * number - _LETTER)}
            look = {"fill": "black"} if row.is_words else {"fill": _RIGHT, "font-size": "11px"}
            look |= {"fill": _WRONG, "font-weight": "bold"} if mod in row.wrong else {}
            ElementTree.SubElement(picture, "text", place | look).text = well_formed(text)
    return Drawn(ElementTree.tostring(picture, encoding="unicode"), middles)


def _draw_arcs(
    picture: ElementTree.Element, arcs: Arcs, middles: Mapping[int, int], ground: int, away: int
) -> None:
    """`away` is -1 for arcs that rise from the ground, and 1 for those that hang from it."""
    storeys = _storeys(arcs.heads)
    highest = 1 + max(storeys.values(), default=0)
    for mod, head in sorted(enumerate(arcs.heads, 1), key=lambda arc: arc[0] in arcs.wrong):
        colour = _WRONG if mod in arcs.wrong else _RIGHT
        x, y = middles[mod], ground + away * _STOREY * storeys.get(mod, highest)
        line = f"M{x},{y} V{ground}"
        if head > 0:
            start = middles[head] + (_LETTER if mod > head else -_LETTER)
            line = f"M{start},{ground} V{y} H{x} V{ground}"
        if head != NO_HEAD:
            width = {"stroke-width": "2"} if mod in arcs.wrong else {}
            ElementTree.SubElement(picture, "path", width, d=line, fill="none", stroke=colour)
            ElementTree.SubElement(picture, "path", d=f"M{x},{ground} l-3,{7 * away} h6 z", fill=colour)


def _height(heads: Sequence[int]) -> int:
    return _STOREY * (1 + max(_storeys(heads).values(), default=0)) + _LETTER


def _storeys(heads: Sequence[int]) -> dict[int, int]:
    """The height of each arc but the roots': one above every shorter arc that it overlaps."""
    spans = {mod: sorted((head, mod)) for mod, head in enumerate(heads, 1) if head > 0}
    storeys: dict[int, int] = {}
    for mod, (left, right) in sorted(spans.items(), key=lambda item: item[1][1] - item[1][0]):
        below = (storeys[other] for other in storeys if spans[other][0] < right and left < spans[other][1])
        storeys[mod] = 1 + max(below, default=0)
    return storeys
