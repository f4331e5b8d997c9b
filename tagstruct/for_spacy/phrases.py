"""A `Doc`'s phrases, under the names that benepar gives them, such as `span._.labels`."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any

from spacy.tokens import Doc, Span, Token

from tagstruct.errors import UserError
from tagstruct.treebank.trees import escape

PHRASES = "tagstruct phrases by character"
"""The key in `Doc.user_data` of a list of rows, from left to right, each before those inside it."""
_BY_TOKEN = "tagstruct phrases"  # as version 0.2 kept them

Row = tuple[int, int, str]
"""A phrase's `[start, end)`, and its label. It is a plain tuple, so that spaCy can serialise it.

A `Doc` keeps them by character, which still holds after tokens are merged or split.
"""


def register() -> None:
    for getter in labels, parse_string, parent, children, constituents:
        Span.set_extension(getter.__name__, getter=getter, force=True)
    for getter in labels, parse_string, parent:
        Token.set_extension(getter.__name__, getter=_for_a_token(getter), force=True)


def labels(span: Span) -> tuple[str, ...]:
    """Those of the phrases that cover just this span, from the top down."""
    bounds = _bounds(span)
    return tuple(label for start, end, label in inside(span) if (start, end) == bounds)


def parse_string(span: Span) -> str:
    rows = inside(span)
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
    bounds = {(start, end) for start, end, _ in inside(span)} | {_bounds(span)}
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
    first, last = _bounds(span)
    for start, end, _ in reversed(inside(span.doc[first].sent)):
        if start <= first and end >= last and (start, end) != (first, last):
            return span.doc[start:end]
    return None


def has_phrases(doc: Doc) -> bool:
    return PHRASES in doc.user_data or _BY_TOKEN in doc.user_data


def characters_of(token: Token) -> tuple[int, int]:
    return token.idx, token.idx + len(token)


def inside(span: Span) -> list[Row]:
    """The phrases within a span, by token. One that a merged token cuts across is no more."""
    doc = span.doc
    if not has_phrases(doc):
        raise UserError("This Doc has no phrases; they come from a model trained with model=tag.")
    if PHRASES not in doc.user_data:
        by_token = doc.user_data[_BY_TOKEN]
        doc.user_data[PHRASES] = [(doc[i].idx, doc[i:j].end_char, label) for i, j, label in by_token]
    rows = doc.user_data[PHRASES]
    first, last = (bisect_left(rows, place, key=itemgetter(0)) for place in (span.start_char, span.end_char))
    starts, ends = {t.idx: t.i for t in span}, {characters_of(t)[1]: t.i + 1 for t in span}
    return [(starts[i], ends[j], label) for i, j, label in rows[first:last] if i in starts and j in ends]


def _bounds(span: Span) -> tuple[int, int]:
    """Without the white space at its ends."""
    words = [token.i for token in span if not token.is_space]
    return (words[0], words[-1] + 1) if words else (span.start, span.end)


def _for_a_token(getter: Callable[[Span], Any]) -> Callable[[Token], Any]:
    return lambda token: getter(token.doc[token.i : token.i + 1])
