"""A treebank's words, put back into the ordinary text that an encoder has learned from."""

import re
from collections.abc import Sequence

from tagstruct.treebank import canonical_words

_QUOTES = {"``": '"', "''": '"', "`": "'"}
_OPENS = frozenset(["``", "`", "(", "[", "{", "$", "#", "¿", "¡", "-", "/"])
_CLOSES = re.compile(r"''|[.,;:!?%)\]}/'-]|\.\.\.|n't|'(s|m|d|re|ve|ll)", re.IGNORECASE)


def ordinary_text(words: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
    """The text, and the characters `[start, end)` of each word in it.

    ``` `` I do n't -LRB- yet -RRB- . '' ``` becomes `"I don't (yet)."`.
    """
    text, spans, joins_next = "", [], True
    for word in canonical_words(words):
        if not joins_next and not _CLOSES.fullmatch(word):
            text += " "
        shown = _QUOTES.get(word, word)
        spans.append((len(text), len(text) + len(shown)))
        text += shown
        joins_next = word in _OPENS
    return text, spans
