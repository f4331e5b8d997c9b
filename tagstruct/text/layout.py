"""Where a paragraph's layout shows that a sentence ends: at headings, list items and footnote marks."""

from collections.abc import Iterator
from itertools import accumulate

import regex

from tagstruct.text.characters import UNSPACED

_BULLET = regex.compile(r" *[•‣◦▪▫●○■□◆◇►▸➢➤✓✔⁃]")
_LIST_MARKER = regex.compile(r" *(?:[-–—*+·]|\d{1,2}[.)]|\(?\p{Ll}\)) ")  # Prose has these too.
_LEADS_TO_A_LIST = regex.compile(r"(?r)[\p{Sentence_Terminal}:：] *$")
_OPENING = regex.compile(r""" *[\p{Ps}\p{Pi}"'¿¡#* ]*(.?)""")
_FIRST_WORD = regex.compile(rf" *({UNSPACED}|[^ ]*)", regex.V1)

# How much of the paragraph's width a line may fill, with the next word, and yet have been ended on purpose.
_BEFORE_A_CAPITAL = 0.75  # Text in a proportional font has lines of uneven length.
_BEFORE_NO_CASE = 0.33
_NARROWEST_WITH_NO_CASE = 30

_CLOSER = r"""[\p{Pe}”"'»]"""
_FOOTNOTE = r"(?:\[[^\[\]\n]{1,20}\]|[⁰¹²³⁴-⁹†‡])"
_AFTER_FOOTNOTES = regex.compile(
    rf"\p{{Sentence_Terminal}}{_CLOSER}{{0,3}}{_FOOTNOTE}{{1,20}}+(?= [^\p{{Ll}}]|{UNSPACED})|\n", regex.V1
)
TRAILING = regex.compile(rf"(?: ?”|(?<! )(?:{_FOOTNOTE}|[\p{{Pe}}]|'(?!\w)))+")
"""Marks that belong with what comes before them, so that no sentence starts with them."""


def hard_line_ends(paragraph: str) -> set[int]:
    """The places of the line ends that were typed on purpose, and are not those of wrapped text.

    A program that wraps text fills each line. So if the next word would have fitted, the line is a heading
    or the like, unless that word is in lower case.
    """
    lines = paragraph.rstrip().split("\n")
    if len(lines) == 1:
        return set()
    spaced = [line for line in lines if " " in line.strip()]  # A long address may overflow any width.
    width = max(len(line.rstrip()) for line in spaced or lines)
    initials = [_OPENING.match(line)[1] for line in lines]
    is_item = [bool(_LIST_MARKER.match(line)) for line in lines] + [False]
    before_a_capital = 1.0 if all(map(str.isupper, initials)) else _BEFORE_A_CAPITAL

    def starts_a_sentence(number: int) -> bool:
        above, line, initial = lines[number - 1], lines[number], initials[number]
        filled = (len(above.rstrip()) + 1 + len(_FIRST_WORD.match(line)[1])) / width
        if is_item[number]:
            is_in_a_list = is_item[number - 1] or is_item[number + 1] or above.startswith(" ")
            return is_in_a_list or filled <= _BEFORE_A_CAPITAL or bool(_LEADS_TO_A_LIST.search(above))
        if initial.isupper():
            return filled <= before_a_capital or bool(_BULLET.match(line))
        has_no_case = initial.isalnum() and not initial.islower() and width >= _NARROWEST_WITH_NO_CASE
        return (has_no_case and filled <= _BEFORE_NO_CASE) or bool(_BULLET.match(line))

    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    return {starts[number] - 1 for number in range(1, len(lines)) if starts_a_sentence(number)}


def blocks(text: str) -> Iterator[tuple[int, str]]:
    """The stretches of a `NormalText` that no sentence goes beyond, each after its place."""
    start = 0
    for end in _AFTER_FOOTNOTES.finditer(text):
        yield start, text[start : end.end()]
        start = end.end()
    yield start, text[start:]
