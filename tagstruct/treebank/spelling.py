"""One spelling for the words that treebanks and users write differently, under which components see them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from tagstruct.runtime.memo import Memo
from tagstruct.text.characters import plain, visible
from tagstruct.text.quotes import Quotation, by_spacing, has_opening_shape
from tagstruct.treebank.sentence import Sentence
from tagstruct.treebank.surface import has_raw_text, spaces_between

_OPENING, _CLOSING = "``", "''"
_DOUBLE_QUOTES, _SINGLE_QUOTES = frozenset(['"', _OPENING, _CLOSING]), frozenset("'`")
_QUOTES, _PENN_QUOTES = _DOUBLE_QUOTES | _SINGLE_QUOTES, frozenset(["`", _OPENING, _CLOSING])

_SPELLINGS = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
    "\\/": "/",
    "\\*": "*",
    "“": "``",
    "„": "``",
    "”": "''",
    "‘": "`",
    "’": "'",
    "—": "--",
    "…": "...",
}
_VARIANT = re.compile("|".join(map(re.escape, _SPELLINGS)) + r"|\s")


def canonical(word: str) -> str:
    """The word composed, with `(` for `-LRB-` and Penn's quotes."""
    word = unicodedata.normalize("NFC", word)
    return word if word.isalnum() else _VARIANT.sub(lambda match: _SPELLINGS.get(match[0], " "), word)


def canonical_words(words: Iterable[str]) -> list[str]:
    """`canonical` for a whole sentence, in which straight double quotes open and close in turn."""
    spelt = [word if word.isascii() and word.isalnum() else canonical(word) for word in words]
    if '"' in spelt:
        quotes = [i for i, word in enumerate(spelt) if word == '"']
        for count, i in enumerate(quotes):
            spelt[i] = "''" if count % 2 or i == len(spelt) - 1 else "``"
    return spelt


_NORMAL = Memo[str, str](lambda word: canonical(plain(word)))


def normal_words(sentence: Sentence) -> list[str]:
    """Each word `plain` and `canonical`. Every quotation mark, single or double, is one of Penn's two.

    Tokens that are in Penn's notation already have said which way their marks face, and stay as they are.
    """
    spelt = [word if word.isascii() and word.isalnum() else _NORMAL[word] for word in sentence.words]
    if _QUOTES.isdisjoint(spelt):
        return spelt
    if '"' not in spelt and not _PENN_QUOTES.isdisjoint(sentence.words) and not has_raw_text(sentence):
        return spelt
    marks = [i for i, word in enumerate(spelt) if word in _QUOTES]
    before, after = _neighbours(sentence, spelt, marks)
    shapes, quotation = {i: visible(sentence.words[i]) for i in marks}, Quotation()
    singles = [i for i in marks if spelt[i] in _SINGLE_QUOTES]
    for i in marks:
        if spelt[i] in _DOUBLE_QUOTES:
            spelt[i] = _OPENING if quotation.opens(before[i], shapes[i], after[i]) else _CLOSING

    # A single mark may be an apostrophe, as after `the boys`. It closes only where there is a sign of that.
    is_inside = False
    for i, following in zip(singles, [*singles[1:], None], strict=False):
        is_after_a_mark = i == 0 or is_punctuation(spelt[i - 1])
        opens = by_spacing(before[i], after[i])
        if opens is None:
            opens = has_opening_shape(shapes[i]) or (is_after_a_mark and not is_inside and bool(following))
        is_the_last = not following or by_spacing(before[following], after[following]) is not False
        if opens or is_after_a_mark or (is_inside and is_the_last):
            spelt[i], is_inside = _OPENING if opens else _CLOSING, opens
    return spelt


def _neighbours(sentence: Sentence, words: Sequence[str], marks: Sequence[int]) -> tuple[dict[int, str], ...]:
    """The character before each mark, and that after it. Where spacing is not known, words have spaces."""
    spaces, last = spaces_between(sentence), len(words) - 1
    before = {i: "" if i == 0 else " " if spaces[i - 1] else words[i - 1][-1:] for i in marks}
    return before, {i: "" if i == last else " " if spaces[i] else words[i + 1][:1] for i in marks}


def is_punctuation(word: str) -> bool:
    """Whether the word is made only of Unicode punctuation, counting Penn's spellings of it."""
    return not word.isalnum() and all(
        char == "`" or unicodedata.category(char)[0] == "P" for char in _NORMAL[word]
    )
