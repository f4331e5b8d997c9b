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
WRAP = regex.compile(
    rf"(?=[\r\n])(?:(?<={UNSPACED}){_LINE_END}(?=\S)|(?<=\S){_LINE_END}(?={UNSPACED}))", regex.V1
)
"""A line end that stands for no space."""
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
    return token if token.isalnum() else " ".join(WRAP.sub("", token).split())
