"""A treebank's words, put back into ordinary text, such as a pretrained encoder has learned from."""

import re
from collections.abc import Sequence

_LONGEST_WORD = 100  # The rest of a longer one says nothing of syntax, and would be slow to encode.
_QUOTES = {"``": '"', "''": '"', "`": "'"}
_OPENS = frozenset(["``", "`", "(", "[", "{", "$", "#", "¿", "¡", "-", "/"])
_CLOSES = re.compile(r"''|[.,;:!?%)\]}/'-]|\.\.\.|n't|'(s|m|d|re|ve|ll)", re.IGNORECASE)


def detokenised(words: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
    """The text, and the characters `[start, end)` of each word in it. The words have their normal spelling.

    ``` `` I do n't ( yet ) . '' ``` becomes `"I don't (yet)."`.
    """
    text, spans, joins_next = "", [], True
    for word in words:
        if not joins_next and not _CLOSES.fullmatch(word):
            text += " "
        shown = _QUOTES.get(word, word)[:_LONGEST_WORD]
        spans.append((len(text), len(text) + len(shown)))
        text += shown
        joins_next = word in _OPENS
    return text, spans
