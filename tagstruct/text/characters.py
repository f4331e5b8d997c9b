"""What only typography tells apart: invisible characters, accents in pieces, curly marks and line ends."""

import unicodedata

import regex

UNSPACED = r"[[\p{ea=W}\p{ea=F}\p{Line_Break=SA}]--[\p{Hangul}\p{Emoji_Presentation}\s]]"
"""A character of a script that puts no spaces between words, such as Chinese, Japanese or Thai."""
IGNORABLE = r"[[\p{Default_Ignorable_Code_Point}\p{Cc}]--[\s\x1c-\x1f]]"

# Joiners and variation selectors are part of the spelling in Persian, Sinhala, Mongolian, emoji and the like.
_SHAPING = r"(?<=[[\p{Lo}\p{So}\p{Sk}\p{M}]--[\u0300-\u036f]])[\u200c\u200d\p{Variation_Selector}]"
_INVISIBLE = regex.compile(rf"(?={IGNORABLE})(?!{_SHAPING}).", regex.V1)
_LINE_END = r"(?:\r\n?|\n)[ \t]*+"
_BESIDE_UNSPACED = rf"(?:(?<={UNSPACED}){_LINE_END}(?=\S)|(?<=\S){_LINE_END}(?={UNSPACED}))"
# A word of a script with spaces is followed by one, even beside a name such as 東京.
_SPACED = rf"[^\s{UNSPACED}]"
_SPACED_WORD = rf"{_SPACED}{{0,30}}[\p{{L}}--{UNSPACED}]{_SPACED}{{0,30}}"
_IN_SPACED_TEXT = (
    rf"(?<=(?:^|\s){_SPACED_WORD})|{_LINE_END}{_SPACED_WORD}(?:\s|$)"
    rf"|(?<=(?:^|\s){_SPACED_WORD} \S{{1,8}}){_LINE_END}\S{{1,8}} {_SPACED_WORD}(?:\s|$)"
)
WRAP = regex.compile(rf"(?=[\r\n])(?={_BESIDE_UNSPACED})(?!{_IN_SPACED_TEXT}){_LINE_END}", regex.V1)
"""A line end that stands for no space."""
_WRAP_IN_A_TOKEN = regex.compile(_BESIDE_UNSPACED, regex.V1)
_IS_UNSPACED = regex.compile(UNSPACED, regex.V1)

STRAIGHT = str.maketrans(
    dict.fromkeys("“”„‟«»＂", '"') | dict.fromkeys("‘’‚‛‹›ʼ´＇", "'") | dict.fromkeys("‐‑", "-")
)
"""Quotes, apostrophes and hyphens as a keyboard has them, one character for one."""
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}


def visible(text: str) -> str:
    """With accents composed, and without soft hyphens, zero-width spaces, direction marks and the like."""
    if text.isascii() and text.isprintable():
        return text
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text))


def plain(word: str) -> str:
    """The word as it would be typed. One that is wholly invisible stays as it is."""
    if word.isascii() and word.isprintable():
        return word
    return (visible(word) or word).translate(STRAIGHT).translate(_LIGATURES)


def is_unspaced(character: str) -> bool:
    return bool(_IS_UNSPACED.match(character))


def has_space(text: str, start: int, end: int) -> bool:
    """Whether there is a space in the gap `[start, end)` between two tokens."""
    return start < end and (text[start] == " " or not WRAP.match(text, start))


def on_one_line(token: str) -> str:
    """A token such as `10 000` has one plain space for whatever white space the text has."""
    return token if token.isalnum() else " ".join(_WRAP_IN_A_TOKEN.sub("", token).split())
