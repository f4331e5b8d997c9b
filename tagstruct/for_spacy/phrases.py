"""A `Doc`'s phrases, under the names that benepar gives them, such as `span._.labels`."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any

from spacy.tokens import Span, Token

from tagstruct.errors import UserError
from tagstruct.treebank.trees import escape

PHRASES = "tagstruct phrases"
"""The key in `Doc.user_data` of a list of rows, from left to right, each before those inside it."""

Row = tuple[int, int, str]
"""A phrase's tokens `[start, end)`, and its label. It is a plain tuple, so that spaCy can serialise it."""


def register() -> None:
    for getter in labels, parse_string, parent, children, constituents:
        Span.set_extension(getter.__name__, getter=getter, force=True)
    for getter in labels, parse_string, parent:
        Token.set_extension(getter.__name__, getter=_for_a_token(getter), force=True)


def labels(span: Span) -> tuple[str, ...]:
    """Those of the phrases that cover just this span, from the top down."""
    bounds = _bounds(span)
    return tuple(label for start, end, label in _inside(span) if (start, end) == bounds)


def parse_string(span: Span) -> str:
    rows = _inside(span)
    opened: dict[int, str] = {}
    for start, _, label in rows:
        opened[start] = f"{opened.get(start, '')}({escape(label)} "
    closed = Counter(end - 1 for _, end, _ in rows)
    return " ".join(
        f"{opened.get(token.i, '')}({escape(token.tag_)} {escape(token.text)}){')' * closed[token.i]}"
        for token in span
        if not token.is_space
    )


def constituents(span: Span) -> Iterator[Span]:
    """The span itself and every phrase and word in it, each before those inside it."""
    bounds = {(start, end) for start, end, _ in _inside(span)} | {_bounds(span)}
    bounds |= {(token.i, token.i + 1) for token in span if not token.is_space}
    return (span.doc[start:end] for start, end in sorted(bounds, key=lambda pair: (pair[0], -pair[1])))


def children(span: Span) -> Iterator[Span]:
    _, *descendants = constituents(span)
    done = span.start
    for descendant in descendants:
        if descendant.start >= done:
            done = descendant.end
            yield descendant


def parent(span: Span) -> Span | None:
    rows, (first, last) = _rows(span), _bounds(span)
    sentence = span.doc[first].sent
    for start, end, _ in reversed(rows[_first_from(rows, sentence.start) : _first_from(rows, first + 1)]):
        if end >= last and (start, end) != (first, last):
            return span.doc[start:end]
    return None


def _rows(span: Span) -> list[Row]:
    if PHRASES not in span.doc.user_data:
        raise UserError("This Doc has no phrases; they come from a model trained with model=tag.")
    return span.doc.user_data[PHRASES]


def _first_from(rows: list[Row], token: int) -> int:
    return bisect_left(rows, token, key=itemgetter(0))


def _inside(span: Span) -> list[Row]:
    rows = _rows(span)
    return [
        row for row in rows[_first_from(rows, span.start) : _first_from(rows, span.end)] if row[1] <= span.end
    ]


def _bounds(span: Span) -> tuple[int, int]:
    """Without the white space at its ends."""
    words = [token.i for token in span if not token.is_space]
    return (words[0], words[-1] + 1) if words else (span.start, span.end)


def _for_a_token(getter: Callable[[Span], Any]) -> Callable[[Token], Any]:
    return lambda token: getter(token.doc[token.i : token.i + 1])
