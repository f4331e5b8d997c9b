"""Web and mail addresses, and the names of files, which every tokeniser keeps whole.

The libraries that turn addresses into links do not serve here. They need a space before an address, which
Chinese and Japanese lack, allow no accent in a mail address, and take `ended.It` for a domain.
"""

import regex

from tagstruct.text.characters import UNSPACED
from tagstruct.text.tokens import Span

_LETTER = rf"[[\p{{L}}\p{{M}}\p{{Nd}}_]--{UNSPACED}]"  # So an address ends where Japanese goes on.
_LABEL = rf"{_LETTER}[{_LETTER}\-]{{0,62}}+"
_PLAIN = rf"""[^\s<>()\[\]{{}}"“”„«»…—{UNSPACED}]"""
_BRACKETED = rf"\({_PLAIN}{{0,200}}+\)|\[{_PLAIN}{{0,200}}+\]"
_PATH = rf"(?:{_PLAIN}|{_BRACKETED}){{1,2000}}(?<=[{_LETTER}/=)\]])"  # It does not end in a mark.
_DOMAINS = "com|org|net|edu|gov|mil|int|info|biz|app|dev|xyz"
_FILES = "pdf|docx?|xlsx?|pptx?|jpe?g|png|gif|html?|txt|csv|zip"

_ADDRESS = regex.compile(
    rf"""
    (?<!{_LETTER})
    (?:
        (?i:[a-z]{{2,20}}://|www\.|mailto:) {_PATH}
      | {_LETTER}[{_LETTER}.+\-]{{0,63}}+ @ {_LABEL} (?:\.{_LABEL}){{0,8}}+
      | (?<![\-@]|{_LETTER}\.)
        (?: (?:{_LABEL}\.){{1,8}} (?:{_DOMAINS}|{_DOMAINS.upper()}|{_FILES})
          | (?:{_LABEL}\.){{1,8}} (?<={_LETTER}{{3}}\.|\.co\.|\.ac\.) [a-z]{{2}}        # a country's
          | (?:{_LABEL}(?<=[\p{{Ll}}\-]{{3}})\.){{2,8}} [a-z]{{3,20}}               # any, after two labels
        )
        (?!{_LETTER}) (?:(?=/|:\d){_PATH})?
    )
    """,
    regex.VERBOSE | regex.V1,
)
_SIGN = regex.compile(r"[@:.](?:(?<=@|(?i:mailto:))|(?<=:)//|(?<=\w\.)\w)")
_RUN_START = regex.compile(r"(?r)\s")  # (?r) searches from the end
_RUN_END = regex.compile(r"\s|$")


def addresses(text: str) -> list[Span]:
    """Few words could be one, so only the runs of characters that have a sign of it are searched."""
    found: list[Span] = []
    done = 0
    while sign := _SIGN.search(text, done):
        space = _RUN_START.search(text, done, sign.start())
        start, done = space.end() if space else done, _RUN_END.search(text, sign.end()).start()
        found += (match.span() for match in _ADDRESS.finditer(text, start, done))
    return found
