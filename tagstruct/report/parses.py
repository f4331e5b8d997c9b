"""Pictures of the worst parses, with the brackets or arcs that the other side lacks in colour."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import svgling
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path
from nltk import Tree

from tagstruct.report.plots import svg

_WRONG, _RIGHT = "#d62728", "#444444"
_MOST_WORDS, _MOST_BRACKETS = 120, 400  # Nobody could read a larger picture.
_PIECE = r"[^ ()]+"  # NLTK's own pattern would split a word at a non-breaking space.
_LETTER, _STOREY = 0.075, 0.24  # In inches.


def picture(words: Sequence[str], parse: Mapping[str, Any]) -> str | None:
    """One side of a record in `worst`, as SVG."""
    if len(words) > _MOST_WORDS:
        return None
    errors = [tuple(error) for error in parse["errors"]]
    if "heads" in parse:
        return _arcs(words, parse["heads"], parse["relations"], {mod for _, _, mod in errors})
    return _tree(parse["tree"], errors) if 0 < (parse["tree"] or "").count("(") <= _MOST_BRACKETS else None


def _tree(text: str, errors: list[tuple]) -> str:
    def marked(node: Tree | str, start: int) -> Any:
        if isinstance(node, str):
            return node
        label, children, end = node.label(), [], start
        for child in node:
            children.append(marked(child, end))
            end += 1 if isinstance(child, str) else len(child.leaves())
        if not isinstance(node[0], str) and (label, start, end) in errors:
            errors.remove((label, start, end))
            style = svgling.core.TreeOptions(text_color=_WRONG, font_style=font("sans-serif", "bold"))
            label = svgling.core.multiline_node(label, options=style)
        return label, *children

    font = svgling.core.cssfont
    tree = marked(Tree.fromstring(text, node_pattern=_PIECE, leaf_pattern=_PIECE), 0)
    layout = svgling.draw_tree(
        tree,
        font_size=12,
        font_style=font("sans-serif"),
        distance_to_daughter=1.2,
        leaf_padding=2,
        average_glyph_width=1.5,
    )
    return layout.get_svg().tostring()


@svg
def _arcs(
    words: Sequence[str], heads: Sequence[int], relations: Sequence[str] | None, wrong: set[int]
) -> Figure:
    labels = relations or [""] * len(words)
    widths = [_LETTER * (max(len(word), len(label)) + 2) for word, label in zip(words, labels, strict=True)]
    x = dict(enumerate((end - width / 2 for end, width in zip(accumulate(widths), widths, strict=True)), 1))
    spans = {mod: sorted((head, mod)) for mod, head in enumerate(heads, 1) if head}
    storeys: dict[int, int] = {}
    for mod, (left, right) in sorted(spans.items(), key=lambda item: item[1][1] - item[1][0]):
        below = (storeys[other] for other in storeys if spans[other][0] < right and left < spans[other][1])
        storeys[mod] = 1 + max(below, default=0)
    top = 1 + max(storeys.values(), default=0)

    figure = Figure((sum(widths), _STOREY * (top + 2)))
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, sum(widths)), ylim=(-1.8, top + 0.2))
    axes.set_axis_off()
    for mod, (word, head, label) in enumerate(zip(words, heads, labels, strict=True), 1):
        colour, height = _WRONG if mod in wrong else _RIGHT, storeys.get(mod, top)
        corners = [(x[mod], height), (x[mod], 0)]
        if head:
            start = x[head] + (_LETTER if mod > head else -_LETTER)
            corners = [(start, 0), (start, height), *corners]
        axes.add_patch(FancyArrowPatch(path=Path(corners), arrowstyle="-|>", mutation_scale=8, color=colour))
        axes.text(x[mod], -0.7, word, ha="center")
        axes.text(x[mod], -1.4, label, ha="center", color=colour, fontsize=8)
    return figure
