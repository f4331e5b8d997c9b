"""The raw text behind sentences: what a tokeniser learns from, and what CoNLL-U says in `# text`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tagstruct.text.tokens import Surface, Token, moved
from tagstruct.treebank.formats.conll import FORM, ID, MISC, comment
from tagstruct.treebank.sentence import Sentence

NO_SPACE = "SpaceAfter=No"
PARAGRAPH_START = re.compile(r"#\s*new(?:par|doc)\b")
_SPACE = re.compile(r"\s*")


class Paragraph(NamedTuple):
    """Running text, and the tokens of each sentence in it: what `Tokeniser.sentences` should find."""

    text: str
    sentences: list[list[Token]]


class Piece(NamedTuple):
    """A token before it has a place in a text."""

    form: str
    words: tuple[str, ...]
    space_after: bool = True


def surface_of(sentence: Sentence) -> Surface:
    """A sentence's text and tokens.

    In CoNLL-U the text is `# text`, if the tokens spell that. Otherwise they are joined by spaces, except
    where `SpaceAfter=No` or the sentence's offsets say that there is none.
    """
    if sentence.surface is not None:
        return sentence.surface
    if not sentence.conll_lines:
        touching = {i for i, (a, b) in enumerate(pairwise(sentence.offsets or ())) if a[1] == b[0]}
        return joined([Piece(word, (word,), i not in touching) for i, word in enumerate(sentence.words)])
    lines = sentence.conll_lines
    pieces = list(_pieces(lines, sentence.words))
    surface = _located(pieces, comment(lines, "text") or "") or joined(pieces)
    return surface._replace(
        starts_paragraph=any(PARAGRAPH_START.match(line) for line in lines),
        space_after=not pieces or pieces[-1].space_after,
    )


def spaces_between(sentence: Sentence) -> list[bool]:
    """Whether there is a space between each word and the next."""
    text, end, spaces = comment(sentence.conll_lines or (), "text"), 0, []
    if text and sentence.surface is None:  # Most tables' words spell their text, which is quick to follow.
        for word in sentence.words:
            if not text.startswith(word, end):
                break
            spaces.append(text.startswith(" ", end + len(word)))
            end += len(word) + spaces[-1]
        if end == len(text) and len(spaces) == len(sentence.words):
            return spaces[:-1]
    surface, count = surface_of(sentence), len(sentence.words)
    spaces = surface.spaces() if surface.tokens else []
    if len(spaces) != count:  # There is none inside a multiword token.
        by_token = zip(surface.tokens, spaces, strict=True)
        spaces = [space for t, last in by_token for space in [False] * (len(t.words) - 1) + [last]]
    return spaces[:-1] + [False] * (count - max(1, len(spaces)))


def has_raw_text(sentence: Sentence) -> bool:
    """Whether the sentence tells where its spaces were. If not, `surface_of` puts one after every token."""
    lines = sentence.conll_lines or ()
    return bool(sentence.offsets or comment(lines, "text") or any(NO_SPACE in line for line in lines))


def paragraphs(sentences: Iterable[Sentence]) -> Iterator[Paragraph]:
    """The running text of a treebank. A paragraph starts at `# newpar` or `# newdoc`, and with each file."""
    texts: list[str] = []
    tokens: list[list[Token]] = []
    length, file = 0, ""
    for sentence in sentences:
        if not sentence.words:
            continue
        surface = surface_of(sentence)
        if texts and (surface.starts_paragraph or sentence.file != file):
            yield Paragraph("".join(texts).removesuffix(" "), tokens)
            texts, tokens, length = [], [], 0
        texts.append(surface.text + " " * surface.space_after)
        tokens.append(list(moved(surface.tokens, length)))
        length, file = length + len(texts[-1]), sentence.file
    if texts:
        yield Paragraph("".join(texts).removesuffix(" "), tokens)


def _pieces(lines: Sequence[str], words: Sequence[str]) -> Iterator[Piece]:
    """The tokens of a table. A range that does not cover the words after it is passed over."""
    done = 0  # words
    for line in lines:
        if line[0] == "#":
            continue
        row = line.split("\t")
        first, _, last = row[ID].partition("-")
        if first != str(done + 1) or len(last) > len(str(len(words))):
            continue
        end = int(last or first)
        if done < end <= len(words):
            form = row[FORM] if last else words[done]
            yield Piece(form, tuple(words[done:end]), NO_SPACE not in row[MISC].split("|"))
            done = end


def joined(pieces: Sequence[Piece]) -> Surface:
    text = "".join(piece.form + " " * piece.space_after for piece in pieces)
    tokens, start = [], 0
    for form, words, space_after in pieces:
        tokens.append(Token(start, start + len(form), words))
        start += len(form) + space_after
    return Surface(text[: tokens[-1].end] if tokens else "", tuple(tokens))


def _located(pieces: Sequence[Piece], text: str) -> Surface | None:
    """The tokens' places in a text, or None if they do not spell it."""
    tokens, end = [], 0
    for form, words, _ in pieces:
        space = _SPACE.match(text, end)
        start = space.end() if space else end
        if not text.startswith(form, start):
            return None
        end = start + len(form)
        tokens.append(Token(start, end, words))
    return Surface(text, tuple(tokens)) if end == len(text) else None
