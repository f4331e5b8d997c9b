"""Spines and arcs as text: a column for each word, and a line from each modifier to where it attaches."""

import unicodedata
from collections.abc import Sequence

from tagstruct.grammar.derivation import Derivation, Kind, bottom_first, modifiers_of

Node = tuple[str, list[int]]
"""A label in a word's column, and the words that attach there, counted from 0."""

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_GLYPHS = " ╵╷│╴┘┐┤╶└┌├─┴┬┼"  # by the sum of the directions in which lines leave a cell


def draw_spines(derivation: Derivation) -> str:
    """Each word under its spine. A level marked `*` is a copy, made by regular adjunction."""
    modifiers = modifiers_of(derivation.heads)
    columns = []
    for h, spine in enumerate(derivation.spines):
        of_head = modifiers[h + 1]
        outward = [m for m in of_head if m > h] + [m for m in reversed(of_head) if m < h]
        nodes: list[Node] = []
        for level, label in enumerate(spine):
            here = [m for m in outward if derivation.levels[m] == level]
            nodes.append((label, [m for m in here if derivation.kinds[m] == Kind.SISTER]))
            for m in here:
                if derivation.kinds[m] == Kind.OPEN:
                    nodes.append((f"{label}*", [m]))
                elif derivation.kinds[m] == Kind.JOIN:
                    nodes[-1][1].append(m)
        columns.append(nodes)
    return _draw(derivation.words, derivation.tags, columns, modifiers)


def draw_arcs(
    words: Sequence[str], tags: Sequence[str], heads: Sequence[int], relations: Sequence[str] | None
) -> str:
    """Each word under its relation, from which lines go down to its modifiers. They may cross."""
    modifiers = modifiers_of(heads)
    columns = [[node] for node in zip(relations or ["•"] * len(words), modifiers[1:], strict=True)]
    return _draw(words, tags, columns, modifiers)


def _draw(
    words: Sequence[str], tags: Sequence[str], columns: Sequence[Sequence[Node]], modifiers: list[list[int]]
) -> str:
    labels = [{0: word, 1: tag} for word, tag in zip(words, tags, strict=True)]  # by row, from the bottom
    lines: list[dict[int, int]] = [{} for _ in words]

    def link(column: int, row: int, direction: int) -> None:
        lines[column][row] = lines[column].get(row, 0) | direction

    ceiling = [1] * len(words)
    for h in bottom_first(modifiers):
        for label, attached in columns[h]:
            left, right = min(ends := [h, *attached]), max(ends)
            row = max(ceiling[left : right + 1]) + 1
            ceiling[left : right + 1] = [row] * (right + 1 - left)
            for column in ends:
                for below in range(max(labels[column]), row):
                    link(column, below, _UP)
                    link(column, below + 1, _DOWN)
            for column in range(left, right):
                link(column, row, _RIGHT)
                link(column + 1, row, _LEFT)
            labels[h][row] = label

    widths = [max(map(text_width, column.values())) + 2 for column in labels]

    def cell(column: int, row: int) -> str:
        line = lines[column].get(row, 0)
        text = labels[column].get(row, _GLYPHS[line])
        return text + ("─" if line & _RIGHT else " ") * (widths[column] - text_width(text))

    rows = range(max(ceiling, default=-1), -1, -1)
    return "".join("".join(cell(c, row) for c in range(len(words))).rstrip() + "\n" for row in rows)


def text_width(text: str) -> int:
    """In a terminal's cells."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))
