"""A `Doc`'s phrases, under the names that benepar gives them, such as `span._.labels`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from spacy.tokens import Doc, Span, Token

from tagstruct.errors import UserError
from tagstruct.treebank.trees import escape

_EXTENSION = "._.", "tagstruct_phrases"
"""With a token's first character, the key in `Doc.user_data` of the phrases that start there.

Each is its length in characters and its label. Those still hold after tokens are merged or split, and spaCy
moves such a key with its token when it joins or cuts documents.
"""
_BY_TOKEN, _BY_CHARACTER = "tagstruct phrases", "tagstruct phrases by character"  # as 0.2 and 0.3 kept them

Row = tuple[int, int, str]
"""A phrase's `[start, end)`, and its label. They go from left to right, each before those inside it."""


def register() -> None:
    Token.set_extension(_EXTENSION[1], default=None, force=True)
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


def _key(start: int) -> Any:
    return *_EXTENSION, start, None


def store(doc: Doc, by_character: Iterable[Row]) -> None:
    for token in doc:
        doc.user_data.pop(_key(token.idx), None)
    for start, end, label in by_character:
        doc.user_data.setdefault(_key(start), []).append((end - start, label))


def has_phrases(doc: Doc) -> bool:
    if by_token := doc.user_data.pop(_BY_TOKEN, None):
        store(doc, [(doc[i].idx, doc[i:j].end_char, label) for i, j, label in by_token])
    if by_character := doc.user_data.pop(_BY_CHARACTER, None):
        store(doc, by_character)
    return any(_key(token.idx) in doc.user_data for token in doc)


def characters_of(token: Token) -> tuple[int, int]:
    return token.idx, token.idx + len(token)


def inside(span: Span) -> list[Row]:
    """The phrases within a span, by token. One that a merged token cuts across is no more."""
    doc = span.doc
    if not has_phrases(doc):
        raise UserError(
            "This Doc has no phrases. They come from a model trained with model=tag, and a copy keeps them "
            "only with DocBin(store_user_data=True) or as_doc(copy_user_data=True)."
        )
    ends = {characters_of(token)[1]: token.i + 1 for token in span}
    return [
        (token.i, ends[token.idx + length], label)
        for token in span
        for length, label in doc.user_data.get(_key(token.idx), ())
        if token.idx + length in ends
    ]


def _bounds(span: Span) -> tuple[int, int]:
    """Without the white space at its ends."""
    words = [token.i for token in span if not token.is_space]
    return (words[0], words[-1] + 1) if words else (span.start, span.end)


def _for_a_token(getter: Callable[[Span], Any]) -> Callable[[Token], Any]:
    return lambda token: getter(token.doc[token.i : token.i + 1])
