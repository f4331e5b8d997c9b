"""Which way a quotation mark faces.

Its shape cannot be trusted: `"` has none, `“` closes in German, and `»` opens in Danish. So the spaces around
it decide. Only if those are alike on both sides does its shape count, and then whether a quotation is open.
"""

import regex

from tagstruct.text.characters import is_unspaced

_OPENING_SHAPES = frozenset([*"“„‟«‘‚‛‹`", "``"])
_CLOSING_SHAPES = frozenset([*"”»’›", "''"])
_FREE_BEFORE = regex.compile(r"|\s|\p{Ps}")
_FREE_AFTER = regex.compile(r"|\s|[\p{Pe}\p{Terminal_Punctuation}]")


def by_spacing(before: str, after: str) -> bool | None:
    """Whether a mark between these characters opens, or None if they do not tell. A text's edge is empty."""
    is_free_before, is_free_after = bool(_FREE_BEFORE.fullmatch(before)), bool(_FREE_AFTER.fullmatch(after))
    if is_free_before != is_free_after:
        return is_free_before
    is_in_a_word = before.isalpha() and after.isalpha() and not (is_unspaced(before) or is_unspaced(after))
    return False if is_in_a_word or not after else None


def has_opening_shape(mark: str) -> bool:
    return mark in _OPENING_SHAPES


class Quotation:
    """Follows the double quotes of a text, which it must see in order."""

    def __init__(self) -> None:
        self.opener = ""  # The mark that opened the quotation which we are in.

    def opens(self, before: str, mark: str, after: str) -> bool:
        opens = by_spacing(before, after)
        if opens is None and self.opener:
            opens = mark == self.opener and mark in _OPENING_SHAPES
        elif opens is None:
            opens = mark not in _CLOSING_SHAPES
        self.opener = mark if opens else ""
        return opens
