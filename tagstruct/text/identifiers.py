"""Tokens that are known by their form, such as `@moss`, `p53` and `2024-03-15`, which few treebanks show."""

import re
from collections.abc import Sequence
from functools import cache

from tagstruct.text.tokens import Span

KINDS = {
    "handle": r"@[A-Za-z_]\w*+",
    "hashtag": r"\#[^\W\d_]{3}\w*+",
    "date": r"\d{4}-[01]\d-[0-3]\d(?:T\d\d:\d\d(?::\d\d)?Z?)?",
    "version": r"[vV]\d++(?:\.\d++)++|\d++(?:\.\d++){2,}+",
    "variable": r"[A-Za-z\d]++(?:_++[A-Za-z\d]++)++",
    "code": r"[A-Za-z]++\d[A-Za-z\d]*+",
}


def identifiers(text: str, kinds: Sequence[str]) -> list[Span]:
    return [match.span() for match in _pattern(tuple(kinds)).finditer(text)] if kinds else []


@cache
def _pattern(kinds: tuple[str, ...]) -> re.Pattern[str]:
    """Looking ahead for a sign of one passes quickly over plain words."""
    alternatives = "|".join(KINDS[kind] for kind in kinds)
    return re.compile(rf"(?<![A-Za-z\d@#])(?=[A-Za-z]*+[\d_@#])(?:{alternatives})(?![A-Za-z\d])")
