"""One spelling for the brackets and quotes that treebanks and users write differently."""

import re
import unicodedata
from collections.abc import Iterable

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
    """The spelling under which features see a word: composed, with `(` for `-LRB-` and Penn's quotes."""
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


def is_punctuation(word: str) -> bool:
    """Whether the word is made only of Unicode punctuation, counting Penn's spellings of it."""
    return not word.isalnum() and all(
        char == "`" or unicodedata.category(char)[0] == "P" for char in canonical(word)
    )
